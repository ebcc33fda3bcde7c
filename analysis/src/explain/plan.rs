//! SQLite's query plan in words.

use rusqlite::Statement;

use crate::text::plain;

/// Reads a prepared `EXPLAIN QUERY PLAN`. `aliases` gives the table behind each name in the plan.
pub fn plan(mut explained: Statement, aliases: &[(String, String)]) -> rusqlite::Result<Vec<String>> {
    let (mut rows, mut steps) = (explained.raw_query(), Vec::new());
    while let Some(row) = rows.next()? {
        steps.extend(in_words(&plain(row.get_ref(3)?), aliases));
    }
    Ok(steps)
}

/// `None` for a line that only groups others. SQLite may add forms, and one that is not known is passed on.
fn in_words(detail: &str, aliases: &[(String, String)]) -> Option<String> {
    if let Some(("SCAN" | "SEARCH", access)) = detail.split_once(' ') {
        return Some(reading(access, detail.starts_with("SCAN"), aliases));
    }
    let sentence = match detail {
        "COMPOUND QUERY" | "LEFT-MOST SUBQUERY" | "LEFT" | "RIGHT" | "SETUP" | "CREATE BLOOM FILTER" => {
            return None;
        }
        _ if detail.starts_with("INDEX ") || detail.starts_with("BLOOM FILTER") => return None,
        _ if detail.starts_with("USE TEMP B-TREE") && detail.contains("GROUP BY") => {
            "Sorts the rows in order to group them."
        }
        _ if detail.starts_with("USE TEMP B-TREE") && detail.contains("DISTINCT") => {
            "Remembers the values seen, to leave out repeats."
        }
        _ if detail.starts_with("USE TEMP B-TREE") => "Sorts the rows, as no index has them in that order.",
        _ if detail.starts_with("CORRELATED") => "Runs a subquery again for every row, as follows.",
        _ if detail.contains("SUBQUERY") => "Runs a subquery once, as follows.",
        _ if detail.starts_with("CO-ROUTINE") => {
            "Works out an intermediate result as it is needed, as follows."
        }
        _ if detail.starts_with("MATERIALIZE") => {
            "Works out an intermediate result once and keeps it, as follows."
        }
        "RECURSIVE STEP" => "Repeats the following for each new row.",
        "MULTI-INDEX OR" => "Combines several index look-ups, one for each side of an OR.",
        "UNION ALL" => "Adds the rows of the next query.",
        _ if ["MERGE", "UNION", "EXCEPT", "INTERSECT"].iter().any(|start| detail.starts_with(start)) => {
            "Sorts the rows of two queries in order to combine them."
        }
        _ => return Some(format!("SQLite's step: {detail}.")),
    };
    Some(sentence.into())
}

fn reading(access: &str, is_scan: bool, aliases: &[(String, String)]) -> String {
    if access.ends_with("CONSTANT ROW")
        || access.ends_with("CONSTANT ROWS")
        || access.ends_with("VALUES CLAUSE")
    {
        return "Uses values from the statement itself.".into();
    }
    let access = access.trim_end_matches(" LEFT-JOIN");
    let (name, how) =
        access.split_once(" USING ").or_else(|| access.split_once(" VIRTUAL TABLE")).unwrap_or((access, ""));
    let name = name.trim_end_matches(" EXISTS");
    let table = aliases.iter().find(|(alias, _)| alias == name).map_or(name, |(_, table)| table);
    let (index, terms) = how.rsplit_once(" (").unwrap_or((how, ""));
    let columns: Vec<&str> =
        terms.split(" AND ").filter_map(|term| Some(term.split_once(['=', '<', '>'])?.0)).collect();
    let table = if table.starts_with("(subquery") { "that intermediate result" } else { table };
    let by = columns.chunk_by(|a, b| a == b).map(|same| same[0]).collect::<Vec<_>>().join(" and ");
    let by = if by.is_empty() { by } else { format!(" by {by}") };
    match index.split_once("INDEX ") {
        _ if access.contains(" VIRTUAL TABLE") => format!("Asks the virtual table {table} for its rows."),
        _ if index.contains("AUTOMATIC") => {
            format!("Builds a temporary index on {table}, as it has none to look rows up{by}.")
        }
        _ if index.contains("PRIMARY KEY") => {
            format!("Looks up rows of {table} by its primary key, which is an index.")
        }
        Some((_, index)) if is_scan => {
            format!("Reads every row of {table} through the index {index} (a full scan).")
        }
        Some((_, index)) => format!("Looks up rows of {table}{by}, using the index {index}."),
        None => format!("Reads every row of {table} (a full scan)."),
    }
}
