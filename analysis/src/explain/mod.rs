//! A statement in plain English, for someone who knows no SQL to check against their question.
//!
//! This file writes the sentences. `phrase` words the expressions within them, and `plan` the query plan.

mod functions;
mod phrase;
mod plan;

pub use plan::plan;

use sqlite3_parser::ast::ResolveType;

use crate::parse::tree::*;
use crate::text::listed;
pub use phrase::{Wording, is_condition};

pub fn explain(statement: &Statement) -> String {
    let wording = Wording::default();
    let mut sentences = Vec::new();
    if statement.only_planned {
        sentences.push("Only shows how SQLite would run the following".into());
    }
    for step in &statement.steps {
        let columns = step.select.first.outputs.iter().map(Output::name).zip(&step.columns);
        let is_renamed = columns.into_iter().any(|(given, name)| given != Some(name));
        let columns = if is_renamed {
            format!(" (with columns {})", listed(&step.columns, "and"))
        } else {
            String::new()
        };
        let repeated =
            if step.is_recursive { ", repeating on its own new rows until there are none" } else { "" };
        sentences.push(format!(
            "First works out {}{columns}{repeated}: {}",
            step.name,
            wording.clause(&step.select)
        ));
    }
    let last = statement.selects.last().map(|select| &**select);
    match (&statement.action, last) {
        (Action::Select, Some(select)) => sentences.extend(query(&wording, select)),
        (Action::Insert { change, columns, upserts, .. }, _) => {
            sentences.push(insert(&wording, change, columns, statement.inserted()));
            sentences.extend(upserts.iter().map(|upsert| on_clash(&wording, change, upsert)));
            sentences.extend(after_change(&wording, change));
        }
        (Action::Update(change), Some(Select { first: rows, .. })) => {
            let inside = wording.within(rows);
            sentences.push(format!(
                "Changes {}: {}",
                changed_rows(&inside, rows),
                assignments(&inside, &rows.outputs)
            ));
            sentences.extend(after_change(&wording, change));
        }
        (Action::Delete(change), Some(Select { first: rows, .. })) => {
            sentences.push(format!("Deletes {}", changed_rows(&wording.within(rows), rows)));
            sentences.extend(after_change(&wording, change));
        }
        (Action::Pragma(text), _) => {
            sentences.push(format!("Asks SQLite about the database itself, with {text}"))
        }
        (_, None) => unreachable!("these statements record a SELECT"),
    }
    sentences.join(". ") + "."
}

/// A compound is told as what it does with its lists, and then what each list is.
fn compound(wording: &Wording, select: &Select) -> Vec<String> {
    let mut whole = "Returns the rows of list 1".to_owned();
    for ((operator, _), number) in select.combined.iter().zip(2..) {
        whole += &match operator {
            CompoundOperator::UnionAll => format!(", followed by those of list {number}"),
            CompoundOperator::Union => format!(", together with those of list {number}, each once"),
            CompoundOperator::Intersect => {
                format!(", but only those that are also in list {number}, each once")
            }
            CompoundOperator::Except => format!(", except those that are in list {number}, each once"),
        };
    }
    let lists = select
        .cores()
        .zip(1..)
        .map(|(core, number)| format!("List {number} has {}", wording.within(core).core(core)));
    [whole].into_iter().chain(lists).collect()
}

/// The outermost SELECT, with a sentence for each thing that it does.
fn query(wording: &Wording, select: &Select) -> Vec<String> {
    let inside = wording.within(&select.first);
    let mut sentences =
        if select.combined.is_empty() { simple(&inside, &select.first) } else { compound(wording, select) };
    sentences.extend(
        (!select.order.is_empty())
            .then(|| format!("Sorts by {}", inside.order(&select.order, &select.first.outputs))),
    );
    sentences.extend(select.offset.as_ref().map(|offset| format!("Skips {}", inside.rows(offset))));
    sentences.extend(select.limit.as_ref().map(|limit| format!("Stops after {}", inside.rows(limit))));
    sentences
}

fn simple(inside: &Wording, core: &Core) -> Vec<String> {
    let outputs = inside.outputs(&core.outputs);
    let mut sentences = match inside.has_several_sources()
        || (outputs.contains([';', '(']) && !core.from.is_empty())
    {
        true => {
            vec![format!("Returns {outputs}"), format!("Takes its rows from {}", inside.joins(&core.from))]
        }
        false => vec![format!("Returns {}", inside.selection(core))],
    };
    sentences.extend(
        core.filter.as_ref().map(|filter| format!("Uses only rows where {}", inside.condition(filter))),
    );
    sentences.extend(inside.grouping(core).map(|groups| format!("Gives {groups}")));
    sentences.extend(
        core.having.as_ref().map(|having| format!("Keeps only those where {}", inside.condition(having))),
    );
    sentences.extend(core.distinct.then(|| "Leaves out repeated rows".into()));
    sentences
}

