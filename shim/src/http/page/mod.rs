//! The set-up page. It needs no key, so it shows nothing of this server but its address and its tools.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, X_CONTENT_TYPE_OPTIONS};
use axum::response::{Html, IntoResponse};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::ValueEnum;
use html_escape::encode_text as escaped;
use rmcp::model::Tool;
use sha2::{Digest, Sha256};

use crate::address::url_at;
use crate::clients::{Client, DEFAULT_ENTRY_NAME};
use crate::mcp;
use crate::server::Server;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub async fn show(State(server): State<Arc<Server>>, headers: HeaderMap) -> impl IntoResponse {
    let url = url_at(headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default());
    let needs_key = server.keyring.is_some();
    let page = format!(
        include_str!("page.html"),
        style = STYLE,
        script = SCRIPT,
        version = env!("CARGO_PKG_VERSION"),
        url = snippet(&url),
        key_need = match needs_key {
            true => "Each assistant needs a key of its own.",
            false =>
                "This server asks for no key, and answers only on its own machine. To share one, drop <code>--no-auth</code>.",
        },
        make_key = snippet("sqlite-kv-mcp keys add NAME"),
        local = snippet("sqlite-kv-mcp config claude-code"),
        clients = Client::value_variants()
            .iter()
            .map(|&client| connection(client, &url, needs_key))
            .collect::<String>(),
        tools = mcp::list_tools(server.may_write(None), server.engine.features())
            .iter()
            .map(tool)
            .collect::<String>(),
    );
    let hash = |source| BASE64_STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; img-src data:; style-src 'sha256-{}'; script-src 'sha256-{}'; frame-ancestors 'none'",
        hash(STYLE),
        hash(SCRIPT)
    );
    (
        [
            (CONTENT_SECURITY_POLICY, policy),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            (CACHE_CONTROL, "no-cache".into()),
        ],
        Html(page),
    )
}

fn snippet(text: &str) -> String {
    format!(
        r#"<div class="snippet"><pre>{}</pre><button type="button" aria-live="polite">Copy</button></div>"#,
        escaped(text)
    )
}

fn connection(client: Client, url: &str, needs_key: bool) -> String {
    format!(
        r#"<details name="client"{}><summary>{}</summary><p>Put this in <code>{}</code>. {}</p>{}</details>"#,
        if client == Client::ClaudeCode { " open" } else { "" },
        client.title(),
        client.file(),
        if needs_key { client.key_advice() } else { "" },
        snippet(&format!("{:#}", client.over_http(DEFAULT_ENTRY_NAME, url, needs_key)))
    )
}

fn tool(tool: &Tool) -> String {
    let required = tool.input_schema.get("required").and_then(|names| names.as_array());
    let arguments =
        tool.input_schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let is_required = |name: &String| required.is_some_and(|names| names.iter().any(|other| other == name));
    let arguments = arguments.map(|name| if is_required(name) { name.clone() } else { format!("{name}?") });
    let writes = tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(false));
    format!(
        r#"<dt><code>{}</code>{}</dt><dd>{}<small>{}</small></dd>"#,
        escaped(&tool.name),
        if writes { r#" <span class="tag">writes</span>"# } else { "" },
        escaped(tool.description.as_deref().unwrap_or_default()),
        escaped(&arguments.collect::<Vec<_>>().join(", "))
    )
}
