//! SQLite's optional math and percentile functions, which models use and the bundled build leaves out.
//!
//! They are defined here because no build flag reaches every way of installing.

use std::f64::consts::PI;

use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

const PURE: FunctionFlags = FunctionFlags::SQLITE_UTF8
    .union(FunctionFlags::SQLITE_DETERMINISTIC)
    .union(FunctionFlags::SQLITE_INNOCUOUS);

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// Outside its domain a function gives NaN, which SQLite turns into NULL.
#[rustfmt::skip]
const UNARY: [(&str, Unary); 20] = [
    ("sqrt", f64::sqrt), ("exp", f64::exp), ("degrees", f64::to_degrees), ("radians", f64::to_radians),
    ("ln", |x| positive(x).ln()), ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()), ("log2", |x| positive(x).log2()),
    ("sin", f64::sin), ("cos", f64::cos), ("tan", f64::tan), ("asin", f64::asin), ("acos", f64::acos), ("atan", f64::atan),
    ("sinh", f64::sinh), ("cosh", f64::cosh), ("tanh", f64::tanh),
    ("asinh", f64::asinh), ("acosh", f64::acosh), ("atanh", f64::atanh),
];

const BINARY: [(&str, Binary); 5] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("atan2", f64::atan2),
    ("mod", |x, y| x % y),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
];

/// These leave an integer an integer.
const ROUNDING: [(&str, Unary); 4] =
    [("floor", f64::floor), ("ceil", f64::ceil), ("ceiling", f64::ceil), ("trunc", f64::trunc)];

pub fn define(connection: &Connection) -> Result<()> {
    connection.create_scalar_function("pi", 0, PURE, |_| Ok(PI))?;
    for (name, function) in UNARY {
        connection.create_scalar_function(name, 1, PURE, move |call| Ok(number(call, 0).map(function)))?;
    }
    for (name, function) in BINARY {
        connection.create_scalar_function(name, 2, PURE, move |call| {
            Ok(number(call, 0).zip(number(call, 1)).map(|(x, y)| function(x, y)))
        })?;
    }
    for (name, function) in ROUNDING {
        connection.create_scalar_function(name, 1, PURE, move |call| {
            Ok(integer(call, 0).map_or_else(|| number(call, 0).map(function).into(), Value::Integer))
        })?;
    }
    let percentile = |whole, interpolates| Percentile { whole, interpolates };
    connection.create_window_function("median", 1, PURE, percentile(1.0, true))?;
    connection.create_window_function("percentile", 2, PURE, percentile(100.0, true))?;
    connection.create_window_function("percentile_cont", 2, PURE, percentile(1.0, true))?;
    connection.create_window_function("percentile_disc", 2, PURE, percentile(1.0, false))
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

fn integer(call: &Context, index: usize) -> Option<i64> {
    let value = call.get_raw(index);
    value.as_i64().ok().or_else(|| value.as_str().ok()?.trim().parse().ok())
}

/// A number, or text that spells one.
fn number(call: &Context, index: usize) -> Option<f64> {
    match call.get_raw(index) {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        other => other.as_str().ok()?.trim().parse().ok().filter(|real: &f64| real.is_finite()),
    }
}

struct Percentile {
    /// The second argument's value for the largest of the inputs.
    whole: f64,
    interpolates: bool,
}

struct Inputs {
    values: Vec<f64>,
    fraction: f64,
}

fn error(message: &str) -> Error {
    Error::UserFunctionError(message.into())
}

impl Aggregate<Inputs, Option<f64>> for Percentile {
    fn init(&self, call: &mut Context) -> Result<Inputs> {
        let fraction =
            if call.len() == 1 { Some(0.5) } else { number(call, 1).map(|part| part / self.whole) };
        let fraction = fraction.filter(|fraction| (0.0..=1.0).contains(fraction));
        let out_of_range =
            || error(&format!("a percentile's second argument must be from 0 to {}", self.whole));
        Ok(Inputs { values: Vec::new(), fraction: fraction.ok_or_else(out_of_range)? })
    }

    fn step(&self, call: &mut Context, inputs: &mut Inputs) -> Result<()> {
        match call.get_raw(0) {
            ValueRef::Null => {}
            ValueRef::Text(_) | ValueRef::Blob(_) => {
                return Err(error("a median or percentile needs numbers; use CAST(x AS REAL)"));
            }
            _ => {
                inputs
                    .values
                    .try_reserve(1)
                    .map_err(|_| error("out of memory: too many values for a median or percentile"))?;
                inputs.values.extend(number(call, 0));
            }
        }
        Ok(())
    }

    fn finalize(&self, _call: &mut Context, mut inputs: Option<Inputs>) -> Result<Option<f64>> {
        self.value(inputs.as_mut())
    }
}

impl WindowAggregate<Inputs, Option<f64>> for Percentile {
    fn value(&self, inputs: Option<&mut Inputs>) -> Result<Option<f64>> {
        let Some(Inputs { values, fraction }) = inputs.filter(|inputs| !inputs.values.is_empty()) else {
            return Ok(None);
        };
        let position = *fraction * (values.len() - 1) as f64;
        let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
        if !self.interpolates || position.fract() == 0.0 {
            return Ok(Some(low));
        }
        let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(low);
        Ok(Some(low + (high - low) * position.fract()))
    }

    fn inverse(&self, call: &mut Context, inputs: &mut Inputs) -> Result<()> {
        let leaving = number(call, 0);
        if let Some(position) = inputs.values.iter().position(|&value| Some(value) == leaving) {
            inputs.values.swap_remove(position);
        }
        Ok(())
    }
}
