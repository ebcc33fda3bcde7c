//! Finds the notes that someone should look at again. It changes nothing.

use std::collections::{BinaryHeap, HashMap, HashSet};

use analysis::text::plain;
use rusqlite::Connection;
use serde::Serialize;
use worker::Result;

use super::notes::{Note, has_credential, masked};
use crate::call::Call;
use crate::runtime::Work;

/// Two notes are a pair if each is the other's best match, or if their score is at least this.
const CLEAR_SCORE: f64 = 1.3;

const OLDEST_NOTES: usize = 10;

/// The line that sync puts between two machines' versions of the same lines.
pub const CLASH_MARKER: &str =
    "[sync: two machines changed this; keep what is right above and below, and delete this line]";

#[derive(Serialize, Default)]
pub struct Review {
    pub notes: u64,
    /// The most alike first.
    pub pairs: Vec<Pair>,
    /// How many there are, listed or not. `None` if search is off, since pairs are found through its index.
    pub pair_count: Option<usize>,
    pub credentials: Vec<String>,
    pub credential_count: usize,
    /// The notes in which sync kept two changes that it could not merge.
    pub clashes: Vec<String>,
    pub oldest: Vec<Note>,
}

#[derive(Serialize)]
pub struct Pair {
    pub older: Note,
    pub newer: Note,
}

/// Lists up to `limit` pairs and credentials. `report` is given the steps done, and their total.
pub async fn review(
    call: &Call<'_>,
    folder: String,
    limit: usize,
    report: impl Fn(u64, u64) + Send + Sync + 'static,
) -> Result<Review> {
    call.read(Work::Search, move |connection| {
        let count = concat!("SELECT count(*) FROM kv WHERE ", in_key_range!());
        let notes =
            connection.query_one(count, [&folder, &folder], |row| row.get::<_, i64>(0))?.unsigned_abs();
        let (mut review, mut done) = (Review { notes, ..Review::default() }, 0);
        // Each note is read once, and compared once.
        let mut step = || {
            done += 1;
            report(done, 2 * notes);
        };
        review.read_notes(connection, &folder, limit, &mut step)?;
        if connection.query_one("SELECT kv_config('search')", [], |row| row.get(0))? {
            review.find_pairs(connection, &folder, limit, &mut step)?;
        }
        Ok(review)
    })
    .await
}

/// The revisions of the notes in which a sync on this machine met a clash. Not every clash leaves a marker.
fn recorded_clashes(connection: &Connection) -> Result<HashSet<i64>> {
    if !connection.table_exists(None, "kv_sync_clashes")? {
        return Ok(HashSet::new());
    }
    let mut select = connection.prepare("SELECT revision FROM kv_sync_clashes")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

impl Review {
    fn read_notes(
        &mut self,
        connection: &Connection,
        folder: &str,
        limit: usize,
        step: &mut impl FnMut(),
    ) -> Result<()> {
        let mut select =
            connection.prepare(concat!("SELECT key, value, revision FROM kv WHERE ", in_key_range!()))?;
        let clashes = recorded_clashes(connection)?;
        let (mut rows, mut oldest) = (select.query([folder, folder])?, BinaryHeap::<(i64, String)>::new());
        while let Some(row) = rows.next()? {
            let (key, text): (String, _) = (row.get(0)?, plain(row.get_ref(1)?));
            if clashes.contains(&row.get(2)?) || text.contains(CLASH_MARKER) {
                self.clashes.push(masked(&key));
            }
            if has_credential(&key, &text) {
                self.credential_count += 1;
                self.credentials.extend((self.credentials.len() < limit).then(|| masked(&key)));
            }
            oldest.push((row.get(2)?, key));
            if oldest.len() > OLDEST_NOTES {
                oldest.pop();
            }
            step();
        }
        for (_, key) in oldest.into_sorted_vec() {
            self.oldest.extend(Note::read(connection, key)?);
        }
        Ok(())
    }

    fn find_pairs(
        &mut self,
        connection: &Connection,
        folder: &str,
        limit: usize,
        step: &mut impl FnMut(),
    ) -> Result<()> {
        let (mut best, mut matches) = (HashMap::new(), Vec::new());
        let mut select =
            connection.prepare("SELECT key, other, score FROM kv_similar(?1) WHERE key NOT NULL")?;
        for row in select.query_map([folder], |row| row.try_into())? {
            let (key, other, score): (String, Option<String>, Option<f64>) = row?;
            best.entry(key.clone()).or_insert_with(|| {
                step();
                other.clone()
            });
            matches.extend(other.zip(score).map(|(other, score)| (score, [key, other])));
        }
        // A note outside the folder was not asked for its best match.
        let is_best =
            |key: &String, other: &String| best.get(key).is_none_or(|best| best.as_ref() == Some(other));
        matches.retain(|(score, [a, b])| *score >= CLEAR_SCORE || (is_best(a, b) && is_best(b, a)));
        matches.iter_mut().for_each(|(_, keys)| keys.sort());
        matches.sort_by(|a, b| a.1.cmp(&b.1));
        matches.dedup_by(|a, b| a.1 == b.1);
        matches.sort_by(|a, b| b.0.total_cmp(&a.0));

        self.pair_count = Some(matches.len());
        for (_, [a, b]) in matches.into_iter().take(limit) {
            let Some((a, b)) = Note::read(connection, a)?.zip(Note::read(connection, b)?) else { continue };
            self.pairs.push(if a.revision < b.revision {
                Pair { older: a, newer: b }
            } else {
                Pair { older: b, newer: a }
            });
        }
        Ok(())
    }
}
