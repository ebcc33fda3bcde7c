//! Brings a store of an older format up to date, as a part of its first write. A read changes nothing.
//!
//! A migration runs under the caller's statement, where SQLite can neither alter nor drop a table safely. So it
//! only creates tables and moves rows. Before a later format changes a script that a step runs, give that step a
//! copy of it.

use crate::error::Result;
use crate::history::{self, Ending};
use crate::search;
use crate::storage::{FORMAT_VERSION, OptionalTables, Storage};
use crate::store::Writer;

/// The first takes format 1 to format 2, and so on. Only ever add to the end.
const MIGRATIONS: [fn(&mut Writer) -> Result<()>; FORMAT_VERSION as usize - 1] = [to_format_2];

pub fn run(writer: &mut Writer) -> Result<()> {
    if writer.format() == FORMAT_VERSION {
        return Ok(());
    }
    let (storage, steps) = (writer.storage, &MIGRATIONS[writer.format() as usize - 1..]);
    storage.with_secure_delete(|| storage.atomically(|| steps.iter().try_for_each(|step| step(writer))))
}

/// For a write that is about to turn search off. Its migration then leaves the index alone, which may be damaged.
pub fn skip_search(storage: &Storage) -> Result<()> {
    if storage.read_ledger()?.is_some_and(|ledger| ledger.format == 1) {
        storage.statements.execute("UPDATE main.kv_meta SET search = 0", &[])?;
    }
    Ok(())
}

/// Format 1 records no choice, but a setting's table stays once it has been on.
pub fn was_set_in_format_1(tables: OptionalTables, setting: &str) -> bool {
    match setting {
        "history_days" => tables.versions,
        "search" => tables.words,
        _ => false,
    }
}

/// The entries stay as they are. The settings and history move to new tables, and the words are indexed anew.
fn to_format_2(writer: &mut Writer) -> Result<()> {
    let (settings, tables) = (writer.settings(), writer.tables());
    writer.execute("UPDATE main.kv_meta SET format = 2", &[])?;
    writer.create_tables(include_str!("../../sql/beside_entries.sql"))?;
    for (name, value) in [("history_days", settings.history_days.into()), ("search", settings.search.into())]
    {
        if was_set_in_format_1(tables, name) {
            writer.save_setting(name, value)?;
        }
    }
    if settings.keeps_history() {
        move_history(writer)?;
    }
    if settings.search {
        search::index_again(writer)?;
    }
    Ok(())
}

fn move_history(writer: &mut Writer) -> Result<()> {
    writer.create_tables(include_str!("../../sql/history.sql"))?;
    writer.execute(
        concat!("INSERT INTO main.kv_timeline ", include_str!("../../sql/format_1_history.sql")),
        &[],
    )?;

    let mut renames = writer.query(include_str!("../../sql/format_1_renames.sql"), &[])?;
    while renames.on_row() {
        let (old_key, new_key) = (renames.column(0).text()?, renames.column(1).text()?);
        history::hand_on(writer, &old_key, &new_key, Ending::Rename, renames.column(2).integer())?;
        // An entry that came by a rename looks as if it was created, and an undo would delete it.
        let not_created =
            "INSERT OR IGNORE INTO main.kv_provenance SELECT id, NULL, revision, 0 FROM main.kv_data
                           WHERE key = ?1 AND revision = id";
        writer.execute(not_created, &[(*new_key).into()])?;
        renames.advance()?;
    }
    drop(renames);

    let last_times =
        "SELECT (SELECT max(updated_at) FROM main.kv_data), (SELECT max(ended_at) FROM main.kv_versions)";
    let row = writer.query(last_times, &[])?;
    let (last_written, last_ended) = (row.column(0).real(), row.column(1).real());
    drop(row);
    // A delete took no revision. If one came last, the last revision names two states of the store.
    if last_ended > last_written {
        writer.take_revision()?;
    }
    history::start_at(writer, last_written.max(last_ended))?;
    writer.execute("DELETE FROM main.kv_versions", &[])?;
    writer.reload_ledger()
}
