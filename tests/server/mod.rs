//! The server, as a client sees it.

mod bounds;
mod checks;
mod collations;
mod configs;
mod context;
mod explain;
mod faults;
mod files;
mod http;
mod keys;
mod math;
mod memory;
mod model;
mod model_replies;
mod owners;
mod params;
mod protocol;
mod released;
mod resources;
mod rows;
mod schema;
mod startup;
mod store_tools;
