//! The notes that a client's own memory already holds, and the command that imports them.

use std::path::{Path, PathBuf};

use engine::{Project, Result, StoreOptions, USER_FOLDER};

use super::file::SettingsFile;
use crate::cli::arguments::RecallFlags;
use crate::cli::output::for_shell;
use crate::cli::{config, recall};
use crate::clients::Client;
use crate::wording;

/// Gives a command only for the working folder's project, since an import that runs there claims its folder.
pub fn advice(client: Client, client_folder: &Path, flags: &RecallFlags) -> Result<Vec<String>> {
    let working_folder = std::env::current_dir()?;
    // The folder that has a subfolder for each project, and the name of this project's.
    let (projects, name) = match client {
        Client::ClaudeCode => {
            let project = Project::find(&working_folder, None)?;
            let root = config::text(project.as_ref().and_then(Project::root).unwrap_or(&working_folder))?;
            ("projects", root.replace(|character: char| !character.is_ascii_alphanumeric(), "-"))
        }
        Client::Gemini => {
            let names = SettingsFile::read(&client_folder.join("projects.json"))?.value;
            ("tmp", names["projects"][&*working_folder.to_string_lossy()].as_str().unwrap_or_default().into())
        }
        // Codex has one folder for all projects.
        _ => {
            let notes = Some(client_folder.join("memories_v2")).filter(|folder| has_notes(folder));
            return notes.iter().map(|folder| how_to_import(client, folder, USER_FOLDER, flags)).collect();
        }
    };
    let (mut advice, mut others) = (Vec::new(), 0);
    for project in
        children(&client_folder.join(projects)).filter(|project| has_notes(&project.join("memory")))
    {
        if project.file_name() == Some(name.as_ref()) {
            let prefix = recall::project_folder(flags)?.unwrap_or(USER_FOLDER.into());
            advice.push(how_to_import(client, &project.join("memory"), &prefix, flags)?);
        } else {
            others += 1;
        }
    }
    if others > 0 {
        let (title, others) = (client.title(), wording::counted(others, "other project", "other projects"));
        advice.push(format!(
            "{title} has notes on {others}. Run this again in a project to see how to import them."
        ));
    }
    Ok(advice)
}

fn how_to_import(client: Client, notes: &Path, prefix: &str, flags: &RecallFlags) -> Result<String> {
    let mut command =
        format!("sqlite-kv-mcp import {} --prefix {}", for_shell(&config::text(notes)?), for_shell(prefix));
    let default = StoreOptions::in_data_folder()?;
    if let Some(store) = flags.db.as_ref().filter(|store| default.path() != Some(Path::new(store))) {
        command += &format!(" --db {}", for_shell(store));
    }
    Ok(format!("{} has notes of its own. To bring them in, run here: {command}", client.title()))
}

fn has_notes(folder: &Path) -> bool {
    children(folder).any(|file| file.extension().is_some_and(|extension| extension == "md"))
}

/// Empty if the folder cannot be read.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|child| child.path())
}
