//! Chooses which forms of a term to look for, and says how close each is to what was typed.

use super::forms::{self, Forms};
use super::lookup::{Found, Lookup};
use super::query::{Kind, Term};
use crate::error::Result;

/// How sure it is that a text means the word of the query.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Closeness {
    Guess,
    Spelling,
    Exact,
}

impl Closeness {
    /// The ranges do not overlap, so that a loose match is below every exact one.
    pub fn weight(self, strength: f32) -> f32 {
        let (least, most) = match self {
            Self::Guess => (0.2, 0.35),
            Self::Spelling => (0.35, 0.5),
            Self::Exact => (0.5, 1.0),
        };
        least + (most - least) * strength
    }
}

/// What the store has of one term.
pub struct TermMatches {
    /// The closest first, and none empty.
    pub found: Vec<(Closeness, Found)>,
    pub forms: Forms,
}

/// Looks for the closest forms first, and keeps those that some entry has.
pub fn look_up(lookup: &dyn Lookup, term: &Term, corrections_left: &mut usize) -> Result<TermMatches> {
    let mut matches = TermMatches { found: Vec::new(), forms: Forms::new() };
    matches.add(lookup, Closeness::Exact, term.exact.clone())?;
    matches.add(lookup, Closeness::Spelling, term.spellings.clone())?;
    let Kind::Word(word) = &term.kind else { return Ok(matches) };
    if matches.found.is_empty() && *corrections_left > 0 {
        *corrections_left -= 1;
        let is_start_known = lookup.has(&forms::first_letters(word))?;
        matches.add(lookup, Closeness::Guess, forms::corrections(word, is_start_known))?;
    }
    // Guesses would be lost among the matches of a common word, and cost more than those do.
    if !matches.found.iter().any(|(_, found)| found.is_common()) {
        matches.add(lookup, Closeness::Guess, forms::relatives(word))?;
    }
    Ok(matches)
}

impl TermMatches {
    fn add(&mut self, lookup: &dyn Lookup, closeness: Closeness, mut forms: Forms) -> Result<()> {
        let found = lookup.find(&forms)?;
        if found.passages > 0 {
            self.found.push((closeness, found));
            self.forms.append(&mut forms);
        }
        Ok(())
    }
}
