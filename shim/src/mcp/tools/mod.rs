//! The tools. Each is a struct of its arguments, whose doc comments are what the model reads.

mod databases;
mod entries;
mod history;
mod listing;

use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use engine::text::{did_you_mean, nearest, shortened};
use engine::{Call, Engine, Result, fail, failure};
use rmcp::model::{JsonObject, Tool as Definition, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::{arguments, schema};

static TOOLS: LazyLock<Vec<Registered>> = LazyLock::new(|| {
    vec![
        register::<entries::Set>(),
        register::<entries::Get>(),
        register::<entries::Edit>(),
        register::<entries::Move>(),
        register::<entries::Delete>(),
        register::<listing::List>(),
        register::<listing::Search>(),
        register::<history::History>(),
        register::<history::Restore>(),
        register::<history::Changes>(),
        register::<databases::QueryStore>(),
        register::<databases::GetSchema>(),
        register::<databases::QueryDatabase>(),
        register::<databases::ExplainSql>(),
        register::<databases::SaveResult>(),
    ]
});

trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;
    type Output: Serialize + JsonSchema;

    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    /// Changes the store in a way that can be undone, so `connect` approves it.
    Writes,
    /// Can erase for good, and is idempotent.
    Removes,
    /// Makes a new file, which no tool can take back.
    Creates,
}

type ToolFuture<'a> = Pin<Box<dyn Future<Output = Result<Box<RawValue>>> + Send + 'a>>;

/// A [`Tool`] with its type erased, so that all tools fit in one list.
pub struct Registered {
    pub definition: Definition,
    pub writes: bool,
    is_undoable: bool,
    start: for<'a> fn(&'a Definition, JsonObject, &'a Call) -> ToolFuture<'a>,
}

impl Registered {
    /// Gives the result as JSON.
    pub async fn run(&self, arguments: JsonObject, call: &Call<'_>) -> Result<Box<RawValue>> {
        (self.start)(&self.definition, arguments, call).await
    }
}

fn register<T: Tool>() -> Registered {
    let mut input = schema::of_arguments::<T>();
    let description = input.shift_remove("description").and_then(|text| text.as_str().map(str::to_owned));
    let annotations = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(matches!(T::EFFECT, Effect::Writes | Effect::Removes))
        .idempotent(T::EFFECT != Effect::Writes)
        .open_world(false);
    Registered {
        definition: Definition::new(T::NAME, description.expect("a tool has a doc comment"), input)
            .with_raw_output_schema(Arc::new(schema::of_result::<T::Output>()))
            .with_annotations(annotations),
        writes: T::EFFECT != Effect::Reads,
        is_undoable: matches!(T::EFFECT, Effect::Reads | Effect::Writes),
        start: |definition, given, call| Box::pin(run::<T>(definition, given, call)),
    }
}

async fn run<T: Tool>(definition: &Definition, given: JsonObject, call: &Call<'_>) -> Result<Box<RawValue>> {
    let output = arguments::read::<T>(definition, given)?.run(call).await?;
    Ok(to_raw_value(&output)?)
}

/// Making the schemas takes about as long as opening the store, so another thread does it meanwhile.
pub fn prepare_in_background() {
    // If the thread cannot start, the first request makes them.
    let _ = std::thread::Builder::new().spawn(|| LazyLock::force(&TOOLS));
}

pub fn list(may_write: bool, engine: &Engine) -> Vec<Definition> {
    let allowed = TOOLS.iter().filter(|tool| may_write || !tool.writes);
    allowed.filter_map(|tool| for_engine(tool.definition.clone(), engine)).collect()
}

/// The names of the tools that only read, or whose changes can be undone.
pub fn undoable() -> Vec<&'static str> {
    TOOLS.iter().filter(|tool| tool.is_undoable).map(|tool| &*tool.definition.name).collect()
}

/// The definition to list, or `None` if the tool needs a feature that is off.
fn for_engine(mut tool: Definition, engine: &Engine) -> Option<Definition> {
    let features = engine.features();
    match &*tool.name {
        databases::SaveResult::NAME if engine.options.save_to.is_none() => return None,
        listing::Search::NAME if !features.search => return None,
        history::History::NAME | history::Restore::NAME | history::Changes::NAME if !features.history => {
            return None;
        }
        entries::Delete::NAME if !features.history => {
            tool.description = Some("Delete a key, or all with a prefix, for good.".into());
        }
        _ => {}
    }
    Some(tool)
}

/// Whether the tool's result can exceed `--max-bytes`.
pub fn gives_a_whole_value(name: &str) -> bool {
    name == entries::Get::NAME
}

pub fn find(name: &str) -> Result<&'static Registered> {
    TOOLS.iter().find(|tool| tool.definition.name == name).ok_or_else(|| {
        let near = nearest(name, TOOLS.iter().map(|tool| &*tool.definition.name));
        let (name, hint) = (shortened(name, 60), did_you_mean(&near));
        failure!(Invalid, "there is no tool {name:?}; tools/list names them.{hint}")
    })
}

/// The argument of a tool that takes a key or a prefix.
enum Target {
    Key(String),
    Prefix(String),
}

impl Target {
    /// Some models send an empty text for the one that they do not use.
    fn of(tool: &str, key: Option<String>, prefix: Option<String>) -> Result<Self> {
        match (key.as_deref(), prefix.as_deref()) {
            (None, None) => fail!(Invalid, "key is missing or null; {tool} needs it, or a prefix"),
            (Some(""), None | Some("")) => {
                fail!(Invalid, "key must not be empty; leave it out to give a prefix")
            }
            (None | Some(""), Some(prefix)) => Ok(Self::Prefix(prefix.into())),
            (Some(key), None | Some("")) => Ok(Self::Key(key.into())),
            (Some(_), Some(_)) => fail!(Invalid, "{tool} takes a key or a prefix, not both"),
        }
    }
}
