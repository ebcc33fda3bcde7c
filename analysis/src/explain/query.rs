//! Describes a SELECT: the outermost as sentences, and a nested one as a single clause.

use super::Explainer;
use super::expression::unambiguous_list;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::text::listed;

/// Describes the outermost SELECT, with one sentence for each clause.
pub(super) fn sentences(outside: &Explainer, select: &Select) -> Vec<String> {
    let inside = outside.within(&select.first);
    let mut sentences =
        if select.is_compound() { compound(outside, select) } else { simple(&inside, &select.first) };
    if !select.order.is_empty() {
        sentences.push(format!("Sorts by {}", inside.order(&select.order, &select.first.outputs)));
    }
    if let Some(offset) = &select.offset {
        sentences.push(format!("Skips {}", inside.row_count(offset)));
    }
    if let Some(limit) = &select.limit {
        sentences.push(format!("Stops after {}", inside.row_count(limit)));
    }
    sentences
}

/// Says how a compound combines its parts, which are called lists, and then describes each list.
fn compound(outside: &Explainer, select: &Select) -> Vec<String> {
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
    let mut sentences = vec![whole];
    for (core, number) in select.cores().zip(1..) {
        sentences.push(format!("List {number} has {}", outside.within(core).core(core)));
    }
    sentences
}

fn simple(inside: &Explainer, core: &Core) -> Vec<String> {
    let mut sentences = Vec::new();
    let outputs = inside.outputs(&core.outputs);
    let is_hard_to_follow = inside.has_several_sources() || outputs.contains([';', '(']);
    if is_hard_to_follow && !core.from.is_empty() {
        sentences.push(format!("Returns {outputs}"));
        sentences.push(format!("Takes its rows from {}", inside.joins(&core.from)));
    } else {
        sentences.push(format!("Returns {}", inside.selection(core)));
    }
    if let Some(filter) = &core.filter {
        sentences.push(format!("Uses only rows where {}", inside.condition(filter)));
    }
    if !core.groups.is_empty() {
        sentences.push(format!("Gives {}", inside.grouping(core)));
    }
    if let Some(having) = &core.having {
        sentences.push(format!("Keeps only those where {}", inside.condition(having)));
    }
    if core.distinct {
        sentences.push("Leaves out repeated rows".into());
    }
    sentences
}

