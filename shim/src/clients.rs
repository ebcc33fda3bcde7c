//! The configuration that connects each AI client, for `config CLIENT` and for the set-up page.

use clap::ValueEnum;
use serde_json::{Value, json};

pub const DEFAULT_ENTRY_NAME: &str = "sqlite-kv";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
}

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
        }
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".mcp.json",
            Self::ClaudeDesktop => "claude_desktop_config.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
        }
    }

    /// Continues a sentence that has named the file.
    pub fn place_of_file(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Vscode => "in your project's folder",
            Self::ClaudeDesktop => {
                "which Settings > Developer > Edit Config shows. It is in ~/Library/Application Support/Claude on macOS, \
                 and in %APPDATA%\\Claude on Windows"
            }
            Self::Cursor => "in your project's folder, or in your home folder for every project",
        }
    }

    /// How the key gets in. Where it can be, it is kept out of a file that may be committed.
    pub fn key_advice(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Cursor => "Set SQLITE_KV_API_KEY to your key before you start it.",
            Self::ClaudeDesktop => "Put your key in place of YOUR_KEY.",
            Self::Vscode => "It asks for your key once.",
        }
    }

    pub fn over_http(self, name: &str, url: &str, needs_key: bool) -> Value {
        // Claude Desktop's file can only name programs, so a bridge speaks HTTP for it.
        let mut bridge = vec!["-y", "mcp-remote", url];
        if !url.starts_with("https:") {
            bridge.push("--allow-http");
        }
        if needs_key {
            bridge.extend(["--header", "X-API-Key:${SQLITE_KV_API_KEY}"]);
        }
        let mut entry = match self {
            Self::ClaudeDesktop => json!({"command": "npx", "args": bridge}),
            Self::Cursor => json!({"url": url}),
            Self::ClaudeCode | Self::Vscode => json!({"type": "http", "url": url}),
        };
        if !needs_key {
            return self.document(name, entry);
        }
        let bearer = |key: &str| json!({"Authorization": format!("Bearer {key}")});
        match self {
            Self::ClaudeCode => entry["headers"] = bearer("${SQLITE_KV_API_KEY}"),
            Self::Cursor => entry["headers"] = bearer("${env:SQLITE_KV_API_KEY}"),
            Self::Vscode => entry["headers"] = bearer(&format!("${{input:{name}-key}}")),
            Self::ClaudeDesktop => entry["env"] = json!({"SQLITE_KV_API_KEY": "YOUR_KEY"}),
        }
        let mut document = self.document(name, entry);
        if self == Self::Vscode {
            let prompt = json!({"id": format!("{name}-key"), "type": "promptString", "description": format!("{name} key"), "password": true});
            document["inputs"] = json!([prompt]);
        }
        document
    }

    /// The whole file, with that one entry.
    pub fn document(self, name: &str, entry: Value) -> Value {
        let section = if self == Self::Vscode { "servers" } else { "mcpServers" };
        json!({section: {name: entry}})
    }
}
