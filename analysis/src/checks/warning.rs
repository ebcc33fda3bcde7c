//! What a check finds.

use crate::parse::Edit;

pub struct Warning {
    pub text: String,
    /// Empty unless the check knows what was meant.
    pub cure: Vec<Edit>,
    /// If there are any, it is only a suspicion, which is dropped if these edits leave the result as it is.
    pub test: Vec<Edit>,
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self { text, cure: Vec::new(), test: Vec::new() }
    }
}

impl Warning {
    pub fn new(text: String, cure: impl IntoIterator<Item = Edit>) -> Self {
        Self { cure: cure.into_iter().collect(), ..text.into() }
    }

    /// One that is given only if its cure changes the result.
    pub fn suspicion(text: String, cure: impl IntoIterator<Item = Edit>) -> Self {
        let cure: Vec<Edit> = cure.into_iter().collect();
        Self { text, test: cure.clone(), cure }
    }

    /// Takes in the same warning about another place in the statement.
    pub fn absorb(&mut self, other: Self) {
        add_new(&mut self.cure, other.cure);
        if other.test.is_empty() {
            self.test.clear();
        } else if !self.test.is_empty() {
            add_new(&mut self.test, other.test);
        }
    }
}

pub fn add_new(edits: &mut Vec<Edit>, more: impl IntoIterator<Item = Edit>) {
    for edit in more {
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }
}
