//! MCP on stdin and stdout, one JSON message a line.
//!
//! rmcp writes the lines. We read them, because rmcp passes over a malformed one in silence, and because the
//! end of the input must stop the queries.

use std::io::IsTerminal;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Handler;
use crate::failure::{Result, fail};
use crate::limits;
use crate::server::Server;

pub async fn serve_stdio(server: Arc<Server>) -> Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!(
            "sqlite-kv-mcp is waiting for MCP messages (JSON-RPC, one a line) on stdin; Ctrl-C stops it.\n\
             The store is {}.\n\
             An AI client usually starts it for you: see `sqlite-kv-mcp config --help`.",
            server.store.path().display()
        );
    }
    let (input, output) = stdio_pipes();
    let transport = Stdio {
        input: BufReader::with_capacity(1 << 16, input),
        line: Vec::new(),
        too_long: false,
        output: AsyncRwTransport::new(tokio::io::empty(), output),
        complaints: TaskTracker::new(),
        stopping: server.stopping.clone(),
    };
    match Handler::new(server).serve(transport).await {
        Ok(running) => drop(running.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => fail!("the client's handshake failed: {error}"),
    }
    Ok(())
}

struct Stdio {
    input: BufReader<StdioReader>,
    /// Kept here, since rmcp drops and restarts `receive` whenever it has something to send.
    line: Vec<u8>,
    too_long: bool,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    complaints: TaskTracker,
    stopping: CancellationToken,
}

impl Transport<RoleServer> for Stdio {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let stopping = self.stopping.clone();
        while let Some(Ok(Some(line))) = stopping.run_until_cancelled(self.read_line()).await {
            match parse(&line, std::mem::take(&mut self.too_long)) {
                Line::Message(message) => return Some(*message),
                Line::Malformed(error, id) => {
                    self.complaints.spawn(self.output.send(ServerJsonRpcMessage::error(error, id)));
                }
                Line::Ignored => {}
            }
        }
        tokio::spawn(async move {
            tokio::time::sleep(limits::LAST_ANSWERS).await;
            stopping.cancel();
        });
        self.complaints.close();
        self.complaints.wait().await;
        None
    }

    async fn close(&mut self) -> std::io::Result<()> {
        self.output.close().await
    }
}

impl Stdio {
    /// The next line, or as much of it as the limit allows. `None` at the end of the input.
    async fn read_line(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        loop {
            let room = (limits::MESSAGE_BYTES + 1 - self.line.len()) as u64;
            let ended = (&mut self.input).take(room).read_until(b'\n', &mut self.line).await? == 0;
            if self.line.len() > limits::MESSAGE_BYTES && !self.line.ends_with(b"\n") {
                self.too_long = true;
                self.line.truncate(1);
            } else if ended || self.line.ends_with(b"\n") {
                return Ok(Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty()));
            }
        }
    }
}

/// What can be learnt from a message that is not valid as a whole.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
}

enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Malformed(ErrorData, Option<RequestId>),
    /// Blank, or a notification, which may never be answered.
    Ignored,
}

fn parse(line: &[u8], too_long: bool) -> Line {
    if too_long {
        let message =
            format!("a message may have {} MiB; send less at once", limits::MESSAGE_BYTES / limits::MIB);
        return Line::Malformed(ErrorData::invalid_request(message, None), None);
    }
    // PowerShell starts what it pipes with a byte order mark.
    let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Line::Ignored;
    }
    let error = match serde_json::from_slice(line) {
        Ok(message) => return Line::Message(message),
        Err(error) if error.is_data() => ErrorData::invalid_request(
            "this is not a JSON-RPC 2.0 request; give jsonrpc, id and method",
            None,
        ),
        Err(error) => {
            ErrorData::parse_error(format!("this is not JSON ({error}); send one whole message a line"), None)
        }
    };
    match serde_json::from_slice(line) {
        Ok(Envelope { id: None, method: Some(_) }) => Line::Ignored,
        Ok(Envelope { id, .. }) => Line::Malformed(error, id),
        Err(_) => Line::Malformed(error, None),
    }
}
