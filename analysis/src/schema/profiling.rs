//! Reads a table's data within a prober's limits: its row count, the profile of each column, and the keys of JSON.
//!
//! A column is first profiled from a sample that is spread over the table, which is quick at any size. If the table
//! is larger than the sample but not too large, a second pass reads every row. Each result is cached.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use rusqlite::Row;
use rusqlite::types::Value;

use super::cache::cached;
use super::profile::{CUT_CHARS, Tally};
use super::time_unit::{TimeUnit, UNIX_SECONDS};
use super::{Kind, Profile, ROWID_NAMES, Shape, Stored, Table};
use crate::probe::Prober;
use crate::sql_text::identifier;
use crate::text::plain;

pub const SAMPLED_ROWS: u64 = 5000;
/// A sample is this many runs of adjacent rows, because each jump may cost a disk read.
const SAMPLE_RUNS: u64 = 250;
/// A larger table is only sampled.
const MAX_PROFILED_ROWS: u64 = 2_000_000;
/// Bounds the time of a pass, which reads this many values, or one whole column if that has more.
const VALUES_PER_PASS: u64 = 2_000_000;
/// Bounds the memory of a pass.
const COLUMNS_PER_PASS: usize = 8;
/// The time limit of a pass. It is several times what a pass needs, unless the rows are very long.
const PASS_TIME: Duration = Duration::from_millis(1500);
/// What a pass usually needs to count a value, and to parse a text that it has not seen.
const TIME_PER_VALUE: Duration = Duration::from_nanos(100);
const TIME_PER_NEW_TEXT: Duration = Duration::from_nanos(600);

/// This many values decide whether a column holds JSON.
const JSON_TEST_VALUES: usize = 20;
/// Parsing JSON is slow, so the keys of a larger table come from a sample.
const MAX_JSON_ROWS: u64 = 50_000;
const MAX_JSON_KEYS: usize = 1000;

/// Above this, the row count is estimated.
const MAX_COUNTED_ROWS: i64 = 1_000_000;
/// How many rows are counted if the full count times out, and how many rows an estimate is based on.
const FIRST_ROWS: i64 = 1000;
const COUNTING_TIME: Duration = Duration::from_millis(100);
/// The least space that a row takes on a page.
const SMALLEST_ROW_BYTES: i64 = 6;

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Sample,
    Whole,
}

pub struct JsonProfile {
    pub is_binary: bool,
    /// The top-level keys of the column's objects, most common first.
    pub keys: Vec<Stored>,
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum RowCount {
    Exact(i64),
    About(i64),
    AtLeast(i64),
}

impl RowCount {
    fn number(self) -> u64 {
        let (Self::Exact(rows) | Self::About(rows) | Self::AtLeast(rows)) = self;
        rows.unsigned_abs()
    }
}

impl Table {
    /// False for views, virtual tables and generated columns, which may run arbitrary code for any length of time.
    pub fn can_be_probed(&self, column: usize) -> bool {
        self.kind == Kind::Table && !self.columns[column].generated
    }

    pub fn probed_columns(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.can_be_probed(column)).collect()
    }

    /// The profile of the whole column if the table is small enough and there is time, and otherwise of a sample.
    pub fn profile(&self, column: usize, prober: &Prober) -> Option<&Profile> {
        self.read_profiles(&[column], prober);
        let cache = &self.columns[column].cache;
        cache.full_profile.get().and_then(Option::as_ref).or(cache.sample_profile.get())
    }

    /// The profile of a sample. Unlike [`Self::profile`], it does not change once the whole table has been read.
    pub fn sample(&self, column: usize, prober: &Prober) -> Option<&Profile> {
        self.read_samples(&[column], prober);
        self.columns[column].cache.sample_profile.get()
    }

