//! Rules for counts and sums that include the wrong rows.

use crate::checks::base::variations::{count_distinct, is_more_than};
use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning, keys};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::identifier;
use crate::words::{is_an_id, stems, words_of_name};

/// The label of a row of totals is looked for in this many of a table's first columns.
const LABEL_COLUMNS: usize = 3;
const TOTAL_LABELS: &str = "('total', 'totals', 'grand total', 'sum')";

pub const COUNT_OF_CONDITION: Rule = Rule {
    name: "count-of-condition",
    finds: "count() of a condition, or of a CASE that gives 1 or 0.",
    why: "It counts the rows that give 0 too.",
    check: Check::EachExpression(count_of_condition),
    examples: "
        wrong: SELECT count(freight > 8) FROM orders
        warns: rows that give 0 too
        fixed: SELECT sum(freight > 8) FROM orders",
};

fn count_of_condition(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Call(call), [counted]) = node.parts() else { return None };
    let is_flag = |values: Vec<&Expr>| values.iter().map(|value| value.number()).eq([Some(1.0), Some(0.0)]);
    if call.name != "count"
        || call.distinct
        || !(counted.is_condition() || counted.branches().is_some_and(is_flag))
    {
        return None;
    }
    let fixed = format!("NULLIF({}, 0)", counted.written());
    let text = format!(
        "{} counts the rows that give 0 too, as count() leaves out only NULL. Count {fixed}.",
        cx.name(node)
    );
    Some(Warning::with_fix(text, [Edit::replace(counted, fixed)]))
}

pub const ROWS_COUNTED_AS_THINGS: Rule = Rule {
    name: "rows-counted-as-things",
    finds: "The question asks how many things there are, and count() counts rows, of which each thing has several.",
    why: "A thing is counted once for each of its rows.",
    check: Check::EachExpression(rows_counted_as_things),
    examples: "
        wrong: SELECT week, count(*) FROM scans GROUP BY week
        asked: How many baskets were there in each week?
        warns: use count(DISTINCT basket_id)
        fixed: VALUES (1, 2), (2, 2)
        right: SELECT basket_id, count(*) FROM scans GROUP BY basket_id
        wrong: SELECT count(aisle) AS aisles FROM scans
        warns: use count(DISTINCT aisle)
        fixed: SELECT 3
        right: SELECT count(basket_id) AS scans FROM scans",
};

fn rows_counted_as_things(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let Op::Call(call) = &node.op else { return None };
    if call.name != "count" || call.distinct || call.filter.is_some() || !node.is_aggregate() {
        return None;
    }
    // An alias in the plural names what is counted. The question may be about another count of the statement.
    let alias = cx
        .core
        .outputs
        .iter()
        .find(|output| output.expr.id == node.id)
        .and_then(|output| output.alias.as_deref());
    let has_other_counts = cx.statement.tree.selects.len() > 1
        || cx.nodes().any(|other| other.function() == Some("count") && !other.is_same_as(node));
    let things = match alias.filter(|alias| alias.ends_with('s')) {
        Some(alias) => stems(&words_of_name(alias).pop()?),
        None if has_other_counts => return None,
        None => cx.counted_things(),
    };
    let is_named_after_them = |name: &str| {
        let last = words_of_name(name)
            .into_iter()
            .rfind(|word| !matches!(word.as_str(), "id" | "name" | "no" | "number"));
        last.is_some_and(|word| !things.is_disjoint(&stems(&word)))
    };
    if cx.core.sources().any(|source| is_named_after_them(&source.name)) {
        return None;
    }
    let column = match &node.operands[..] {
        [counted] => counted.column().cloned().filter(|column| {
            is_named_after_them(&column.name)
                || (column.name.eq_ignore_ascii_case("id") && !things.is_empty())
        })?,
        _ => cx
            .core
            .sources()
            .flat_map(|source| source.star_columns())
            .find(|column| is_named_after_them(&column.name))?,
    };
    let (origin, grouped) = (column.origin()?, cx.core.grouped_columns());
    let is_one_per_group = grouped.iter().any(|other| other.is(&column))
        || keys::determined(cx, cx.core, &[], &grouped).contains(&column.source.id);
    // Another number may be an amount, or a position such as the episode within its season. And a name that
    // seldom repeats is probably shared by different things.
    let is_a_name = is_an_id(&column.name)
        || (cx.shape_of_column(&origin)? == Shape::Text
            && (!node.operands.is_empty() || cx.is_category(&origin)))
        || (!node.operands.is_empty() && !column.name.to_lowercase().ends_with('s'));
    if is_one_per_group || !is_a_name || cx.is_unique(&origin) {
        return None;
    }
    let written = if cx.core.from.len() == 1 { Some(identifier(&column.name).into()) } else { None };
    let thing = node.operands.first().cloned().unwrap_or_else(|| Column { written, ..column }.into());
    let fixed = count_distinct(&thing).written();
    let text = format!(
        "{} counts rows, and several have the same {origin}. To count each once, use {fixed}.",
        cx.name(node)
    );
    let counts = cx.select.extra_sort_keys().filter(|key| key.is_same_as(node)).chain([node]);
    Some(Warning::if_fix_matters(text, counts.map(|count| Edit::replace(count, fixed.clone()))).suspected())
}