impl Wording<'_> {
    /// A whole SELECT as one clause, to stand inside a sentence.
    fn clause(&self, select: &Select) -> String {
        let inside = self.within(&select.first);
        let mut text = inside.core(&select.first);
        for (operator, core) in &select.combined {
            let link = match operator {
                CompoundOperator::UnionAll => "followed by",
                CompoundOperator::Union => "together with (each row only once)",
                CompoundOperator::Intersect => "but only those (each once) that are also among",
                CompoundOperator::Except => "each once, except those that are among",
            };
            text += &format!("; {link} {}", self.within(core).core(core));
        }
        let mut ending = Vec::new();
        ending.extend(
            (!select.order.is_empty())
                .then(|| format!("sorted by {}", inside.order(&select.order, &select.first.outputs))),
        );
        ending.extend(select.offset.as_ref().map(|offset| format!("skipping {}", inside.rows(offset))));
        ending.extend(select.limit.as_ref().map(|limit| format!("stopping after {}", inside.rows(limit))));
        match (ending.is_empty(), select.combined.is_empty()) {
            (true, _) => text,
            (false, true) => format!("{text}, {}", ending.join(", ")),
            (false, false) => format!("{text}; the whole result {}", ending.join(", ")),
        }
    }

    fn core(&self, core: &Core) -> String {
        let mut parts = vec![self.selection(core)];
        parts.extend(
            core.filter.as_ref().map(|filter| format!("using only rows where {}", self.condition(filter))),
        );
        parts.extend(self.grouping(core).map(|groups| format!("with {groups}")));
        parts.extend(
            core.having.as_ref().map(|having| format!("keeping those where {}", self.condition(having))),
        );
        parts.extend(core.distinct.then(|| "without repeats".into()));
        parts.join(", ")
    }

    /// What is returned, and from what.
    fn selection(&self, core: &Core) -> String {
        let outputs = self.outputs(&core.outputs);
        let pause = if self.has_several_sources() || outputs.contains([';', ',']) { "," } else { "" };
        if core.from.is_empty() {
            outputs
        } else {
            format!("{outputs}{pause} from {}", self.joins(&core.from))
        }
    }

    fn outputs(&self, outputs: &[Output]) -> String {
        let source_of = |output: &Output| {
            output.expr.column().filter(|_| output.from_star).map(|column| column.source.id)
        };
        let runs = outputs.chunk_by(|a, b| source_of(a).is_some() && source_of(a) == source_of(b));
        let phrases = runs.map(|run| match (&run[0], run[0].expr.column()) {
            (Output { from_star: true, .. }, Some(column)) if self.has_several_sources() => {
                format!("every column of {}", self.source_name(&column.source))
            }
            (Output { from_star: true, .. }, _) => "every column".into(),
            (Output { expr, alias: Some(alias), .. }, column)
                if column.is_none_or(|it| it.name != *alias) =>
            {
                format!("{} (called {alias})", self.phrase(expr))
            }
            (Output { expr, .. }, _) => self.phrase(expr),
        });
        phrase::series(&phrases.collect::<Vec<_>>())
    }

    fn joins(&self, joins: &[Join]) -> String {
        let described = joins.iter().enumerate().map(|(place, join)| {
            let mut source = self.introduce(&join.source);
            if !join.nested.is_empty() {
                source = format!(
                    "({source}{})",
                    join.nested.iter().map(|join| self.joined(join, None)).collect::<String>()
                );
            }
            if place == 0 { source } else { self.joined(join, Some(source)) }
        });
        described.collect()
    }

    fn joined(&self, join: &Join, source: Option<String>) -> String {
        let source = source.unwrap_or_else(|| self.joins(std::slice::from_ref(join)));
        let unmatched = match join.kind {
            JoinKind::Inner | JoinKind::Cross => String::new(),
            JoinKind::Left => {
                format!(", keeping rows that have no match in {}", self.source_name(&join.source))
            }
            JoinKind::Right => {
                format!(", keeping rows of {} that have no match", self.source_name(&join.source))
            }
            JoinKind::Full => ", keeping rows of either side that have no match".into(),
        };
        match &join.on {
            Some(on) if let Some(column) = self.shared_column(on) => {
                format!(", matched with {source} on {column}{unmatched}")
            }
            Some(on) => format!(", matched with {source} (where {}{unmatched})", self.condition(on)),
            None if !join.source.arguments.is_empty() => format!(", with {source} for each row{unmatched}"),
            None => format!(", paired with every row of {source}{unmatched}"),
        }
    }

    /// For a join of two sources on columns of one name, which needs no more words than that name.
    fn shared_column<'e>(&self, on: &'e Expr) -> Option<&'e str> {
        let (Op::Binary(Operator::Equals), [a, b]) = on.parts() else { return None };
        let (a, b) =
            a.column().zip(b.column()).filter(|(a, b)| a.source.id != b.source.id && a.name == b.name)?;
        let holders = self.sources().iter().filter(|source| source.column(&a.name).is_some());
        holders
            .map(|source| source.id)
            .eq([a.source.id.min(b.source.id), a.source.id.max(b.source.id)])
            .then_some(&a.name)
    }

    fn grouping(&self, core: &Core) -> Option<String> {
        let groups: Vec<String> = core.groups.iter().map(|group| self.phrase(group)).collect();
        let each = if groups.len() > 1 { "combination" } else { "value" };
        (!groups.is_empty()).then(|| format!("one row for each {each} of {}", phrase::series(&groups)))
    }

    fn rows(&self, count: &Expr) -> String {
        match self.phrase(count).as_str() {
            "1" => "1 row".into(),
            unlimited if unlimited.starts_with('-') => format!("all rows (a limit of {unlimited})"),
            count => format!("{count} rows"),
        }
    }
}

