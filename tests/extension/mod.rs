//! The library, loaded into the SQLite that rusqlite bundles. `outside/` loads it into other hosts.

mod callers;
mod comparisons;
mod damage;
mod erasing;
mod functions;
mod guard;
mod hidden_storage;
mod history;
mod loading;
mod manual;
mod model;
mod search;
mod settings;
mod table;
mod traps;
