//! How two tables join: by a declared foreign key, or by columns whose names and values show that they match.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use super::profiling::SAMPLED_ROWS;
use super::table::ForeignKey;
use super::{Profile, Shape, Table};
use crate::probe::Prober;
use crate::sql_text::{identifier, literal};
use crate::text::plain;
use crate::words::{is_an_id, stems};

/// How many of the child's values are looked up in the parent.
const TRIED_VALUES: usize = 100;
/// The share of those values that the parent must have, if the column names match and if they do not.
const MIN_SHARE_WITH_NAMES: f64 = 0.5;
const MIN_SHARE_WITHOUT_NAMES: f64 = 0.8;
/// If the names do not match, fewer distinct values than this could match by chance.
const MIN_VALUES_WITHOUT_NAMES: u64 = 3;
const TRIED_COMPOSITE_KEYS: usize = 6;
/// Composite keys are not searched for in a larger parent.
const MAX_PARENT_ROWS: u64 = 200_000;
/// Words that mark a numeric column as a key. Other numbers are quantities, which may match by chance.
const NAMES_OF_KEYS: &str = "id key code no num number year month day hour date time season";
/// Column names that many unrelated tables share.
const COMMON_NAMES: [&str; 5] = ["id", "key", "code", "index", "no"];

/// A many-to-one join: each row of the child equals at most one row of the parent in these columns.
#[derive(Clone)]
pub struct Link {
    /// Pairs of a child's column and a parent's column.
    pub columns: Vec<(usize, usize)>,
    pub is_inferred: bool,
}

impl Link {
    pub fn condition(&self, child: &Table, parent: &Table) -> String {
        let equality = |&(ours, theirs)| format!("{} = {}", child.qualified(ours), parent.qualified(theirs));
        self.columns.iter().map(equality).collect::<Vec<_>>().join(" AND ")
    }
}

impl Table {
    /// The declared links to `parent`, or the inferred links if no foreign key connects the two tables.
    pub fn links_to(&self, parent: &Self, prober: &Prober) -> Vec<Link> {
        if !self.declared_joins(parent).is_empty() || std::ptr::eq(self, parent) {
            return self.declared_links(parent);
        }
        if let Some(known) = self.cache.inferred_links.borrow().get(&parent.sql_name()) {
            return known.clone();
        }
        let links = LinkFinder { child: self, parent, prober }.links();
        // After the time limit the list may be incomplete, so it is not cached.
        if prober.may_start_full_scan() {
            self.cache.inferred_links.borrow_mut().insert(parent.sql_name(), links.clone());
        }
        links
    }

    /// The condition of each inferred link between the two tables, in either direction. Two columns that refer to the
    /// same key of one of `tables` are not linked to each other.
    pub fn inferred_joins(&self, other: &Self, tables: &[&Self], prober: &Prober) -> Vec<String> {
        let share_a_parent = |child: &Self, parent: &Self, link: &Link| {
            let key_of = |table: &Self, column, third: &Self| {
                table.links_to(third, prober).into_iter().find_map(|link| match link.columns[..] {
                    [(own, key)] if own == column => Some(key),
                    _ => None,
                })
            };
            let (ours, theirs) = link.columns[0];
            let is_third =
                |third: &&&Self| ![child, parent].iter().any(|table| std::ptr::eq(*table, **third));
            // The link must go one way only, or else the third table is just one more of the same kind.
            tables.iter().filter(is_third).any(|third| {
                key_of(parent, theirs, third).is_some_and(|key| {
                    key_of(child, ours, third) == Some(key) && key_of(third, key, parent).is_none()
                })
            })
        };
        let inferred = |child: &Self, parent: &Self| {
            let links = child.links_to(parent, prober).into_iter();
            Vec::from_iter(links.filter(|link| link.is_inferred && !share_a_parent(child, parent, link)))
        };
        let ours: Vec<Link> = inferred(self, other);
        let mut joins: Vec<String> = ours.iter().map(|link| link.condition(self, other)).collect();
        for link in inferred(other, self) {
            let is_mirrored = |our: &Link| link.columns.iter().all(|&(a, b)| our.columns.contains(&(b, a)));
            if !ours.iter().any(is_mirrored) {
                joins.push(link.condition(other, self));
            }
        }
        // The mark is an SQL comment, so the condition can be copied into a query as it is.
        joins.into_iter().map(|join| format!("{join} /* inferred */")).collect()
    }

