//! The server, as a client sees it.

mod bounds;
mod checks;
mod context;
mod explain;
mod faults;
mod files;
mod memory;
mod model;
mod protocol;
mod resources;
mod rows;
mod schema;
mod startup;
mod store_tools;
