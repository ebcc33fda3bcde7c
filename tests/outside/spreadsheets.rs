//! Saved results as LibreOffice opens them, and workbooks as it saves them.

use std::process::Command;

use serde_json::json;

use super::tools::succeed;
use crate::support::{Folder, assert_has, owner};

fn convert(folder: &Folder, file: &str, format: &str) {
    let mut office = Command::new("soffice");
    office.args(["--headless", "--convert-to", format, file]).current_dir(folder.path());
    succeed(office.env("HOME", folder.path()).env_remove("XDG_CONFIG_HOME"));
}

#[test]
fn a_saved_number_is_a_number_and_a_saved_formula_is_text() {
    let folder = Folder::new();
    for name in ["a.xlsx", "b.csv"] {
        owner::run(
            &folder,
            &["query", "SELECT 12.5 AS n, '=1+1' AS text", "--db", ":memory:", "--output", name],
        );
        convert(&folder, name, "fods");
        let sheet = std::fs::read_to_string(folder.join(name).with_extension("fods")).unwrap();
        assert_has(&sheet, r#"office:value-type="float" office:value="12.5""#);
        assert!(sheet.contains("=1+1</text:p>") && !sheet.contains("table:formula"), "{name}");
    }
}

#[test]
fn each_format_of_a_workbook_gives_the_same_rows() {
    let folder = Folder::new();
    std::fs::write(folder.join("t.csv"), "day,n,name\n1999-01-02,1.5,Ann\n2026-02-28,3,Bo\n").unwrap();
    for format in ["xlsx", "xls", "ods"] {
        convert(&folder, "t.csv", format);
        let answer = owner::json(&folder, &["query", "SELECT * FROM t", &format!("t.{format}")]);
        assert_eq!(
            answer["rows"],
            json!([["1999-01-02", 1.5, "Ann"], ["2026-02-28", 3.0, "Bo"]]),
            "{format}"
        );
    }
}
