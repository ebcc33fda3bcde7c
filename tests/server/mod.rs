//! The server, as a client sees it.

mod faults;
mod memory;
mod protocol;
mod resources;
mod startup;
mod store_tools;
