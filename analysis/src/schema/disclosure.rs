//! The gate between stored values and what is said of them.
//!
//! A probe's values are handed out as [`Stored`], which cannot be printed. Only a [`Disclosure`] turns one into
//! a [`Quotable`], which can.

use rusqlite::types::Value;

use super::learnt::cached;
use super::profile::CUT_CHARS;
use super::{Affinity, Marker, Profile, Table};
use crate::privacy::{Claim, Private, Rule, is_name_of_secret};
use crate::probe::Prober;
use crate::sql_text::{identifier, literal, shown, string_literal};
use crate::text::{plain, prefix};

const LONGEST_LABEL: usize = 100;

/// A value from the database, which may be private.
#[derive(Clone, PartialEq)]
pub struct Stored(Value);

impl Stored {
    pub fn is_null(&self) -> bool {
        self.0 == Value::Null
    }

    /// The result of count(), which tells nothing of any value.
    pub fn as_count(&self) -> Option<u64> {
        if let Value::Integer(count) = self.0 { count.try_into().ok() } else { None }
    }

    /// For a result that was calculated from no column, or only from those that [`Disclosure::is_measure`] accepts.
    pub fn clear_as_calculated(&self) -> Option<Quotable> {
        let value = start_of(&self.0);
        Rule::default().judge(&value).is_none().then_some(Quotable(value))
    }
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl From<&str> for Stored {
    fn from(text: &str) -> Self {
        Self(Value::Text(text.into()))
    }
}

/// A value that may be volunteered.
#[derive(Clone)]
pub struct Quotable(Value);

impl Quotable {
    /// As an SQL literal, with text cut after `chars`.
    pub fn shown(&self, chars: usize) -> String {
        shown(&self.0, chars)
    }
}

/// What has been decided about a column.
pub struct Verdict {
    rule: Rule,
    /// Why none of its values is shown.
    hidden_as: Option<Private>,
    /// In a name/value table, SQL for each thing that may name the value in a row.
    labels: Vec<String>,
}

enum Judgement {
    Public,
    Private(Private),
    /// There was no time to find the name that the value's row gives it.
    Unknown,
}

/// Decides which values of one column may be volunteered.
pub struct Disclosure<'a> {
    table: &'a Table,
    column: usize,
    sample: &'a Profile,
    verdict: &'a Verdict,
    prober: &'a Prober<'a>,
}

impl Table {
    /// `None` if the column could not be sampled, or is in an internal table. Nothing of it is shown then.
    pub fn disclosure<'a>(&'a self, column: usize, prober: &'a Prober<'a>) -> Option<Disclosure<'a>> {
        // An internal table holds the values of other tables, without the names that make them private.
        if self.is_internal {
            return None;
        }
        let sample = self.sample(column, prober)?;
        let verdict = cached(&self.columns[column].learnt.verdict, || self.verdict(column, sample, prober))?;
        Some(Disclosure { table: self, column, sample, verdict, prober })
    }

    pub(super) fn rule(&self, column: usize) -> Rule {
        let mut rule = Rule::for_column(&self.name, &self.columns[column].name);
        for (parent, parent_column) in self.references(column) {
            rule = rule.referring_to(Rule::for_column(parent, parent_column));
        }
        rule
    }

    fn verdict(&self, column: usize, sample: &Profile, prober: &Prober) -> Option<Verdict> {
        let rule = self.rule(column);
        Some(Verdict {
            rule,
            hidden_as: rule.judge_column(&sample.examples),
            labels: self.labels(column, prober)?,
        })
    }

    /// SQL for the names that a row gives to its value in `column`. The row is called `pair`.
    fn labels(&self, column: usize, prober: &Prober) -> Option<Vec<String>> {
        if self.primary_key.contains(&column) {
            return Some(Vec::new());
        }
        let name = &self.columns[column].name;
        let is_value = Rule::may_be_a_value_column(&self.name, name);
        let may_hold_a_field = Rule::may_hold_a_field(name);
        let mut labels = Vec::new();
        for (number, other) in self.columns.iter().enumerate() {
            if number == column || !self.can_be_probed(number) || self.is_row_id(number) {
                continue;
            }
            let is_named_as_label = Rule::may_be_a_label_column(&other.name);
            // Whatever it is called, the name of a pair is usually a key, or stands just before the value.
            let is_label = is_named_as_label || self.is_in_a_key(number) || number + 1 == column;
            let names_the_value =
                (is_value && is_label) || (may_hold_a_field && self.names_fields(number, prober)?);
            if !names_the_value {
                continue;
            }
            let own = format!("pair.{}", identifier(&other.name));
            // The names may be in a table of their own, as with `attribute_id`.
            if is_named_as_label {
                for (parent, key) in self.references(number) {
                    labels.extend(labels_in_parent(self, parent, key, &own, prober)?);
                }
            }
            labels.push(own);
        }
        Some(labels)
    }

    /// Whether the column says which field each row is about, so that any column beside it may have the value.
    fn names_fields(&self, column: usize, prober: &Prober) -> Option<bool> {
        let name = &self.columns[column].name;
        if !name.eq_ignore_ascii_case("name") {
            return Some(Rule::is_a_field_column(name));
        }
        // Most columns called `name` name people or things, so its values decide.
        let names = &self.sample(column, prober)?.examples;
        Some(names.iter().any(|name| is_name_of_secret(&plain(name.into()))))
    }

    fn is_row_id(&self, column: usize) -> bool {
        self.primary_key == [column] && self.columns[column].affinity() == Affinity::Integer
    }

    fn is_in_a_key(&self, column: usize) -> bool {
        self.unique_keys.iter().any(|key| key.contains(&column))
    }
}