    /// The condition of each foreign key between the two tables, in either direction.
    pub fn declared_joins(&self, other: &Self) -> Vec<String> {
        if self.database != other.database {
            return Vec::new();
        }
        let mut joins: Vec<String> = self.keys_to(other).map(|key| self.join_condition(key)).collect();
        if self.name != other.name {
            joins.extend(other.keys_to(self).map(|key| other.join_condition(key)));
        }
        joins
    }

    fn keys_to(&self, parent: &Self) -> impl Iterator<Item = &ForeignKey> {
        self.foreign_keys.iter().filter(|key| key.parent.eq_ignore_ascii_case(&parent.name))
    }

    fn join_condition(&self, key: &ForeignKey) -> String {
        let parent = self.sibling_sql_name(&key.parent);
        let mut equalities = Vec::new();
        for (&column, parent_column) in key.columns.iter().zip(&key.parent_columns) {
            equalities.push(format!("{} = {parent}.{}", self.qualified(column), identifier(parent_column)));
        }
        equalities.join(" AND ")
    }

    fn declared_links(&self, parent: &Self) -> Vec<Link> {
        let link = |key: &ForeignKey| {
            let pairs = key.columns.iter().zip(&key.parent_columns);
            let columns = pairs.map(|(&column, name)| Some((column, parent.column_number(name)?)));
            Some(Link { columns: columns.collect::<Option<_>>()?, is_inferred: false })
        };
        self.keys_to(parent).filter_map(link).collect()
    }

    /// Whether every row has a different value in the column, by a declared key or in the data.
    pub fn is_unique(&self, column: usize, prober: &Prober) -> bool {
        if self.unique_keys.iter().any(|key| key[..] == [column]) {
            return true;
        }
        // A repeat in the sample rules out most columns without a full read.
        if self.sample(column, prober).is_none_or(|sample| sample.distinct != Some(sample.rows)) {
            return false;
        }
        let Some(profile) = self.profile(column, prober).filter(|profile| profile.is_whole) else {
            return false;
        };
        if let Some(distinct) = profile.distinct {
            return distinct == profile.rows && !profile.has_case_or_space_variants;
        }
        let (table, name) = self.sql_names(column);
        self.cached_count(&format!("SELECT count(DISTINCT {name}) FROM {table}"), prober)
            == Some(profile.rows as i64)
    }
}

/// Infers the links from one table to another.
struct LinkFinder<'a> {
    child: &'a Table,
    parent: &'a Table,
    prober: &'a Prober<'a>,
}

