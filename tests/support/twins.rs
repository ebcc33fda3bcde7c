//! Seeded writes and reads, for making two stores that are the same in [`FOLDERS`] and differ everywhere else.

use fastrand::Rng;

use super::random_sql::pick;

pub const FOLDERS: [&str; 2] = ["work/", "shared/team/"];

const KEYS_INSIDE: [&str; 7] =
    ["work/a", "work/b", "work/deploy", "work/in/a", "work/in/b", "shared/team/a", "shared/team/plan"];
const FOLDERS_INSIDE: [&str; 3] = ["work/in/", "work/old/", "shared/team/"];

/// Many are next to a key inside, in order or in spelling.
const KEYS_OUTSIDE: [&str; 12] = [
    "work",
    "work.",
    "work0",
    "workshop/a",
    "Work/a",
    "shared/a",
    "shared/team",
    "shared/teams/a",
    "health/deploy",
    "health/plan",
    "01",
    "zebra",
];
const FOLDERS_OUTSIDE: [&str; 3] = ["health/", "workshop/", "shared/teams/"];

const WORDS: [&str; 12] = [
    "deploy",
    "deployments",
    "kubernetes",
    "postgresql",
    "RateLimitError",
    "rate limit",
    "10.0.8.7",
    "src/main.py",
    "Москве",
    "東京都",
    "friday",
    "authentication",
];

/// Inside, each of these is a typo or another form of a word. Outside, it may be a word itself.
const NEAR_WORDS: [&str; 8] =
    ["kuberentes", "postgres", "ratelimit", "auth", "fridya", "Москва", "deplyo", "main"];

pub fn any_key(random: &mut Rng) -> &'static str {
    if random.bool() { pick(random, &KEYS_INSIDE) } else { pick(random, &KEYS_OUTSIDE) }
}

pub fn any_prefix(random: &mut Rng) -> &'static str {
    pick(random, &["", "w", "work", "work/", "work/in/", "shared/", "shared/team/", "health/", "workshop/"])
}

/// One to three, from both sides.
pub fn words(random: &mut Rng) -> String {
    let all = [&WORDS[..], &NEAR_WORDS].concat();
    (0..random.u8(1..=3)).map(|_| pick(random, &all)).collect::<Vec<_>>().join(" ")
}

/// It may fail, as an undo with nothing to undo does.
pub fn write_inside(random: &mut Rng) -> String {
    write(random, &KEYS_INSIDE, &FOLDERS_INSIDE, &WORDS)
}

pub fn write_outside(random: &mut Rng) -> String {
    write(random, &KEYS_OUTSIDE, &FOLDERS_OUTSIDE, &[&WORDS[..], &NEAR_WORDS].concat())
}

fn write(
    random: &mut Rng,
    keys: &[&'static str],
    folders: &[&'static str],
    words: &[&'static str],
) -> String {
    let (key, other_key) = (pick(random, keys), pick(random, keys));
    // Some are long enough to have passages.
    let length = if random.u8(..6) == 0 { 150 } else { random.usize(1..5) };
    let text = (0..length).map(|_| pick(random, words)).collect::<Vec<_>>().join(" ");
    match random.u8(..19) {
        0..=8 => format!("SELECT kv_set('{key}', '{text}')"),
        9 | 10 => format!("SELECT kv_append('{key}', ' {text}')"),
        11 => format!("SELECT kv_delete('{key}')"),
        12 => format!("SELECT kv_purge('{key}')"),
        13 => format!("SELECT kv_restore('{key}')"),
        14 | 15 => format!("SELECT kv_move('{key}', '{other_key}')"),
        16 => format!("SELECT kv_move('{}', '{}')", pick(random, folders), pick(random, folders)),
        17 => format!("UPDATE OR REPLACE kv SET key = '{other_key}' WHERE key = '{key}'"),
        _ => format!("REPLACE INTO kv(key, value, expires_at) VALUES ('{key}', '{text}', 1)"),
    }
}

/// Adds so many notes outside, which makes some words common.
pub fn filler(random: &mut Rng, count: u64) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO kv SELECT 'notes/' || i, 'deploy {}' FROM n",
        words(random)
    )
}

/// Statements that give no revision and no time.
pub fn reads(key: &str) -> Vec<String> {
    let statements = [
        "SELECT * FROM kv",
        "SELECT count(*), min(key), max(key), total(length(value)) FROM kv",
        "SELECT key FROM kv ORDER BY key DESC LIMIT 3",
        "SELECT key FROM kv ORDER BY revision DESC",
        "SELECT key FROM kv WHERE revision > 0 AND key <> @",
        "SELECT value, kv_get(@, 'none') FROM (SELECT 1) LEFT JOIN kv ON key = @",
        "SELECT key FROM kv WHERE key IN (@, 'work/a', 'zebra', 1)",
        "SELECT key FROM kv WHERE key > @ ORDER BY revision",
        "SELECT key FROM kv WHERE key <= @ ORDER BY key DESC",
        "SELECT key FROM kv WHERE key BETWEEN 'shared' AND @",
        "SELECT key FROM kv WHERE key GLOB substr(@, 1, 4) || '*'",
        "SELECT key FROM kv WHERE key LIKE @",
        "SELECT key FROM kv WHERE (key, 1) IN (SELECT CAST(1 AS INTEGER), 1)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < kv_revision())
         SELECT (SELECT count(*) FROM n CROSS JOIN kv ON kv.rowid = i), (SELECT count(*) FROM n CROSS JOIN kv ON revision = i)",
        "SELECT a.key, count(*) FROM kv AS a JOIN kv AS b ON b.key < a.key GROUP BY 1",
        "SELECT json(value) FROM kv WHERE key = @",
        "SELECT key, value, ended_by FROM kv_history",
        "SELECT key, value FROM kv_history(@)",
        "SELECT key FROM kv_history WHERE key IN (@, 'zebra')",
        "SELECT key FROM kv_history WHERE (key, 1) IN (SELECT CAST(1 AS INTEGER), 1)",
        "SELECT key, change, moved_from, moved_to FROM kv_changes",
        "SELECT key, change FROM kv_changes(0, substr(@, 1, 7))",
        "SELECT key FROM kv_changes((SELECT min(revision) FROM kv))",
    ];
    statements.map(|sql| sql.replace('@', &format!("'{key}'"))).into()
}

/// A message without the numbers that follow "revision" or "as_of".
pub fn without_revisions(message: &str) -> String {
    let message = message.replace("as_of ", "revision ");
    let mut pieces = message.split("revision ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        text + "revision " + piece.trim_start_matches("is ").trim_start_matches(|c: char| c.is_ascii_digit())
    })
}
