//! The product in other people's programs: old and new SQLite hosts, other languages, official MCP clients.
//! `.ci/install` provides them, and `cargo test --test outside` runs these.

mod support;

mod outside {
    mod cli;
    mod clients;
    mod disk;
    mod git;
    mod http;
    mod languages;
    mod manual;
    mod meaning;
    mod replication;
    mod spreadsheets;
    mod sync_with_git;
    mod terminal;
    mod tools;
}
