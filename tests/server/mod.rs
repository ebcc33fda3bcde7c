//! The server, as a client sees it.

mod bounds;
mod checks;
mod collations;
mod configs;
mod context;
mod erasing;
mod explain;
mod faults;
mod files;
mod http;
mod keys;
mod lessons;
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
mod stalls;
mod startup;
mod store_tools;
