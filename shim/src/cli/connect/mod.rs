//! `connect CLIENT`: puts the server's entry, the hooks and the approvals in a client's files for this account.
//!
//! Every file is read and changed in memory before any is written.

mod approvals;
mod editor;
mod entry;
mod file;
mod hooks;
mod own_notes;
mod places;

use engine::{Context, Location, Result, Scope, fail, paths};
use similar::TextDiff;

use super::arguments::{ClientEntry, Options, RecallFlags};
use super::lasting_program::Program;
use super::output::Output;
use super::{config, resolve};
use crate::clients::Client;
use crate::mcp;
use crate::server::{Settings, Transport};
use editor::{Editor, RECORD_FILE};
use file::Change;
use places::Places;

pub fn add(ClientEntry { client, name, options }: &ClientEntry, is_dry_run: bool) -> Result<()> {
    let (client, places, tools) = (*client, Places::of(*client)?, mcp::undoable_tools());
    // Clients with approvals put it in the tools' names, and each replaces other characters in its own way.
    if places.hooks.is_some() && !name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) {
        fail!(Invalid, "{} needs a --name of only letters, digits, - and _", client.title());
    }
    let mut settings = resolve::settings(options)?;
    // The store is always named, since a client may give the hook and the server different environments.
    let mut default_store = None;
    if let Location::Default(path) = settings.engine.store.location.clone() {
        settings.engine.store.location = Location::Given(path.clone());
        default_store = Some(path);
    }
    let config::Entry { value: mut wanted, program, advice } = config::entry(client, &settings, options)?;

    let (mut editor, mut remarks) = (Editor::open(&places.folder)?, Vec::new());
    editor.edit(&places.servers, &[client.servers_key(), name], |entry, record, place| {
        if entry["args"].as_array().is_some_and(|old| !old.is_empty()) && entry["args"] != wanted["args"] {
            remarks.push(format!("These options replace the entry's earlier ones: {}", entry["args"]));
        }
        // Without a hook, only the store matters: the `--db` that we add would override the user's variable.
        if places.hooks.is_some() || entry["env"].get("SQLITE_KV_DB").is_some() {
            entry::check_variables(entry, place)?;
        }
        if client == Client::Codex {
            approvals::add_to_codex_entry(&mut wanted, entry, &tools);
        }
        entry::add(entry, record, place, name, &wanted)
    })?;
    let mut hook = None;
    if let Some(file) = &places.hooks {
        hook = hook_flags(&settings, options, &mut remarks)?;
        let command = program.as_ref().zip(hook.as_ref()).map(hook_command).transpose()?;
        hooks::set(&mut editor, file, client, name, command.as_deref())?;
        approvals::set(&mut editor, &places, client, name, &tools)?;
    }
    let changes = editor.into_changes(false)?;

    if !is_dry_run {
        if let Some(program) = &program {
            program.install()?;
            default_store.iter().try_for_each(|path| paths::create_private_parent(path))?;
        }
        file::apply(&changes)?;
    }
    remarks.extend(summary(client, &places, hook.is_some()));
    if let Some(flags) = &hook {
        let advice =
            own_notes::advice(client, &places.folder, flags).context("Cannot look for notes to import");
        remarks.extend(advice.unwrap_or_else(|failure| vec![failure.message]));
    }
    remarks.extend(advice);
    report(&changes, is_dry_run, &remarks)
}

pub fn remove(ClientEntry { client, name, .. }: &ClientEntry, is_dry_run: bool) -> Result<()> {
    let (client, places) = (*client, Places::of(*client)?);
    let mut remarks = Vec::new();
    let mut editor = Editor::open(&places.folder)?;
    editor.edit(&places.servers, &[client.servers_key(), name], |entry, record, place| {
        entry::remove(entry, record, place);
        if !entry.is_null() {
            remarks.push(format!(
                "The entry {name} stays in {}, as `connect` did not add it.",
                places.servers.display()
            ));
        }
        Ok(())
    })?;
    if let Some(file) = &places.hooks {
        hooks::set(&mut editor, file, client, name, None)?;
        approvals::set(&mut editor, &places, client, name, &[])?;
    }
    editor.forget_unless_used(&places.servers, client.servers_key());
    let changes = editor.into_changes(true)?;
    if !is_dry_run {
        file::apply(&changes)?;
    }
    if !changes.is_empty() {
        remarks.push(format!("Restart {}. Your notes stay in the store.", client.title()));
    }
    report(&changes, is_dry_run, &remarks)
}

