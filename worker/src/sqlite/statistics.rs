//! `stddev`, `variance` and `corr`, as aggregates and over windows. They follow PostgreSQL: a bare name is for a sample.

use rusqlite::functions::{Aggregate, Context, WindowAggregate};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result};

use super::math::{PURE, number};

pub fn define(connection: &Connection) -> Result<()> {
    let spreads: [(&[&str], Statistic); 4] = [
        (&["variance", "variance_samp", "var_samp"], Statistic(|moments| moments.variance(1.0))),
        (&["variance_pop", "var_pop"], Statistic(|moments| moments.variance(0.0))),
        (&["stddev", "stddev_samp"], Statistic(|moments| moments.variance(1.0).map(f64::sqrt))),
        (&["stddev_pop"], Statistic(|moments| moments.variance(0.0).map(f64::sqrt))),
    ];
    for (names, statistic) in spreads {
        names.iter().try_for_each(|&name| connection.create_window_function(name, 1, PURE, statistic))?;
    }
    connection.create_window_function("corr", 2, PURE, Statistic(Moments::correlation))
}

/// The count, the means and the sums of squared deviations of some pairs. Sums of plain squares would lose every digit
/// on values such as Unix times.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    means: [f64; 2],
    squares: [f64; 2],
    products: f64,
}

impl Moments {
    fn of(pair: [f64; 2]) -> Self {
        Self { count: 1.0, means: pair, ..Self::default() }
    }

    /// Chan's formula for the moments of two sets together.
    fn with(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let (gaps, weight) =
            ([0, 1].map(|side| other.means[side] - self.means[side]), self.count * other.count / count);
        Self {
            count,
            means: [0, 1].map(|side| self.means[side] + gaps[side] * other.count / count),
            squares: [0, 1]
                .map(|side| self.squares[side] + other.squares[side] + gaps[side] * gaps[side] * weight),
            products: self.products + other.products + gaps[0] * gaps[1] * weight,
        }
    }

    fn variance(self, lost_degrees: f64) -> Option<f64> {
        (self.count > lost_degrees).then(|| self.squares[0] / (self.count - lost_degrees))
    }

    fn correlation(self) -> Option<f64> {
        let scale = self.squares[0].sqrt() * self.squares[1].sqrt();
        (scale > 0.0).then(|| (self.products / scale).clamp(-1.0, 1.0))
    }
}

/// A window's rows as a queue of two stacks. Subtracting a row that leaves would keep its rounding error for ever.
#[derive(Default)]
struct Frame {
    /// For each older row, the moments from that row to the last older one. The oldest is last.
    older: Vec<Moments>,
    newer: Vec<[f64; 2]>,
    of_newer: Moments,
    /// Set for an aggregate of so many rows that they are no longer kept.
    is_too_long_to_slide: bool,
}

const SLIDING_ROWS: usize = 1_000_000;

#[derive(Clone, Copy)]
struct Statistic(fn(Moments) -> Option<f64>);

/// `None` if either argument is NULL. With one argument, both sides are the same.
fn pair(call: &Context) -> Result<Option<[f64; 2]>> {
    let sides = [0, call.len() - 1];
    if sides.iter().any(|&side| call.get_raw(side) == ValueRef::Null) {
        return Ok(None);
    }
    match sides.map(|side| number(call, side)) {
        [Some(x), Some(y)] => Ok(Some([x, y])),
        _ => Err(Error::UserFunctionError(
            "stddev, variance and corr need numbers; leave out other values with WHERE".into(),
        )),
    }
}

impl Aggregate<Frame, Option<f64>> for Statistic {
    fn init(&self, _: &mut Context) -> Result<Frame> {
        Ok(Frame::default())
    }

    fn step(&self, call: &mut Context, frame: &mut Frame) -> Result<()> {
        let Some(pair) = pair(call)? else { return Ok(()) };
        frame.of_newer = frame.of_newer.with(Moments::of(pair));
        frame.is_too_long_to_slide |= frame.newer.len() == SLIDING_ROWS;
        if !frame.is_too_long_to_slide {
            frame.newer.push(pair);
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, mut frame: Option<Frame>) -> Result<Option<f64>> {
        self.value(frame.as_mut())
    }
}

impl WindowAggregate<Frame, Option<f64>> for Statistic {
    fn value(&self, frame: Option<&mut Frame>) -> Result<Option<f64>> {
        Ok(frame
            .and_then(|frame| self.0(frame.older.last().copied().unwrap_or_default().with(frame.of_newer))))
    }

    fn inverse(&self, call: &mut Context, frame: &mut Frame) -> Result<()> {
        if frame.is_too_long_to_slide {
            return Err(Error::UserFunctionError(
                "a moving stddev, variance or corr can span a million rows; narrow the window".into(),
            ));
        }
        if pair(call)?.is_some() && frame.older.pop().is_none() {
            let mut since = Moments::default();
            for pair in frame.newer.drain(1..).rev() {
                since = Moments::of(pair).with(since);
                frame.older.push(since);
            }
            (frame.newer, frame.of_newer) = Default::default();
        }
        Ok(())
    }
}
