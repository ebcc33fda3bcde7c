//! One value that is stored in several ways: in other capitals, with a stray space, or as an item of a list.

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Shape};
use crate::sql_text::string_literal;

const LIST_SEPARATORS: [char; 3] = [';', '|', ','];

/// Among values that are all different, such as keys, a capital is likely to matter.
fn has_twins(site: &Site, origin: &Origin) -> bool {
    site.sample(origin).is_some_and(|sample| sample.shape == Shape::Text && sample.repeats_values())
        && site.profile(origin).is_some_and(|profile| profile.has_twins)
}

fn in_any_spelling(column: &Expr) -> String {
    format!("trim({}) COLLATE NOCASE", column.written())
}

/// The column and the text of an equality.
fn sought<'a>(comparison: Comparison<'a>) -> Option<(Origin, &'a str)> {
    let wanted =
        comparison.right.text().filter(|text| Marker::word(text).is_none() && text.trim() == *text)?;
    if comparison.is_ordering() { None } else { Some((comparison.left.origin()?, wanted)) }
}

/// `city = 'Oslo'` misses `'oslo'` and `'Oslo '`.
pub fn others_missed(site: &Site, comparison: Comparison) -> Option<Warning> {
    let (origin, wanted) = sought(comparison).filter(|(origin, _)| has_twins(site, origin))?;
    let ((table, column), literal) = (origin.sql_names(), string_literal(wanted));
    let twin = format!(
        "SELECT {column} FROM {table} WHERE trim({column}) = {literal} COLLATE NOCASE AND {column} <> \
         {literal} LIMIT 1"
    );
    let twin = site.quote(&origin, &site.rows(&twin)?.pop()?.pop()?)?;
    let mended = in_any_spelling(comparison.left);
    let text =
        format!("{} also has {twin}, which is not equal to {literal}. Compare {mended}.", origin.qualified());
    Some(Warning::suspicion(text, [Edit::replace(comparison.left, mended)]))
}

/// `tools = 'Java'` misses `'Java;Rust'`.
pub fn lists_missed(site: &Site, comparison: Comparison) -> Option<Warning> {
    let (origin, wanted) =
        sought(comparison).filter(|_| matches!(comparison.node.op, Op::Binary(Operator::Equals)))?;
    let sample = site.sample(&origin).filter(|sample| sample.shape == Shape::Text)?;
    let separator = LIST_SEPARATORS
        .into_iter()
        .find(|&separator| sample.often_has(separator) && !wanted.contains(separator))?;
    let has_item = |list: &str| {
        let item = string_literal(&format!("{separator}{wanted}{separator}"));
        format!(
            "instr('{separator}' || replace({list}, '{separator} ', '{separator}') || '{separator}', {item}) > 0"
        )
    };
    let (table, column) = origin.sql_names();
    let lists = format!(
        "SELECT {column} FROM {table} WHERE instr({column}, '{separator}') AND {}",
        has_item(&column)
    );
    // 'Paris, Texas' is no list. An item of one comes first in some rows, and later in others.
    let starts_with_it = format!("instr({column}, {}) = 1", string_literal(&format!("{wanted}{separator}")));
    let has_list = |test: &str| site.finds(&format!("{lists} AND {test}"));
    if separator == ',' && !(has_list(&starts_with_it)? && has_list(&format!("NOT {starts_with_it}"))?) {
        return None;
    }
    let list = site.quote(&origin, &site.rows(&format!("{lists} LIMIT 1"))?.pop()?.pop()?)?;
    let mended = has_item(&comparison.left.written());
    let text = format!(
        "{} holds lists, such as {list}, which = does not look into. Use {mended}.",
        origin.qualified()
    );
    Some(Warning::suspicion(text, [Edit::replace(comparison.node, format!("({mended})"))]))
}

/// GROUP BY and DISTINCT keep `'Oslo'` and `'oslo'` apart.
pub fn kept_apart(site: &Site) -> Vec<Warning> {
    let counted = site
        .nodes()
        .filter(|node| matches!(&node.op, Op::Call(call) if call.distinct))
        .flat_map(|call| &call.operands);
    let listed = site
        .core
        .outputs
        .iter()
        .filter(|output| site.core.distinct && !output.from_star)
        .map(|output| &output.expr);
    let told_apart = site.core.groups.iter().chain(counted).chain(listed);
    told_apart.filter_map(|column| split_by_spelling(site, column)).collect()
}

fn split_by_spelling(site: &Site, column: &Expr) -> Option<Warning> {
    let origin = column.origin().filter(|origin| site.is_category(origin) && has_twins(site, origin))?;
    let mended = in_any_spelling(column);
    let shown =
        site.core.outputs.iter().map(|output| &output.expr).filter(|output| output.is_same_as(column));
    let cure = shown.chain([column]).map(|node| Edit::replace(node, mended.clone()));
    let text = format!(
        "Some values of {} differ only in capitals or in spaces at their ends, and are counted apart. Use {mended}.",
        origin.qualified()
    );
    Some(Warning::suspicion(text, cure))
}