impl Explainer<'_> {
    /// Describes a nested SELECT as one clause of a sentence.
    pub(super) fn clause(&self, select: &Select) -> String {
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
        if !select.order.is_empty() {
            ending.push(format!("sorted by {}", inside.order(&select.order, &select.first.outputs)));
        }
        if let Some(offset) = &select.offset {
            ending.push(format!("skipping {}", inside.row_count(offset)));
        }
        if let Some(limit) = &select.limit {
            ending.push(format!("stopping after {}", inside.row_count(limit)));
        }
        if !ending.is_empty() {
            text += if select.is_compound() { "; the whole result " } else { ", " };
            text += &ending.join(", ");
        }
        text
    }

    fn core(&self, core: &Core) -> String {
        let mut text = self.selection(core);
        if let Some(filter) = &core.filter {
            text += &format!(", using only rows where {}", self.condition(filter));
        }
        if !core.groups.is_empty() {
            text += &format!(", with {}", self.grouping(core));
        }
        if let Some(having) = &core.having {
            text += &format!(", keeping those where {}", self.condition(having));
        }
        if core.distinct {
            text += ", without repeats";
        }
        text
    }

    /// Describes the outputs and the FROM.
    fn selection(&self, core: &Core) -> String {
        let outputs = self.outputs(&core.outputs);
        if core.from.is_empty() {
            return outputs;
        }
        let pause = if self.has_several_sources() || outputs.contains([';', ',']) { "," } else { "" };
        format!("{outputs}{pause} from {}", self.joins(&core.from))
    }

    /// Describes the outputs. The columns from one `*` become a single item.
    pub(super) fn outputs(&self, outputs: &[Output]) -> String {
        let runs = outputs.chunk_by(are_from_one_star);
        unambiguous_list(&runs.map(|run| self.output(&run[0])).collect::<Vec<_>>())
    }

    fn output(&self, output: &Output) -> String {
        let column = self.without_type_changes(&output.expr).column();
        if output.from_star {
            return match column {
                Some(column) if self.has_several_sources() => {
                    format!("every column of {}", self.source_name(&column.source))
                }
                _ => "every column".into(),
            };
        }
        match &output.alias {
            Some(alias) if column.is_none_or(|column| column.name != *alias) => {
                format!("{} (called {alias})", self.phrase_or_sql(&output.expr))
            }
            _ => self.phrase_or_sql(&output.expr),
        }
    }

    pub(super) fn joins(&self, joins: &[Join]) -> String {
        let Some((first, rest)) = joins.split_first() else { return String::new() };
        self.source_with_nested(first) + &self.later_joins(rest)
    }

    fn later_joins(&self, joins: &[Join]) -> String {
        joins.iter().map(|join| self.later_join(join)).collect()
    }

    fn source_with_nested(&self, join: &Join) -> String {
        let mut source = self.source_name(&join.source);
        if !join.source.arguments.is_empty() {
            source += &format!(" of {}", self.operands(&join.source.arguments, "and"));
        }
        if join.nested.is_empty() {
            return source;
        }
        format!("({source}{})", self.later_joins(&join.nested))
    }

    fn later_join(&self, join: &Join) -> String {
        let (source, name) = (self.source_with_nested(join), self.source_name(&join.source));
        let unmatched = match join.kind {
            JoinKind::Inner | JoinKind::Cross => String::new(),
            JoinKind::Left => format!(", keeping rows that have no match in {name}"),
            JoinKind::Right => format!(", keeping rows of {name} that have no match"),
            JoinKind::Full => ", keeping rows of either side that have no match".into(),
        };
        match &join.on {
            Some(on) => match self.shared_columns(on, &join.source) {
                Some(columns) => format!(", matched with {source} on {columns}{unmatched}"),
                None => format!(", matched with {source} (where {}{unmatched})", self.condition(on)),
            },
            None if join.source.arguments.is_empty() => {
                format!(", paired with every row of {source}{unmatched}")
            }
            None => format!(", with {source} for each row{unmatched}"),
        }
    }

    /// The column names of an ON that only equates columns of the same name. `None` for any other ON.
    fn shared_columns(&self, on: &Expr, joined: &Source) -> Option<String> {
        let names: Option<Vec<String>> =
            on.terms(Operator::And).into_iter().map(|term| self.shared_column(term, joined)).collect();
        Some(listed(&names?, "and"))
    }

    /// The column name of one such equality. If a third source also has the name, it is qualified by its source.
    fn shared_column(&self, term: &Expr, joined: &Source) -> Option<String> {
        let (left, right) = term.equated_columns()?;
        let (own, other) = if left.source.id == joined.id { (left, right) } else { (right, left) };
        if own.name != other.name || own.source.id != joined.id || other.source.id == joined.id {
            return None;
        }
        let holders = self.sources.iter().filter(|source| source.column(&own.name).is_some());
        let is_unambiguous =
            holders.map(|source| source.id).filter(|&id| id != joined.id).eq([other.source.id]);
        Some(if is_unambiguous { own.name.clone() } else { self.column_name(other) })
    }

    fn grouping(&self, core: &Core) -> String {
        let each = if core.groups.len() > 1 { "combination" } else { "value" };
        let groups: Vec<String> =
            core.groups.iter().map(|group| self.alias_or_phrase(group, &core.outputs)).collect();
        format!("one row for each {each} of {}", unambiguous_list(&groups))
    }

    /// Uses the alias if there is one, because the list of outputs has already explained it.
    fn alias_or_phrase(&self, expr: &Expr, outputs: &[Output]) -> String {
        let alias =
            outputs.iter().find_map(|output| output.alias.clone().filter(|_| output.expr.is_same_as(expr)));
        alias.unwrap_or_else(|| self.phrase_or_sql(expr))
    }

    pub(super) fn order(&self, order: &[Order], outputs: &[Output]) -> String {
        order.iter().map(|term| self.order_term(term, outputs)).collect::<Vec<_>>().join(", then by ")
    }

    fn order_term(&self, term: &Order, outputs: &[Output]) -> String {
        let is_text = self
            .is_column_where(&term.expr, |sample| matches!(sample.shape, Shape::Text | Shape::NonIsoDate));
        let direction = match (self.is_time(&term.expr), term.descending) {
            (true, true) => "latest first",
            (true, false) => "earliest first",
            (false, true) if is_text => "from Z to A",
            (false, false) if is_text => "from A to Z",
            (false, true) => "highest first",
            (false, false) => "lowest first",
        };
        let direction = format!("{direction}{}", self.text_order_note(&term.expr));
        let nulls = match term.nulls_first {
            Some(true) => ", missing values first",
            Some(false) => ", missing values last",
            None => "",
        };
        let Some(index) = term.output else {
            return format!("{} ({direction}{nulls})", self.phrase(&term.expr));
        };
        match outputs.get(index).and_then(|output| output.alias.as_ref()) {
            Some(alias) => format!("{alias} ({direction}{nulls})"),
            None => format!("{} (column {}, {direction}{nulls})", self.phrase(&term.expr), index + 1),
        }
    }

    /// Describes the number after LIMIT or OFFSET.
    fn row_count(&self, count: &Expr) -> String {
        match &count.op {
            Op::Number(number) if number == "1" => "1 row".into(),
            Op::Number(number) if number.starts_with('-') => format!("all rows (a limit of {number})"),
            _ => format!("{} rows", self.phrase(count)),
        }
    }
}

fn are_from_one_star(a: &Output, b: &Output) -> bool {
    match (a.expr.column(), b.expr.column()) {
        (Some(first), Some(second)) => a.from_star && b.from_star && first.source.id == second.source.id,
        _ => false,
    }
}
