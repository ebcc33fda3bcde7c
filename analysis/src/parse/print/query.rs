//! Prints a SELECT and its clauses.

use std::fmt::{self, Formatter};

use super::{Edit, Print, Style, clause};
use crate::parse::tree::*;
use crate::sql_text::{identifier, strict_name};

impl Print for Select {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        if style.is_authors() && !self.with.is_empty() {
            let recursive = if self.with.iter().any(|step| step.is_recursive) { "RECURSIVE " } else { "" };
            let steps: Vec<String> = self.with.iter().map(|step| definition(step, style)).collect();
            write!(out, "WITH {recursive}{} ", steps.join(", "))?;
        }
        self.first.print(style, out)?;
        for (operator, core) in &self.combined {
            write!(out, " {operator} {}", style.of(core))?;
        }
        clause(out, "ORDER BY", style.unless_empty(&self.order))?;
        clause(out, "LIMIT", self.limit.as_ref().map(|limit| style.of(limit)))?;
        clause(out, "OFFSET", self.offset.as_ref().map(|offset| style.of(offset)))
    }
}

fn definition(step: &Step, style: Style) -> String {
    let mut name = identifier(&step.name);
    if step.form == (StepForm::With { lists_columns: true }) {
        name += &format!("({})", with_commas(&step.columns, identifier));
    }
    format!("{name} AS ({})", style.of(&*step.select))
}

fn with_commas(names: &[String], quote: fn(&str) -> String) -> String {
    names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ")
}

impl Print for Core {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let outputs: Vec<String> = self.outputs.iter().filter_map(|output| output.printed(style)).collect();
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        write!(out, "SELECT {distinct}{}", if outputs.is_empty() { "1".into() } else { outputs.join(", ") })?;
        if let Some((first, rest)) = self.from.split_first() {
            out.write_str(" FROM ")?;
            source_with_nested(first, style, out)?;
            joins(rest, style, out)?;
        }

        let is_kept =
            |term: &&Expr| !style.edits().any(|edit| *edit == Edit::DropCondition { node: term.id });
        let terms: Vec<&Expr> = self.filter_terms().into_iter().filter(is_kept).collect();
        let mut conditions: Vec<String> = terms.iter().map(|term| style.of(*term).to_string()).collect();
        let mut groups: Vec<String> = self.groups.iter().map(|group| style.of(group).to_string()).collect();
        for edit in style.edits() {
            match edit {
                Edit::AddCondition { core, sql } if self.id() == Some(*core) => conditions.push(sql.clone()),
                Edit::AddGroup { core, sql } if self.id() == Some(*core) => groups.push(sql.clone()),
                _ => {}
            }
        }
        // AND binds before OR.
        if let [only @ Expr { op: Op::Binary(Operator::Or), enclosed: false, .. }] = terms[..]
            && conditions.len() > 1
        {
            conditions[0] = format!("({})", style.of(only));
        }
        clause(out, "WHERE", (!conditions.is_empty()).then(|| conditions.join(" AND ")))?;
        clause(out, "GROUP BY", (!groups.is_empty()).then(|| groups.join(", ")))?;
        clause(out, "HAVING", self.having.as_ref().map(|having| style.of(having)))
    }
}

impl Output {
    /// `None` for the later columns of a `*` that is printed as written.
    fn printed(&self, style: Style) -> Option<String> {
        let value = style.of(&self.expr);
        if !style.is_authors() {
            return Some(value.to_string());
        }
        if self.from_star {
            return self.written_star.clone();
        }
        // A column that is replaced keeps its name, as other parts of the statement may use that.
        let name = if self.expr.replacement(style).is_some() { self.name() } else { self.alias.as_deref() };
        Some(match name {
            Some(name) => format!("{value} AS {}", identifier(name)),
            None => value.to_string(),
        })
    }
}

fn joins(joins: &[Join], style: Style, out: &mut Formatter) -> fmt::Result {
    for join in joins {
        let (mut kind, mut condition, mut is_dropped) = (join.kind, None, false);
        for edit in style.edits() {
            match edit {
                Edit::ChangeJoinKind { source, kind: other } if *source == join.source.id => kind = *other,
                Edit::ChangeJoinCondition { source, sql } if *source == join.source.id => {
                    condition = Some(sql)
                }
                Edit::DropJoin { source } if *source == join.source.id => is_dropped = true,
                _ => {}
            }
        }
        if is_dropped {
            continue;
        }
        out.write_str(match kind {
            JoinKind::Inner => " JOIN ",
            JoinKind::Cross => " CROSS JOIN ",
            JoinKind::Left => " LEFT JOIN ",
            JoinKind::Right => " RIGHT JOIN ",
            JoinKind::Full => " FULL JOIN ",
        })?;
        source_with_nested(join, style, out)?;
        if let Some(condition) = condition {
            write!(out, " {condition}")?;
        } else if style.is_authors() && !join.using.is_empty() {
            write!(out, " USING ({})", with_commas(&join.using, identifier))?;
        } else {
            clause(out, "ON", join.on.as_ref().map(|on| style.of(on)))?;
        }
    }
    Ok(())
}

fn source_with_nested(join: &Join, style: Style, out: &mut Formatter) -> fmt::Result {
    if join.nested.is_empty() {
        return join.source.print(style, out);
    }
    write!(out, "({}", style.of(&*join.source))?;
    joins(&join.nested, style, out)?;
    out.write_str(")")
}

impl Print for Source {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match &self.relation {
            Relation::Step(step) if !style.is_authors() => {
                // Under its own name, a step that reads a table of that name would be reading itself.
                let name =
                    if step.is_recursive { strict_name(&self.name) } else { format!("step_{}", self.id) };
                let (columns, select) = (with_commas(&step.columns, strict_name), style.of(&*step.select));
                write!(out, "(WITH {name}({columns}) AS ({select}) SELECT * FROM {name})")?;
            }
            Relation::Step(step) if matches!(step.form, StepForm::InFrom { .. }) => {
                write!(out, "({})", style.of(&*step.select))?;
                if step.form == (StepForm::InFrom { has_alias: true }) {
                    write!(out, " AS {}", identifier(&step.name))?;
                }
            }
            Relation::Stored(table, _) if !style.is_authors() => out.write_str(&table.sql_name())?,
            _ => {
                if let Some(database) = &self.database {
                    write!(out, "{}.", identifier(database))?;
                }
                out.write_str(&identifier(&self.name))?;
            }
        }
        if let Some(arguments) = style.unless_empty(&self.arguments) {
            write!(out, "({arguments})")?;
        }
        match style {
            Style::Standalone => write!(out, " AS {}", self.printed_alias()),
            Style::Authors(_) => {
                self.alias.iter().try_for_each(|alias| write!(out, " {}", identifier(alias)))
            }
        }
    }
}

impl Print for Order {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match self.output {
            Some(place) if !style.is_authors() => write!(out, "{}", place + 1)?,
            _ => self.expr.print(style, out)?,
        }
        out.write_str(if self.descending { " DESC" } else { "" })?;
        clause(out, "NULLS", self.nulls_first.map(|first| if first { "FIRST" } else { "LAST" }))
    }
}