fn changed_rows(inside: &Wording, rows: &Core) -> String {
    match &rows.filter {
        Some(filter) => {
            format!("the rows of {} where {}", inside.joins(&rows.from), inside.condition(filter))
        }
        None => format!("EVERY row of {}", inside.joins(&rows.from)),
    }
}

fn assignments(inside: &Wording, assignments: &[Output]) -> String {
    let each = assignments
        .iter()
        .map(|set| format!("{} becomes {}", set.name().unwrap_or_default(), inside.phrase(&set.expr)));
    phrase::series(&each.collect::<Vec<_>>())
}

fn insert(wording: &Wording, change: &Change, columns: &[String], rows: Option<&Select>) -> String {
    let table = &change.target.name;
    let Some(rows) = rows else { return format!("Adds 1 row of default values to {table}") };
    let all = || {
        change
            .target
            .column_names()
            .into_iter()
            .filter(|column| column.1)
            .map(|column| column.0.to_owned())
            .collect()
    };
    let columns: Vec<String> = if columns.is_empty() { all() } else { columns.to_vec() };
    let is_values =
        |core: &Core| core.from.is_empty() && core.filter.is_none() && core.outputs.len() == columns.len();
    if !rows.cores().all(is_values)
        || rows.combined.iter().any(|(operator, _)| *operator != CompoundOperator::UnionAll)
    {
        return format!(
            "Adds rows to {table}, filling {} with {}",
            listed(&columns, "and"),
            wording.clause(rows)
        );
    }
    let row = |core: &Core| {
        let values = columns
            .iter()
            .zip(&core.outputs)
            .map(|(column, value)| format!("{column} is {}", wording.phrase(&value.expr)));
        phrase::series(&values.collect::<Vec<_>>())
    };
    let rows: Vec<String> = rows.cores().map(row).collect();
    match &rows[..] {
        [only] => format!("Adds 1 row to {table}, where {only}"),
        _ => format!("Adds {} rows to {table}: one where {}", rows.len(), rows.join("; one where ")),
    }
}

fn on_clash(wording: &Wording, change: &Change, upsert: &Upsert) -> String {
    let inside = wording.within_table(&change.target);
    let columns: Vec<String> = upsert.clashing.iter().map(|column| inside.phrase(column)).collect();
    let clash = if columns.is_empty() { "unique value".into() } else { listed(&columns, "and") };
    let proviso = upsert
        .filter
        .as_ref()
        .map(|filter| format!(", provided that {}", inside.condition(filter)))
        .unwrap_or_default();
    match upsert.assignments.is_empty() {
        true => format!("If a row with the same {clash} exists, adds nothing"),
        false => format!(
            "If a row with the same {clash} exists, changes that row instead{proviso}: {}",
            assignments(&inside, &upsert.assignments)
        ),
    }
}

fn after_change(wording: &Wording, change: &Change) -> impl Iterator<Item = String> {
    let conflict = change.on_conflict.map(|resolution| match resolution {
        ResolveType::Replace => "Deletes any existing row that has the same unique value",
        ResolveType::Ignore => "Skips any row that would break a constraint",
        ResolveType::Fail => "Stops at a row that would break a constraint, keeping the changes before it",
        ResolveType::Rollback => "Undoes the whole transaction if a row would break a constraint",
        ResolveType::Abort => "Changes nothing if a row would break a constraint",
    });
    let returning = (!change.returning.is_empty()).then(|| {
        format!(
            "Returns {} of each such row",
            wording.within_table(&change.target).outputs(&change.returning)
        )
    });
    conflict.map(String::from).into_iter().chain(returning)
}
