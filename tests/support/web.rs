//! The built server on a loopback port of its own, and a bare HTTP client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::client::{Client, command, tool_outcome};
use super::{Folder, PATIENCE, eventually};

/// Runs `keys ...` on the folder's `keys.json`, and gives what it prints.
#[track_caller]
pub fn keys(folder: &Folder, arguments: &[&str]) -> String {
    let output =
        command(folder, &[&["keys"], arguments, &["--keys", "keys.json"]].concat()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end_matches('\n').to_owned()
}

pub struct Web {
    pub server: Client,
    pub address: String,
}

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Web {
    pub fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let flags = ["--db", "store.db", "--keys", "keys.json", "--http", "127.0.0.1:0"];
        let mut server = Client::spawn(command(folder, &[&flags, arguments].concat()));
        eventually(|| server.log().contains("/mcp, with") || server.process.try_wait().unwrap().is_some());
        let log = server.log();
        let address =
            log.split_once("listening on http://").expect(&log).1.split('/').next().unwrap().to_owned();
        Self { server, address }
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends a request in HTTP/1.0, whose response is neither chunked nor followed by another.
    pub fn send(&self, line: &str, headers: &[&str], body: &str) -> BufReader<TcpStream> {
        let defaults = [
            format!("Host: {}", self.address),
            format!("Content-Length: {}", body.len()),
            "Content-Type: application/json".into(),
            "Accept: application/json, text/event-stream".into(),
        ];
        let is_overridden =
            |default: &&str| headers.iter().any(|it| it.split(':').next() == default.split(':').next());
        let all = defaults
            .iter()
            .map(String::as_str)
            .filter(|it| !is_overridden(it))
            .chain(headers.iter().copied());
        let mut stream = self.connect();
        stream
            .write_all(
                format!("{line} HTTP/1.0\r\n{}\r\n\r\n{body}", all.collect::<Vec<_>>().join("\r\n"))
                    .as_bytes(),
            )
            .unwrap();
        BufReader::new(stream)
    }

    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> Response {
        read_response(self.send(line, headers, body))
    }

    pub fn send_rpc(&self, key: &str, message: &Value) -> BufReader<TcpStream> {
        self.send("POST /mcp", &[&format!("Authorization: Bearer {key}")], &message.to_string())
    }

    pub fn rpc(&self, key: &str, method: &str, params: Value) -> Response {
        read_response(
            self.send_rpc(key, &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})),
        )
    }

    #[track_caller]
    pub fn call(&self, key: &str, tool: &str, arguments: Value) -> Result<Value, String> {
        let response = self.rpc(key, "tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(response.status, 200, "{}", response.body);
        tool_outcome(&serde_json::from_str(&response.body).unwrap())
    }
}

pub fn read_response(mut stream: BufReader<TcpStream>) -> Response {
    let (mut head, mut body) = (String::new(), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert!(stream.read_line(&mut head).unwrap() > 0, "no response");
    }
    stream.read_to_string(&mut body).unwrap();
    Response { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body }
}

pub fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before).unwrap_or_else(|| panic!("no {before} in {text}")).1.split(after).next().unwrap()
}