/// The server's store and scope. If a hook cannot share them, a remark says why.
fn hook_flags(
    settings: &Settings,
    options: &Options,
    remarks: &mut Vec<String>,
) -> Result<Option<RecallFlags>> {
    let reason = match (&settings.transport, settings.engine.store.path()) {
        (Transport::Http(_), _) => "it cannot read a server over HTTP",
        (_, None) => "it cannot read a store in the server's memory",
        _ if options.keys.is_some() => "it would not be bound by a key in that file",
        (_, Some(store)) => {
            let prefix =
                settings.engine.restrictions.scope.iter().flat_map(Scope::folders).cloned().collect();
            return Ok(Some(RecallFlags { db: Some(config::text(store)?), prefix }));
        }
    };
    remarks
        .push(format!("There is no hook, since {reason}. The model sees a note only when it looks for one."));
    Ok(None)
}

fn hook_command((program, flags): (&Program, &RecallFlags)) -> Result<Vec<String>> {
    let mut words = vec![config::text(&program.path)?, "hook".into()];
    words.extend(flags.db.iter().flat_map(|store| ["--db".into(), store.clone()]));
    words.extend(flags.prefix.iter().flat_map(|folder| ["--prefix".into(), folder.clone()]));
    Ok(words)
}

/// What the client gets, and what is left to do by hand.
fn summary(client: Client, places: &Places, has_hook: bool) -> Vec<String> {
    let title = client.title();
    let gets = if places.hooks.is_some() {
        let hooks = if has_hook { ", hooks that show the model your notes," } else { "" };
        format!(
            "the server{hooks} and approval for the tools that read or can be undone. Deleting still asks"
        )
    } else {
        "only the server: no hook and no approvals. The model sees a note only when it looks for one".into()
    };
    let step = match client {
        Client::Codex if has_hook => {
            Some("Trust the hooks when Codex asks, or with /hooks. Until then it skips them.")
        }
        Client::Gemini => {
            Some("Trust each project's folder when Gemini CLI asks. Elsewhere it starts no server or hook.")
        }
        Client::Cursor | Client::Vscode => Some(
            "It may start the server in your home folder, where it knows no project. For a server that knows the \
             project, use `config` instead.",
        ),
        _ => None,
    };
    [format!("{title} gets {gets}."), format!("Restart {title}.")]
        .into_iter()
        .chain(step.map(String::from))
        .collect()
}

fn report(changes: &[Change], is_dry_run: bool, remarks: &[String]) -> Result<()> {
    let output = Output::new(false);
    if changes.is_empty() {
        output.line("Nothing to change.")?;
    }
    for Change { path, old, new } in changes {
        let (would, did) = match (old, new) {
            (None, _) => ("Would create", "Created"),
            (_, None) => ("Would remove", "Removed"),
            _ => ("Would change", "Changed"),
        };
        let is_record = path.ends_with(RECORD_FILE);
        let purpose = if is_record { ", the record for --remove" } else { "" };
        output.line(&format!("{} {}{purpose}", if is_dry_run { would } else { did }, path.display()))?;
        if is_dry_run && !is_record {
            let [old, new] = [old, new].map(|text| text.as_deref().unwrap_or_default());
            // No lines of context, which could hold other servers' keys.
            output.line(&TextDiff::from_lines(old, new).unified_diff().context_radius(0).to_string())?;
        }
    }
    remarks.iter().try_for_each(|remark| output.line(remark))
}
