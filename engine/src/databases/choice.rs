//! Chooses the database for a question that names none.

use tokio::time::{Instant, timeout_at};
use worker::Result;
use worker::task::Fit;

use crate::call::Call;
use crate::lessons::reading;
use crate::limits;
use crate::sources::{self, AllowedDatabase};

/// What a term that the question uses, and a confirmed query for it, add to a score. A table's name gives 2.
const TERM_WEIGHT: f64 = 2.0;
const CONFIRMED_WEIGHT: f64 = 100.0;

/// A stored value adds 1, so a database that is further behind the best by its names is not searched for values.
const WITHIN_REACH: f64 = 1.0;

/// The earlier database wins a tie. One that cannot be read in time is passed over.
pub async fn best_for(call: &Call<'_>, question: &str) -> Result<AllowedDatabase> {
    let mut candidates = reading::databases(call).await?;
    for with_values in [false, true] {
        if candidates.len() < 2 {
            break;
        }
        let (deadline, mut scores) = (Instant::now() + limits::HINT_WAIT, Vec::new());
        for database in &candidates {
            let score = timeout_at(deadline, score(call, database, question, with_values)).await;
            scores.push(score.ok().and_then(Result::ok).unwrap_or(-1.0));
        }
        let least =
            scores.iter().copied().fold(f64::MIN, f64::max) - if with_values { 0.0 } else { WITHIN_REACH };
        candidates = candidates
            .into_iter()
            .zip(scores)
            .filter(|(_, score)| *score >= least)
            .map(|(database, _)| database)
            .collect();
    }
    sources::pick(&candidates, None)
}

async fn score(
    call: &Call<'_>,
    database: &AllowedDatabase,
    question: &str,
    with_values: bool,
) -> Result<f64> {
    let lessons = reading::notes_and_terms(call, database, Some(question)).await?;
    let is_confirmed =
        reading::confirmed(call, database, question).await?.iter().any(|entry| entry.is_for(question));
    let taught = TERM_WEIGHT * lessons.terms.len() as f64 + CONFIRMED_WEIGHT * f64::from(is_confirmed);
    let task = Fit { question: question.into(), notes: lessons.on_tables, with_values };
    Ok(taught + call.inspect(database.source(), &task, call.budget()).await?)
}
