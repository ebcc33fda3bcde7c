//! Finds the links between two tables that declare none, by the names of their columns and by their values.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use super::profile::{Profile, SAMPLED_ROWS};
use super::{Link, Shape, Table};
use crate::probe::Prober;
use crate::sql_text::literal;
use crate::text::plain;
use crate::words::{is_an_id, stems};

/// How many of a child's values are looked up in the parent.
const TRIED_VALUES: usize = 100;
/// The share of those that must be found where the names of the columns agree, and where only the values do.
const FOUND_WITH_NAMES: f64 = 0.5;
const FOUND_WITHOUT_NAMES: f64 = 0.8;
/// With fewer values than this, and no names to go by, a match may well be chance.
const FEWEST_VALUES_WITHOUT_NAMES: u64 = 3;
const TRIED_COMPOSITE_KEYS: usize = 6;
/// A composite key of a larger table is not looked for.
const MOST_PARENT_ROWS: u64 = 200_000;
/// Numbers with other names are quantities, which agree by chance.
const NAMES_OF_KEYS: &str = "id key code no num number year month day hour date time season";
/// Many unrelated tables have a column called so.
const COMMON_NAMES: [&str; 5] = ["id", "key", "code", "index", "no"];

pub fn inferred_links(child: &Table, parent: &Table, prober: &Prober) -> Vec<Link> {
    // Tables such as `sales_2023` and `sales_2024` are parts of one list.
    let are_alike =
        child.columns.iter().map(|column| &column.name).eq(parent.columns.iter().map(|column| &column.name));
    if are_alike { Vec::new() } else { Pair { child, parent, prober }.links() }
}

struct Pair<'a> {
    child: &'a Table,
    parent: &'a Table,
    prober: &'a Prober<'a>,
}

