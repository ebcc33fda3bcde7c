//! The `memory.jsonl` of MCP's reference memory server. Each entity becomes the note `TYPE/NAME`, which lists its
//! observations and the relations that start at it.

use rusqlite::Connection;
use serde::Deserialize;

use super::json_lines::malformed;
use super::{Record, scratch_database};
use crate::failure::Result;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Item {
    Entity {
        name: String,
        entity_type: String,
        #[serde(default)]
        observations: Vec<String>,
    },
    Relation {
        from: String,
        to: String,
        relation_type: String,
    },
}

pub struct Graph(Connection);

impl Graph {
    /// Whether the line is one of a graph, and not an entry.
    pub fn has_form_of(line: &str) -> bool {
        serde_json::from_str::<serde_json::Value>(line)
            .is_ok_and(|item| item.get("type").is_some() && item.get("key").is_none())
    }

    pub fn new() -> Result<Self> {
        let schema = "CREATE TABLE entity(name TEXT PRIMARY KEY, type TEXT, line);
                      CREATE TABLE fact(name TEXT, text TEXT);
                      CREATE INDEX fact_by_name ON fact(name)";
        scratch_database(schema).map(Self)
    }

    pub fn add(&self, line: &str, number: usize) -> Result<()> {
        let advice = "each line of this file must be an entity or a relation";
        let (name, entity_type, facts) =
            match serde_json::from_str(line).map_err(|error| malformed(&error, advice))? {
                Item::Entity { name, entity_type, observations } => (name, Some(entity_type), observations),
                Item::Relation { from, to, relation_type } => {
                    let fact = format!("{from} {relation_type} {to}");
                    (from, None, vec![fact])
                }
            };
        // A relation may come before its entity, or have none.
        let upsert = "INSERT INTO entity VALUES (?1, nullif(?2, ''), ?3)
                      ON CONFLICT DO UPDATE SET type = coalesce(type, excluded.type)";
        self.0.prepare_cached(upsert)?.execute((&name, entity_type, number as i64))?;
        for fact in facts {
            self.0.prepare_cached("INSERT INTO fact VALUES (?1, ?2)")?.execute((&name, fact))?;
        }
        Ok(())
    }

    /// Gives `visit` each note, with the number of the line that first named its entity.
    pub fn for_each_note(&self, mut visit: impl FnMut(Record, usize) -> Result<()>) -> Result<()> {
        let mut select = self.0.prepare(
            "SELECT coalesce(type, 'entity') || '/' || name,
                    concat(name, ' (' || type || ')',
                           (SELECT group_concat(char(10) || '- ' || text, '' ORDER BY rowid)
                            FROM fact WHERE fact.name = entity.name)),
                    line
             FROM entity",
        )?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let record = Record { key: row.get(0)?, value: row.get(1)?, expires_at: None };
            visit(record, row.get::<_, i64>(2)? as usize)?;
        }
        Ok(())
    }
}
