//! Seeded random statements, to run on `kv` and on an ordinary table of that name.

use fastrand::Rng;

pub const ORDINARY_TABLE: &str = "CREATE TABLE kv(key TEXT PRIMARY KEY NOT NULL, value NOT NULL);";

/// SQL leaves open the order in which an UPDATE visits rows. Ours is by key, an ordinary table's by rowid.
/// Run on the ordinary table first, this makes them the same.
pub const ALIGN_ORDER: &str = "UPDATE kv SET rowid = (SELECT max(rowid) FROM kv) + ranked.place
    FROM (SELECT key, row_number() OVER (ORDER BY key) AS place FROM kv) AS ranked WHERE ranked.key = kv.key;";

pub const CONTENTS: &str = "SELECT quote(key), quote(value) FROM kv ORDER BY key;";

const KEYS: &[&str] = &[
    "'a'", "'A'", "'ab'", "'a%'", "'a*'", "'b'", "'b/1'", "'b/2'", "'é'", "'Éa'", "'1'", "1", "'01'", "1.5",
    "'10'", "'z'",
];
const VALUES: &[&str] =
    &["1", "-7", "2.0", "'1.10'", "''", "'null'", "x''", "x'00ff'", "9007199254740993", "'text'"];
const MODES: &[&str] = &["", "OR ABORT", "OR FAIL", "OR IGNORE", "OR REPLACE", "OR REPLACE", "OR ROLLBACK"];
const PATTERNS: &[&str] = &["'a*'", "'b/?'", "'1*'", "'*'", "'[ab]*'", "'é*'", "'a'", "'a[*]'", "''"];

pub fn statement(random: &mut Rng) -> String {
    let mode = pick(random, MODES);
    match random.u8(..20) {
        0..=3 => format!("INSERT {mode} INTO kv VALUES {};", row(random)),
        4..=6 => format!(
            "INSERT {mode} INTO kv(key, value) VALUES {}, {}, {};",
            row(random),
            row(random),
            row(random)
        ),
        7 => format!(
            "INSERT {mode} INTO kv SELECT key || 'b', value FROM kv WHERE {} ORDER BY key LIMIT 3;",
            condition(random)
        ),
        8 => format!("UPDATE {mode} kv SET value = {} WHERE {};", or_null(random, VALUES), condition(random)),
        9 => format!(
            "UPDATE {mode} kv SET key = {} WHERE key = {};",
            or_null(random, KEYS),
            pick(random, KEYS)
        ),
        10 => {
            let key = pick(random, &["'a'", "substr(key, 1, 1)", "upper(key)", "key || 'b'"]);
            format!(
                "UPDATE {mode} kv SET key = {key}, value = quote(key) WHERE +key >= {};",
                pick(random, &["'a'", "'1'"])
            )
        }
        11 => format!("DELETE FROM kv WHERE {} AND {};", condition(random), condition(random)),
        12 => pick(random, &["BEGIN;", "BEGIN;", "COMMIT;", "ROLLBACK;"]).into(),
        13 | 14 => format!(
            "{} s{};",
            pick(random, &["SAVEPOINT", "SAVEPOINT", "RELEASE", "ROLLBACK TO"]),
            random.u8(..2)
        ),
        15 => {
            let (side, comparison) = (pick(random, &["n", "t", "c"]), pick(random, &["=", "<", ">="]));
            format!(
                "SELECT quote({side}), key FROM other CROSS JOIN kv ON other.{side} {comparison} kv.key ORDER BY 1, 2;"
            )
        }
        _ => {
            let order = pick(random, &["key", "key DESC", "key COLLATE NOCASE, key", "quote(value), key"]);
            let joiner = pick(random, &["AND", "OR"]);
            let (first, second, limit) = (condition(random), condition(random), random.u8(1..20));
            format!(
                "SELECT key, quote(value) FROM kv WHERE {first} {joiner} {second} ORDER BY {order} LIMIT {limit};"
            )
        }
    }
}

/// Columns whose affinity or collation changes how a key compares with them.
pub const OTHER_TABLE: &str = "CREATE TABLE other(n INTEGER, t TEXT, c TEXT COLLATE NOCASE);
    INSERT INTO other VALUES (1, '1', 'A'), (10, 'b', 'B/1'), (NULL, NULL, NULL);";

/// The same values under each affinity.
pub const MIXED_TABLE: &str = "CREATE TABLE mixed(n INTEGER, r REAL, t TEXT, b);
    INSERT INTO mixed SELECT column1, column1, column1, column1
    FROM (VALUES (1), ('10'), (2.5), ('!'), ('1-2'), ('b'), ('Ā'), (x'31'));
    CREATE VIEW numbers AS SELECT n FROM mixed;";

pub const MIXED_KEYS: &str =
    "INSERT INTO kv SELECT column1, 'word' FROM (VALUES ('1'), ('01'), ('1.0'), ('1e1'),
    (' 1'), ('10'), ('2.50'), ('9'), ('-3'), ('!'), ('1-2'), ('1-3'), ('a'), ('b'), ('Ā'));";

/// Queries that compare the key with each column of [`MIXED_TABLE`], in each way.
pub fn mixed_comparisons() -> Vec<String> {
    let mut conditions = vec!["key IN numbers".to_owned(), "key IN (1, '1', 10, 2.5, NULL)".to_owned()];
    let mut queries = Vec::new();
    for column in ["n", "r", "t", "b", "+n"] {
        for operator in ["IN", "NOT IN"] {
            conditions.push(format!("key {operator} (SELECT {column} FROM mixed)"));
        }
        for operator in ["=", "<", "<=", ">", ">="] {
            conditions.push(format!("key {operator} (SELECT {column} FROM mixed WHERE t = '1-2')"));
            queries.push(format!(
                "SELECT mixed.rowid, key FROM mixed CROSS JOIN kv ON key {operator} {column} ORDER BY 1, 2;"
            ));
        }
    }
    queries.extend(
        conditions.iter().map(|condition| format!("SELECT key FROM kv WHERE {condition} ORDER BY key;")),
    );
    queries
}

fn condition(random: &mut Rng) -> String {
    let (key, other) = (or_null(random, KEYS), pick(random, KEYS));
    match random.u8(..10) {
        0 | 1 => format!("key {} {key}", pick(random, &["=", "<", "<=", ">", ">=", "<>", "IS"])),
        2 => format!("key {} {key} COLLATE NOCASE", pick(random, &["=", "<", ">="])),
        3 => format!("key IN ({key}, {other}, {})", pick(random, KEYS)),
        4 => format!("key BETWEEN {key} AND {other}"),
        5 => format!("key GLOB {}", pick(random, PATTERNS)),
        6 => format!("key LIKE {}", pick(random, &["'a%'", "'B/_'", "'1%'"])),
        7 => {
            format!("key {}", pick(random, &["IN (SELECT t FROM other)", "= (SELECT n FROM other)", "= 1.0"]))
        }
        8 => format!("value = {}", pick(random, VALUES)),
        _ => format!("key < {}", pick(random, &["x'00'", "'zz'", "CAST(2 AS INTEGER)"])),
    }
}

fn row(random: &mut Rng) -> String {
    format!("({}, {})", or_null(random, KEYS), or_null(random, VALUES))
}

fn or_null(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    if random.u8(..15) == 0 { "NULL" } else { pick(random, choices) }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
