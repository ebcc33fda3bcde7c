//! End-to-end tests: the built library in a real SQLite, and the built server over real pipes and sockets.
//! They need only Rust and a C compiler.

mod extension;
mod server;
mod support;