    /// Caches the samples of these columns. Reading several columns in one pass is faster than one by one.
    pub fn read_samples(&self, columns: &[usize], prober: &Prober) {
        let lacks_sample = |&column: &usize| {
            self.can_be_probed(column) && self.columns[column].cache.sample_profile.get().is_none()
        };
        let lacking: Vec<usize> = columns.iter().copied().filter(lacks_sample).collect();
        for pass in lacking.chunks(COLUMNS_PER_PASS) {
            let Some(profiles) = self.read_pass(pass, Extent::Sample, prober) else { return };
            for (&column, profile) in pass.iter().zip(profiles) {
                self.columns[column].cache.sample_profile.get_or_init(|| profile);
            }
        }
    }

    /// Caches the samples of these columns and, as far as time allows, their full profiles.
    pub fn read_profiles(&self, columns: &[usize], prober: &Prober) {
        self.read_samples(columns, prober);
        let lacks_full_profile = |&column: &usize| {
            let cache = &self.columns[column].cache;
            cache.sample_profile.get().is_some_and(|sample| !sample.is_whole)
                && cache.full_profile.get().is_none()
        };
        let lacking: Vec<usize> = columns.iter().copied().filter(lacks_full_profile).collect();
        if lacking.is_empty() || !prober.may_start_full_scan() {
            return;
        }
        let Some(rows) = self.row_count(prober).map(RowCount::number) else { return };
        let width = (VALUES_PER_PASS / rows.max(1)).clamp(1, COLUMNS_PER_PASS as u64);
        let mut is_too_large = rows > MAX_PROFILED_ROWS || self.has_failed_full_scan();
        for pass in lacking.chunks(width as usize) {
            let expected =
                pass.iter().map(|&column| self.time_per_value(column).mul_f64(rows as f64)).sum::<Duration>();
            if !prober.may_start_full_scan() || (!is_too_large && expected > prober.most_own_time()) {
                return;
            }
            let profiles = if is_too_large {
                None
            } else {
                self.read_pass(pass, Extent::Whole, &prober.with_own_time(PASS_TIME))
            };
            is_too_large = profiles.is_none();
            let mut profiles = profiles.into_iter().flatten();
            for &column in pass {
                self.columns[column].cache.full_profile.get_or_init(|| profiles.next());
            }
        }
    }

    fn time_per_value(&self, column: usize) -> Duration {
        let sample = self.columns[column].cache.sample_profile.get();
        let has_many_texts =
            sample.is_some_and(|sample| sample.shape.is_text() && !sample.repeats_on_average(2));
        if has_many_texts { TIME_PER_NEW_TEXT } else { TIME_PER_VALUE }
    }

    fn has_failed_full_scan(&self) -> bool {
        self.columns.iter().any(|column| matches!(column.cache.full_profile.get(), Some(None)))
    }

    fn read_pass(&self, columns: &[usize], extent: Extent, prober: &Prober) -> Option<Vec<Profile>> {
        let values: Vec<String> = columns.iter().map(|&column| self.value_to_read(column)).collect();
        let mut tallies: Vec<Tally> = columns.iter().map(|_| Tally::default()).collect();
        let is_whole = read_rows(self, &values.join(", "), extent, prober, |row| {
            for (index, tally) in tallies.iter_mut().enumerate() {
                tally.add(row.get_ref_unwrap(index));
            }
        })?;
        Some(tallies.into_iter().map(|tally| tally.into_profile(is_whole)).collect())
    }

    /// SQL that reads a column with long text cut and blobs emptied. That is slower than a plain read, so it is
    /// skipped if the sample had no long value.
    fn value_to_read(&self, column: usize) -> String {
        let name = self.sql_column(column);
        match self.columns[column].cache.sample_profile.get() {
            Some(sample) if !sample.has_long_values => name,
            _ => format!(
                "CASE typeof({name}) WHEN 'blob' THEN x'' WHEN 'text' THEN substr({name}, 1, {CUT_CHARS}) \
                 ELSE {name} END"
            ),
        }
    }

