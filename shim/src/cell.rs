//! One SQL value as JSON. A plain null, number or string is exact; anything else is a marked object.

use std::borrow::Cow;

use rusqlite::types::{Value as SqlValue, ValueRef};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::budget::{fitting_prefix, json_size};
use crate::{limits, text};

/// JavaScript rounds integers beyond this.
const EXACT_INTEGER: u64 = 1 << 53;

/// The most that a marked object takes, apart from its `value`.
pub const MARKING_BYTES: usize = 50;

#[derive(Serialize, Deserialize, Clone, PartialEq, Eq, Hash)]
#[serde(transparent)]
pub struct Cell(Value);

impl Cell {
    pub fn whole(value: ValueRef) -> Self {
        Self::new(value, usize::MAX, usize::MAX)
    }

    /// With text cut to fit `bytes` of JSON, and a blob to a short prefix.
    pub fn within(value: ValueRef, bytes: usize) -> Self {
        Self::new(value, bytes, limits::BLOB_PREFIX_BYTES.min(bytes.saturating_sub(MARKING_BYTES) / 2))
    }

    pub fn is_null_or_zero(&self) -> bool {
        self.0.is_null() || self.0.as_f64() == Some(0.0)
    }

    fn new(value: ValueRef, text_bytes: usize, blob_bytes: usize) -> Self {
        Self(match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(integer) if integer.unsigned_abs() <= EXACT_INTEGER => integer.into(),
            ValueRef::Integer(integer) => json!({"type": "integer", "value": integer.to_string()}),
            ValueRef::Real(real) if real.is_finite() => real.into(),
            ValueRef::Real(real) => {
                json!({"type": "real", "value": if real > 0.0 { "Infinity" } else { "-Infinity" }})
            }
            ValueRef::Text(bytes) => text_cell(bytes, text_bytes),
            ValueRef::Blob(bytes) => {
                json!({"type": "blob", "value": hex::encode(&bytes[..bytes.len().min(blob_bytes)]), "bytes": bytes.len()})
            }
        })
    }
}

fn text_cell(bytes: &[u8], room: usize) -> Value {
    // Only what could be shown is decoded, since a cell may hold hundreds of megabytes.
    let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(room)]);
    let is_exact = matches!(shown, Cow::Borrowed(text) if text.len() == bytes.len());
    let surely_fits = bytes.len() < room / 7;
    if is_exact && (surely_fits || json_size(&shown) <= room) {
        return shown.into();
    }
    json!({"type": "text", "value": fitting_prefix(&shown, room.saturating_sub(MARKING_BYTES)), "bytes": bytes.len()})
}

/// The value that a parameter stands for. A marked cell that is whole can be passed back as it came.
pub fn parameter(json: &Value) -> SqlValue {
    match json {
        Value::Null => SqlValue::Null,
        Value::Bool(truth) => SqlValue::Integer((*truth).into()),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), SqlValue::Integer),
        Value::String(text) => SqlValue::Text(text.clone()),
        Value::Array(_) | Value::Object(_) => {
            unmarked(json).unwrap_or_else(|| SqlValue::Text(json.to_string()))
        }
    }
}

fn unmarked(cell: &Value) -> Option<SqlValue> {
    let value = cell.get("value")?.as_str()?;
    match cell.get("type")?.as_str()? {
        "integer" => value.parse().ok().map(SqlValue::Integer),
        "real" => value.parse().ok().map(SqlValue::Real),
        "blob" => hex::decode(value).ok().map(SqlValue::Blob),
        _ => None,
    }
}

/// A value as plain text, for a reader.
pub fn plain(value: ValueRef<'_>) -> Cow<'_, str> {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string().into(),
        ValueRef::Real(real) => format!("{real:?}").into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
        ValueRef::Blob(bytes) => format!("(a blob of {} bytes)", bytes.len()).into(),
    }
}

pub fn preview(value: ValueRef) -> String {
    text::shortened(&plain(value), limits::PREVIEW_CHARS)
}

impl JsonSchema for Cell {
    fn schema_name() -> Cow<'static, str> {
        "Cell".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "string"},
            {"type": "number"},
            {"type": "null"},
            {
                "type": "object",
                "properties": {"type": {"type": "string"}, "value": {"type": "string"}, "bytes": {"type": "integer"}},
                "required": ["type", "value"]
            }
        ]})
    }
}
