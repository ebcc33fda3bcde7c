//! The library, loaded into the SQLite that rusqlite bundles. `outside/` loads it into other hosts.

mod callers;
mod changes;
mod comparisons;
mod damage;
mod editing;
mod erasing;
mod functions;
mod guard;
mod hidden_storage;
mod history;
mod loading;
mod manual;
mod migration;
mod model;
mod passages;
mod scopes;
mod search;
mod settings;
mod table;
mod time_travel;
mod traps;
mod undoing;
mod vectors;
mod word_forms;
