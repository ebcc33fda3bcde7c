//! MCP on stdin and stdout, one JSON message a line.
//!
//! This stands in for rmcp's transport, which passes over a malformed line in silence, and does not tell us
//! when the input ends, as it must for the queries to stop.

use std::collections::VecDeque;
use std::io::IsTerminal;
use std::sync::Arc;

use engine::{Result, fail};
use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Handler;
use crate::limits;
use crate::server::Server;

pub async fn serve_stdio(server: Arc<Server>) -> Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!(
            "sqlite-kv-mcp is waiting for MCP messages (JSON-RPC, one a line) on stdin; Ctrl-C stops it.\n\
             The store is {}.\n\
             An AI client usually starts it for you: see `sqlite-kv-mcp config --help`.",
            server.engine.store_path().display()
        );
    }
    let (input, output) = stdio_pipes();
    let transport = Stdio {
        input: BufReader::with_capacity(1 << 16, input),
        line: Vec::new(),
        too_long: false,
        output: Arc::new(Mutex::new(Output { writer: output, unsent: VecDeque::new() })),
        error_replies: TaskTracker::new(),
        stopping: server.engine.stopping.clone(),
    };
    match Handler::new(server).serve(transport).await {
        Ok(running) => {
            // However the session ends, the server then stops.
            let _ = running.waiting().await;
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => fail!(Invalid, "the client's handshake failed: {error}"),
    }
    Ok(())
}

struct Stdio {
    input: BufReader<StdioReader>,
    /// The line being read. Kept here, since rmcp drops and restarts `receive` whenever it has something to send.
    line: Vec<u8>,
    too_long: bool,
    output: Arc<Mutex<Output>>,
    error_replies: TaskTracker,
    stopping: CancellationToken,
}

struct Output {
    writer: StdioWriter,
    /// rmcp may drop a send half way. The next one then finishes that line first.
    unsent: VecDeque<u8>,
}

impl Output {
    async fn send(&mut self, message: &ServerJsonRpcMessage) -> std::io::Result<()> {
        self.unsent.extend(serde_json::to_vec(message)?);
        self.unsent.push_back(b'\n');
        self.flush().await
    }

    async fn flush(&mut self) -> std::io::Result<()> {
        self.writer.write_all_buf(&mut self.unsent).await?;
        self.writer.flush().await
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        let output = Arc::clone(&self.output);
        async move { output.lock().await.send(&message).await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let stopping = self.stopping.clone();
        while let Some(Ok(Some(line))) = stopping.run_until_cancelled(self.read_line()).await {
            match parse(&line, std::mem::take(&mut self.too_long)) {
                Line::Message(message) => return Some(*message),
                Line::Malformed(error, id) => {
                    let sending = self.send(ServerJsonRpcMessage::error(error, id));
                    self.error_replies.spawn(sending);
                }
                Line::Ignored => {}
            }
        }
        tokio::spawn(async move {
            tokio::time::sleep(limits::LAST_ANSWERS).await;
            stopping.cancel();
        });
        self.error_replies.close();
        self.error_replies.wait().await;
        None
    }

    async fn close(&mut self) -> std::io::Result<()> {
        // A client that has stopped reading is not waited for.
        let finishing = async { self.output.lock().await.flush().await };
        tokio::time::timeout(limits::LAST_ANSWERS, finishing).await.unwrap_or(Ok(()))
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
                // One byte stays, so that the end of the input still gives a line to refuse.
                self.line.truncate(1);
            } else if ended || self.line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                return Ok(if line.is_empty() { None } else { Some(line) });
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
