//! The screens, and their addresses.
//!
//! A key is passed in the address or percent-encoded, since a browser would change its line ends in a form field.

use engine::memory::{Sorting, as_folder, is_folder};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// A screen with its parameters, as a link names it. The empty folder is the whole store, and the first page is 1.
#[derive(Clone)]
pub enum Place {
    Folder {
        name: String,
        sorting: Sorting,
        page: usize,
    },
    Search {
        words: String,
        page: usize,
    },
    Changes {
        folder: String,
        author: Option<String>,
        before: Option<i64>,
    },
    Rewind {
        folder: String,
        author: Option<String>,
        as_of: Option<String>,
        /// In place of `as_of`: go back to before the command that made this revision.
        burst: Option<i64>,
    },
    Review {
        folder: String,
        page: usize,
    },
    Brief {
        folder: String,
    },
    /// With the words of the search that led here.
    Entry {
        key: String,
        as_source: bool,
        words: Option<String>,
    },
    History {
        key: String,
        from: Option<i64>,
    },
    Edit {
        key: String,
    },
    New {
        folder: String,
    },
    /// Of a key or a folder.
    Rename {
        name: String,
    },
    /// With the entry that the visitor came from.
    Erase {
        key: Option<String>,
    },
}

impl Place {
    pub fn folder(name: &str) -> Self {
        Self::Folder { name: name.to_owned(), sorting: Sorting::ByName, page: 1 }
    }

    pub fn changes(folder: &str) -> Self {
        Self::Changes { folder: folder.to_owned(), author: None, before: None }
    }

    pub fn rewind(folder: &str, author: Option<&str>, revision: i64) -> Self {
        Self::Rewind {
            folder: folder.to_owned(),
            author: author.map(Into::into),
            as_of: Some(revision.to_string()),
            burst: None,
        }
    }

    pub fn entry(key: &str) -> Self {
        Self::Entry { key: key.to_owned(), as_source: false, words: None }
    }

    pub fn history(key: &str) -> Self {
        Self::History { key: key.to_owned(), from: None }
    }

    pub fn entry_or_folder(name: &str) -> Self {
        if is_folder(name) { Self::folder(name) } else { Self::entry(name) }
    }

    pub fn read(query: &Fields) -> Self {
        let filled = |name| query.get(name).filter(|value| !value.is_empty()).map(str::to_owned);
        let folder = |name| query.get(name).map(as_folder);
        let page = query.get("page").and_then(|page| page.parse::<u32>().ok()).unwrap_or(1).max(1) as usize;
        if let Some(key) = filled("key") {
            Self::Entry { key, as_source: query.get("view") == Some("source"), words: filled("q") }
        } else if let Some(key) = filled("history") {
            Self::History { key, from: query.number("from") }
        } else if let Some(key) = filled("edit") {
            Self::Edit { key }
        } else if let Some(name) = filled("rename") {
            Self::Rename { name }
        } else if let Some(words) = filled("q") {
            Self::Search { words, page }
        } else if query.get("erase").is_some() {
            Self::Erase { key: filled("erase") }
        } else if let Some(folder) = folder("new") {
            Self::New { folder }
        } else if let Some(folder) = folder("changes") {
            Self::Changes { folder, author: filled("by"), before: query.number("before") }
        } else if let Some(folder) = folder("rewind") {
            Self::Rewind { folder, author: filled("by"), as_of: filled("to"), burst: query.number("burst") }
        } else if let Some(folder) = folder("review") {
            Self::Review { folder, page }
        } else if let Some(folder) = folder("brief") {
            Self::Brief { folder }
        } else {
            let sorting = match query.get("sort") {
                Some("newest") => Sorting::NewestFirst,
                Some("oldest") => Sorting::OldestFirst,
                _ => Sorting::ByName,
            };
            Self::Folder { name: folder("folder").unwrap_or_default(), sorting, page }
        }
    }

    pub fn link(&self) -> String {
        let text = |number: &Option<i64>| number.map(|number| number.to_string());
        let paging = |page: &usize| ("page", (*page > 1).then(|| page.to_string()));
        let (field, value, options) = match self {
            Self::Folder { name, sorting, page } => {
                let sort = match sorting {
                    Sorting::ByName => None,
                    Sorting::NewestFirst => Some("newest".into()),
                    Sorting::OldestFirst => Some("oldest".into()),
                };
                ("folder", name, vec![("sort", sort), paging(page)])
            }
            Self::Search { words, page } => ("q", words, vec![paging(page)]),
            Self::Changes { folder, author, before } => {
                ("changes", folder, vec![("by", author.clone()), ("before", text(before))])
            }
            Self::Rewind { folder, author, as_of, burst } => (
                "rewind",
                folder,
                vec![("by", author.clone()), ("to", as_of.clone()), ("burst", text(burst))],
            ),
            Self::Review { folder, page } => ("review", folder, vec![paging(page)]),
            Self::Brief { folder } => ("brief", folder, vec![]),
            Self::Entry { key, as_source, words } => {
                ("key", key, vec![("view", as_source.then(|| "source".into())), ("q", words.clone())])
            }
            Self::History { key, from } => ("history", key, vec![("from", text(from))]),
            Self::Edit { key } => ("edit", key, vec![]),
            Self::New { folder } => ("new", folder, vec![]),
            Self::Rename { name } => ("rename", name, vec![]),
            Self::Erase { key } => ("erase", &key.clone().unwrap_or_default(), vec![]),
        };
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair(field, value);
        query.extend_pairs(options.into_iter().filter_map(|(field, value)| Some((field, value?))));
        // A query may have slashes, and is easier to read with them.
        format!("memory?{}", query.finish().replace("%2F", "/"))
    }

    /// The key or the folder that the screen is about.
    pub fn subject(&self) -> &str {
        match self {
            Self::Folder { name, .. } | Self::Rename { name } => name,
            Self::Changes { folder, .. }
            | Self::Rewind { folder, .. }
            | Self::Review { folder, .. }
            | Self::Brief { folder }
            | Self::New { folder } => folder,
            Self::Entry { key, .. } | Self::History { key, .. } | Self::Edit { key } => key,
            Self::Erase { key } => key.as_deref().unwrap_or_default(),
            Self::Search { .. } => "",
        }
    }
}

/// The fields of a form or of a query string.
pub struct Fields(Vec<(String, String)>);

/// More than any of our forms has. It bounds the memory of a large request.
const MOST_FIELDS: usize = 128;

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().take(MOST_FIELDS).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    /// The empty text if the field is missing.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.parse().ok()
    }

    /// Every key or folder that [`as_field`] put in a field of this name.
    pub fn names(&self, name: &str) -> Vec<String> {
        let values = self.0.iter().filter(|(field, _)| field == name);
        values.map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into()).collect()
    }
}

pub fn as_field(name: &str) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    utf8_percent_encode(name, ESCAPED).collect()
}
