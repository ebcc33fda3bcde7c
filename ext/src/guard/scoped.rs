//! What SQL may do on a connection that has a scope and may still write: change rows, and make plain tables.
//!
//! A view, a trigger or a virtual table could read for it from the storage, or make another connection do so.
//! ATTACH and VACUUM could copy the file. So those stay refused, as under the read-only guard.

use super::hidden::HiddenTables;
use crate::ffi::Action;
use crate::sql_text;

/// Whether the action is allowed there, although the read-only guard would refuse it.
pub fn allows_write(action: &Action, hidden: &HiddenTables) -> bool {
    match *action {
        Action::Transaction => true,
        // Each of the extension's functions keeps to the scope itself.
        Action::Call { function } => is_ours(function),
        Action::ChangeRows { schema, table } => !hidden.contains(schema, table),
        Action::ChangeTable { name, table } => !is_ours(name) && !is_ours(table),
        _ => false,
    }
}

/// A foreign key on the storage could stop, or follow, the deletes of other folders.
pub fn refers_to_storage(sql: &str) -> bool {
    sql_text::referenced_tables(sql).iter().any(|table| is_ours(table))
}

fn is_ours(name: &str) -> bool {
    name.eq_ignore_ascii_case("kv") || name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("kv_"))
}
