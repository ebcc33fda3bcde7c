use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::functions::{Context, FunctionFlags};

use crate::support::guard_cases::{ALLOWED, FIXTURE, refusals};
use crate::support::host::Host;
use crate::support::{Folder, assert_has};

#[test]
fn reads_pass_and_changes_are_refused() {
    let folder = Folder::new();
    Host::open(folder.join("a.db")).run(FIXTURE);
    let before = folder.snapshot();
    let guarded = || {
        let host = Host::open(folder.join("a.db"));
        // These stand for the CLI's functions, which not every version marks DIRECTONLY.
        for name in ["writefile", "readfile", "edit"] {
            host.create_scalar_function(name, -1, FunctionFlags::empty(), |_| Ok(1)).unwrap();
        }
        host.run("SELECT kv_readonly()");
        host
    };
    for sql in ALLOWED {
        assert_ne!(guarded().run(sql), "", "{sql}");
    }
    for (sql, error) in refusals() {
        let host = guarded();
        let in_folder = sql.replace("'other.db'", &format!("'{}'", folder.join("other.db").display()));
        assert_eq!(host.message(&in_folder), error, "{sql}");
        assert_eq!(host.run("PRAGMA query_only"), "1");
        host.close();
    }
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn statements_prepared_earlier_are_guarded_too() {
    let host = Host::memory();
    let mut write = host.prepare("SELECT kv_set('a', 1)").unwrap();
    write.query_one([], |_| Ok(())).unwrap();
    host.run("SELECT kv_readonly()");
    assert_has(&write.query_one([], |_| Ok(())).unwrap_err().to_string(), "not authorized");
}

#[test]
fn a_hosts_own_direct_only_function_is_denied() {
    let host = Host::memory();
    host.create_scalar_function("launch", 0, FunctionFlags::SQLITE_DIRECTONLY, |_| Ok(1)).unwrap();
    host.create_scalar_function("harmless", 0, FunctionFlags::empty(), |_| Ok(1)).unwrap();
    assert_eq!(host.run("SELECT kv_readonly(); SELECT harmless()"), "1; 1");
    assert_has(&host.error("SELECT launch()"), "not authorized");
}

#[test]
fn arming_is_refused_inside_a_transaction() {
    let host = Host::memory();
    host.run("CREATE TABLE t(a)");
    assert_has(&host.error("INSERT INTO t SELECT kv_readonly()"), "inside a transaction");
    assert_has(&host.error("BEGIN; SELECT kv_readonly()"), "inside a transaction");
    assert_eq!(host.run("SELECT kv_set('a', 1); COMMIT"), "1");
}

#[test]
fn a_guard_whose_function_the_host_replaces_denies_everything() {
    let host = Host::memory();
    host.run("SELECT kv_readonly()");
    host.create_scalar_function("kv_readonly", 0, FunctionFlags::SQLITE_UTF8, |_| Ok(1)).unwrap();
    assert_eq!(host.message("SELECT 1"), "not authorized");
    host.close();
}

#[test]
fn a_function_that_comes_after_the_guard_is_judged_by_its_flags() {
    let host = Host::memory();
    host.run("SELECT kv_readonly()");
    host.create_scalar_function("harmless", 0, FunctionFlags::empty(), |_| Ok(1)).unwrap();
    let launches = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&launches);
    let launch = move |_: &mut Context| Ok(counter.fetch_add(1, Ordering::Relaxed) as i64);
    host.create_scalar_function("launch", 0, FunctionFlags::SQLITE_DIRECTONLY, launch).unwrap();

    let mut early = host.prepare("SELECT harmless(), (\"Launch\" ())").unwrap();
    for _ in 0..2 {
        assert_eq!(early.query_one([], |_| Ok(())).unwrap_err().to_string(), "interrupted");
    }
    assert_eq!(host.message("SELECT launch()"), "not authorized to use function: launch");
    assert_eq!(host.run("SELECT harmless()"), "1");
    assert_eq!(launches.load(Ordering::Relaxed), 0);
}
