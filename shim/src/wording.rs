//! Words for people, which the commands, the prompts and the memory page share.

use engine::memory::{Change, Note, Pair, Review, Time};
use engine::{Failure, Kind};
use indicatif::HumanCount;
use jiff::Timestamp;

pub const ONLY_LAST_WRITES: &str =
    "This store has not recorded every change, so this is the last write of each entry.";

/// Whether a character could control a terminal, or reorder the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A key or a name on one line, with each unsafe character escaped.
pub fn name(text: &str) -> String {
    escaping(text, is_unsafe)
}

/// As [`name`], but it keeps its lines and tabs.
pub fn lines(text: &str) -> String {
    escaping(&text.replace("\r\n", "\n"), |character| {
        is_unsafe(character) && !matches!(character, '\n' | '\t')
    })
}

/// As [`name`], with one space for each run of spaces and line ends.
pub fn preview(text: &str) -> String {
    name(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn escaping(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_escaped(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { one } else { several })
}

pub fn entries(count: u64) -> String {
    counted(count, "entry", "entries")
}

/// `3 hours ago`, or `in 2 days`.
pub fn relative(time: Time) -> String {
    let seconds = Timestamp::now().duration_since(time.0).as_secs();
    let span = match seconds.unsigned_abs() {
        0..60 if seconds >= 0 => return "just now".into(),
        length @ 0..60 => counted(length, "second", "seconds"),
        length @ 60..3600 => counted(length / 60, "minute", "minutes"),
        length @ 3600..172_800 => counted(length / 3600, "hour", "hours"),
        length => counted(length / 86_400, "day", "days"),
    };
    if seconds < 0 { format!("in {span}") } else { format!("{span} ago") }
}

pub fn verb(change: &Change) -> &'static str {
    match change.change.as_str() {
        "create" => "created",
        "delete" => "deleted",
        "move" => "moved",
        _ => "changed",
    }
}

/// Each note is one indented line, so none can pass for a heading.
pub fn review(review: &Review) -> String {
    let line = |note: &Note| {
        format!("\n  {}  {}  {}", note.updated_at.0.strftime("%F"), name(&note.key), preview(&note.preview))
    };
    let of_all = |listed: usize, count: usize| {
        if listed < count { format!("{listed} of {count}") } else { count.to_string() }
    };
    let mut parts = vec![format!("Reviewed {}.", counted(review.notes, "note", "notes"))];
    if !review.clashes.is_empty() {
        let keys: String = review.clashes.iter().map(|key| format!("\n  {}", name(key))).collect();
        parts.push(format!(
            "Notes in which sync kept two machines' changes, until someone edits them ({}):{keys}",
            review.clashes.len()
        ));
    }
    parts.push(match review.pair_count {
        None => "Search is off in this store, so the notes were not compared.".into(),
        Some(0) => "None seems to repeat or contradict another.".into(),
        Some(count) => {
            let pairs = review.pairs.iter().map(|Pair { older, newer }| line(older) + &line(newer));
            let (count, pairs) = (of_all(review.pairs.len(), count), pairs.collect::<Vec<_>>().join("\n"));
            format!("Pairs that may repeat or contradict each other ({count}), most alike first, the older above:{pairs}")
        }
    });
    if review.credential_count > 0 {
        let keys: String = review.credentials.iter().map(|key| format!("\n  {}", name(key))).collect();
        let count = of_all(review.credentials.len(), review.credential_count);
        parts.push(format!("Notes that seem to hold a credential ({count}):{keys}"));
    }
    if !review.oldest.is_empty() {
        parts.push(format!("The oldest notes:{}", review.oldest.iter().map(line).collect::<String>()));
    }
    parts.join("\n\n")
}

/// A failure's text, without the parts that are meant for SQL or for a model.
pub fn failure(failure: &Failure) -> String {
    if failure.kind == Kind::Stale {
        return "nothing was done, because it has changed since you opened it; look at it again".into();
    }
    // The extension's errors reach us as SQLite's text alone, which starts with the function's name.
    match failure.message.split_once(": ") {
        Some((function, rest))
            if function == "kv" || (function.starts_with("kv_") && !function.contains(' ')) =>
        {
            rest.to_owned()
        }
        _ => failure.message.clone(),
    }
}