fn labels_in_parent(
    child: &Table,
    parent: &str,
    key: &str,
    reference: &str,
    prober: &Prober,
) -> Option<Vec<String>> {
    let (name, schema) = (string_literal(parent), string_literal(child.schema()));
    let columns = prober.column(&format!("SELECT name FROM pragma_table_info({name}, {schema})"))?;
    let (parent, key) = (child.sql_name_beside(parent), identifier(key));
    let mut labels = Vec::new();
    for column in &columns {
        let name = plain(column.into());
        if Rule::may_be_a_label_column(&name) {
            labels.push(format!("(SELECT {} FROM {parent} WHERE {key} = {reference})", identifier(&name)));
        }
    }
    Some(labels)
}

impl Disclosure<'_> {
    /// `None` if the value is private, or if there was no time to find out.
    pub fn clear(&self, stored: &Stored) -> Option<Quotable> {
        let value = start_of(&stored.0);
        matches!(self.judge(&value), Judgement::Public).then_some(Quotable(value))
    }

    /// A key of the column's JSON. Objects may be keyed by anything, such as email addresses.
    pub fn clear_key(&self, key: &Stored) -> Option<Quotable> {
        if self.verdict.hidden_as.is_some() { None } else { key.clear_as_calculated() }
    }

    /// The profile's markers of a missing value. Among secrets, any text but a blank may be a secret too.
    pub fn markers(&self, profile: &Profile) -> Vec<(Marker, u64)> {
        let may_be_secret =
            self.verdict.hidden_as.is_some_and(Private::is_secret) || !self.verdict.labels.is_empty();
        let is_shown = |marker: Marker| match marker {
            Marker::Word("") => true,
            Marker::Word(_) if !may_be_secret => true,
            Marker::Number(number) => self.clear(&Value::Integer(number).into()).is_some(),
            _ => self.clear(&marker.text().as_str().into()).is_some(),
        };
        profile.markers.iter().copied().filter(|&(marker, _)| is_shown(marker)).collect()
    }

    /// Whether a caller who has written out this whole text may be told that the column has it.
    pub fn may_confirm(&self, text: &str) -> bool {
        match self.judge(&start_of(&Value::Text(text.into()))) {
            Judgement::Public => true,
            Judgement::Private(kind) => Rule::may_confirm(kind, text),
            Judgement::Unknown => false,
        }
    }

    /// The first value of the column that may be shown.
    pub fn example(&self) -> Option<Quotable> {
        self.sample.examples.iter().find_map(|value| self.clear(&Stored(value.clone())))
    }

    /// Whether it holds only numbers or dates that may be shown, so that any result of them may be too.
    pub fn is_measure(&self) -> bool {
        let shape = self.sample.shape;
        (shape.is_numeric() || shape.is_date())
            && self.verdict.hidden_as.is_none()
            && self.verdict.labels.is_empty()
    }

    /// How its dates are written, as in `DD Month YYYY`.
    pub fn date_pattern(&self) -> Option<String> {
        Some(self.sample.date_form?.pattern())
    }

    /// What the column holds, if none of it is shown.
    pub(super) fn hidden_form(&self) -> Option<String> {
        let kind = self.verdict.hidden_as?;
        if kind.is_secret()
            && let Some(digits) = hexadecimal_length(&self.sample.examples)
        {
            return Some(format!("{digits} hexadecimal digits"));
        }
        Some(match self.date_pattern() {
            Some(pattern) if kind == Private::BirthDate => format!("{} as {pattern}", kind.plural()),
            _ => kind.plural().into(),
        })
    }

    fn judge(&self, value: &Value) -> Judgement {
        let Verdict { rule, hidden_as, labels } = self.verdict;
        if let Some(kind) = hidden_as.or_else(|| rule.judge(value)) {
            return Judgement::Private(kind);
        }
        // A blob is only ever shown as "a blob".
        if labels.is_empty() || matches!(value, Value::Null | Value::Blob(_)) {
            return Judgement::Public;
        }
        let Some(labels) = self.labels_of(value) else { return Judgement::Unknown };
        let mut claims = labels.iter().filter_map(|label| Claim::of(prefix(label, LONGEST_LABEL)));
        match claims.find(|claim| claim.covers(value.into())) {
            Some(claim) => Judgement::Private(claim.kind),
            None => Judgement::Public,
        }
    }

    /// The names in the first row that has this value.
    fn labels_of(&self, value: &Value) -> Option<Vec<String>> {
        let (table, column) = self.table.sql_names(self.column);
        let compared = match value {
            Value::Text(_) => format!("substr({column}, 1, {CUT_CHARS})"),
            _ => column,
        };
        let (labels, value) = (self.verdict.labels.join(", "), literal(value));
        let sql = format!("SELECT {labels} FROM {table} AS pair WHERE {compared} = {value} LIMIT 1");
        let row = self.prober.rows(&sql)?.pop()?;
        Some(row.iter().map(|label| plain(label.into()).into()).collect())
    }
}

/// A value is judged by much more of its start than is ever shown, so no cut hides what makes it private.
fn start_of(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Text(prefix(text, CUT_CHARS).into()),
        Value::Blob(_) => Value::Blob(Vec::new()),
        other => other.clone(),
    }
}

/// The length that all the values share, if they are hashes or keys. That of a short secret is not told.
fn hexadecimal_length(values: &[Value]) -> Option<usize> {
    let length = plain(values.first()?.into()).len();
    let is_alike = |value: &Value| matches!(value, Value::Text(text) if text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit()));
    ((16..CUT_CHARS).contains(&length) && values.iter().all(is_alike)).then_some(length)
}
