//! The edits with which a row that a join repeats is taken in once.

use std::rc::Rc;

use super::site::Site;
use super::variations::{count_distinct, is_more_than};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;

/// A join whose columns are used nowhere else only tests that there is a match, as IN does without repeating rows.
pub fn as_a_test(site: &Site, culprit: &Source) -> Option<Vec<Edit>> {
    let join =
        site.core.from[1..].iter().find(|join| join.source.id == culprit.id && join.nested.is_empty())?;
    let on = join.on.as_ref()?;
    let uses = |nodes: &mut dyn Iterator<Item = &Expr>| {
        nodes.filter_map(Expr::column).filter(|column| column.source.id == culprit.id).count()
    };
    let counts_its_rows =
        site.nodes().any(|node| node.function() == Some("count") && node.operands.is_empty());
    if uses(&mut site.nodes()) > uses(&mut on.nodes())
        || counts_its_rows
        || site.nodes().any(|node| node.subquery().is_some())
    {
        return None;
    }
    let mut edits = vec![Edit::DropJoin { source: culprit.id }];
    if join.kind == JoinKind::Inner {
        let (Op::Binary(Operator::Equals), [left, right]) = on.parts() else { return None };
        let (own, other) = if left.reads(culprit) { (left, right) } else { (right, left) };
        let test = format!(
            "{} IN (SELECT {} FROM {})",
            other.written_as_operand(),
            own.written(),
            culprit.written()
        );
        edits.push(Edit::add_condition(site.core, test)?);
    }
    matches!(join.kind, JoinKind::Inner | JoinKind::Left).then_some(edits)
}

/// Counts each row by its key. Where each group has only one of the rows, takes its amount as it is.
pub fn taken_once(
    site: &Site,
    aggregate: &Expr,
    measured: &Rc<Source>,
    key: Option<&Expr>,
    is_asked_for: bool,
) -> Option<Vec<Edit>> {
    let key = key.filter(|_| aggregate.is_aggregate() && !aggregate.has_filter())?;
    // Which rows a count(*) is meant to count, only the question can tell.
    let counts_the_key = |counted: &[Expr]| match counted {
        [value] if !value.is_constant() => value.is_same_as(key),
        _ => is_asked_for,
    };
    let sql = match (aggregate.function()?, &aggregate.operands[..]) {
        ("count", counted) if counts_the_key(counted) => {
            format!("count(DISTINCT {})", key.written())
        }
        ("sum", [amount])
            if amount.columns().all(|column| column.source.id == measured.id)
                && site.run(&site.groups_having(is_more_than(count_distinct(key), 1)).into())?.is_empty() =>
        {
            // Adding 0 makes a number of text, as sum() does.
            let is_text = site.shape(amount).is_some_and(Shape::is_text);
            format!("max({}{})", amount.written_as_operand(), if is_text { " + 0" } else { "" })
        }
        _ => return None,
    };
    Some(vec![Edit::replace(aggregate, sql)])
}
