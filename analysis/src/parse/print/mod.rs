//! The tree as SQL again: for a probe that runs a part of a query, or for its author, with edits.

mod edit;
mod expression;
mod query;

pub use edit::Edit;
pub use expression::{like_keyword, symbol};

use std::fmt::{self, Display, Formatter};

use super::tree::*;

/// Displays a part of the tree as SQL that can stand alone.
pub struct Sql<'a, T: ?Sized>(pub &'a T);

#[derive(Clone, Copy)]
enum Style<'a> {
    /// Each source is called `s` and its id, and each step is written out where it is used.
    Standalone,
    /// With the author's names, steps and parentheses.
    Authors(&'a [Edit]),
}

/// A part of the tree, in a style.
struct Styled<'a, T: ?Sized>(&'a T, Style<'a>);

trait Print {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result;
}

impl<T: Print + ?Sized> Display for Sql<'_, T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.print(Style::Standalone, out)
    }
}

impl<T: Print + ?Sized> Display for Styled<'_, T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.print(self.1, out)
    }
}

impl<T: Print> Print for [T] {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        for (place, item) in self.iter().enumerate() {
            out.write_str(if place == 0 { "" } else { ", " })?;
            item.print(style, out)?;
        }
        Ok(())
    }
}

impl<'a> Style<'a> {
    fn of<T: ?Sized>(self, part: &'a T) -> Styled<'a, T> {
        Styled(part, self)
    }

    fn unless_empty<T>(self, items: &'a [T]) -> Option<Styled<'a, [T]>> {
        if items.is_empty() { None } else { Some(self.of(items)) }
    }

    fn is_authors(self) -> bool {
        matches!(self, Self::Authors(_))
    }

    fn edits(self) -> std::slice::Iter<'a, Edit> {
        match self {
            Self::Standalone => [].iter(),
            Self::Authors(edits) => edits.iter(),
        }
    }
}

/// Writes nothing for a clause that is absent.
fn clause(out: &mut Formatter, keyword: &str, content: Option<impl Display>) -> fmt::Result {
    match content {
        Some(content) => write!(out, " {keyword} {content}"),
        None => Ok(()),
    }
}

impl Select {
    /// As its author wrote it, apart from spacing, comments and the edits.
    pub fn edited(&self, edits: &[Edit]) -> String {
        Style::Authors(edits).of(self).to_string()
    }
}

impl Expr {
    /// Whether the two are the same expression on the same sources.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Sql(self).to_string() == Sql(other).to_string()
    }

    /// As its author wrote it, without any parentheses around the whole. An output's alias is written out.
    pub fn written(&self) -> String {
        let bare = Self { enclosed: false, output_name: None, ..self.clone() };
        Style::Authors(&[]).of(&bare).to_string()
    }

    /// As [`Self::written`], to stand beside an AND.
    pub fn written_as_term(&self) -> String {
        if matches!(self.op, Op::Binary(Operator::Or)) { self.written_as_operand() } else { self.written() }
    }

    /// As [`Self::written`], in parentheses if an operator beside it could take a part of it.
    pub fn written_as_operand(&self) -> String {
        if self.has_operator() { format!("({})", self.written()) } else { self.written() }
    }
}

impl Source {
    /// What it is called in standalone SQL.
    pub(super) fn printed_alias(&self) -> String {
        format!("s{}", self.id)
    }

    /// As it stands in its author's FROM.
    pub fn written(&self) -> String {
        Style::Authors(&[]).of(self).to_string()
    }
}
