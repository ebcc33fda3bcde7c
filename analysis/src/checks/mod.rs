//! Finds mistakes in SQL that runs without an error, by comparing the parsed statement with the data.
//!
//! `rules/` has the named rules, and `base/` has what they share. This file runs the rules on a statement, and
//! applies their fixes to build `suggested_sql`.

mod base;
mod rules;
mod unchecked;

pub use base::{CheckOptions, LimitPlusOne, ResultPage, ResultSummary, Rule};
pub use rules::all_rules;

use crate::Report;
use crate::parse::tree::Statement;
use crate::parse::{Edit, parse, standalone};
use crate::schema::Subject;
use base::{SelectContext, StatementContext, TrialResult, Warning, extend_unique};
use unchecked::Unchecked;

/// Starts a warning that applies only once an earlier one is fixed.
pub const UNCOVERED: &str = "After that fix: ";

const MAX_WARNINGS: usize = 6;
/// A fixed statement may cause new warnings, whose fixes are applied in another round.
const MAX_FIX_ROUNDS: usize = 5;

pub fn check(subject: Subject, statement: &Statement, options: CheckOptions) -> Report {
    let context = StatementContext::new(subject, statement, options);
    let (mut warnings, unchecked) = run_rules(&context);
    let suggested_sql = suggest(&context, &mut warnings);
    Report { warnings: warnings.into_iter().map(|warning| warning.text).collect(), unchecked, suggested_sql }
}

/// Pairs each warning with the name of its rule, which a [`Report`] leaves out. For testing the rules' examples.
pub fn warnings_by_rule(
    subject: Subject,
    statement: &Statement,
    options: CheckOptions,
) -> Vec<(&'static str, String)> {
    let (warnings, _) = run_rules(&StatementContext::new(subject, statement, options));
    warnings.into_iter().map(|warning| (warning.rule, warning.text)).collect()
}

/// Returns the warnings, and a sentence for each thing that could not be checked.
fn run_rules(context: &StatementContext) -> (Vec<Warning>, Vec<String>) {
    let selects = SelectContext::all(context);
    let (mut warnings, mut unchecked) = (Vec::<Warning>::new(), Unchecked::default());
    for group in rules::GROUPS {
        if warnings.len() >= MAX_WARNINGS {
            unchecked.has_skipped_the_rest = true;
            break;
        }
        let found = run_each(group, &selects, &mut unchecked);
        for warning in confirmed(context, found, &mut unchecked) {
            // Two fixes of one part would contradict each other. The second is looked for again after the first.
            if !warnings.iter().any(|earlier| warning.competes_with(earlier)) {
                warnings.push(warning);
            }
        }
        let mut fixes = warnings.iter().flat_map(|warning| &warning.fix);
        context.has_wrong_join.set(fixes.any(|edit| matches!(edit, Edit::ChangeJoinCondition { .. })));
    }
    let outermost = &selects[..selects.len().min(1)];
    warnings.extend(run_each(rules::ON_THE_STATEMENT, outermost, &mut unchecked));
    if warnings.is_empty() {
        warnings = run_each(rules::SYMPTOMS, outermost, &mut unchecked);
    }
    warnings.truncate(MAX_WARNINGS);
    (warnings, unchecked.into_sentences(&context.take_sampled_columns()))
}

/// Runs each rule on each SELECT, and merges warnings that have the same text.
fn run_each(rules: &[Rule], selects: &[SelectContext], unchecked: &mut Unchecked) -> Vec<Warning> {
    let mut warnings: Vec<Warning> = Vec::new();
    for (rule, cx) in rules.iter().flat_map(|rule| selects.iter().map(move |cx| (rule, cx))) {
        for warning in rule.run(cx) {
            match warnings.iter_mut().find(|earlier| earlier.text == warning.text) {
                Some(earlier) => earlier.merge(warning),
                None => warnings.push(warning),
            }
        }
        unchecked.add(rule.name, cx.statement.take_obstacle());
    }
    warnings
}

/// Drops each warning whose trial leaves the result unchanged. If a trial cannot be run, its warning says so.
fn confirmed(
    context: &StatementContext,
    mut warnings: Vec<Warning>,
    unchecked: &mut Unchecked,
) -> Vec<Warning> {
    let has_evidence = |warning: &&Warning| !warning.is_a_suspicion;
    let trials: Vec<&[Edit]> =
        warnings.iter().filter(has_evidence).map(|warning| &warning.trial[..]).collect();
    if !trials.is_empty() {
        context.expect_a_warning();
    }
    // Most SQL is correct, so try all the edits in one run. If nothing changes, no single trial is needed.
    let (has_several, edits) = (trials.iter().filter(|trial| !trial.is_empty()).count() > 1, trials.concat());
    if has_several && Edit::are_independent(&edits) && context.result_changes_with(&edits) == Some(false) {
        warnings.retain(|warning| warning.is_a_suspicion || warning.trial.is_empty());
    }
    let confirm = |mut warning: Warning| {
        let changes =
            if warning.trial.is_empty() { Some(true) } else { context.result_changes_with(&warning.trial) };
        let obstacle = context.take_obstacle();
        match changes {
            Some(true) => {}
            None if !warning.is_a_suspicion => {
                warning.text += " Whether that changes this result is not known."
            }
            _ => {
                unchecked.add(warning.rule, obstacle);
                return None;
            }
        }
        Some(warning)
    };
    warnings.into_iter().filter_map(confirm).take(MAX_WARNINGS).collect()
}

