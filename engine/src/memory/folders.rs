//! Moving and deleting whole folders, or several keys at once.

use rusqlite::Connection;
use worker::{Result, fail};

use super::entries::remove;
use super::listing::keys_under;
use super::{Claims, integer, last_revision, texts};
use crate::call::Call;

/// Whether the name is a folder's. The empty name is the whole store.
pub fn is_folder(name: &str) -> bool {
    name.is_empty() || name.ends_with('/')
}

/// Turns `work` into `work/`.
pub fn as_folder(name: &str) -> String {
    if is_folder(name) { name.to_owned() } else { format!("{name}/") }
}

/// Splits a key or a folder into the folder that holds it, and its own name.
pub fn split_name(name: &str) -> (&str, &str) {
    name.split_at(name.strip_suffix('/').unwrap_or(name).rfind('/').map_or(0, |slash| slash + 1))
}

/// Moves a key or a folder. Returns the number of keys moved.
pub async fn move_keys(call: &Call<'_>, from: String, to: String) -> Result<i64> {
    Ok(move_several(call, vec![(from, to)]).await?.count)
}

/// What one transaction did to several keys.
pub struct Changed {
    pub count: i64,
    /// Rewinding to this revision undoes it.
    pub revision_before: i64,
}

/// Moves each key or folder to its new name: all of them, or none.
pub async fn move_several(call: &Call<'_>, moves: Vec<(String, String)>) -> Result<Changed> {
    if moves.iter().any(|(from, to)| from == to) {
        fail!(Invalid, "the old name and the new are the same; give another new name");
    }
    let claims = Claims::of(call);
    call.write(move |connection| {
        let mut changed = Changed { count: 0, revision_before: last_revision(connection)? };
        for (from, to) in &moves {
            claims.before_writing(connection, to)?;
            changed.count += match integer(connection, "SELECT kv_move(?1, ?2)", [from, to])? {
                Some(moved @ 1..) => moved,
                _ if keys_under(connection, from, 1)? == [from.as_str()] => {
                    fail!(Invalid, "{from:?} is in {to:?} already; give another new name")
                }
                _ => {
                    fail!(NotFound, "nothing was moved, because there is no {from:?}; kv_list gives the keys")
                }
            };
        }
        Ok(changed)
    })
    .await
}

/// Deletes every key that starts with the prefix, and returns how many.
pub async fn delete_all(call: &Call<'_>, prefix: String) -> Result<usize> {
    check_may_delete(call, &prefix)?;
    call.write(move |connection| {
        check_is_unambiguous(connection, &prefix)?;
        delete_under(connection, &prefix)
    })
    .await
}

/// Deletes these keys and folders, unless one has been written or removed since the store was at the revision `seen`.
pub async fn delete_several(call: &Call<'_>, names: Vec<String>, seen: i64) -> Result<Changed> {
    names.iter().try_for_each(|name| check_may_delete(call, name))?;
    call.write(move |connection| {
        let mut changed = Changed { count: 0, revision_before: last_revision(connection)? };
        let mut unseen = connection.prepare_cached(concat!(
            "SELECT 1 FROM kv WHERE ",
            in_key_range!(),
            " AND (?3 OR key = ?1) AND revision > ?4"
        ))?;
        for name in &names {
            if unseen.exists((name, name, is_folder(name), seen))? {
                fail!(Stale, "{name:?} has changed");
            }
            let count = if is_folder(name) {
                delete_under(connection, name)?
            } else {
                remove(connection, name, None)?.into()
            };
            if count == 0 {
                fail!(Stale, "{name:?} is gone");
            }
            changed.count += count as i64;
        }
        Ok(changed)
    })
    .await
}

fn delete_under(connection: &Connection, prefix: &str) -> Result<usize> {
    let mut delete = connection.prepare_cached(concat!("DELETE FROM kv WHERE ", in_key_range!()))?;
    Ok(delete.execute([prefix, prefix])?)
}

pub(super) fn check_may_delete(call: &Call<'_>, prefix: &str) -> Result<()> {
    if prefix.is_empty() {
        fail!(
            Invalid,
            "prefix must not be empty, as that would delete everything; give a folder, such as notes/"
        );
    }
    // A DELETE outside the scope would succeed and delete nothing.
    if let Some(scope) = call.restrictions().scope.as_ref().filter(|scope| !scope.overlaps(prefix)) {
        fail!(Refused, "{prefix:?} is outside your scope; you may write under {scope}");
    }
    Ok(())
}

/// Refuses the prefix `work` if it covers both the folder `work/` and other keys, such as `workshop`.
fn check_is_unambiguous(connection: &Connection, prefix: &str) -> Result<()> {
    let folder = format!("{prefix}/");
    if prefix.ends_with('/') || keys_under(connection, &folder, 1)?.is_empty() {
        return Ok(());
    }
    let others =
        concat!("SELECT key FROM kv WHERE ", in_key_range!(), " AND substr(key, 1, length(?3)) <> ?3");
    if let [other] = &texts(connection, others, [prefix, prefix, &folder], 1)?[..] {
        fail!(
            Invalid,
            "nothing was deleted: {prefix:?} covers {other:?} as well as the folder {folder:?}; \
             give that folder, and delete any others by themselves"
        );
    }
    Ok(())
}
