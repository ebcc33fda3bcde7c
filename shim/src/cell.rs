//! One SQL value as JSON. A plain null, number or string is exact; anything else is a marked object.

use std::borrow::Cow;

use rusqlite::types::{Value as SqlValue, ValueRef};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::Value;

use crate::budget::{fitting_prefix, json_size};
use crate::{limits, text};

/// JavaScript rounds integers beyond this.
const EXACT_INTEGER: u64 = 1 << 53;

/// The most that a marked object takes, apart from its `value`.
pub const MARKING_BYTES: usize = 50;

#[derive(Serialize, Clone)]
#[serde(untagged)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Marked {
        r#type: &'static str,
        value: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        bytes: Option<usize>,
    },
}

impl<'a> Cell<'a> {
    pub fn whole(value: ValueRef<'a>) -> Self {
        Self::new(value, usize::MAX, usize::MAX)
    }

    /// With text cut to fit `bytes` of JSON, and a blob to a short prefix.
    pub fn within(value: ValueRef<'a>, bytes: usize) -> Self {
        Self::new(value, bytes, limits::BLOB_PREFIX_BYTES.min(bytes.saturating_sub(MARKING_BYTES) / 2))
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(integer) => Cell::Integer(integer),
            Self::Real(real) => Cell::Real(real),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Marked { r#type, value, bytes } => Cell::Marked { r#type, value, bytes },
        }
    }

    fn new(value: ValueRef<'a>, text_room: usize, blob_bytes: usize) -> Self {
        let marked = |r#type, value: &str, bytes| Self::Marked { r#type, value: value.into(), bytes };
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) if integer.unsigned_abs() <= EXACT_INTEGER => Self::Integer(integer),
            ValueRef::Integer(integer) => marked("integer", &integer.to_string(), None),
            ValueRef::Real(real) if real.is_finite() => Self::Real(real),
            ValueRef::Real(real) => marked("real", if real > 0.0 { "Infinity" } else { "-Infinity" }, None),
            ValueRef::Text(bytes) if let Some(text) = exact_text(bytes, text_room) => Self::Text(text.into()),
            ValueRef::Text(bytes) => {
                // Only what could be shown is decoded, since a cell may hold hundreds of megabytes.
                let start = String::from_utf8_lossy(&bytes[..bytes.len().min(text_room)]);
                marked(
                    "text",
                    fitting_prefix(&start, text_room.saturating_sub(MARKING_BYTES)),
                    Some(bytes.len()),
                )
            }
            ValueRef::Blob(bytes) => {
                marked("blob", &hex::encode(&bytes[..bytes.len().min(blob_bytes)]), Some(bytes.len()))
            }
        }
    }
}

fn exact_text(bytes: &[u8], room: usize) -> Option<&str> {
    // JSON spends at most six bytes on one.
    let fits = |text: &&str| text.len() < room / 7 || json_size(text) <= room;
    Some(bytes).filter(|bytes| bytes.len() <= room).and_then(|bytes| str::from_utf8(bytes).ok()).filter(fits)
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

impl JsonSchema for Cell<'_> {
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