/// Returns the statement with the warnings' fixes applied, if that runs and causes no warning itself. The first
/// warning that has a fix then gets a sentence on how the result changes. If a fix uncovers another mistake, that is
/// fixed too and its warning is added, so that every change has a warning that explains it.
fn suggest(original: &StatementContext, warnings: &mut Vec<Warning>) -> Option<String> {
    let subject = original.subject;
    let edits = fixes(warnings)?;
    original.expect_a_warning();
    let before = original.unedited_result()?;
    if !prints_faithfully(original) {
        return None;
    }
    let (mut sql, mut uncovered) = (original.tree.outermost()?.edited(&edits), Vec::<Warning>::new());
    for _ in 0..MAX_FIX_ROUNDS {
        let fixed = parse(subject, &sql).ok()?;
        let mut context = StatementContext::new(subject, &fixed, original.options);
        context.expect_a_warning();
        let after = context.run_trial(&sql)?;
        let outcome = after.outcome();
        context.options.outcome = Some(&outcome);
        context.remember_result(after);
        let (remaining, _) = run_rules(&context);
        if remaining.is_empty() {
            let after = context.unedited_result()?;
            // Past the deadline, the rules may have missed something. Also reject a fix that makes a column all NULL.
            if !context.has_time() || after.has_emptied_a_column_of(before) {
                return None;
            }
            let first_fixed = warnings.iter_mut().find(|warning| !warning.fix.is_empty())?;
            first_fixed.text += &format!(" suggested_sql {}.", difference(original, before, &fixed, after));
            let introduced =
                |warning: Warning| Warning { text: format!("{UNCOVERED}{}", warning.text), ..warning };
            warnings.extend(uncovered.into_iter().map(introduced));
            return Some(sql);
        }
        sql = fixed.outermost()?.edited(&fixes(&remaining)?);
        for warning in remaining.into_iter().filter(|warning| !warning.fix.is_empty()) {
            if warnings.iter().chain(&uncovered).all(|known| known.text != warning.text) {
                uncovered.push(warning);
            }
        }
    }
    None
}

/// The edits for one round, if there are any. They stop after the first fix that changes a join, because the
/// later warnings were about the rows of the old join.
fn fixes(warnings: &[Warning]) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for warning in warnings {
        // Such an edit would undo the earlier ones, and may not be needed after them.
        if !edits.is_empty() && warning.fix.iter().any(|edit| matches!(edit, Edit::ReplaceQuery { .. })) {
            break;
        }
        extend_unique(&mut edits, warning.fix.iter().cloned());
        if edits.iter().any(Edit::changes_a_join) {
            break;
        }
    }
    if edits.is_empty() { None } else { Some(edits) }
}

/// Whether printing the statement with no edits, and parsing that, gives the same statement.
fn prints_faithfully(context: &StatementContext) -> bool {
    let Some(select) = context.tree.outermost() else { return false };
    let Ok(reparsed) = parse(context.subject, &select.edited(&[])) else { return false };
    reparsed.outermost().map(standalone) == Some(standalone(select))
}

/// How the result changes, as the rest of a sentence that starts with "suggested_sql".
fn difference(
    original: &StatementContext,
    before: &TrialResult,
    fixed: &Statement,
    after: &TrialResult,
) -> String {
    let (Some(rows_before), Some(rows)) = (before.rows(), after.rows()) else { return "fixes this".into() };
    if rows != rows_before {
        return format!("gives {rows} {}, not {rows_before}", if rows == 1 { "row" } else { "rows" });
    }
    let cell = changed_cell(original, before, fixed, after);
    match (after.rows_not_in(before), cell) {
        (0, _) if before.differs_from(after, true) == Some(true) => {
            "gives the same rows in another order".into()
        }
        (0, _) => "gives the same rows on today's data".into(),
        (_, Some((_, cell))) if rows == 1 => format!("gives {cell}"),
        (_, None) if rows == 1 => "gives a different row".into(),
        (changed, Some((row, cell))) => format!("changes {changed} of the {rows} rows: row {row} has {cell}"),
        (changed, None) => format!("changes {changed} of the {rows} rows"),
    }
}

/// The first changed cell: its row number, and text such as `20.0 for avg(delay), not 12.0`.
/// `None` if either value is private.
fn changed_cell(
    original: &StatementContext,
    before: &TrialResult,
    fixed: &Statement,
    after: &TrialResult,
) -> Option<(usize, String)> {
    let cell = before.first_changed_cell(after)?;
    let selects = SelectContext::all(original);
    let cx = selects.first().filter(|cx| !cx.select.is_compound())?;
    let (ours, theirs) =
        (cx.core.outputs.get(cell.column)?, fixed.outermost()?.first.outputs.get(cell.column)?);
    // With USING, `*` gives fewer columns than the tree lists, so the column numbers would not match.
    if cx.core.from.len() > 1 && cx.core.outputs.iter().any(|output| output.from_star) {
        return None;
    }
    let name = ours.alias.clone().unwrap_or_else(|| cx.name(&ours.expr));
    let (old, new) =
        (cx.quote_result(&ours.expr, &cell.before)?, cx.quote_result(&theirs.expr, &cell.after)?);
    Some((cell.row, format!("{new} for {name}, not {old}")))
}