pub const HAVING_COUNTS_ROWS: Rule = Rule {
    name: "having-counts-rows",
    finds: "IN lists N values, and HAVING asks for N rows, in order to find the groups that have them all.",
    why: "Two rows of one value pass too.",
    check: Check::EachSelect(having_counts_rows),
    examples: "
        wrong: SELECT basket_id FROM scans WHERE aisle IN ('deli', 'fish') GROUP BY 1 HAVING count(*) = 2
        warns: use count(DISTINCT aisle)
        fixed: SELECT 2",
};

fn having_counts_rows(cx: &SelectContext) -> Option<Warning> {
    let [Comparison { left: count, operator, right: bound, .. }] =
        Comparison::made_by(cx.core.having.as_ref()?)[..]
    else {
        return None;
    };
    let least = match operator {
        Operator::Equals | Operator::GreaterEquals => bound.number()?,
        Operator::Greater => bound.number()? + 1.0,
        _ => return None,
    };
    let is_their_list =
        |term: &&Expr| matches!(term.op, Op::In) && least > 1.0 && term.operands.len() as f64 == least + 1.0;
    let listed = &cx.core.filter_terms().into_iter().find(is_their_list)?.operands[0];
    let counts_rows = matches!(&count.op, Op::Call(call) if call.name == "count" && !call.distinct && call.filter.is_none());
    let asks_for_rows = cx.question.is_some() && !cx.question_has_any(&["both", "all", "each of", "every"]);
    let fixed = count_distinct(listed).written();
    let text = format!(
        "{} counts rows, so one value that occurs {least} times passes. To require each value, use {fixed}.",
        cx.name(count)
    );
    (counts_rows && !asks_for_rows && !cx.core.groups.iter().any(|group| group.is_same_as(listed)))
        .then(|| Warning::if_fix_matters(text, [Edit::replace(count, fixed)]))
}

pub const PERCENTAGE_ABOVE_100: Rule = Rule {
    name: "percentage-above-100",
    finds: "A count as a percentage of another count is above 100.",
    why: "Rows were counted where distinct values were meant.",
    check: Check::EachExpression(percentage_above_100),
    examples: "
        wrong: SELECT 100.0 * count(customer_id) / (SELECT count(*) FROM customers WHERE id < 4) FROM orders
        warns: is above 100
        fixed: SELECT 100.0",
};

