//! An INSERT, UPDATE or DELETE as SELECTs, which a read-only connection can prepare and plan in its place.

use super::Sql;
use super::tree::*;

pub struct AsSelects {
    /// Selects the columns that the statement writes or returns, so preparing it checks their names.
    pub written_columns: String,
    /// Finds the rows that are added or changed. `None` for DEFAULT VALUES.
    pub rows: Option<String>,
    pub aliases: Aliases,
}

impl Statement {
    /// `None` for a statement that changes nothing.
    pub fn as_selects(&self) -> Option<AsSelects> {
        let (change, rows, written): (_, _, Vec<&str>) = match &self.action {
            Action::Insert { change, columns, .. } => {
                (change, self.inserted(), columns.iter().map(String::as_str).collect())
            }
            Action::Update(change) | Action::Delete(change) => {
                let rows = self.selects.last().map(|rows| &**rows);
                let assigned = rows.iter().flat_map(|rows| &rows.first.outputs).filter_map(Output::name);
                (change, rows, assigned.flat_map(|names| names.split(" and ")).collect())
            }
            Action::Select | Action::Pragma(_) => return None,
        };
        let written = written.into_iter().map(|name| Output::of(Expr::leaf(Op::Unresolved(name.into()))));
        let target = Core {
            outputs: written.chain(change.returning.iter().cloned()).collect(),
            from: vec![Join::of(change.target.clone())],
            ..Core::default()
        };
        let joins = self.selects.iter().flat_map(|select| select.cores()).flat_map(Core::joins);
        Some(AsSelects {
            written_columns: Sql(&target).to_string(),
            rows: rows.map(|rows| Sql(rows).to_string()),
            aliases: joins.map(|join| (format!("s{}", join.source.id), join.source.name.clone())).collect(),
        })
    }
}
