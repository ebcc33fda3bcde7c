//! Limits that take gigabytes of disk to reach, which is too much for plain `cargo test`.

use serde_json::json;

use crate::support::client::Client;
use crate::support::{Folder, assert_has};

#[test]
fn a_query_cannot_fill_the_disk() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--timeout", "120"]);
    let sort = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, printf('%.*c', 500000 + i % 2, 'x') FROM n ORDER BY -i";
    assert_has(&client.error("kv_query", json!({"sql": sort})), "2 GiB of temporary files");
    assert_eq!(client.query("SELECT 1")["rows"], json!([[1]]));
}