fn percentage_above_100(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Divide), [percent, whole]) = node.parts() else { return None };
    let part = percent.multiplied_by_100()?;
    let (Op::Call(call), [counted]) = part.parts() else { return None };
    let is_plain_count =
        call.name == "count" && !call.distinct && call.filter.is_none() && part.is_aggregate();
    // The divisor must come from elsewhere. A count of the same rows is never smaller, and dividing by lag()
    // gives a growth rate, which may be above 100.
    let is_other_count = whole.column().is_some() || whole.subquery().is_some();
    if !is_plain_count || !is_other_count || !cx.has_row(cx.groups_having(is_more_than(node.clone(), 100))) {
        return None;
    }
    let fixed = format!("count(DISTINCT {})", counted.written());
    let text = format!(
        "The percentage of {} is above 100, as it counts every row and not each value once. Use {fixed}.",
        cx.name(part)
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(part, fixed)]))
}

pub const SUM_DISTINCT: Rule = Rule {
    name: "sum-distinct",
    finds: "sum(DISTINCT) or avg(DISTINCT) over a join, usually to undo repeated rows.",
    why: "It also merges different rows that have the same amount.",
    check: Check::EachExpression(sum_distinct),
    examples: r#"
        wrong: SELECT sum(DISTINCT price) FROM products p JOIN "order lines" ON product_id = p.id
        warns: equal amounts of different rows
        advised: SELECT sum(price) FROM products WHERE id IN (SELECT product_id FROM "order lines")
        gives: SELECT 14.0"#,
};

fn sum_distinct(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Call(call), [amount]) = node.parts() else { return None };
    if !call.distinct || !matches!(call.name.as_str(), "sum" | "total" | "avg") || cx.core.from.len() < 2 {
        return None;
    }
    let name = cx.name(node);
    let text = format!(
        "{name} counts equal amounts of different rows only once. Aggregate {} in a subquery before the join, or test the other table with IN.",
        cx.name(amount)
    );
    Some(Warning::new(text))
}

pub const TOTALS_ROW_INCLUDED: Rule = Rule {
    name: "totals-row-included",
    finds: "An aggregate or a ranking includes the last row of an imported sheet, which is labelled as the total.",
    why: "Everything is counted twice.",
    check: Check::EachJoin(totals_row_included),
    examples: "
        wrong: SELECT sum(cost) FROM budget
        warns: labelled 'Total'
        fixed: SELECT sum(cost) FROM budget WHERE item <> 'Total'
        wrong: SELECT item FROM budget ORDER BY cost DESC LIMIT 1
        warns: labelled 'Total'
        fixed: SELECT 'Rent'",
};

fn totals_row_included(cx: &SelectContext, join: &Join) -> Option<Warning> {
    let is_ranked = cx.select.limit.is_some() && !cx.select.order.is_empty();
    let table = join
        .source
        .table()
        .filter(|table| table.unique_keys.is_empty() && (is_ranked || cx.core.is_aggregated()))?;
    let (label, last) = table.probed_columns().into_iter().take(LABEL_COLUMNS).find_map(|column| {
        let origin = Origin { table: table.clone(), column };
        let (table, name) = origin.sql_names();
        let last = format!("SELECT {name} FROM {table} ORDER BY rowid DESC LIMIT 1");
        let labelled = format!("({last}) WHERE lower(trim({name}, ' :')) IN {TOTAL_LABELS}");
        let is_labelled = cx.cached_count(&origin, &format!("SELECT count(*) FROM {labelled}"))? > 0;
        is_labelled.then_some((origin, last))
    })?;
    let literal = cx.quote(&label, &cx.value(&last)?)?;
    let column = Expr::from(join.source.column(&table.columns[label.column].name)?);
    // If the query groups by the label, the reader can see the row of totals.
    if !is_ranked && cx.core.groups.iter().any(|group| group.is_same_as(&column)) {
        return None;
    }
    let test = format!("{} IS NOT {literal}", column.written());
    let text = format!(
        "The last row of {} is labelled {literal}, and is treated as one of the rows that it sums. Add WHERE {test}.",
        table.sql_name()
    );
    Some(Warning::if_fix_matters(text, Edit::add_condition(cx.core, test)))
}