impl Pair<'_> {
    fn links(&self) -> Vec<Link> {
        let (ours, theirs) = (self.candidates(self.child), self.candidates(self.parent));
        let mut links = Vec::new();
        for &(key, key_sample) in theirs.iter().filter(|(_, sample)| sample.distinct == Some(sample.rows)) {
            for &(column, sample) in
                ours.iter().filter(|(column, _)| self.child.references(*column).is_empty())
            {
                if self.refers_to((column, sample), (key, key_sample)) {
                    links.push(Link { columns: vec![(column, key)], is_inferred: true });
                }
            }
        }
        if links.is_empty() {
            links.extend(self.composite_link(&ours, &theirs));
        }
        links
    }

    /// The columns whose values could name a row.
    fn candidates<'t>(&self, table: &'t Table) -> Vec<(usize, &'t Profile)> {
        let columns = table.probed_columns();
        table.read_samples(&columns, self.prober);
        let sampled =
            columns.into_iter().filter_map(|column| Some((column, table.sample(column, self.prober)?)));
        let can_name = |sample: &Profile| {
            !matches!(sample.shape, Shape::Real | Shape::Blob | Shape::Unknown)
                && !sample.numeric_text.has_fractions
        };
        sampled.filter(|(_, sample)| can_name(sample)).collect()
    }

    fn refers_to(&self, (column, sample): (usize, &Profile), (key, key_sample): (usize, &Profile)) -> bool {
        let are_codes = sample.shape == Shape::Text && key_sample.shape == Shape::Text;
        // One year throughout is in any list of years.
        let is_one_number =
            !are_codes && sample.distinct == Some(1) && !is_an_id(&self.child.columns[column].name);
        let needed = if !is_one_number && self.names_agree(column, key, are_codes) {
            FOUND_WITH_NAMES
        } else if are_codes && sample.repeats_values() && sample.distinct >= Some(FEWEST_VALUES_WITHOUT_NAMES)
        {
            FOUND_WITHOUT_NAMES
        } else {
            return false;
        };
        let found = match (&sample.texts, self.parent.profile(key, self.prober)) {
            (Some(ours), Some(Profile { texts: Some(theirs), is_whole: true, .. })) if are_codes => {
                let tried: Vec<&str> =
                    ours.iter().step_by(ours.iter().len().div_ceil(TRIED_VALUES).max(1)).collect();
                Some(tried.iter().filter(|text| theirs.contains(text)).count() as f64 / tried.len() as f64)
            }
            // Each look-up in SQL may read the whole parent, so only the names make one worth it.
            _ if needed == FOUND_WITH_NAMES => self.share_found(&[(column, key)]),
            _ => None,
        };
        found >= Some(needed) && self.parent.is_unique(key, self.prober)
    }

    /// As `carrier` and `carrier`, or `customer_id` and the `id` of `customers`.
    fn names_agree(&self, column: usize, key: usize, are_codes: bool) -> bool {
        let (ours, theirs) = (&self.child.columns[column].name, &self.parent.columns[key].name);
        let is_common = COMMON_NAMES.iter().any(|name| name.eq_ignore_ascii_case(theirs));
        if ours.eq_ignore_ascii_case(theirs) {
            return !is_common && (are_codes || names_a_key(theirs));
        }
        let (our_words, their_words, table) = (stems(ours), stems(theirs), stems(&self.parent.name));
        let full_name: BTreeSet<String> = table.union(&their_words).cloned().collect();
        names_a_key(theirs) && !table.is_empty() && (our_words == table || our_words.is_superset(&full_name))
    }

    /// Two columns that both tables have, and that together tell the parent's rows apart.
    fn composite_link(&self, ours: &[(usize, &Profile)], theirs: &[(usize, &Profile)]) -> Option<Link> {
        let mut shared = Vec::new();
        for &(key, sample) in theirs {
            let name = &self.parent.columns[key].name;
            if let Some(&(column, _)) =
                ours.iter().find(|(column, _)| self.child.columns[*column].name.eq_ignore_ascii_case(name))
                && (sample.shape.is_date_in_any_form() || sample.shape == Shape::Text || names_a_key(name))
                && sample.distinct != Some(sample.rows)
            {
                shared.push((column, key));
            }
        }
        if shared.len() < 2 {
            return None;
        }
        let mut pairs = Vec::new();
        for (place, &first) in shared.iter().enumerate() {
            for &second in &shared[..place] {
                let (a, b) =
                    (self.parent.profile(first.1, self.prober)?, self.parent.profile(second.1, self.prober)?);
                let combinations = a.distinct.unwrap_or(a.rows) * b.distinct.unwrap_or(b.rows);
                if a.is_whole && a.rows <= MOST_PARENT_ROWS && combinations >= a.rows {
                    pairs.push((combinations, vec![second, first]));
                }
            }
        }
        // Columns with many values are unique together by chance.
        pairs.sort();
        let mut tried = pairs.into_iter().take(TRIED_COMPOSITE_KEYS).map(|(_, columns)| columns);
        let columns = tried.find(|columns| {
            self.is_key_of_parent(columns) && self.share_found(columns) >= Some(FOUND_WITH_NAMES)
        })?;
        Some(Link { columns, is_inferred: true })
    }

    fn is_key_of_parent(&self, columns: &[(usize, usize)]) -> bool {
        let names = names(self.parent, columns.iter().map(|&(_, key)| key));
        let (mut seen, mut is_unique) = (HashSet::new(), true);
        let hasher = RandomState::new();
        let finished = self.prober.scan(&format!("SELECT {names} FROM {}", self.parent.sql_name()), |row| {
            let key: Vec<_> = (0..columns.len()).map(|place| plain(row.get_ref_unwrap(place))).collect();
            is_unique = seen.insert(hasher.hash_one(key));
            if is_unique { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        finished.is_some() && is_unique
    }

    /// Of the child's first different values in these columns, the share that the parent has.
    fn share_found(&self, columns: &[(usize, usize)]) -> Option<f64> {
        let (child, ours) =
            (self.child.sql_name(), names(self.child, columns.iter().map(|&(column, _)| column)));
        let (parent, theirs) =
            (self.parent.sql_name(), names(self.parent, columns.iter().map(|&(_, key)| key)));
        let first = &self.child.sql_names(columns[0].0).1;
        let first_rows =
            format!("SELECT {ours} FROM {child} NOT INDEXED WHERE {first} <> '' LIMIT {SAMPLED_ROWS}");
        let tried =
            self.prober.rows(&format!("SELECT DISTINCT * FROM ({first_rows}) LIMIT {TRIED_VALUES}"))?;
        let list: Vec<String> = tried
            .iter()
            .map(|row| format!("({})", row.iter().map(literal).collect::<Vec<_>>().join(", ")))
            .collect();
        if list.is_empty() {
            return None;
        }
        let found = format!(
            "SELECT DISTINCT {theirs} FROM {parent} WHERE ({theirs}) IN (VALUES {})",
            list.join(", ")
        );
        Some(self.prober.integer(&format!("SELECT count(*) FROM ({found})"))? as f64 / tried.len() as f64)
    }
}

fn names(table: &Table, columns: impl Iterator<Item = usize>) -> String {
    columns.map(|column| table.sql_names(column).1).collect::<Vec<_>>().join(", ")
}

fn names_a_key(column: &str) -> bool {
    let words = stems(column);
    !words.is_disjoint(&stems(NAMES_OF_KEYS)) || column.to_ascii_lowercase().ends_with("id")
}
