//! Rules for the rows that have no match in a join: they are dropped, or counted as if they had one.

use crate::checks::base::keys::{self, JoinEqualities};
use crate::checks::base::variations::{call, count, count_rows, is_more_than};
use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;

/// If a larger share of the rows has no match, the join's columns are probably wrong.
const MOSTLY_UNMATCHED: f64 = 0.7;
const FIRST_ROWS: i64 = 20_000;

pub const LEFT_JOIN_UNDONE: Rule = Rule {
    name: "left-join-undone",
    finds: "WHERE tests the right side of a LEFT JOIN whose rows are counted or summed.",
    why: "It drops the unmatched rows, so no group shows 0.",
    check: Check::Custom(left_join_undone),
    examples: "
        wrong: SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id WHERE freight > 6 GROUP BY c.id
        warns: Move it into ON
        fixed: SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id AND freight > 6 GROUP BY c.id
        right: SELECT name FROM customers c LEFT JOIN orders o ON customer_id = c.id WHERE o.id IS NULL",
};

fn left_join_undone(cx: &SelectContext) -> Vec<Warning> {
    cx.core.filter_terms().into_iter().filter_map(|term| drops_unmatched_rows(cx, term)).collect()
}

fn drops_unmatched_rows(cx: &SelectContext, term: &Expr) -> Option<Warning> {
    let core = cx.core;
    let tested = Comparison::made_by(term).first()?.left;
    let source = &tested.column()?.source;
    let join = core.from.iter().find(|join| join.kind == JoinKind::Left && join.source.id == source.id)?;
    // Warn only if this source is aggregated for each row of another, where unmatched rows should show 0.
    let is_grouped_by_other =
        core.groups.iter().flat_map(Expr::columns).any(|column| column.source.id != source.id);
    let mut output_nodes = cx.outputs().flat_map(Expr::nodes);
    if !is_grouped_by_other || !output_nodes.any(|node| node.is_aggregate() && node.reads(source)) {
        return None;
    }
    let text = format!(
        "The WHERE condition on {} drops the unmatched rows that LEFT JOIN {} would keep, so no group shows 0. \
         Move it into ON, or use a plain JOIN.",
        cx.name(tested),
        source.name
    );
    let on = join.on.as_ref().filter(|_| join.using.is_empty());
    let moved = on
        .map(|on| Edit::join_on(source, &format!("{} AND {}", on.written_as_term(), term.written_as_term())));
    let fix = moved.into_iter().flat_map(|moved| [moved, Edit::DropCondition { node: term.id }]);
    Some(Warning::with_fix(text, fix))
}

pub const JOIN_DROPS_ROWS: Rule = Rule {
    name: "join-drops-rows",
    finds: "An inner join only looks up a label, and some rows have no match.",
    why: "Those rows vanish from the result.",
    check: Check::EachJoin(join_drops_rows),
    examples: "
        wrong: SELECT city, count(*) FROM flights JOIN airports ON code = dest GROUP BY city
        warns: 2 of the 6 rows of flights have no match
        fixed: SELECT city, count(*) FROM flights LEFT JOIN airports ON code = dest GROUP BY city
        wrong: SELECT coalesce(city, 'Other'), count(*) FROM flights JOIN airports ON code = dest WHERE day = '1/2/2021' GROUP BY 1
        warns: 1 of the 3 rows of flights that pass WHERE
        fixed: VALUES ('Chicago', 1), ('Los Angeles', 1), ('Other', 1)",
};

