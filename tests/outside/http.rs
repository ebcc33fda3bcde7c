//! The HTTP server, against the conformance suite, the official Python client and a browser.

use std::path::PathBuf;

use super::clients::folder_with_database;
use super::tools::{node, npm_program, program, python, succeed, succeed_quietly};
use crate::support::client::Client;
use crate::support::web::{Web, keys};
use crate::support::{Folder, SERVER, repository};

#[test]
fn the_conformance_scenarios_pass_in_both_protocol_versions() {
    let both = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"];
    let modern = [
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "server-sse-multiple-streams",
        "input-required-result-unsupported-methods",
        "server-stateless",
    ];
    let folder = Folder::new();
    let web = Web::start(&folder, &["--no-auth"]);
    for (version, own) in [("2025-11-25", &["server-initialize", "ping"][..]), ("2026-07-28", &modern)] {
        for scenario in both.iter().chain(own) {
            let mut suite = npm_program("conformance");
            suite.args(["server", "--url", &web.url(), "--spec-version", version, "--scenario", scenario]);
            if *scenario == "server-stateless" {
                suite.arg("--expected-failures").arg(program("conformance-expected.yml"));
            }
            let report = succeed(suite.current_dir(folder.path()));
            assert!(report.contains("Passed: ") && !report.contains("Passed: 0/"), "{scenario}: {report}");
        }
    }
}

#[test]
fn the_python_client_works_over_http_with_a_key() {
    for (mode, version) in [("legacy", "2025-11-25\n"), ("auto", "2026-07-28\n")] {
        let folder = folder_with_database();
        let key = keys(&folder, &["add", "python"]);
        let web = Web::start(&folder, &["shop.db"]);
        assert_eq!(
            succeed_quietly(python().arg(program("client.py")).args([mode, &web.url(), &key])),
            version
        );
    }
}

/// The browser tests leave a picture of each screen here.
fn screenshots() -> PathBuf {
    repository().join("target/screenshots")
}

#[test]
fn the_set_up_page_works_in_a_browser() {
    let folder = Folder::new();
    let tools = Client::start(&folder, &[]).tool_names();
    let web = Web::start(&folder, &["--allow-host", "kv.test"]);
    let url = format!("http://{}/", web.address);
    succeed(node().arg(program("set_up_page.mjs")).arg(url).arg(screenshots()).args(tools));
}

fn use_memory_page(flow: &str) {
    let (folder, flow) = (Folder::new(), program(&format!("memory_page/{flow}.mjs")));
    succeed(node().arg(flow).arg(SERVER).arg(screenshots()).current_dir(folder.path()));
}

#[test]
fn the_memory_page_shows_notes_folders_and_matches() {
    use_memory_page("reading");
}

#[test]
fn the_memory_page_loses_no_typed_text() {
    use_memory_page("editing");
}

#[test]
fn the_memory_page_moves_deletes_and_undoes() {
    use_memory_page("tidying");
}

#[test]
fn the_memory_page_gives_each_key_its_rights() {
    use_memory_page("access");
}
