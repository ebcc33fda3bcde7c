//! Runs every rule's examples, and keeps the manual's table of rules up to date.

use std::collections::HashSet;

use analysis::checks::{ResultSummary, Rule, all_rules, check, warnings_by_rule};
use analysis::parse::parse;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};

use crate::mistakes::{Example, examples};
use crate::support::{Database, SHOP, only_page, options, sorted};

const MANUAL_PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/checks.md");
const INTRODUCTION: &str = "# Checks

`query_database` checks SQL against the data with the rules below, in this order, and puts what they find in `warnings`.
Where a rule has a fix and can tell what was meant, the result also has the corrected statement in `suggested_sql`.

<!-- Generated from analysis/src/checks/rules/. To update: UPDATE_DOCS=1 cargo test -p sqlite-kv-analysis rules:: -->

| Rule | What it finds | Example | Fix |
|---|---|---|---|
";

#[test]
fn each_rule_warns_of_its_wrong_examples_and_its_advice_gives_the_right_rows() {
    let database = Database::new(&[SHOP, include_str!("imported.sql")].concat());
    database
        .connection
        .create_aggregate_function("percentile", 2, FunctionFlags::default(), Percentile)
        .unwrap();
    let mut failures = Vec::new();
    for rule in all_rules() {
        for example in examples(rule) {
            if let Err(failure) = try_example(&database, rule, &example) {
                failures.push(format!("{}: {}\n  {failure}", rule.name, example.wrong));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn try_example(database: &Database, rule: &Rule, example: &Example) -> Result<(), String> {
    let subject = database.subject();
    let checked = |sql: &str| {
        // As in the server, a DELETE is only explained.
        let outcome = (!sql.starts_with("DELETE")).then(|| ResultSummary::of(only_page(&database.rows(sql))));
        let (statement, options) = (parse(subject, sql).unwrap(), options(example.asked, outcome.as_ref()));
        (warnings_by_rule(subject, &statement, options), check(subject, &statement, options))
    };
    let (warnings, report) = checked(example.wrong);
    let is_expected = |(name, text): &(&str, String)| *name == rule.name && text.contains(example.warns);
    let place = warnings.iter().position(is_expected).ok_or(format!("draws {warnings:?}"))?;

    let suggested = report.suggested_sql.as_deref();
    let gives = |sql: &str, right: &str| {
        let (ours, theirs) = (database.rows(sql), database.rows(right));
        if right.contains("ORDER BY") { ours == theirs } else { sorted(ours) == sorted(theirs) }
    };
    if suggested.is_some() != example.fixed.is_some() {
        return Err(format!(
            "gets the suggestion {suggested:?}, but `fixed` is {:?}: {report:?}",
            example.fixed
        ));
    }
    if suggested.is_some() && !report.warnings[place].contains(" suggested_sql ") {
        return Err(format!("is fixed by another rule: {report:?}"));
    }
    if let Some((followed, right)) = suggested.zip(example.fixed).or(example.advised.zip(example.gives))
        && !gives(followed, right)
    {
        return Err(format!("has the wrong rows after its advice is followed: {followed}"));
    }
    for sql in suggested.into_iter().chain(example.correct_sql().collect::<Vec<_>>()) {
        let (warnings, _) = checked(sql);
        if !warnings.is_empty() {
            return Err(format!("{sql} draws {warnings:?}"));
        }
    }
    Ok(())
}

/// A simple percentile(), by nearest rank. The real one is in the `worker` crate, which depends on this crate.
struct Percentile;

impl Aggregate<Vec<(f64, f64)>, f64> for Percentile {
    fn init(&self, _: &mut Context) -> rusqlite::Result<Vec<(f64, f64)>> {
        Ok(Vec::new())
    }

    fn step(&self, call: &mut Context, rows: &mut Vec<(f64, f64)>) -> rusqlite::Result<()> {
        rows.push((call.get(0)?, call.get(1)?));
        Ok(())
    }

    fn finalize(&self, _: &mut Context, rows: Option<Vec<(f64, f64)>>) -> rusqlite::Result<f64> {
        let mut rows = rows.unwrap();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let percent = rows[0].1;
        Ok(rows[((rows.len() - 1) as f64 * percent / 100.0).round() as usize].0)
    }
}

#[test]
fn rule_names_are_unique_and_in_kebab_case() {
    let mut seen = HashSet::new();
    for Rule { name, .. } in all_rules() {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9'));
        assert!(name.split('-').all(is_word) && seen.insert(name), "{name}");
    }
}

#[test]
fn the_manuals_table_of_checks_is_up_to_date() {
    let mut page = INTRODUCTION.to_owned();
    for rule in all_rules() {
        let examples = examples(rule);
        let prose = format!("{} {}", rule.finds, rule.why).replace('<', "\\<").replace('*', "\\*");
        let fix = if examples.iter().any(|example| example.fixed.is_some()) { "Yes" } else { "No" };
        let cells = [format!("`{}`", rule.name), prose, format!("`{}`", examples[0].wrong), fix.into()];
        page += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(MANUAL_PAGE, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(MANUAL_PAGE).unwrap() == page,
        "docs/checks.md is out of date. Rewrite it with: UPDATE_DOCS=1 cargo test -p sqlite-kv-analysis rules::"
    );
}
