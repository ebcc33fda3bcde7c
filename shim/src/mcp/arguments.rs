//! Reads a tool's arguments as models really send them, wherever there is only one meaning.

use rmcp::model::{JsonObject, Tool};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::{Result, fail, failure};
use crate::text::{did_you_mean, listed, nearest, shortened};

/// Brings each argument to the type that the tool's schema gives it. Null means absent.
pub fn read<T: DeserializeOwned>(tool: &Tool, given: JsonObject) -> Result<T> {
    let declared = tool.input_schema["properties"].as_object().expect("every tool has arguments");
    let mut arguments = JsonObject::new();
    for (name, value) in given {
        let Some(schema) = declared.get(&name) else {
            let names: Vec<&str> = declared.keys().map(String::as_str).collect();
            let hint = did_you_mean(&nearest(&name, names.iter().copied()));
            fail!(
                "unknown argument {:?}: {} takes {}.{hint}",
                shortened(&name, 60),
                tool.name,
                listed(&names, "and")
            );
        };
        let kind = schema["type"].as_str().unwrap_or("array or object");
        if value.is_null() || (kind != "string" && value == "") {
            continue;
        }
        if kind == "string" && was_rounded(&value) {
            fail!("{name} holds a number too large to keep exactly; send {name} as text");
        }
        let converted = convert(&name, value, kind).map_err(|value| {
            let wanted = match kind {
                "integer" => "a whole number, not negative",
                "boolean" => "true or false",
                "string" => "text",
                "number" => "a number",
                "array" => "an array of names",
                _ => "an array or an object",
            };
            failure!("{name} must be {wanted}, not {}", shortened(&value.to_string(), 60))
        })?;
        arguments.insert(name, converted);
    }
    let mut required = tool.input_schema.get("required").and_then(Value::as_array).into_iter().flatten();
    if let Some(missing) =
        required.find_map(|name| name.as_str().filter(|name| !arguments.contains_key(*name)))
    {
        fail!("{missing} is missing or null; {} needs it", tool.name);
    }
    Ok(serde_json::from_value(arguments.into())?)
}

/// An integer beyond 64 bits has already been read as the nearest float.
fn was_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|real| real.abs() >= i64::MAX as f64)
        }
        Value::Array(items) => items.iter().any(was_rounded),
        Value::Object(fields) => fields.values().any(was_rounded),
        _ => false,
    }
}

/// Gives the value back if it cannot be read as `kind`.
fn convert(name: &str, value: Value, kind: &str) -> std::result::Result<Value, Value> {
    match (kind, value) {
        ("string", text @ Value::String(_)) => Ok(text),
        // Only a stored value can sensibly be a whole JSON document.
        ("string", other) if name == "value" || other.is_number() => Ok(other.to_string().into()),
        ("array", Value::String(name)) if !name.trim_start().starts_with('[') => Ok(vec![name].into()),
        ("boolean", Value::String(text)) => {
            text.trim().to_lowercase().parse::<bool>().map(Into::into).or(Err(text.into()))
        }
        (_, Value::String(text)) => match serde_json::from_str::<Value>(&text) {
            Ok(inner) if !inner.is_string() => convert(name, inner, kind),
            _ => Err(text.into()),
        },
        ("integer", whole) if whole.as_i64() >= Some(0) => Ok(whole),
        ("integer", number) => {
            let whole = number.as_f64().filter(|real| *real >= 0.0 && real.fract() == 0.0);
            whole.map(|real| (real as i64).into()).ok_or(number)
        }
        ("boolean", flag) if flag == 0 || flag == 1 => Ok((flag == 1).into()),
        ("array", Value::Array(names)) if names.iter().all(Value::is_string) => Ok(names.into()),
        ("boolean", fine @ Value::Bool(_))
        | ("number", fine @ Value::Number(_))
        | ("array or object", fine @ (Value::Array(_) | Value::Object(_))) => Ok(fine),
        (_, other) => Err(other),
    }
}