impl LinkFinder<'_> {
    fn links(&self) -> Vec<Link> {
        // Tables with the same columns, such as `sales_2023` and `sales_2024`, are partitions of one data set.
        let child_names = self.child.columns.iter().map(|column| &column.name);
        if child_names.eq(self.parent.columns.iter().map(|column| &column.name)) {
            return Vec::new();
        }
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

    /// The columns that could be keys, with their samples.
    fn candidates<'t>(&self, table: &'t Table) -> Vec<(usize, &'t Profile)> {
        let columns = table.probed_columns();
        table.read_samples(&columns, self.prober);
        let sampled =
            columns.into_iter().filter_map(|column| Some((column, table.sample(column, self.prober)?)));
        let can_be_key = |sample: &Profile| {
            !matches!(sample.shape, Shape::Real | Shape::Blob | Shape::Unknown)
                && !sample.numeric_text.has_fractions
        };
        sampled.filter(|(_, sample)| can_be_key(sample)).collect()
    }

    fn refers_to(&self, (column, sample): (usize, &Profile), (key, key_sample): (usize, &Profile)) -> bool {
        let are_codes = sample.shape == Shape::Text && key_sample.shape == Shape::Text;
        // A column with a single number, such as one year, would match any list of years.
        let is_one_number =
            !are_codes && sample.distinct == Some(1) && !is_an_id(&self.child.columns[column].name);
        let needed = if !is_one_number && self.names_match(column, key, are_codes) {
            MIN_SHARE_WITH_NAMES
        } else if are_codes && sample.repeats_values() && sample.distinct >= Some(MIN_VALUES_WITHOUT_NAMES) {
            MIN_SHARE_WITHOUT_NAMES
        } else {
            return false;
        };
        let found = match (&sample.texts, self.parent.profile(key, self.prober)) {
            (Some(ours), Some(Profile { texts: Some(theirs), is_whole: true, .. })) if are_codes => {
                let tried: Vec<&str> =
                    ours.iter().step_by(ours.iter().len().div_ceil(TRIED_VALUES).max(1)).collect();
                Some(tried.iter().filter(|text| theirs.contains(text)).count() as f64 / tried.len() as f64)
            }
            // A look-up in SQL may scan the whole parent, so run one only if the names match.
            _ if needed == MIN_SHARE_WITH_NAMES => self.share_found(&[(column, key)]),
            _ => None,
        };
        found >= Some(needed) && self.parent.is_unique(key, self.prober)
    }

    /// True for `carrier` and `carrier`, or for `customer_id` and `customers.id`.
    fn names_match(&self, column: usize, key: usize, are_codes: bool) -> bool {
        let (ours, theirs) = (&self.child.columns[column].name, &self.parent.columns[key].name);
        let is_common = COMMON_NAMES.iter().any(|name| name.eq_ignore_ascii_case(theirs));
        if ours.eq_ignore_ascii_case(theirs) {
            return !is_common && (are_codes || names_a_key(theirs));
        }
        let (our_words, their_words, table) = (stems(ours), stems(theirs), stems(&self.parent.name));
        let full_name: BTreeSet<String> = table.union(&their_words).cloned().collect();
        // Such ids never match by chance, so the rest of the names need not agree.
        let is_global = |words: &BTreeSet<String>| !words.is_disjoint(&stems("uuid guid"));
        if is_global(&our_words) && is_global(&their_words) && their_words.len() == 1 {
            return true;
        }
        names_a_key(theirs) && !table.is_empty() && (our_words == table || our_words.is_superset(&full_name))
    }

    /// Finds two columns that both tables have, and that together are unique in the parent.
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
        for (index, &first) in shared.iter().enumerate() {
            for &second in &shared[..index] {
                let (a, b) =
                    (self.parent.profile(first.1, self.prober)?, self.parent.profile(second.1, self.prober)?);
                let combinations = a.distinct.unwrap_or(a.rows) * b.distinct.unwrap_or(b.rows);
                if a.is_whole && a.rows <= MAX_PARENT_ROWS && combinations >= a.rows {
                    pairs.push((combinations, vec![second, first]));
                }
            }
        }
        // Try the pairs with the fewest combinations first, because the others may be unique by chance.
        pairs.sort();
        let mut tried = pairs.into_iter().take(TRIED_COMPOSITE_KEYS).map(|(_, columns)| columns);
        let columns = tried.find(|columns| {
            self.is_key_of_parent(columns) && self.share_found(columns) >= Some(MIN_SHARE_WITH_NAMES)
        })?;
        Some(Link { columns, is_inferred: true })
    }

    fn is_key_of_parent(&self, columns: &[(usize, usize)]) -> bool {
        let (_, names) = self.column_lists(columns);
        let (mut seen, mut is_unique) = (HashSet::new(), true);
        let hasher = RandomState::new();
        let finished = self.prober.scan(&format!("SELECT {names} FROM {}", self.parent.sql_name()), |row| {
            let key: Vec<_> = (0..columns.len()).map(|index| plain(row.get_ref_unwrap(index))).collect();
            is_unique = seen.insert(hasher.hash_one(key));
            if is_unique { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        finished.is_some() && is_unique
    }

    /// The share of the child's first distinct values in these columns that the parent also has.
    fn share_found(&self, columns: &[(usize, usize)]) -> Option<f64> {
        let (child, parent) = (self.child.sql_name(), self.parent.sql_name());
        let (ours, theirs) = self.column_lists(columns);
        let first = self.child.sql_column(columns[0].0);
        let first_rows =
            format!("SELECT {ours} FROM {child} NOT INDEXED WHERE {first} <> '' LIMIT {SAMPLED_ROWS}");
        let tried =
            self.prober.rows(&format!("SELECT DISTINCT * FROM ({first_rows}) LIMIT {TRIED_VALUES}"))?;
        if tried.is_empty() {
            return None;
        }
        let tuple = |row: &Vec<_>| format!("({})", row.iter().map(literal).collect::<Vec<_>>().join(", "));
        let list = tried.iter().map(tuple).collect::<Vec<_>>().join(", ");
        let found = format!("SELECT DISTINCT {theirs} FROM {parent} WHERE ({theirs}) IN (VALUES {list})");
        Some(self.prober.integer(&format!("SELECT count(*) FROM ({found})"))? as f64 / tried.len() as f64)
    }

    /// The child's columns and the parent's, each as an SQL list.
    fn column_lists(&self, columns: &[(usize, usize)]) -> (String, String) {
        let (ours, theirs): (Vec<usize>, Vec<usize>) = columns.iter().copied().unzip();
        (self.child.sql_columns(&ours), self.parent.sql_columns(&theirs))
    }
}

fn names_a_key(column: &str) -> bool {
    let words = stems(column);
    !words.is_disjoint(&stems(NAMES_OF_KEYS)) || column.to_ascii_lowercase().ends_with("id")
}
