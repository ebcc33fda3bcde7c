//! What a FROM reads, and the real columns behind its names.

use std::rc::Rc;

use super::{Expr, Op, Select};
use crate::schema::{Kind, Table};

/// One use of a table, view or subquery in a FROM.
pub struct Source {
    pub id: usize,
    pub name: String,
    pub alias: Option<String>,
    /// The name that its author wrote before that of the table.
    pub database: Option<String>,
    pub relation: Relation,
    /// The arguments of a table-valued function.
    pub arguments: Vec<Expr>,
}

pub enum Relation {
    /// With its query, if it is a view.
    Stored(Rc<Table>, Option<Rc<Select>>),
    Step(Rc<Step>),
    /// A recursive step inside itself, or a table that does not exist.
    Unknown,
}

/// A query that is named by WITH, or that stands in a FROM.
pub struct Step {
    pub name: String,
    pub columns: Vec<String>,
    pub select: Rc<Select>,
    pub form: StepForm,
    pub is_recursive: bool,
    /// How many nodes its query holds.
    pub size: usize,
}

#[derive(PartialEq)]
pub enum StepForm {
    With { lists_columns: bool },
    InFrom { has_alias: bool },
}

#[derive(Clone)]
pub struct Column {
    pub source: Rc<Source>,
    pub name: String,
    /// `None` for a rowid, and in an unknown relation.
    pub number: Option<usize>,
    /// With any quotes and any name of a table, as the author wrote it.
    pub written: Option<Rc<str>>,
}

/// A column of a real table.
#[derive(Clone)]
pub struct Origin {
    pub table: Rc<Table>,
    pub column: usize,
}

impl Column {
    pub fn new(source: &Rc<Source>, name: &str, number: Option<usize>) -> Self {
        Self { source: Rc::clone(source), name: name.into(), number, written: None }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.source.id == other.source.id && self.name.eq_ignore_ascii_case(&other.name)
    }

    /// The real column behind this one, through any views and subqueries that pass it on unchanged.
    pub fn origin(&self) -> Option<Origin> {
        match self.source.table() {
            Some(table) => Some(Origin { table: Rc::clone(table), column: self.number? }),
            None => self.definition()?.origin(),
        }
    }

    /// How many nodes stand behind this column of a view or a step, which a check may follow it through.
    pub fn size_of_definition(&self) -> usize {
        let output = self.source.select().and_then(|select| select.first.outputs.get(self.number?));
        output.map_or(0, |output| output.size)
    }

    /// The expression that gives this column of a view or a step, unless that is a compound.
    pub fn definition(&self) -> Option<&Expr> {
        let select = self.source.select().filter(|select| !select.is_compound())?;
        Some(&select.first.outputs.get(self.number?)?.expr)
    }
}

impl From<Column> for Expr {
    fn from(column: Column) -> Self {
        Self::leaf(Op::Column(column))
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.table, &other.table) && self.column == other.column
    }
}

impl Origin {
    /// The table's name and the column's, as SQL.
    pub fn sql_names(&self) -> (String, String) {
        self.table.sql_names(self.column)
    }

    /// `Table.Column`, as SQL.
    pub fn qualified(&self) -> String {
        self.table.qualified(self.column)
    }

    pub fn is_primary_key(&self) -> bool {
        self.table.primary_key == [self.column]
    }
}

impl Source {
    /// With that of its database, if that is not the main one.
    pub fn full_name(&self) -> String {
        if let Relation::Stored(table, _) = &self.relation { table.full_name() } else { self.name.clone() }
    }

    /// The real table, if it is one.
    pub fn table(&self) -> Option<&Rc<Table>> {
        match &self.relation {
            Relation::Stored(table, _) if table.kind == Kind::Table => Some(table),
            _ => None,
        }
    }

    /// The query behind a view or a step.
    pub fn select(&self) -> Option<&Select> {
        match &self.relation {
            Relation::Stored(_, select) => select.as_deref(),
            Relation::Step(step) => Some(&step.select),
            Relation::Unknown => None,
        }
    }

    pub fn column_names(&self) -> Vec<&str> {
        match &self.relation {
            Relation::Stored(table, _) => table.columns.iter().map(|column| column.name.as_str()).collect(),
            Relation::Step(step) => step.columns.iter().map(String::as_str).collect(),
            Relation::Unknown => Vec::new(),
        }
    }

    pub fn column(self: &Rc<Self>, name: &str) -> Option<Column> {
        let names = self.column_names();
        let number = names.iter().position(|own| own.eq_ignore_ascii_case(name))?;
        Some(Column::new(self, names[number], Some(number)))
    }

    /// The columns that a `*` stands for.
    pub fn star_columns(self: &Rc<Self>) -> Vec<Column> {
        let mut columns = Vec::new();
        for (number, name) in self.column_names().into_iter().enumerate() {
            let is_hidden =
                matches!(&self.relation, Relation::Stored(table, _) if table.columns[number].hidden);
            if !is_hidden {
                columns.push(Column::new(self, name, Some(number)));
            }
        }
        columns
    }
}