fn join_drops_rows(cx: &SelectContext, join: &Join) -> Option<Warning> {
    let equalities = JoinEqualities::of(join)
        .filter(|equalities| join.kind == JoinKind::Inner && equalities.rest.is_empty())?;
    let [(own, other)] = equalities.columns[..] else { return None };
    // If the result is empty, the mistake is elsewhere, and a LEFT JOIN would hide it.
    if cx.outcome.is_some() && !cx.found_something() {
        return None;
    }
    let (child, parent, kind) = if is_only_displayed(cx, &own.source) && cx.is_unique(&own.origin()?) {
        (other, own, JoinKind::Left)
    } else if cx.core.from.len() == 2
        && is_only_displayed(cx, &other.source)
        && cx.is_unique(&other.origin()?)
    {
        (own, other, JoinKind::Right)
    } else {
        return None;
    };
    parent.source.table()?;
    let (ours, theirs) = (child.origin()?, parent.origin()?);
    // A one-to-one join with no foreign key may be meant as a filter.
    if cx.is_unique(&ours) && ours.references().is_empty() {
        return None;
    }
    let ((table, column), (parent_table, key)) = (ours.sql_names(), theirs.sql_names());
    let is_in_parent = format!("IN (SELECT {key} FROM {parent_table} WHERE {key} IS NOT NULL)");
    // Most joins drop nothing. That is cached for the whole table, or if it is slow to read, for its first rows.
    let rows_tried = if cx.statement.has_time_to_run_again() { -1 } else { FIRST_ROWS };
    let lacks_match = format!(
        "SELECT 1 FROM (SELECT {column} FROM {table} LIMIT {rows_tried}) WHERE {column} NOT {is_in_parent}"
    );
    let has_default = cx.outputs().any(|output| output.reads(&parent.source) && output.column().is_none());
    let least_share = if has_default { 0.0 } else { notable_share(cx, child, parent) };
    if least_share >= 1.0
        || (!has_default && cx.cached_count(&ours, &format!("SELECT EXISTS ({lacks_match})"))? == 0)
    {
        return None;
    }
    cx.statement.expect_a_warning();
    let mut outer = cx.base_rows();
    outer.from.iter_mut().find(|other| other.source.id == join.source.id)?.kind = kind;
    let (value, matched) = (Expr::from(child.clone()), Expr::from(parent.clone()));
    // A row with no value is not expected to have a match, unless the query has a label for it.
    let markers = if has_default { Vec::new() } else { cx.profile(&ours)?.markers.clone() };
    let with_value = markers.iter().fold(value.clone(), |value, (marker, _)| {
        call("nullif", [value, Expr::leaf(Op::Verbatim(marker.literal()))])
    });
    let expected = if has_default { count_rows() } else { count(&with_value) };
    outer.outputs = [count_rows(), expected, count(&matched)].map(Output::of).into();
    let [rows, expected, matches] = cx.counts(outer)?;
    let unmatched = expected.saturating_sub(matches);
    if matches == 0 || unmatched == 0 {
        return None;
    }
    let which = if cx.core.filter.is_some() { " that pass WHERE" } else { "" };
    let problem =
        format!("{unmatched} of the {rows} rows of {table}{which} have no match for {column} in {theirs}");
    if matches!(cx.shape_of_column(&ours), Some(Shape::Text)) && join.using.is_empty() {
        let by_case =
            format!("SELECT EXISTS ({lacks_match} AND trim({column}) COLLATE NOCASE {is_in_parent})");
        if cx.cached_count(&ours, &by_case)? > 0 {
            let condition = format!("trim({}) = {} COLLATE NOCASE", value.written(), matched.written());
            let text = format!("{problem}, and some differ only in case or spaces. Join on {condition}.");
            return Some(Warning::if_fix_matters(text, [Edit::join_on(&join.source, &condition)]));
        }
    }
    let outer_join = Edit::ChangeJoinKind { source: join.source.id, kind };
    if unmatched as f64 <= least_share * rows as f64 {
        return None;
    } else if unmatched as f64 > MOSTLY_UNMATCHED * expected as f64 && !has_default {
        let text = format!("{problem}. Check that these are the columns to join on.");
        return Some(Warning::if_edit_matters(text, outer_join));
    }
    let keyword = if kind == JoinKind::Left { "LEFT" } else { "RIGHT" };
    let text = format!("{problem}, and the join drops them. Use {keyword} JOIN to keep them.");
    Some(Warning::if_fix_matters(text, [outer_join]))
}

