//! Changes to a statement, which are made as it is printed. Their SQL is in the author's own names.

use crate::parse::tree::{Core, Expr, JoinKind, Source};

#[derive(Clone, PartialEq)]
pub enum Edit {
    /// Of two for one node, or for a node and a part of it, only the first and the outer one are made.
    Replace {
        node: usize,
        sql: String,
    },
    /// A core is known by its first source.
    AddCondition {
        core: usize,
        sql: String,
    },
    /// A term of a WHERE.
    DropCondition {
        node: usize,
    },
    AddGroup {
        core: usize,
        sql: String,
    },
    ChangeJoinKind {
        source: usize,
        kind: JoinKind,
    },
    /// The SQL starts with ON or USING.
    ChangeJoinCondition {
        source: usize,
        sql: String,
    },
    DropJoin {
        source: usize,
    },
}

impl Edit {
    /// The SQL must bind at least as tightly as what it replaces.
    pub fn replace(node: &Expr, sql: String) -> Self {
        Self::Replace { node: node.id, sql }
    }

    pub fn add_condition(core: &Core, sql: String) -> Option<Self> {
        Some(Self::AddCondition { core: core.id()?, sql })
    }

    pub fn add_group(core: &Core, sql: String) -> Option<Self> {
        Some(Self::AddGroup { core: core.id()?, sql })
    }

    pub fn changes_a_join(&self) -> bool {
        matches!(self, Self::ChangeJoinKind { .. } | Self::ChangeJoinCondition { .. } | Self::DropJoin { .. })
    }

    pub fn join_on(source: &Source, condition: &str) -> Self {
        Self::ChangeJoinCondition { source: source.id, sql: format!("ON {condition}") }
    }
}
