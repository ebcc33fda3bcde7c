//! The configuration that connects each AI client, for `config CLIENT` and for the set-up page.

use std::io::Write;
use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::cli::{DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT, Options};
use crate::failure::Result;
use crate::settings::Settings;
use crate::store::Location;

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

    /// How the key gets in. Where it can be, it is kept out of a file that may be committed.
    pub fn key_advice(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Cursor => "Set SQLITE_KV_API_KEY to your key before you start it.",
            Self::ClaudeDesktop => "Put your key in place of YOUR_KEY.",
            Self::Vscode => "It asks for your key once.",
        }
    }

    pub fn over_http(self, url: &str, needs_key: bool) -> Value {
        let mut entry = match self {
            // Its file can only name programs, so a bridge speaks HTTP for it.
            Self::ClaudeDesktop => json!({"command": "npx", "args": ["-y", "mcp-remote", url]}),
            Self::Cursor => json!({"url": url}),
            Self::ClaudeCode | Self::Vscode => json!({"type": "http", "url": url}),
        };
        let bearer = |key| json!({"Authorization": format!("Bearer {key}")});
        match self {
            _ if !needs_key => return self.document(entry),
            Self::ClaudeCode => entry["headers"] = bearer("${SQLITE_KV_API_KEY}"),
            Self::Cursor => entry["headers"] = bearer("${env:SQLITE_KV_API_KEY}"),
            Self::Vscode => entry["headers"] = bearer("${input:sqlite-kv-key}"),
            Self::ClaudeDesktop => {
                entry["args"] =
                    json!(["-y", "mcp-remote", url, "--header", "X-API-Key:${SQLITE_KV_API_KEY}"]);
                entry["env"] = json!({"SQLITE_KV_API_KEY": "YOUR_KEY"});
            }
        }
        let mut document = self.document(entry);
        if self == Self::Vscode {
            let prompt = json!({"id": "sqlite-kv-key", "type": "promptString", "description": "sqlite-kv key", "password": true});
            document["inputs"] = json!([prompt]);
        }
        document
    }

    fn document(self, entry: Value) -> Value {
        json!({if self == Self::Vscode { "servers" } else { "mcpServers" }: {"sqlite-kv": entry}})
    }
}

/// The configuration alone goes to stdout, so that it can be redirected into the file.
pub fn print(client: Client, options: &Options) -> Result<()> {
    let settings = Settings::resolve(options)?;
    let (document, advice) = match &settings.http {
        Some(http) => (
            client.over_http(&http.public_url(), http.needs_key),
            if http.needs_key { client.key_advice() } else { "" },
        ),
        None => {
            let entry =
                json!({"command": text(&std::env::current_exe()?), "args": arguments(&settings, options)});
            let advice = if settings.model.is_some() {
                "If the model needs a key, add SQLITE_KV_MODEL_KEY under \"env\"."
            } else {
                ""
            };
            (client.document(entry), advice)
        }
    };
    writeln!(std::io::stdout(), "{document:#}")?;
    eprintln!("Put this in {}'s {}. {advice}", client.title(), client.file());
    Ok(())
}

/// The options again, with every path absolute, since a client may start the server in any folder.
fn arguments(settings: &Settings, options: &Options) -> Vec<String> {
    let databases = settings.databases.iter().map(|database| match database.path.file_stem() {
        Some(stem) if *stem == *database.name => text(&database.path),
        _ => format!("{}={}", database.name, text(&database.path)),
    });
    let store = match &settings.store {
        Location::Default(_) => None,
        Location::Given(path) => Some(text(path)),
        Location::Temporary => Some(":memory:".into()),
    };
    let flags = [
        ("--db", store),
        ("--extension", settings.extensions.kv.as_deref().map(text)),
        ("--timeout", (options.timeout != DEFAULT_TIMEOUT).then(|| options.timeout.to_string())),
        ("--max-bytes", (options.max_bytes != DEFAULT_MAX_BYTES).then(|| options.max_bytes.to_string())),
        ("--model-url", options.model_url.clone()),
        ("--model", options.model.clone()),
        ("--keys", options.keys.as_ref().and(settings.keys.as_deref()).map(text)),
    ];
    let loads = settings.extensions.others.iter().map(|library| ("--load", Some(text(library))));
    let valued =
        flags.into_iter().chain(loads).filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
    databases.chain(valued).chain(settings.read_only.then(|| "--read-only".into())).collect()
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
