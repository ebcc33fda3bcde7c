//! The tools. Each is a struct of its arguments, whose doc comments are what the model reads.

mod databases;
mod entries;
mod history;
mod lessons;
mod listing;
mod paging;
mod questions;
mod rows;

pub use entries::within_limit;
pub use listing::keys_from;

use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::call::Call;
use super::{arguments, schema};
use crate::failure::{Result, fail, failure};
use crate::text::{did_you_mean, nearest, shortened};

static TOOLS: LazyLock<Vec<Registered>> = LazyLock::new(|| {
    vec![
        register::<entries::Set>(),
        register::<entries::Get>(),
        register::<entries::Delete>(),
        register::<listing::List>(),
        register::<listing::Search>(),
        register::<history::History>(),
        register::<history::Restore>(),
        register::<rows::QueryStore>(),
        register::<databases::GetSchema>(),
        register::<questions::QueryDatabase>(),
        register::<databases::ExplainSql>(),
    ]
});

trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;
    type Output: Serialize + JsonSchema;

    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;

    fn json(output: &Self::Output) -> Result<String> {
        Ok(serde_json::to_string(output)?)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Writes,
    /// Writes, and doing it twice is the same as doing it once.
    Removes,
}

type Running<'a> = Pin<Box<dyn Future<Output = Result<String>> + Send + 'a>>;

pub struct Registered {
    pub definition: rmcp::model::Tool,
    effect: Effect,
    start: for<'a> fn(&'a rmcp::model::Tool, JsonObject, &'a Call) -> Running<'a>,
}

impl Registered {
    pub fn writes(&self) -> bool {
        self.effect != Effect::Reads
    }

    /// Gives the result as JSON.
    pub async fn run(&self, arguments: JsonObject, call: &Call<'_>) -> Result<String> {
        (self.start)(&self.definition, arguments, call).await
    }
}

fn register<T: Tool>() -> Registered {
    let mut input = schema::of_arguments::<T>();
    let description = input.shift_remove("description").and_then(|text| text.as_str().map(str::to_owned));
    let annotations = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(T::EFFECT != Effect::Reads)
        .idempotent(T::EFFECT != Effect::Writes)
        .open_world(false);
    Registered {
        definition: rmcp::model::Tool::new(T::NAME, description.expect("a tool has a doc comment"), input)
            .with_raw_output_schema(Arc::new(schema::of_result::<T::Output>()))
            .with_annotations(annotations),
        effect: T::EFFECT,
        start: |definition, given, call| {
            Box::pin(async move { T::json(&arguments::read::<T>(definition, given)?.run(call).await?) })
        },
    }
}

pub fn list(may_write: bool) -> Vec<rmcp::model::Tool> {
    TOOLS.iter().filter(|tool| may_write || !tool.writes()).map(|tool| tool.definition.clone()).collect()
}

pub fn find(name: &str) -> Result<&'static Registered> {
    TOOLS.iter().find(|tool| tool.definition.name == name).ok_or_else(|| {
        let near = nearest(name, TOOLS.iter().map(|tool| &*tool.definition.name));
        failure!("there is no tool {:?}; tools/list names them.{}", shortened(name, 60), did_you_mean(&near))
    })
}

fn row_limit(given: Option<usize>, default: usize) -> Result<usize> {
    match given {
        Some(0) => fail!("limit must be at least 1; leave it out for the default"),
        _ => Ok(given.unwrap_or(default)),
    }
}

/// Unix seconds as RFC 3339, in UTC.
fn timestamp(seconds: f64) -> String {
    format!(
        "{:.3}",
        jiff::Timestamp::from_millisecond((seconds * 1e3) as i64).unwrap_or(jiff::Timestamp::MAX)
    )
}
