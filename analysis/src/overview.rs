//! A whole schema within the byte budget: every table is named, and detail goes first where it was asked for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::{Budget, json_size};
use crate::error::{Error, Result};
use crate::schema::{Describer, Description, Notes, Table};
use crate::sql_text::{string_literal, unquoted};
use crate::text::{did_you_mean, nearest, shortened};
use crate::{context, schema::Subject};

const MORE_BYTES: usize = 200;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub tables: Vec<Description>,
    /// What was left out, and how to get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

pub fn overview(
    subject: Subject,
    wanted: &[String],
    question: Option<&str>,
    notes: &Notes,
    bytes: usize,
) -> Result<Overview> {
    let all = subject.table_names()?;
    let mut focus: Vec<&str> = Vec::new();
    for name in wanted.iter().map(|name| find(name, &all)).collect::<Result<Vec<_>>>()?.concat() {
        if !focus.contains(&name) {
            focus.push(name);
        }
    }
    if let Some(question) = question {
        let relevant = context::relevant_tables(subject, question, notes)?;
        focus.extend(relevant.into_iter().filter(|name| !focus.contains(name)).collect::<Vec<_>>());
    }
    let order = focus.iter().chain(all.iter().filter(|name| !focus.contains(name)));

    let mut budget = Budget::new(bytes);
    budget.spend_bytes(MORE_BYTES);
    let mut layout =
        Layout { subject, describer: Describer::new(subject, notes), budget, tables: Vec::new() };
    layout.name(order.copied(), !focus.is_empty());
    for place in 0..focus.len().min(layout.tables.len()) {
        layout.detail_as_far_as_fits(place);
    }
    // A caller that names tables has asked for those alone.
    let end = if wanted.is_empty() { layout.tables.len() } else { focus.len().min(layout.tables.len()) };
    let declared: Vec<usize> =
        (focus.len()..end).filter(|&place| layout.upgrade(place, Describer::declared)).collect();
    let sampled = declared
        .iter()
        .filter(|&&place| layout.describer.has_time() && layout.upgrade(place, Describer::in_full));
    let unsampled = declared.len() - sampled.count();

    let bare = layout.tables.iter().filter(|table| table.columns.is_empty() && table.error.is_none()).count();
    let gaps = [
        (all.len() - layout.tables.len(), "not listed"),
        (bare, "only named"),
        (unsampled, "shown without values"),
    ];
    let gaps: Vec<String> =
        gaps.iter().filter(|gap| gap.0 > 0).map(|(count, state)| format!("{count} {state}")).collect();
    let more = (!gaps.is_empty()).then(|| {
        format!(
            "Of {} tables: {}. For detail, call get_schema with tables or a question.",
            all.len(),
            gaps.join(", ")
        )
    });
    Ok(Overview { tables: layout.tables, more })
}

/// The table of that name, with or without quotes, or the tables of a list with commas.
fn find<'a>(name: &str, all: &[&'a str]) -> Result<Vec<&'a str>> {
    let exact = |name: &str| all.iter().copied().find(|it| it.eq_ignore_ascii_case(name));
    let lenient = |name: &str| exact(name).or_else(|| exact(&unquoted(name.trim())));
    lenient(name).map(|found| vec![found]).or_else(|| name.split(',').map(lenient).collect()).ok_or_else(
        || {
            let near = did_you_mean(&nearest(name, all.iter().copied()));
            Error::invalid(format!(
                "there is no table {:?}; leave tables out to list them all.{near}",
                shortened(name, 80)
            ))
        },
    )
}

struct Layout<'a> {
    subject: Subject<'a>,
    describer: Describer<'a>,
    budget: Budget,
    tables: Vec<Description>,
}

impl<'a> Layout<'a> {
    /// Names every table. Where even the names do not fit, half of the room is kept for the focus.
    fn name<'n>(&mut self, names: impl Iterator<Item = &'n str>, has_focus: bool) {
        self.tables = names.map(Description::named).collect();
        let kept = if has_focus && json_size(&self.tables) > self.budget.left() {
            self.budget.left() / 2
        } else {
            0
        };
        let fitting = self
            .tables
            .iter()
            .take_while(|&table| self.budget.left() > kept && self.budget.take(table))
            .count();
        self.tables.truncate(fitting);
    }

    fn upgrade(&mut self, place: usize, describe: impl Fn(&Describer<'a>, &Table) -> Description) -> bool {
        const SMALLEST_DETAIL: usize = 20;
        let table =
            (self.budget.left() > SMALLEST_DETAIL).then(|| self.subject.table(&self.tables[place].name));
        table.flatten().is_some_and(|table| self.replace(place, describe(&self.describer, &table)))
    }

    fn replace(&mut self, place: usize, description: Description) -> bool {
        let growth = json_size(&description).saturating_sub(json_size(&self.tables[place]));
        let fits = growth <= self.budget.left();
        if fits {
            self.budget.spend_bytes(growth);
            self.tables[place] = description;
        }
        fits
    }

    fn detail_as_far_as_fits(&mut self, place: usize) {
        if self.upgrade(place, Describer::in_full) || self.upgrade(place, Describer::declared) || place > 0 {
            return;
        }
        // Asking again would not help, so the first table gives what columns it can.
        let Some(table) = self.subject.table(&self.tables[place].name) else { return };
        let rest = format!(
            "… {} columns in all: SELECT * FROM pragma_table_xinfo({})",
            table.columns.len(),
            string_literal(&table.name)
        );
        let mut room = self.budget;
        room.spend_bytes(json_size(&rest) + 16);
        let fitting =
            self.describer.declared(&table).columns.into_iter().take_while(|column| room.take(column));
        self.replace(
            place,
            Description { columns: fitting.chain([rest]).collect(), ..Description::named(&table.name) },
        );
    }
}
