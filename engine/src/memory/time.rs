//! The store's times.

use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// The store holds it as Unix seconds. In JSON it is RFC 3339, in UTC.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(with = "String", description = "")]
pub struct Time(pub jiff::Timestamp);

impl FromSql for Time {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let milliseconds = (f64::column_result(value)? * 1e3) as i64;
        Ok(Self(jiff::Timestamp::from_millisecond(milliseconds).unwrap_or(jiff::Timestamp::MAX)))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.0))
    }
}
