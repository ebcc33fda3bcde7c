//! A small made-up database, with the traps that real ones have.

use super::Folder;
use super::client::Client;

pub const SHOP: &str = include_str!("../../analysis/tests/analysis/shop.sql");

/// A server whose one DATABASE is `shop.db`. The client comes first, so that it is dropped first.
pub fn shop(arguments: &[&str]) -> (Client, Folder) {
    let folder = Folder::new();
    folder.database("shop.db", SHOP);
    (Client::start(&folder, &[&["shop.db"], arguments].concat()), folder)
}
