//! Reads JSON and JSON Lines, with serde_json, one record at a time. Each key of any record is a column.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufReader, Read};
use std::path::Path;

use analysis::schema::typing::RawCell;
use analysis::text::{listed, shortened};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::delimited::decoded;
use super::table::{TableBuilder, check_width};
use crate::base::{Failure, Result, limits};
use crate::{fail, failure};

/// Where a file keeps its records.
pub enum Json {
    /// One after another, as in JSON Lines.
    Sequence,
    /// In an array, which is the whole file.
    Array,
    /// In the only array of objects of the file's one object, as an API's reply has them.
    Member { key: String, other_keys: Vec<String> },
}

impl Json {
    /// In JSON Lines, a record may itself be an array, or hold one.
    pub fn open(path: &Path, has_lines: bool) -> Result<Self> {
        let mut start = text(path)?.bytes().map_while(Result::ok).filter(|byte| !byte.is_ascii_whitespace());
        match start.next() {
            Some(b'[') if !has_lines || start.next() == Some(b'{') => return Ok(Self::Array),
            Some(b'{') if !has_lines => {}
            _ => return Ok(Self::Sequence),
        }
        let mut parser = serde_json::Deserializer::from_reader(text(path)?);
        let members = parser.deserialize_map(Members).map_err(invalid)?;
        let (tables, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|(_, holds_records)| *holds_records);
        Ok(match &tables[..] {
            [(key, _)] if parser.end().is_ok() => Self::Member {
                key: key.clone(),
                other_keys: others.into_iter().map(|(key, _)| key).collect(),
            },
            _ => Self::Sequence,
        })
    }

    pub fn read(&self, path: &Path, table: &mut TableBuilder) -> Result<()> {
        let mut parser = serde_json::Deserializer::from_reader(text(path)?);
        let mut records = Records { table, key: None, positions: HashMap::new(), count: 0, stopped: None };
        let outcome = match self {
            Self::Sequence => {
                parser.into_iter::<Box<RawValue>>().try_for_each(|record| records.take(&record?))
            }
            Self::Array => parser.deserialize_seq(&mut records).and_then(|()| parser.end()),
            Self::Member { key, other_keys } => {
                records.table.remarks.push(format!("its rows are the array {key:?}"));
                let others = shortened(&listed(other_keys, "and"), 200);
                records.table.doubts.extend(
                    (!others.is_empty()).then(|| format!("the keys beside {key:?} were left out: {others}")),
                );
                records.key = Some(key);
                parser.deserialize_map(&mut records)
            }
        };
        records.stopped.unwrap_or_else(|| outcome.map_err(invalid))
    }
}

fn text(path: &Path) -> Result<BufReader<impl Read + use<>>> {
    Ok(BufReader::new(decoded(path, encoding_rs::UTF_8)?))
}

fn invalid(error: serde_json::Error) -> Failure {
    failure!(Invalid, "it is not valid JSON: {error}; correct it there (JSON has no NaN and no comments)")
}

struct Records<'t, 'a> {
    table: &'t mut TableBuilder<'a>,
    /// The key of the array, in a [`Json::Member`].
    key: Option<&'t str>,
    positions: HashMap<String, usize>,
    count: u64,
    /// Only an error stops the parser, so the real outcome is kept here.
    stopped: Option<Result<()>>,
}

impl Records<'_, '_> {
    fn take<E: Error>(&mut self, record: &RawValue) -> Result<(), E> {
        match self.add(record) {
            Ok(()) if self.table.wants_more() => return Ok(()),
            outcome => self.stopped = Some(outcome),
        }
        Err(E::custom("stopped"))
    }

    fn add(&mut self, record: &RawValue) -> Result<()> {
        self.count += 1;
        let json = record.get();
        if json.len() > limits::DATA_ROW_BYTES {
            let (count, limit) = (self.count, limits::DATA_ROW_BYTES / limits::MIB);
            fail!(
                TooLarge,
                "record {count} has over {limit} MiB, which is the limit; write one record on each line"
            );
        }
        let fields: Vec<(String, &RawValue)> = match json.as_bytes()[0] {
            b'{' => serde_json::Deserializer::from_str(json).deserialize_map(Fields).map_err(invalid)?,
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).map_err(invalid)?;
                (1..).map(|number| format!("column{number}")).zip(items).collect()
            }
            _ => vec![("value".into(), record)],
        };
        let mut cells = Vec::with_capacity(fields.len());
        for (key, value) in fields {
            let position = self.position(key)?;
            cells.extend(cell(value)?.map(|cell| (position, cell)));
        }
        cells.sort_by_key(|(position, _)| *position);
        if let Some([(position, _), _]) = cells.array_windows().find(|[(a, _), (b, _)]| a == b) {
            let key = shortened(&self.table.names[*position], 80);
            fail!(Invalid, "record {} has the key {key:?} twice; remove or rename one", self.count);
        }
        self.table.add(self.count, &cells)
    }

    fn position(&mut self, key: String) -> Result<usize> {
        if let Some(&position) = self.positions.get(&key) {
            return Ok(position);
        }
        let position = self.positions.len();
        check_width(position, limits::COLUMNS)?;
        self.table.names.push(key.clone());
        self.positions.insert(key, position);
        Ok(position)
    }
}

fn cell(value: &RawValue) -> Result<Option<RawCell<'_>>> {
    let json = value.get();
    Ok(Some(match json.as_bytes()[0] {
        b'n' => return Ok(None),
        b't' | b'f' => RawCell::Boolean(json == "true"),
        b'{' | b'[' => RawCell::Text(json.into()),
        b'"' if !json.contains('\\') => RawCell::Written(json[1..json.len() - 1].into()),
        b'"' => RawCell::Written(serde_json::from_str::<String>(json).map_err(invalid)?.into()),
        _ if json.contains(['.', 'e', 'E']) => json.parse().map_or(RawCell::Text(json.into()), RawCell::Real),
        // An integer beyond 64 bits keeps its digits.
        _ => json.parse().map_or(RawCell::Text(json.into()), RawCell::Integer),
    }))
}

impl<'de> Visitor<'de> for &mut Records<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(record) = items.next_element::<Box<RawValue>>()? {
            self.take(&record)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if self.key == Some(&key) {
                members.next_value_seed(&mut *self)?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Records<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_seq(self)
    }
}

/// Gives an object's keys and values in order, with any repeated key.
struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect()
    }
}

/// Gives an object's keys, each with whether its value is an array that starts with an object.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, bool)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = Vec::new();
        while let Some(key) = members.next_key()? {
            found.push((key, members.next_value_seed(HoldsRecords)?));
        }
        Ok(found)
    }
}

/// Skips a value of any size, and tells whether it was an array that starts with an object.
struct HoldsRecords;

impl<'de> DeserializeSeed<'de> for HoldsRecords {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        serde_untagged::UntaggedEnumVisitor::new()
            .seq(|mut items| {
                let first = items.next_element::<serde_json::Value>()?;
                while items.next_element::<IgnoredAny>()?.is_some() {}
                Ok(first.is_some_and(|first| first.is_object()))
            })
            .map(|object| object.deserialize::<IgnoredAny>().map(|_| false))
            .string(|_| Ok(false))
            .i64(|_| Ok(false))
            .u64(|_| Ok(false))
            .f64(|_| Ok(false))
            .bool(|_| Ok(false))
            .unit(|| Ok(false))
            .deserialize(parser)
    }
}
