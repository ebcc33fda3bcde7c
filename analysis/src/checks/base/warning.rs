//! What a rule returns: the text for the caller, and the edits that fix or confirm the mistake.

use crate::parse::Edit;

pub struct Warning {
    /// The name of the rule. `Rule::run` fills it in.
    pub rule: &'static str,
    pub text: String,
    /// Empty unless the rule knows what the author meant.
    pub fix: Vec<Edit>,
    /// If not empty, the statement is run with these edits, and the warning is dropped if the result is the same.
    pub trial: Vec<Edit>,
    /// Only the trial shows that there is a mistake. If that cannot be run, `unchecked` names the rule instead.
    pub is_a_suspicion: bool,
}

impl Warning {
    /// A warning with no fix.
    pub fn new(text: String) -> Self {
        Self { rule: "", text, fix: Vec::new(), trial: Vec::new(), is_a_suspicion: false }
    }

    pub fn with_fix(text: String, fix: impl IntoIterator<Item = Edit>) -> Self {
        Self { fix: fix.into_iter().collect(), ..Self::new(text) }
    }

    /// A warning that is given only if its fix changes the result.
    pub fn if_fix_matters(text: String, fix: impl IntoIterator<Item = Edit>) -> Self {
        let warning = Self::with_fix(text, fix);
        Self { trial: warning.fix.clone(), ..warning }
    }

    /// A warning with no fix, which is given only if the edit changes the result.
    pub fn if_edit_matters(text: String, edit: Edit) -> Self {
        Self { trial: vec![edit], ..Self::new(text) }
    }

    /// For SQL that is often right.
    pub fn suspected(self) -> Self {
        Self { is_a_suspicion: true, ..self }
    }

    /// Drops the fix unless it is sure to be what the author meant. The trial stays.
    pub fn with_fix_only_if(self, is_meant: bool) -> Self {
        if is_meant { self } else { Self { fix: Vec::new(), ..self } }
    }

    pub fn competes_with(&self, other: &Self) -> bool {
        self.rule != other.rule
            && self.fix.iter().any(|ours| other.fix.iter().any(|theirs| ours.replaces_same_node_as(theirs)))
    }

    /// Merges in the same warning about another place in the statement. If either needs no trial, none is run.
    pub fn merge(&mut self, other: Self) {
        extend_unique(&mut self.fix, other.fix);
        if other.trial.is_empty() {
            self.trial.clear();
        } else if !self.trial.is_empty() {
            extend_unique(&mut self.trial, other.trial);
        }
    }
}

pub fn extend_unique(edits: &mut Vec<Edit>, more: impl IntoIterator<Item = Edit>) {
    for edit in more {
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }
}
