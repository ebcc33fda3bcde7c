//! Makes the warnings' cures into a statement that has been run, and draws no warning itself.

use super::Occasion;
use super::examination::{Allowance, Examination};
use super::trial::Trial;
use super::warning::{Warning, add_new};
use crate::parse::tree::Statement;
use crate::parse::{Edit, Sql, parse};

/// One cure may bring the next fault to light.
const MOST_ROUNDS: usize = 4;

/// If there is a suggestion, the first warning with a cure is made to say how its result differs.
pub fn suggest(original: &Examination, warnings: &mut [Warning]) -> Option<String> {
    let (subject, statement) = (original.subject, original.statement);
    let edits = cures(warnings)?;
    let as_written = original.as_written()?;
    if !survives_printing(original) {
        return None;
    }
    let mut sql = statement.outermost()?.edited(&edits);
    for _ in 0..MOST_ROUNDS {
        let allowance = Allowance::new(subject, original.occasion);
        let (mended, trial) = (parse(subject, &sql).ok()?, Trial::run(&sql, &allowance.prober)?);
        let outcome = trial.outcome();
        let occasion = Occasion { outcome: Some(&outcome), ..original.occasion };
        let findings = Examination::new(subject, &mended, &allowance, occasion).findings();
        if findings.warnings.is_empty() {
            // With the deadline past, that it draws no warning says nothing. A cure that leaves nothing is none.
            if !allowance.prober.has_time() || trial.has_emptied_a_column_of(as_written) {
                return None;
            }
            let cured = warnings.iter_mut().find(|warning| !warning.cure.is_empty())?;
            cured.text += &format!(" suggested_sql {}.", difference(original, as_written, &mended, &trial));
            return Some(sql);
        }
        sql = mended.outermost()?.edited(&cures(&findings.warnings)?);
    }
    None
}

/// `None` if there is none. Other rows come of another join, so what was found after one may no longer hold.
fn cures(warnings: &[Warning]) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for warning in warnings {
        add_new(&mut edits, warning.cure.iter().cloned());
        if edits.iter().any(Edit::changes_a_join) {
            break;
        }
    }
    if edits.is_empty() { None } else { Some(edits) }
}

/// Whether the statement, printed with no edit, is still the same statement.
fn survives_printing(original: &Examination) -> bool {
    let standalone = |statement: &Statement| statement.outermost().map(|select| Sql(select).to_string());
    let printed =
        original.statement.outermost().and_then(|select| parse(original.subject, &select.edited(&[])).ok());
    printed.is_some_and(|printed| standalone(&printed) == standalone(original.statement))
}

/// What follows "suggested_sql".
fn difference(original: &Examination, before: &Trial, mended: &Statement, after: &Trial) -> String {
    let (Some(rows_before), Some(rows)) = (before.rows(), after.rows()) else { return "mends this".into() };
    if rows != rows_before {
        return format!("gives {rows} {}, not {rows_before}", if rows == 1 { "row" } else { "rows" });
    }
    let cell = changed_cell(original, before, mended, after);
    match (after.rows_not_in(before), cell) {
        (0, _) if before.differs_from(after, true) == Some(true) => {
            "gives the same rows in another order".into()
        }
        (0, _) => "gives the same rows on today's data".into(),
        (_, Some((_, cell))) if rows == 1 => format!("gives {cell}"),
        (_, None) if rows == 1 => "gives another row".into(),
        (changed, Some((row, cell))) => format!("changes {changed} of the {rows} rows: row {row} has {cell}"),
        (changed, None) => format!("changes {changed} of the {rows} rows"),
    }
}

/// The number of its row, and `20.0 for avg(delay), not 12.0`. `None` if either value is private.
fn changed_cell(
    original: &Examination,
    before: &Trial,
    mended: &Statement,
    after: &Trial,
) -> Option<(usize, String)> {
    let (row, cell) = before.first_changed_cell(after)?;
    let sites = original.sites();
    let site = sites.first().filter(|site| !site.select.is_compound())?;
    let (ours, theirs) =
        (site.core.outputs.get(cell.column)?, mended.outermost()?.first.outputs.get(cell.column)?);
    // With USING, a `*` stands for fewer columns than the tree has.
    if site.core.from.len() > 1 && site.core.outputs.iter().any(|output| output.from_star) {
        return None;
    }
    let name = ours.alias.clone().unwrap_or_else(|| site.name(&ours.expr));
    let (was, is) =
        (site.quote_result(&ours.expr, &cell.before)?, site.quote_result(&theirs.expr, &cell.after)?);
    Some((row, format!("{is} for {name}, not {was}")))
}
