//! `config CLIENT`: prints the configuration that connects a client to a server with the given options.

use std::io::Write;
use std::path::Path;

use engine::meaning::{self, TURN_ON_COMMAND};
use engine::{Location, Result, Scope, paths};
use serde_json::json;

use super::arguments::{DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT, Options};
use super::resolve;
use crate::clients::Client;
use crate::settings::Transport;

/// The configuration alone goes to stdout, so that it can be redirected into the file.
pub fn print(client: Client, name: &str, options: &Options) -> Result<()> {
    let settings = resolve::settings(options)?;
    let mut advice = "";
    let document = match &settings.transport {
        Transport::Http(address) => {
            let needs_key = settings.keys_file.is_some();
            if needs_key {
                advice = client.key_advice();
            }
            client.over_http(name, &address.public_url(), needs_key)
        }
        Transport::Stdio { .. } => {
            if settings.engine.model.is_some() {
                advice = "If the model needs a key, add SQLITE_KV_MODEL_KEY under \"env\".";
            }
            let command = text(&std::env::current_exe()?);
            client.document(name, json!({"command": command, "args": arguments(&settings.engine, options)?}))
        }
    };
    writeln!(std::io::stdout(), "{document:#}")?;
    eprintln!("Put this in {}'s {}, {}.", client.title(), client.file(), client.place_of_file());
    eprintln!("If the file already lists servers, add this entry beside them. {advice}");
    if matches!(settings.transport, Transport::Http(_)) && !settings.engine.restrictions.is_empty() {
        eprintln!(
            "A client's entry cannot hold --prefix or --hide over HTTP. Give them to the server, or to `keys add`."
        );
    }
    if !meaning::is_on() {
        eprintln!(
            "Search goes by words alone. To search by meaning too, with a 24 MB local model, run: {TURN_ON_COMMAND}"
        );
    }
    Ok(())
}

/// The options again, with every path absolute, since a client may start the server in any folder.
fn arguments(resolved: &engine::Options, given: &Options) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for database in resolved.databases.iter() {
        let path = text(&database.path);
        arguments.push(if database.is_named_by_user { format!("{}={path}", database.name) } else { path });
    }
    let mut add = |flag: &str, value: String| arguments.extend([flag.into(), value]);
    match &resolved.store.location {
        Location::Default(_) => {}
        Location::Given(path) => add("--db", text(path)),
        Location::Temporary => add("--db", ":memory:".into()),
    }
    if let Some(library) = &resolved.extensions.kv {
        add("--extension", text(library));
    }
    if given.timeout != DEFAULT_TIMEOUT {
        add("--timeout", given.timeout.to_string());
    }
    if given.max_bytes != DEFAULT_MAX_BYTES {
        add("--max-bytes", given.max_bytes.to_string());
    }
    if let (Some(url), Some(model)) = (&given.model_url, &given.model) {
        add("--model-url", url.clone());
        add("--model", model.clone());
    }
    if let Some(keys) = &given.keys {
        add("--keys", text(&paths::resolve(keys)?));
    }
    for library in &resolved.extensions.others {
        add("--load", text(library));
    }
    for folder in resolved.restrictions.scope.iter().flat_map(Scope::folders) {
        add("--prefix", folder.clone());
    }
    for pattern in &resolved.restrictions.hidden {
        add("--hide", pattern.clone());
    }
    if resolved.store.read_only {
        arguments.push("--read-only".into());
    }
    Ok(arguments)
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
