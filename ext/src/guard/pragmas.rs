//! The pragmas that guarded SQL may run. One that is not listed is refused.

use crate::sql_text::is_among;

/// Pragmas whose argument says what to read.
const PRAGMAS_THAT_DESCRIBE: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// Pragmas that only read, provided that they are given no argument.
#[rustfmt::skip]
const PRAGMAS_THAT_REPORT: [&str; 42] = [
    "analysis_limit", "application_id", "auto_vacuum", "automatic_index", "busy_timeout", "cache_size",
    "cache_spill", "cell_size_check", "checkpoint_fullfsync", "collation_list", "compile_options", "data_version",
    "database_list", "defer_foreign_keys", "encoding", "foreign_keys", "freelist_count", "fullfsync",
    "function_list", "hard_heap_limit", "journal_mode", "journal_size_limit", "locking_mode", "max_page_count",
    "mmap_size", "module_list", "page_count", "page_size", "pragma_list", "query_only", "read_uncommitted",
    "recursive_triggers", "schema_version", "secure_delete", "soft_heap_limit", "synchronous", "temp_store",
    "threads", "trusted_schema", "user_version", "wal_autocheckpoint", "writable_schema",
];

/// These tell how much the whole file holds, or read tables unknown to the authorizer.
const PRAGMAS_THAT_MEASURE: [&str; 5] =
    ["foreign_key_check", "freelist_count", "integrity_check", "page_count", "quick_check"];

pub fn measures(name: &str) -> bool {
    is_among(name, &PRAGMAS_THAT_MEASURE)
}

pub fn describes(name: &str) -> bool {
    is_among(name, &PRAGMAS_THAT_DESCRIBE)
}

pub fn allows(name: &str, has_argument: bool) -> bool {
    describes(name) || (!has_argument && is_among(name, &PRAGMAS_THAT_REPORT))
}
