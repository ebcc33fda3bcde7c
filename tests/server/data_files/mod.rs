//! CSV files, workbooks, JSON, Parquet and folders as databases, and results saved as files.

mod copies;
mod folders;
mod formats;
mod saving;
mod tables;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{Folder, owner};

fn write(folder: &Folder, name: &str, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), content).unwrap();
}

/// The column names and then the rows of a file with this content, and the notes that `query` prints.
#[track_caller]
fn read(name: &str, content: impl AsRef<[u8]>) -> (Value, String) {
    let folder = Folder::new();
    write(&folder, name, content);
    let output = owner::owner(&folder, &["query", "SELECT * FROM t", name, "--json"]).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    ([&answer["columns"]].into_iter().chain(answer["rows"].as_array().unwrap()).cloned().collect(), notes)
}

#[track_caller]
fn refusal(name: &str, content: impl AsRef<[u8]>) -> String {
    let folder = Folder::new();
    write(&folder, name, content);
    owner::fails(&folder, 1, &["query", "SELECT * FROM t", name])
}

fn table_names(client: &mut Client) -> Vec<String> {
    let schema = client.call("get_schema", json!({}));
    schema["tables"].as_array().unwrap().iter().map(|table| table["name"].as_str().unwrap().into()).collect()
}
