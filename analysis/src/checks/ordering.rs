//! Text that sorts unlike the numbers or the dates in it.

use super::inference::{affinity, underlying};
use super::site::Site;
use crate::parse::tree::*;
use crate::schema::Shape;

pub fn text_that_sorts_wrongly(site: &Site) -> Vec<String> {
    ordered_values(site).into_iter().filter_map(|value| misordered(site, value)).collect()
}

/// All that the query sorts by, takes the lowest or highest of, or compares with a bound.
fn ordered_values<'a>(site: &Site<'a>) -> Vec<&'a Expr> {
    let in_windows = site.nodes().filter_map(Expr::window).flat_map(|window| &window.order);
    let mut values: Vec<&Expr> = site.select.order.iter().chain(in_windows).map(|term| &term.expr).collect();
    values.extend(site.nodes().filter(|node| node.is_extreme()).flat_map(|extreme| &extreme.operands));
    values
        .extend(site.comparisons().filter(|comparison| comparison.is_ordering()).map(|bounded| bounded.left));
    values
}

fn misordered(site: &Site, value: &Expr) -> Option<String> {
    let is_printed = matches!(underlying(value).function(), Some("printf" | "format"));
    if is_printed && site.shape(value) == Some(Shape::NumericText) {
        return Some(
            "printf() gives text, in which '9.5' sorts after '10.5'. Sort by the number itself, or use round().".into(),
        );
    }
    let origin = value.origin()?;
    // Sorting by an id is common, and not worth a probe.
    if origin.is_primary_key() && affinity(value).is_numeric() {
        return None;
    }
    let sample = site.sample(&origin)?;
    let name = origin.qualified();
    match sample.shape {
        Shape::NumericText => {
            let [first, second] = sample.pair_out_of_order.as_ref()?;
            let quoted = site.quote(&origin, first).zip(site.quote(&origin, second));
            let (first, second) = quoted.unwrap_or_else(|| ("'10'".into(), "'9'".into()));
            let (_, column) = origin.sql_names();
            Some(format!(
                "{name} holds numbers as text, so {first} sorts before {second}. Use CAST({column} AS REAL)."
            ))
        }
        Shape::ForeignDate => Some(format!(
            "{name} holds dates as text{}, which does not sort by time. \
             Rebuild them as YYYY-MM-DD with substr() first.",
            site.example_aside(value)
        )),
        _ => None,
    }
}
