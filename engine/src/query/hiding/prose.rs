//! Whether a note, a definition or a comment speaks of something hidden. It goes by names alone.

use std::collections::BTreeSet;
use std::rc::Rc;

use analysis::schema::Table;
use analysis::words::stems;

use super::hidden::Hidden;

/// All in lower case.
#[derive(PartialEq, Clone, Default)]
pub struct Names {
    /// Of tables, and of columns whose name no visible column has.
    alone: BTreeSet<String>,
    /// Of other columns. Each counts only beside that of its table.
    with_table: BTreeSet<(String, String)>,
}

impl Names {
    pub fn of(hidden: &Hidden, tables: &[Rc<Table>]) -> Self {
        let (mut visible, mut gone_with_a_table) = (BTreeSet::new(), BTreeSet::new());
        for table in tables {
            for column in table.columns.iter().map(|column| column.name.to_ascii_lowercase()) {
                if hidden.has_table(&table.name) {
                    gone_with_a_table.insert(column);
                } else if !hidden.has_column(&table.name, &column) {
                    visible.insert(column);
                }
            }
        }
        let mut names = Self { alone: hidden.tables.clone(), with_table: BTreeSet::new() };
        // A plain word such as `date` or `amount` is far more often just a word.
        names
            .alone
            .extend(gone_with_a_table.difference(&visible).filter(|column| column.contains('_')).cloned());
        for (table, columns) in &hidden.columns {
            for column in columns {
                if visible.contains(column) {
                    names.with_table.insert((table.clone(), column.clone()));
                } else {
                    names.alone.insert(column.clone());
                }
            }
        }
        names
    }

    pub fn add(&mut self, name: &str) {
        self.alone.insert(name.to_ascii_lowercase());
    }

    pub fn are_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let words = text.split(|character| !is_in_a_word(character));
        let stems_of_words: BTreeSet<String> =
            words.filter(|word| !word.contains('_')).flat_map(stems).collect();
        let has = |name: &str| {
            let is_one_word = name.chars().all(char::is_alphabetic);
            has_whole(&text, &name.to_lowercase())
                || (is_one_word && !stems(name).is_disjoint(&stems_of_words))
        };
        self.alone.iter().any(|name| has(name))
            || self.with_table.iter().any(|(table, column)| has(table) && has(column))
    }
}

fn has_whole(text: &str, name: &str) -> bool {
    // A script with no spaces has no edges to its words.
    let joins = |character: char| character.is_ascii() && is_in_a_word(character);
    text.match_indices(name)
        .any(|(start, _)| !text[..start].ends_with(joins) && !text[start + name.len()..].starts_with(joins))
}

fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
