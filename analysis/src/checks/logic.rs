//! Conditions whose logic differs from their wording.

use super::{Site, and, keys, number};
use crate::parse::tree::*;
use crate::sql_text::identifier;

pub fn comparison_with_null(site: &Site) -> Vec<String> {
    let with_null = site.comparisons().filter(|it| matches!(it.right.op, Op::Null));
    let warn = |left| {
        format!(
            "Comparing {} with NULL by =, <> or IN is never true. Use IS NULL or IS NOT NULL.",
            site.name(left)
        )
    };
    with_null.map(|comparison| warn(comparison.left)).collect()
}

/// `a AND x = 1 OR x = 2` applies `a` to the first alternative alone.
pub fn or_without_parentheses(site: &Site) -> Vec<String> {
    let subject =
        |term: &Expr| term.columns().next().filter(|first| term.columns().all(|it| it.is(first))).cloned();
    let lopsided = |node: &Expr| {
        let (Op::Binary(Operator::Or), [left, right]) = node.parts() else { return None };
        if [left, right].iter().any(|side| side.enclosed && side.terms(Operator::And).len() > 1) {
            return None;
        }
        let (left, right) = (left.terms(Operator::And), right.terms(Operator::And));
        let column = subject(left[left.len() - 1])
            .filter(|column| subject(right[0]).is_some_and(|other| other.is(column)))?;
        let longer = if left.len() == 1 { &right } else { &left };
        let has_stray = longer.iter().any(|term| term.columns().all(|it| !it.is(&column)));
        (left.len().min(right.len()) == 1 && has_stray).then(|| {
            format!(
                "AND binds before OR, so the other conditions apply to only one of the alternatives for {}. \
                 If they should apply to all, put the alternatives in parentheses or use IN.",
                identifier(&column.name)
            )
        })
    };
    site.nodes().filter_map(lopsided).collect()
}

/// A name that the subquery's own tables lack is taken from the outer query, without complaint.
pub fn outer_column_as_the_list(site: &Site) -> Vec<String> {
    let leaked = |node: &Expr| {
        let (Op::InSelect(list), [value]) = node.parts() else { return None };
        let (item, inner) =
            (list.first.outputs.first()?.expr.column()?, &list.first.from.first()?.source.name);
        value.column()?.is(item).then(|| {
            format!("{inner} has no column {}, so the subquery gives the outer row's own value, and IN tests nothing. Select a column of {inner}, or join it to a table that has one.", item.name)
        })
    };
    site.nodes().filter_map(leaked).collect()
}

pub fn null_in_not_in(site: &Site) -> Vec<String> {
    let poisoned = |node: &Expr| {
        let (Op::Not, [Expr { op: Op::InSelect(list), .. }]) = node.parts() else { return None };
        let [Output { expr: item, .. }] = &list.first.outputs[..] else { return None };
        let has_null = match (site.outcome, &list.first) {
            (Some(_), _) => {
                let any =
                    Expr::new(Op::InSelect(list.clone()), [Expr::leaf(Op::Verbatim("x'00ff00'".into()))]);
                // A value that is not in the list gives NULL, not false, exactly when the list holds a NULL.
                site.first_row(Core {
                    filter: Some(Expr::binary(any, Operator::Is, Expr::leaf(Op::Null))),
                    ..Core::default()
                })
                .is_some()
            }
            (None, Core { filter: None, from, .. }) if from.len() == 1 => {
                let (table, column) = item.origin()?.names();
                site.prober.finds(&format!("SELECT 1 FROM {table} WHERE {column} IS NULL"))?
            }
            (None, _) => false,
        };
        let name = item.column().map_or("...".into(), |column| identifier(&column.name));
        has_null.then(|| {
            format!("The NOT IN list holds a NULL, so the test is never true. Add WHERE {name} IS NOT NULL to the subquery, or use NOT EXISTS.")
        })
    };
    site.nodes().filter_map(poisoned).collect()
}

pub fn several_rows_for_one_value(site: &Site) -> Vec<String> {
    let ambiguous = |node: &Expr| {
        let Op::Scalar(select) = &node.op else { return None };
        if keys::has_one_row(select) || !select.order.is_empty() || keys::repeats_none_of(&select.first, &[])
        {
            return None;
        }
        let first = Core { distinct: true, ..select.first.clone() };
        let values = site.rows(&Select { first, limit: Some(number(2)), ..(**select).clone() })?;
        (values.len() > 1).then(|| {
            format!(
                "The subquery {} gives several values, and SQLite uses only the first. Use IN, or a join.",
                site.name(node)
            )
        })
    };
    site.nodes().filter_map(ambiguous).collect()
}

/// "Owners with no cat" written as `pet.kind <> 'cat'` keeps an owner of a cat and a dog.
pub fn not_equal_on_the_many_side(site: &Site) -> Vec<String> {
    let core = site.core;
    let kept_anyway = |term: &Expr| {
        let (Op::Binary(Operator::NotEquals), [tested, value @ Expr { op: Op::Text(_), .. }]) = term.parts()
        else {
            return None;
        };
        let (many, one) = (&tested.column()?.source, &core.outputs.first()?.expr.column()?.source);
        let shows_only_one =
            core.outputs.iter().all(|output| output.expr.column().is_some_and(|it| it.source.id == one.id));
        if !shows_only_one || core.aggregates() || keys::determined(core, &[one.id], &[]).contains(&many.id) {
            return None;
        }
        let outputs: Vec<Output> = keys::identity(one)?.into_iter().map(Output::of).collect();
        let equal = Expr::binary(tested.clone(), Operator::Equals, value.clone());
        let others = core
            .filter
            .iter()
            .flat_map(|it| it.terms(Operator::And))
            .filter(|it| it.columns().all(|it| it.source.id != many.id));
        let with_value = Core {
            outputs: outputs.clone(),
            filter: others.cloned().fold(Some(equal), and),
            ..site.base_rows()
        };
        let combined = vec![(CompoundOperator::Intersect, with_value)];
        site.rows(&Select {
            combined,
            limit: Some(number(1)),
            ..Core { outputs, ..site.base_rows() }.into()
        })?
        .pop()?;
        Some(format!(
            "{0} <> {1} only drops single rows of {2}, so the result still has rows of {3} that also match {1}. \
             For those that have none, use NOT EXISTS or EXCEPT.",
            site.name(tested),
            site.name(value),
            many.name,
            one.name
        ))
    };
    let terms = core.filter.iter().filter(|_| core.from.len() > 1).flat_map(Expr::nodes);
    terms.filter_map(kept_anyway).collect()
}