    /// The unit of the column's numbers, if they are probably times.
    pub fn time_unit(&self, column: usize, prober: &Prober) -> Option<TimeUnit> {
        if self.holds_unix_seconds(column) {
            return Some(UNIX_SECONDS);
        }
        let sample = self.sample(column, prober).filter(|sample| sample.shape.is_numeric())?;
        let [lowest, highest] = sample.positive_range?;
        let column = &self.columns[column];
        *column.cache.time_unit.get_or_init(|| TimeUnit::likely(&column.name, lowest, highest))
    }

    /// `None` if the column does not hold JSON objects or arrays, as text or as JSONB.
    pub fn json(&self, column: usize, prober: &Prober) -> Option<&JsonProfile> {
        let profile = self.profile(column, prober)?;
        let starts_like_json = |value: &Value| plain(value.into()).starts_with(['{', '[']);
        if profile.shape != Shape::Blob && !profile.examples.iter().any(starts_like_json) {
            return None;
        }
        let extent =
            if profile.is_whole && profile.rows <= MAX_JSON_ROWS { Extent::Whole } else { Extent::Sample };
        let read = || {
            if !self.starts_with_json(column, prober)? {
                return Some(None);
            }
            let (keys, is_whole) = self.json_keys(column, extent, prober)?;
            Some(Some(JsonProfile { is_binary: profile.shape == Shape::Blob, keys, is_whole }))
        };
        cached(&self.columns[column].cache.json, read)?.as_ref()
    }

    fn starts_with_json(&self, column: usize, prober: &Prober) -> Option<bool> {
        let (table, name) = self.sql_names(column);
        let first = format!(
            "SELECT {name} FROM {table} NOT INDEXED WHERE octet_length({name}) > 0 LIMIT {JSON_TEST_VALUES}"
        );
        prober.finds(&format!("SELECT count(*) FROM ({first}) HAVING avg({}) >= 0.8", is_container(&name)))
    }

    fn json_keys(&self, column: usize, extent: Extent, prober: &Prober) -> Option<(Vec<Stored>, bool)> {
        let value = format!("source.{}", self.sql_column(column));
        let keys_in_row = format!(
            "CASE WHEN {} THEN (SELECT json_group_array(key) FROM json_each({value}) WHERE typeof(key) = 'text') END",
            is_container(&value)
        );
        // For each key, its count and the order in which it first appeared.
        let mut found: HashMap<String, (u64, usize)> = HashMap::new();
        let is_whole = read_rows(self, &keys_in_row, extent, prober, |row| {
            let array = row.get_ref_unwrap(0).as_str().ok();
            let keys: Option<Vec<String>> = array.and_then(|array| serde_json::from_str(array).ok());
            for key in keys.unwrap_or_default() {
                let index = found.len();
                if index < MAX_JSON_KEYS || found.contains_key(&key) {
                    found.entry(key).or_insert((0, index)).0 += 1;
                }
            }
        })?;
        let mut keys = Vec::from_iter(found);
        keys.sort_by_key(|&(_, (count, index))| (Reverse(count), index));
        Some((keys.iter().map(|(key, _)| key.as_str().into()).collect(), is_whole))
    }

    pub fn row_count(&self, prober: &Prober) -> Option<RowCount> {
        if self.kind != Kind::Table {
            return None;
        }
        cached(&self.cache.row_count, || count_rows(self, prober)).copied()
    }
}

