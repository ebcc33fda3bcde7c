//! The set-up page. It needs no key, so it shows nothing of this server but its address, its mode and its tools.

use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use clap::ValueEnum;
use engine::paths;
use maud::{Markup, html};
use rmcp::model::Tool;

use super::html::PageAssets;
use crate::access::Keyring;
use crate::address::Address;
use crate::clients::{Client, DEFAULT_ENTRY_NAME};
use crate::mcp;
use crate::server::Server;

static ASSETS: PageAssets = PageAssets::new(include_str!("setup.css"), include_str!("setup.js"));

/// A placeholder, which the script replaces with the address that the browser used.
const URL_MARK: &str = "{url}";

pub fn show(server: &Server, address: &Address, headers: &HeaderMap) -> Response {
    let url = address.url_for(headers);
    let (needs_key, may_write) = (server.keyring.is_some(), server.may_write(None));
    let body = html! {
        header {
            h1 { "sqlite-kv " small { (env!("CARGO_PKG_VERSION")) } }
            p {
                "Durable memory and safe SQL for AI clients. This MCP server lets an assistant "
                @if may_write { "remember things between conversations, search and undo what it wrote" }
                @else { "read and search what is remembered here" }
                ", and ask questions of SQLite databases that it cannot change."
            }
            (snippet_with_url(&url, str::to_owned))
            p { "To see what is remembered, open " a #memory href="memory" { "the memory page" } "." }
        }
        main {
            h2 { "Quick start" }
            @if !may_write { p { "This server is read-only, so no assistant can store or change anything through it." } }
            @if !needs_key {
                p {
                    "This server asks for no key. Whoever can reach it can read "
                    @if may_write { "and change " } "its memory."
                }
            }
            ol {
                @if let Some(keyring) = &server.keyring { li { (getting_a_key(keyring, may_write)) } }
                li {
                    h3 { "Connect your client" }
                    p {
                        "If its file already lists servers, add the " code { (DEFAULT_ENTRY_NAME) }
                        " entry beside them. Then restart it."
                    }
                    @for &client in Client::value_variants() { (connection(client, &url, needs_key)) }
                }
                li {
                    h3 { "Try it" }
                    @if may_write {
                        p {
                            "Say " q { "Remember that we deploy on Fridays." }
                            " Then, in a new conversation, ask " q { "When do we deploy?" }
                        }
                    } @else {
                        p { "Ask " q { "What is in your memory?" } }
                    }
                }
            }
            p {
                "Everyone here shares one store. For a memory of your own, install sqlite-kv on your machine, "
                "and it prints the configuration:"
            }
            (snippet("sqlite-kv-mcp config claude-code", None))
            h2 { "If it does not connect" }
            (troubleshooting(needs_key))
            h2 { "Tools" }
            dl #tools { @for listed in &mcp::list_tools(may_write, &server.engine) { (tool(listed)) } }
        }
    };
    ASSETS.respond(StatusCode::OK, "Set up sqlite-kv", body)
}

fn getting_a_key(keyring: &Keyring, may_write: bool) -> Markup {
    let is_default_file = paths::in_data_folder("keys.json").is_ok_and(|path| path == keyring.path);
    // The real path is private. A shell rejects this placeholder, so pasting it cannot put a key in the wrong
    // file.
    let file_option = if is_default_file { "" } else { " --keys <FILE>" };
    html! {
        h3 { "Get a key" }
        p {
            "Ask this server's owner for a key. It starts with " code { "skv_" }
            ", and each assistant should have its own."
        }
        details {
            summary { "If you are the owner" }
            p {
                "Run this on the server, as the user that runs it. "
                @if !is_default_file {
                    "For " code { "<FILE>" } ", give the keys file that the server names as it starts. "
                }
                "The key is shown once, and works at once."
            }
            (snippet(&format!("sqlite-kv-mcp keys add NAME{file_option}"), None))
            p {
                "Add " code { "--prefix FOLDER" } " to keep it to one folder"
                @if may_write { ", or " code { "--read-only" } " if it is only to read" } "."
            }
        }
    }
}

fn connection(client: Client, url: &str, needs_key: bool) -> Markup {
    html! {
        details .client {
            summary { (client.title()) }
            p {
                "Put this in " code { (client.file()) } ", " (client.place_of_file()) ". "
                @if needs_key { (client.key_advice()) }
            }
            (snippet_with_url(url, |url| client.file_with(DEFAULT_ENTRY_NAME, client.over_http(url, needs_key))))
        }
    }
}

fn troubleshooting(needs_key: bool) -> Markup {
    html! {
        dl {
            @if needs_key {
                dt { "401, or a request to log in" }
                dd {
                    "The key is missing, mistyped or revoked. Some clients then try OAuth, which this server does not use, \
                     and report a failed registration. Signing in to the memory page tells you whether a key is good."
                }
            }
            dt { "403" }
            dd { "The server does not know the name in its address. The owner adds it with " code { "--allow-host" } "." }
            @if needs_key {
                dt { "429" }
                dd { "The key has used up its requests for this minute." }
            }
        }
    }
}

fn snippet_with_url(url: &str, text_for: impl Fn(&str) -> String) -> Markup {
    snippet(&text_for(url), Some(text_for(URL_MARK)))
}

fn snippet(text: &str, template: Option<String>) -> Markup {
    html! {
        .snippet {
            button type="button" aria-live="polite" { "Copy" }
            pre data-template=[template] { (text) }
        }
    }
}

fn tool(tool: &Tool) -> Markup {
    let required = tool.input_schema.get("required").and_then(|names| names.as_array());
    let arguments =
        tool.input_schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let is_required = |name: &String| required.is_some_and(|names| names.iter().any(|other| other == name));
    let arguments = arguments.map(|name| if is_required(name) { name.clone() } else { format!("{name}?") });
    let writes = tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(false));
    html! {
        dt { code { (tool.name) } @if writes { " " span .tag { "writes" } } }
        dd { (tool.description.as_deref().unwrap_or_default()) small { (arguments.collect::<Vec<_>>().join(", ")) } }
    }
}
