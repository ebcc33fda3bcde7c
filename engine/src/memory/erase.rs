//! Erasing one text from every note and version.

use std::collections::BTreeSet;

use rusqlite::Connection;
use worker::Result;

use super::editing::with_lf;
use super::{integer, texts};
use crate::call::Call;
use crate::runtime::Work;

/// Returns the keys that had the text, now or in their history. It is masked in them too.
///
/// Unless it is a dry run, the text has left the store's files when this returns.
pub async fn erase(call: &Call<'_>, text: &str, folder: String, dry_run: bool) -> Result<BTreeSet<String>> {
    let text = text.to_owned();
    if dry_run {
        return call.read(Work::Read, move |connection| keys_with(connection, &text, &folder)).await;
    }
    let erasing = call.write(move |connection| {
        let keys = keys_with(connection, &text, &folder)?;
        erase_text(connection, &text, &folder).map(|()| keys)
    });
    let keys = erasing.await?;
    call.engine.store.erase().await;
    call.engine.store.finish_erasing().await.map(|()| keys)
}

pub(crate) fn erase_text(connection: &Connection, text: &str, folder: &str) -> Result<()> {
    forms(text)
        .iter()
        .try_for_each(|text| integer(connection, "SELECT kv_erase(?1, ?2)", [text, folder]).map(drop))
}

/// A text of several lines may have been stored with other line ends.
fn forms(text: &str) -> BTreeSet<String> {
    BTreeSet::from([text.to_owned(), with_lf(text), with_lf(text).replace('\n', "\r\n")])
}

fn keys_with(connection: &Connection, text: &str, folder: &str) -> Result<BTreeSet<String>> {
    let mut keys = BTreeSet::new();
    for text in &forms(text) {
        keys.extend(texts(connection, "SELECT key FROM kv_mentions(?1, ?2)", [text, folder], usize::MAX)?);
    }
    Ok(keys)
}
