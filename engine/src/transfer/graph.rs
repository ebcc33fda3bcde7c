//! The `memory.jsonl` of MCP's reference memory server. Each entity becomes the note `TYPE/NAME`, which lists its
//! observations and the relations that start at it.

use analysis::text::shortened;
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use worker::{Context, Result, fail};

use super::json_lines::malformed;
use super::record::Record;
use super::scratch::scratch_database;
use super::text_file::SizeLimit;

const ADVICE: &str =
    "each line of a memory graph must be an entity with a name, or a relation with from, to and relationType";

/// One line. Forks of that server leave fields out, so without `type` the other fields decide.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct GraphLine<'a> {
    r#type: Option<String>,
    name: Option<String>,
    entity_type: Option<String>,
    #[serde(borrow)]
    observations: Option<Vec<Option<&'a RawValue>>>,
    from: Option<String>,
    to: Option<String>,
    relation_type: Option<String>,
}

/// Only a graph's lines have one of these fields.
const GRAPH_FIELDS: [&str; 4] = ["type", "entityType", "observations", "relationType"];

pub struct Graph(Connection);

impl Graph {
    /// Whether the line is a graph's, and not an entry's. It need not be valid, so that an error gives the right advice.
    pub fn is_graph_line(line: &str) -> bool {
        #[derive(Deserialize)]
        struct Entry {
            key: Option<IgnoredAny>,
        }
        let mentions = |field| line.contains(&format!("\"{field}\""));
        line.starts_with('{')
            && GRAPH_FIELDS.into_iter().any(mentions)
            && serde_json::from_str(line).map_or(!mentions("key"), |entry: Entry| entry.key.is_none())
    }

    pub fn new() -> Result<Self> {
        let schema = "CREATE TABLE entity(name TEXT PRIMARY KEY, type TEXT, line, bytes);
                      CREATE TABLE fact(name TEXT, text TEXT);
                      CREATE INDEX fact_by_name ON fact(name)";
        scratch_database(schema).map(Self)
    }

    pub fn add(&self, line: &str, number: usize, limit: SizeLimit) -> Result<()> {
        limit.check_note(line.len() as u64)?;
        let item: GraphLine = serde_json::from_str(line).map_err(|error| malformed(&error, ADVICE))?;
        let (name, entity_type, facts) =
            match (item.r#type.as_deref(), item.name, item.from, item.to, item.relation_type) {
                // mcp-knowledge-graph starts its files with this marker.
                (Some("_aim"), ..) => return Ok(()),
                (Some("relation") | None, _, Some(from), Some(to), Some(relation)) => {
                    let fact = format!("{from} {relation} {to}");
                    (from, None, vec![fact])
                }
                (Some("entity") | None, Some(name), ..) => {
                    let observations = item.observations.into_iter().flatten().flatten();
                    (name, item.entity_type, observations.map(as_text).collect())
                }
                (Some("entity" | "relation") | None, ..) => fail!(Invalid, "a field is missing; {ADVICE}"),
                (Some(other), ..) => fail!(Invalid, "its type is {:?}; {ADVICE}", shortened(other, 60)),
            };
        // A relation may come before its entity, or have none.
        let upsert = "INSERT INTO entity VALUES (?1, nullif(?2, ''), ?3, ?4)
                      ON CONFLICT DO UPDATE SET type = coalesce(type, excluded.type), bytes = bytes + ?4
                      RETURNING bytes";
        let added: usize = facts.iter().map(|fact| "\n- ".len() + fact.len()).sum();
        let entity = (&name, entity_type, number as i64, added as i64);
        let bytes: i64 = self.0.prepare_cached(upsert)?.query_one(entity, |row| row.get(0))?;
        limit
            .check_note(bytes.unsigned_abs())
            .context(format_args!("the note of {:?}", shortened(&name, 60)))?;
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

/// An observation that is no string is kept as its JSON.
fn as_text(observation: &RawValue) -> String {
    serde_json::from_str(observation.get()).unwrap_or_else(|_| observation.get().to_owned())
}