/// The share of unmatched rows above which there is a warning. When the query groups by the label, those rows
/// would only form one more group, which matters less if the label is a category.
fn notable_share(cx: &SelectContext, child: &Column, parent: &Column) -> f64 {
    let grouped = cx.core.grouped_columns();
    if grouped.is_empty() || grouped.iter().any(|column| column.is(child)) {
        return 0.0;
    }
    // In a ranking, that group would take the place of a real one, so never warn.
    if cx.select.limit.is_some() {
        return 1.0;
    }
    let labels = grouped.iter().filter(|column| column.source.id == parent.source.id);
    if labels.filter_map(|label| label.origin()).all(|label| cx.is_category(&label)) { 0.25 } else { 0.01 }
}

/// Whether the source's columns are only shown, and are not used in a filter or a calculation.
fn is_only_displayed(cx: &SelectContext, source: &Source) -> bool {
    let core = cx.core;
    let shown: Vec<&Expr> = cx.outputs().filter(|expr| expr.reads(source)).collect();
    let picks_rows = core.filter.iter().chain(&core.having).any(|clause| clause.reads(source));
    let is_a_label = |expr: &&Expr| match (expr.function(), &expr.operands[..]) {
        (Some("coalesce" | "ifnull"), [label, default]) => {
            label.column().is_some() && default.text().is_some()
        }
        _ => expr.column().is_some(),
    };
    !shown.is_empty() && !picks_rows && shown.iter().all(is_a_label)
}

pub const UNMATCHED_ROW_COUNTED: Rule = Rule {
    name: "unmatched-row-counted",
    finds: "count(*) over a LEFT JOIN, for groups that may have no match.",
    why: "Such a group counts as 1, not 0.",
    check: Check::EachJoin(unmatched_row_counted),
    examples: "
        wrong: SELECT name, count(*) FROM customers c LEFT JOIN orders o ON customer_id = c.id GROUP BY c.id
        warns: Use count(o.id)
        fixed: SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id GROUP BY c.id",
};

fn unmatched_row_counted(cx: &SelectContext, join: &Join) -> Option<Warning> {
    let (core, source) = (cx.core, &join.source);
    let tests_for_none = core.having.iter().flat_map(Expr::nodes).any(|node| node.number() == Some(0.0));
    if join.kind != JoinKind::Left
        || !cx
            .outputs()
            .chain(core.having.iter().flat_map(Expr::nodes).filter(|_| tests_for_none))
            .any(Expr::is_count_of_rows)
    {
        return None;
    }
    let is_grouped_by_others =
        !core.groups.is_empty() && !core.groups.iter().any(|group| group.reads(source));
    let others: Vec<usize> = core.sources().map(|other| other.id).filter(|&id| id != source.id).collect();
    if !is_grouped_by_others || keys::repeats_none_of(cx, core, &others) {
        return None;
    }
    let key = keys::identifying_column(cx, source).or_else(|| keys::row_key(source)?.pop())?;
    let unmatched_groups = cx.groups_having(Expr::binary(count(&key), Operator::Equals, Expr::integer(0)));
    let matched_groups = cx.groups_having(is_more_than(count(&key), 0));
    // If every group is unmatched, the author is looking for the rows with no match.
    if !cx.has_row(unmatched_groups) || !cx.has_row(matched_groups) {
        return None;
    }
    let text = format!(
        "count(*) gives 1, not 0, for a group with no match in LEFT JOIN {}. Use count({}).",
        source.name,
        key.written()
    );
    let counts = cx.nodes().filter(|node| node.is_count_of_rows());
    Some(Warning::with_fix(text, counts.map(|node| Edit::replace(node, format!("count({})", key.written())))))
}
