//! An entry as a line of JSON: `{"key": "a", "value": "b", "expires_at": "2030-01-01T00:00:00.000Z"}`.

use analysis::text::shortened;
use rusqlite::types::Value as SqlValue;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use worker::cell::{self, Cell};
use worker::{Failure, Result, fail, failure};

use super::record::Record;
use super::text_file::SizeLimit;
use crate::memory::{Time, Value};

#[derive(Serialize)]
struct OutputLine<'a> {
    key: &'a str,
    value: Cell,
    /// The bytes of a text that is not valid UTF-8, since `value` cannot hold them.
    #[serde(skip_serializing_if = "Option::is_none")]
    text_hex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
}

/// An unknown field is refused, since it may be a misspelt expiry.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct InputLine<'a> {
    key: String,
    #[serde(borrow)]
    value: &'a RawValue,
    text_hex: Option<String>,
    #[serde(borrow)]
    expires_at: Option<&'a RawValue>,
    // Ignored, so that a tool's result can be imported as it is.
    #[serde(default, rename = "revision")]
    _revision: IgnoredAny,
    #[serde(default, rename = "updated_at")]
    _updated_at: IgnoredAny,
    #[serde(default, rename = "updated_by")]
    _updated_by: IgnoredAny,
}

pub fn of_record(Record { key, value, expires_at }: &Record) -> Result<Vec<u8>> {
    let text_hex = match value {
        Value::Text(bytes) if value.as_text().is_none() => Some(hex::encode(bytes)),
        _ => None,
    };
    to_line(&OutputLine { key, value: value.to_cell(), text_hex, expires_at: *expires_at })
}

pub fn to_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

pub fn read(line: &str, limit: SizeLimit) -> Result<Record> {
    const FORM: &str = r#"write one {"key": "a/b", "value": "text"} on each line"#;
    // serde would also accept an array, and read its items as the fields.
    if !line.starts_with('{') {
        fail!(Invalid, "it is not a JSON object; {FORM}");
    }
    let read: InputLine = serde_json::from_str(line).map_err(|error| malformed(&error, FORM))?;
    let value = match read.text_hex {
        Some(digits) => {
            Value::Text(hex::decode(digits).map_err(|error| failure!(Invalid, "text_hex: {error}"))?)
        }
        None => value(read.value.get(), limit)?,
    };
    Ok(Record { key: read.key, value, expires_at: read.expires_at.map(|json| time(json.get())).transpose()? })
}

/// serde_json parsed a single line, so its "line 1" would mislead.
pub fn malformed(error: &serde_json::Error, advice: &str) -> Failure {
    let cause = error.to_string().replace("at line 1 column", "at column");
    failure!(Invalid, "{}; {advice}", shortened(&cause, 200))
}

/// Reads a value as a query's parameter is read, but never rounds a number. An array or an object is stored as
/// its JSON text.
fn value(json: &str, limit: SizeLimit) -> Result<Value> {
    let is_whole_number = json.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    if is_whole_number {
        let too_large =
            |_| failure!(Invalid, "the value does not fit 64 bits; put it in quotes to keep it as text");
        return json.parse().map(Value::Integer).map_err(too_large);
    }
    let invalid = |_| failure!(Invalid, "the value is not valid JSON");
    let damaged = |_| failure!(Invalid, "the value is a marked cell that is cut or damaged; export it again");
    let value = if json.starts_with('"') {
        SqlValue::Text(serde_json::from_str(json).map_err(invalid)?)
    } else if !json.starts_with(['[', '{']) {
        cell::parameter(&serde_json::from_str(json).map_err(invalid)?)?
    } else if let Some(marked) = cell::marked(json) {
        marked.map_err(damaged)?
    } else {
        // No export writes this form, so the size limit for notes applies.
        limit.check_note(json.len() as u64)?;
        SqlValue::Text(json.to_owned())
    };
    Ok(match value {
        SqlValue::Null => {
            fail!(Invalid, "the value is null, which cannot be stored; give one, or remove the line")
        }
        SqlValue::Integer(integer) => Value::Integer(integer),
        SqlValue::Real(real) => Value::Real(real),
        SqlValue::Text(text) => text.into(),
        SqlValue::Blob(bytes) => Value::Blob(bytes),
    })
}

/// RFC 3339, or the Unix seconds that SQL gives.
fn time(json: &str) -> Result<Time> {
    let timestamp = match json.parse::<f64>() {
        Ok(seconds) => jiff::Timestamp::from_millisecond((seconds * 1e3) as i64).ok(),
        Err(_) => serde_json::from_str::<String>(json).ok().and_then(|text| text.parse().ok()),
    };
    expiry(timestamp, json)
}

pub fn expiry(parsed: Option<jiff::Timestamp>, given: &str) -> Result<Time> {
    parsed.map(Time).ok_or_else(|| {
        let given = shortened(given, 60);
        failure!(
            Invalid,
            "expires_at is {given}, which is not a time with its zone; write \"2030-01-31T09:00:00Z\""
        )
    })
}
