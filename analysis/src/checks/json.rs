//! A value that is taken out of JSON: by a key that is not there, in quotes, or in other capitals.

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::string_literal;
use crate::text::listed;

/// The type of a key is judged by its values in this many of the table's first rows.
const ROWS_FOR_A_TYPE: usize = 2000;

/// `body ->> 'key'` or `json_extract(body, '$.key')`, on a stored column.
pub struct Extraction<'a> {
    document: &'a Expr,
    origin: Origin,
    /// As SQL.
    path: String,
    /// With `->`, a string keeps its quotes.
    gives_json: bool,
}

impl<'a> Extraction<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let [document, path] = &expr.operands[..] else { return None };
        let gives_json = matches!(expr.op, Op::Binary(Operator::ArrowRight));
        let gives_value = matches!(expr.op, Op::Binary(Operator::ArrowRightShift))
            || expr.function() == Some("json_extract");
        if !gives_json && !gives_value {
            return None;
        }
        Some(Self { document, origin: document.origin()?, path: string_literal(path.text()?), gives_json })
    }

    /// SQL that selects, as `value`, what the path gives with this operator in each row that has JSON.
    fn select(&self, operator: &str) -> String {
        let (table, column) = self.origin.sql_names();
        format!(
            "SELECT CASE WHEN json_valid({column}, 9) THEN {column} {operator} {} END AS value FROM {table}",
            self.path
        )
    }

    /// `None` if there are no values, or they are of several kinds.
    pub fn shape(&self, site: &Site) -> Option<Shape> {
        if self.gives_json {
            return None;
        }
        let values = format!(
            "SELECT value FROM ({} LIMIT {ROWS_FOR_A_TYPE}) WHERE value IS NOT NULL",
            self.select("->>")
        );
        let kinds = "count(*), sum(typeof(value) = 'integer'), sum(typeof(value) <> 'text'), \
                     sum(CAST(value AS REAL) = CAST(value AS TEXT))";
        let counts: Option<Vec<u64>> = site
            .rows(&format!("SELECT {kinds} FROM ({values})"))?
            .pop()?
            .iter()
            .map(|count| count.as_count())
            .collect();
        match counts?[..] {
            [all, integers, ..] if integers == all => Some(Shape::Integer),
            [all, _, numbers, _] if numbers == all => Some(Shape::Real),
            [all, _, _, spelling_numbers] if spelling_numbers == all => Some(Shape::NumericText),
            _ => None,
        }
    }
}

/// A key that no row has gives NULL, and no error.
pub fn absent_key(site: &Site, node: &Expr) -> Option<Warning> {
    let extraction = Extraction::of(node)?;
    let Extraction { origin, path, .. } = &extraction;
    if site.finds(&format!("SELECT 1 FROM ({}) WHERE value IS NOT NULL", extraction.select("->")))? {
        return None;
    }
    let keys = site.json_keys(origin);
    let known = if keys.is_empty() {
        "get_schema shows what it holds".into()
    } else {
        format!("Its keys are {}", listed(&keys, "and"))
    };
    Some(
        format!("No row of {} has {path}, so that is NULL in every row. {known}.", origin.qualified()).into(),
    )
}

pub fn unmatched_value(site: &Site, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, right, .. } = comparison;
    let extraction = Extraction::of(left.underlying()).filter(|_| right.is_constant())?;
    if extraction.gives_json {
        let is_json =
            right.text().is_some_and(|text| serde_json::from_str::<serde_json::Value>(text).is_ok());
        let text = format!(
            "-> gives JSON text, with a string still in its quotes, so it does not compare with {}. Use ->>.",
            site.name(right)
        );
        let mended = format!("{} ->> {}", extraction.document.written(), extraction.path);
        return (!is_json).then(|| Warning::new(text, [Edit::replace(left.underlying(), mended)]));
    }
    let wanted = string_literal(right.text().filter(|_| !comparison.is_ordering())?);
    let has = |test: &str| {
        site.finds(&format!("SELECT 1 FROM ({}) WHERE value = {wanted} {test}", extraction.select("->>")))
    };
    if has("")? || !has("COLLATE NOCASE")? {
        return None;
    }
    let text = format!(
        "No value of {} is {wanted}, but some are in other capitals. Compare with {wanted} COLLATE NOCASE.",
        site.name(left)
    );
    Some(Warning::new(text, [Edit::replace(right, format!("{wanted} COLLATE NOCASE"))]))
}
