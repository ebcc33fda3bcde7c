//! A client's entry for a server with the given options. `config CLIENT` prints it, and `connect` installs it.

use std::io::Write;
use std::path::Path;

use engine::embedding::{self, TURN_ON_COMMAND};
use engine::{Location, Result, Scope, failure, paths};
use serde_json::Value;

use super::arguments::{ClientEntry, DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT, Options};
use super::lasting_program::Program;
use super::resolve;
use crate::clients::Client;
use crate::server::{Settings, Transport};

/// The configuration alone goes to stdout, so that it can be redirected into the file.
pub fn print(ClientEntry { client, name, options }: &ClientEntry) -> Result<()> {
    let entry = entry(*client, &resolve::settings(options)?, options)?;
    entry.program.iter().try_for_each(Program::install)?;
    write!(std::io::stdout(), "{}", client.file_with(name, entry.value))?;
    eprintln!("Put this in {}'s {}, {}.", client.title(), client.file(), client.place_of_file());
    eprintln!("If the file already lists servers, add this entry beside them.");
    entry.advice.iter().for_each(|line| eprintln!("{line}"));
    Ok(())
}

pub struct Entry {
    pub value: Value,
    /// What the entry starts, which is not yet installed. `None` over HTTP.
    pub program: Option<Program>,
    pub advice: Vec<String>,
}

/// Writes nothing.
pub fn entry(client: Client, settings: &Settings, options: &Options) -> Result<Entry> {
    for database in settings.engine.databases.iter() {
        database.check()?;
    }
    let mut advice = Vec::new();
    let (value, program) = match &settings.transport {
        Transport::Http(address) => {
            let needs_key = settings.keys_file.is_some();
            if needs_key {
                advice.push(client.key_advice().into());
            }
            if !settings.engine.restrictions.is_empty() {
                advice.push(
                    "A client's entry cannot hold --prefix or --hide over HTTP. Give them to the server, or to `keys add`."
                        .into(),
                );
            }
            (client.over_http(&address.public_url(), needs_key), None)
        }
        Transport::Stdio { .. } => {
            let arguments = arguments(&settings.engine, options)?;
            let program = Program::find()?;
            let command = text(&program.path)?;
            if program.is_copy {
                advice.push(format!(
                    "This program ran from a cache, so the entry starts a copy of it: {command}. \
                     To upgrade that copy, run this command from the newer package."
                ));
            }
            if settings.engine.model.is_some() {
                advice.push("If the model needs a key, add SQLITE_KV_MODEL_KEY under \"env\".".into());
            }
            if let Some(risky) = arguments.iter().chain([&command]).find(|text| client.may_expand(text)) {
                let title = client.title();
                advice.push(format!(
                    "{title} may read the $ in {risky:?} as a variable. Use a name without it."
                ));
            }
            (client.over_stdio(&command, &arguments), Some(program))
        }
    };
    if !embedding::is_on() {
        advice.push(format!(
            "Search goes by words alone. To search by meaning too, with a 24 MB local model, run: {TURN_ON_COMMAND}"
        ));
    }
    Ok(Entry { value, program, advice })
}

/// The options again, with every path absolute, since a client may start the server in any folder.
fn arguments(resolved: &engine::Options, given: &Options) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for database in resolved.databases.iter() {
        let path = text(&database.path)?;
        arguments.push(if database.is_named_by_user { format!("{}={path}", database.name) } else { path });
    }
    let mut add = |flag: &str, value: String| arguments.extend([flag.into(), value]);
    match &resolved.store.location {
        Location::Default(_) => {}
        Location::Given(path) => add("--db", text(path)?),
        Location::Temporary => add("--db", ":memory:".into()),
    }
    if let Some(folder) = &resolved.save_to {
        add("--save-to", text(folder)?);
    }
    if let Some(library) = &resolved.extensions.kv {
        add("--extension", text(library)?);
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
        add("--keys", text(&paths::resolve(keys)?)?);
    }
    for library in &resolved.extensions.others {
        add("--load", text(library)?);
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

/// Without the `\\?\` that Windows may put first, which not every client can start.
pub fn text(path: &Path) -> Result<String> {
    let text = dunce::simplified(path).to_str().map(str::to_owned);
    text.ok_or_else(|| {
        failure!(Invalid, "a client's file can only hold Unicode, and {path:?} is not; rename it")
    })
}