/// Calls `visit` with the SQL `values` of each row of the table, aliased `source`. Returns whether all rows were read.
fn read_rows(
    table: &Table,
    values: &str,
    extent: Extent,
    prober: &Prober,
    mut visit: impl FnMut(&Row),
) -> Option<bool> {
    let name = table.sql_name();
    let select = format!("SELECT {values} FROM {name} AS source NOT INDEXED");
    let mut run = |sql: &str| {
        let mut rows = 0;
        prober.scan(sql, |row| {
            rows += 1;
            visit(row);
            ControlFlow::Continue(())
        })?;
        Some(rows)
    };
    let first_rows = format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {})", SAMPLED_ROWS + 1);
    if extent == Extent::Whole || table.cached_count(&first_rows, prober)? as u64 <= SAMPLED_ROWS {
        // The row count may have been an estimate, so enforce the limit here too.
        let rows = run(&format!("{select} LIMIT {}", MAX_PROFILED_ROWS + 1))?;
        return (rows <= MAX_PROFILED_ROWS).then_some(true);
    }
    match integer_key(table, prober) {
        Some((key, low, high)) => {
            let stride = (i128::from(high) - i128::from(low)) / i128::from(SAMPLE_RUNS) + 1;
            for start in (0..SAMPLE_RUNS).map(|number| i128::from(low) + i128::from(number) * stride) {
                let (end, rows) = (start + stride - 1, SAMPLED_ROWS / SAMPLE_RUNS);
                run(&format!("{select} WHERE {key} BETWEEN {start} AND {end} LIMIT {rows}"))?;
            }
        }
        // Without an integer key there is no way to seek to the middle, so sample the two ends.
        None => {
            let key = table.primary_key.first().map(|&column| table.sql_column(column));
            run(&format!("{select} LIMIT {}", SAMPLED_ROWS / 2))?;
            if let Some(key) = key {
                run(&format!("{select} ORDER BY {key} DESC LIMIT {}", SAMPLED_ROWS / 2))?;
            }
        }
    }
    Some(false)
}

/// The key by which the rows are stored, with its lowest and highest value. `None` unless those are integers.
fn integer_key(table: &Table, prober: &Prober) -> Option<(String, i64, i64)> {
    let rowid = ROWID_NAMES.into_iter().find(|name| table.column_number(name).is_none());
    let first_of_key = table.primary_key.first().map(|&column| table.sql_column(column));
    let name = table.sql_name();
    // In a WITHOUT ROWID table the rowid probe fails, and the primary key is tried next.
    rowid.map(String::from).into_iter().chain(first_of_key).find_map(|key| {
        let ends = format!("SELECT (SELECT min({key}) FROM {name}), (SELECT max({key}) FROM {name})");
        match prober.rows(&ends)?.pop()?[..] {
            [Value::Integer(low), Value::Integer(high)] => Some((key, low, high)),
            _ => None,
        }
    })
}

/// SQL for whether a value is an object or an array. The flag 9 accepts JSON text and strictly valid JSONB.
fn is_container(value: &str) -> String {
    format!("CASE WHEN json_valid({value}, 9) THEN json_type({value}) IN ('object', 'array') ELSE 0 END")
}

fn count_rows(table: &Table, prober: &Prober) -> Option<RowCount> {
    if !prober.has_time() {
        return None;
    }
    let name = table.sql_name();
    let prober = &prober.with_own_time(COUNTING_TIME * 3).with_time_for_each(COUNTING_TIME);
    for limit in [MAX_COUNTED_ROWS, FIRST_ROWS] {
        // A plain count(*) is a single VM instruction, which cannot be interrupted.
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {limit})");
        let Some(counted) = prober.integer(&sql) else { continue };
        if counted < limit {
            return Some(RowCount::Exact(counted));
        }
        return Some(match estimate_rows(table, prober) {
            Some(estimate) if estimate >= counted => RowCount::About(estimate),
            _ => RowCount::AtLeast(counted),
        });
    }
    None
}

/// Extrapolates from the density of the first rowids. `None` if the file is too small to hold that many rows.
fn estimate_rows(table: &Table, prober: &Prober) -> Option<i64> {
    let (schema, table) = (identifier(table.schema()), table.sql_name());
    let estimate = prober.integer(&format!(
        "SELECT CAST(({FIRST_ROWS} - 1.0) * ((SELECT max(rowid) FROM {table}) - low) / (high - low) AS INTEGER) + 1
         FROM (SELECT min(rowid) AS low, max(rowid) AS high
               FROM (SELECT rowid FROM {table} ORDER BY rowid LIMIT {FIRST_ROWS}))"
    ))?;
    let pragma = |name: &str| prober.integer(&format!("PRAGMA {schema}.{name}"));
    let file_bytes = pragma("page_count")? * pragma("page_size")?;
    (estimate <= file_bytes / SMALLEST_ROW_BYTES).then_some(estimate)
}
