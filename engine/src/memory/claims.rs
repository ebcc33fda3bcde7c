//! Records who owns a name in the store: a database that gets a lesson, or a project that gets a note.

use std::sync::Arc;

use rusqlite::Connection;
use worker::Result;
use worker::restrictions::Restrictions;

use super::listing::keys_under;
use crate::call::Call;
use crate::lessons::names;
use crate::project::Project;
use crate::served::{self, Database, Excluded};
use crate::store::Keys;

/// What a write needs to know of its caller, on the writer's thread.
pub(crate) struct Claims {
    databases: Arc<[Database]>,
    excluded: Arc<Excluded>,
    project: Option<Arc<Project>>,
    restrictions: Restrictions,
}

impl Claims {
    pub fn of(call: &Call<'_>) -> Self {
        let (databases, project) =
            (call.engine.options.databases.clone(), call.engine.options.project.clone());
        Self {
            databases,
            excluded: Arc::clone(&call.engine.excluded),
            project,
            restrictions: call.restrictions().clone(),
        }
    }

    /// Call this in the transaction that is about to write the key, or keys in the folder.
    pub fn before_writing(&self, connection: &Connection, name: &str) -> Result<()> {
        names::before_writing(
            connection,
            || served::list(&self.databases, &self.excluded),
            &self.restrictions,
            name,
        )?;
        if let Some(project) = &self.project
            && let Some(folder) = project.folder(connection, self.restrictions.scope.as_ref())?
            && name.starts_with(&folder)
            && let Some(owner) = project.missing_record(connection)?
        {
            owner.record(connection)?;
        }
        Ok(())
    }
}

/// The caller's project's folder, if it has one.
pub async fn project_folder(call: &Call<'_>) -> Result<Option<String>> {
    let Some(project) = call.engine.options.project.clone() else { return Ok(None) };
    let scope = call.restrictions().scope.clone();
    call.look_up_in_scope(Keys::None, move |connection| project.folder(connection, scope.as_ref())).await
}

/// If the project lost its own name to another, that name and the other's path.
pub async fn project_namesake(call: &Call<'_>) -> Result<Option<(String, String)>> {
    let Some(project) = call.engine.options.project.clone() else { return Ok(None) };
    call.look_up_in_scope(Keys::None, move |connection| project.namesake(connection)).await
}

/// Notes that another program stored have no owner, so the first project that is served them becomes the owner.
pub async fn claim_project_folder(call: &Call<'_>) -> Result<()> {
    let (Some(folder), Some(project)) = (project_folder(call).await?, call.engine.options.project.clone())
    else {
        return Ok(());
    };
    let has_notes = move |connection: &Connection| Ok(!keys_under(connection, &folder, 1)?.is_empty());
    if !call.engine.store.may_write() || !call.look_up_in_scope(Keys::None, has_notes).await? {
        return Ok(());
    }
    let record = move |connection: &Connection| {
        project.missing_record(connection)?.map_or(Ok(()), |owner| owner.record(connection))
    };
    call.engine.store.write_in_background(record).await
}
