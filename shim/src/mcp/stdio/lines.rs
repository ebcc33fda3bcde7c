//! Reads stdin as JSON-RPC messages, one a line.

use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId};
use rmcp::transport::io::StdioReader;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::limits;

pub struct Lines {
    input: BufReader<StdioReader>,
    /// The line being read. Kept here, since rmcp drops and restarts a read whenever it has something to send.
    line: Vec<u8>,
    too_long: bool,
}

pub struct Line {
    pub content: Content,
    pub bytes: usize,
}

pub enum Content {
    Message(Box<ClientJsonRpcMessage>),
    Malformed(ErrorData, Option<RequestId>),
    /// Blank, or a malformed notification, which may never be answered.
    Ignored,
}

/// What can be learnt from a message that is not valid as a whole.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
}

impl Lines {
    pub fn new(input: StdioReader) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), line: Vec::new(), too_long: false }
    }

    /// `None` at the end of the input, or if it cannot be read.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let room = (limits::MESSAGE_BYTES + 1 - self.line.len()) as u64;
            let ended = (&mut self.input).take(room).read_until(b'\n', &mut self.line).await.ok()? == 0;
            if ended && self.line.is_empty() && !self.too_long {
                return None;
            }
            if ended || self.line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let content = if std::mem::take(&mut self.too_long) { too_long() } else { parse(&line) };
                return Some(Line { content, bytes: line.len() });
            }
            if self.line.len() > limits::MESSAGE_BYTES {
                self.too_long = true;
                self.line.clear();
            }
        }
    }
}

fn too_long() -> Content {
    let message =
        format!("a message may have {} MiB; send less at once", limits::MESSAGE_BYTES / limits::MIB);
    Content::Malformed(ErrorData::invalid_request(message, None), None)
}

fn parse(line: &[u8]) -> Content {
    // PowerShell starts what it pipes with a byte order mark.
    let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Content::Ignored;
    }
    let error = match serde_json::from_slice(line) {
        Ok(message) => return Content::Message(message),
        Err(error) if error.is_data() => ErrorData::invalid_request(
            "this is not a JSON-RPC 2.0 request; give jsonrpc, id and method",
            None,
        ),
        Err(error) => {
            ErrorData::parse_error(format!("this is not JSON ({error}); send one whole message a line"), None)
        }
    };
    match serde_json::from_slice(line) {
        Ok(Envelope { id: None, method: Some(_) }) => Content::Ignored,
        Ok(Envelope { id, .. }) => Content::Malformed(error, id),
        Err(_) => Content::Malformed(error, None),
    }
}
