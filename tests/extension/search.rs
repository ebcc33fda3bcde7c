use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use rusqlite::ErrorCode;

use crate::support::assert_has;
use crate::support::host::Host;
use crate::support::random_sql::pick;

fn keys(host: &Host, words: &str) -> Vec<String> {
    let mut search = host.prepare("SELECT key, snippet FROM kv_search(?1)").unwrap();
    search.query_map([words], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn the_note_that_a_person_means_comes_first() {
    let host = Host::memory();
    host.run(
        "INSERT INTO kv VALUES
           ('ops/release', 'Deployments happen on Fridays'), ('chat', 'When do we eat? When do we sleep?'),
           ('db_host_name', 'alpha'), ('me', 'favourite colour is blue'), ('sky', 'blue blue blue'),
           ('band', 'Motörhead played in Łódź, on the Straße'), ('rule', 'Don''t run multi-agent jobs'),
           ('trip', '来週東京に行きます'), ('pet', '私の猫は黒い'), ('ship', 'デプロイは金曜日です'), ('seoul', '서울에서 만나요'),
           ('thai', 'ฉันชอบกินข้าวผัด'), ('ru', 'Привет, МИР'), ('logic', 'this is not that, a:b'), ('count', 42);
         SELECT kv_config('search', 1)",
    );
    for (words, key) in [
        ("when do we deploy?", "ops/release"),
        ("host", "db_host_name"),
        ("DB_HOST_NAME", "db_host_name"),
        ("blue colours", "me"),
        ("motorhead", "band"),
        ("Moto\u{308}rhead", "band"),
        ("lodz strasse", "band"),
        ("don't multi-agent", "rule"),
        ("東京", "trip"),
        ("猫", "pet"),
        ("猫の名前は？", "pet"),
        ("いつﾃﾞﾌﾟﾛｲしますか", "ship"),
        ("서울", "seoul"),
        ("ข้าวผัด", "thai"),
        ("мир", "ru"),
        ("NOT", "logic"),
        ("a:b", "logic"),
        ("when do we", "chat"),
        ("count", "count"),
    ] {
        assert_eq!(keys(&host, words).first().map(String::as_str), Some(key), "{words}");
    }
    assert_eq!(keys(&host, "when do we deploy?").len(), 1);
    assert!(keys(&host, "京都").is_empty());
}

#[test]
fn more_of_the_words_beat_one_rare_word() {
    let host = Host::remembering();
    host.run(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30) INSERT INTO kv SELECT i, 'red green' FROM n;
         SELECT kv_set('rare', 'zebra zebra zebra')",
    );
    assert_eq!(keys(&host, "zebra red green").last().unwrap(), "rare");
    assert_eq!(host.run("SELECT DISTINCT CAST(score AS INTEGER) FROM kv_search('zebra red green')"), "2; 1");
}

/// Notes `n/0001` and so on, which all have the words "common" and "usual". Some have one in the key too, and
/// some are long.
fn many_notes(count: u32) -> Host {
    let host = Host::remembering();
    host.run(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO kv SELECT printf('n/%04d%s', i, iif(i % 9, '', '/common')),
           printf('%.*c common usual %.*c w%d', iif(i % 50, 1, 900), ' ', i % 7 * 2, '-', i % 5) FROM n"
    ));
    host
}

/// Counts the instructions of every statement, the extension's too, and stops the one that reaches `limit`.
fn count_steps(host: &mut Host, limit: usize) -> Arc<AtomicUsize> {
    let steps = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&steps);
    host.0.progress_handler(1, Some(move || counter.fetch_add(1, Ordering::Relaxed) + 1 == limit)).unwrap();
    steps
}

#[test]
fn a_range_of_keys_changes_neither_scores_nor_order() {
    // Enough that "common" is ranked as a common word, and "w3" is not.
    let host = many_notes(2500);
    for range in [
        "key >= 'n/01' AND key < 'n/01' || x'ffffffff'",
        "key >= '' AND key < '' || x'ffffffff'",
        "key GLOB 'n/002*'",
        "key > 'n/0290'",
        "key BETWEEN 'n/0007' AND 'n/0007'",
        "key GLOB 'n/24*'",
        "key GLOB 'none*'",
        "key < NULL",
    ] {
        let search = |range: &str| {
            host.run(&format!("SELECT key, score FROM kv_search('common w3 usua') WHERE {range}"))
        };
        assert_eq!(search(range), search(&range.replace("key", "+key")), "{range}");
    }
}

#[test]
fn a_search_within_a_few_keys_costs_no_more_in_a_larger_store() {
    let steps_among = |count: u32| {
        let mut host = many_notes(count);
        // The folder has the oldest entry and the newest.
        host.run("SELECT kv_set('n/0001/new', 'common')");
        let steps = count_steps(&mut host, usize::MAX);
        assert_eq!(host.run("SELECT count(*) FROM kv_search('common usual') WHERE key GLOB 'n/0001*'"), "2");
        steps.load(Ordering::Relaxed)
    };
    let (small, large) = (steps_among(3000), steps_among(9000));
    assert!(large < small * 11 / 10, "{large} steps against {small}");
}

#[test]
fn of_the_entries_with_a_common_word_those_with_it_in_the_key_come_first() {
    let host = many_notes(2500);
    assert_eq!(host.run("SELECT count(*) FROM kv_search('common')"), "2500");
    let first = "SELECT key FROM kv_search('common') LIMIT 2500 / 9";
    assert_eq!(host.run(&format!("SELECT min(key GLOB '*common') FROM ({first})")), "1");
    assert_eq!(host.run("SELECT key FROM kv_search('common usual 0042') LIMIT 1"), "n/0042");
}

#[test]
fn a_search_stops_as_soon_as_it_is_interrupted() {
    let mut host = many_notes(300);
    let sql = "SELECT count(snippet) FROM kv_search('common usual') WHERE key < 'n/02'";
    host.run(sql);
    let steps = count_steps(&mut host, usize::MAX);
    host.run(sql);
    for limit in (1..steps.load(Ordering::Relaxed) * 9 / 10).step_by(97) {
        let steps = count_steps(&mut host, limit);
        assert_eq!(host.code(sql), ErrorCode::OperationInterrupted, "at step {limit}");
        assert!(steps.load(Ordering::Relaxed) < limit + 50, "at step {limit}");
    }

    let (handle, mut steps) = (host.get_interrupt_handle(), 0);
    let interrupt_once = move || {
        steps += 1;
        if steps == 2000 {
            handle.interrupt();
        }
        false
    };
    host.0.progress_handler(1, Some(interrupt_once)).unwrap();
    assert_eq!(host.code(sql), ErrorCode::OperationInterrupted);
    assert_eq!(host.run(sql), "199");
}

#[test]
fn no_input_is_syntax() {
    let host = Host::remembering();
    host.run("SELECT kv_set('a', printf('%.300c', 'é') || ' NEAR 猫 x' || printf('%.300c', '猫'))");
    let pieces = [
        "\"", "'", "*", "^", "(", ")", ":", "-", "+", "{", " ", "NEAR", "AND", "OR", "x", "\0", "猫",
        "\u{301}", "＂", "½", "🦀", ".", "/", "v1", "getURL", "§", "ŀ", "ال", "ה", "мир", "ﷺ", "ü",
        "abcdef1",
    ];
    let mut random = Rng::with_seed(1);
    let found = (0..2000).filter(|_| {
        let words: String = (0..random.usize(..6)).map(|_| pick(&mut random, &pieces)).collect();
        !keys(&host, &words).is_empty()
    });
    assert!(found.count() > 100);
    assert_eq!(host.run("SELECT * FROM kv_search(NULL)"), "");
    assert_has(&host.error("SELECT * FROM kv_search"), "kv_search('some words')");
}

#[test]
fn a_snippet_shows_the_passage_that_matched() {
    let host = Host::remembering();
    let filler = "lorem ipsum ".repeat(100);
    host.run(&format!("SELECT kv_set('doc', 'backup {filler} The Backups run NIGHTLY. {filler}')"));
    let snippet = host.run("SELECT snippet FROM kv_search('nightly backup')");
    assert_has(&snippet, "The Backups run NIGHTLY.");
    assert!(
        snippet.starts_with('…') && snippet.ends_with('…') && snippet.chars().count() <= 202,
        "{snippet}"
    );
}

#[test]
fn the_key_that_a_search_names_comes_first_however_many_notes_mention_it() {
    // With more notes, the index picks the keys to read, and then the words are too common for BM25.
    for mentions in [20, 600, 2100] {
        let host = Host::memory();
        host.run(&format!(
            "INSERT INTO kv VALUES ('theme/custom.css', 'Colours go here, and so do the fonts of each page'),
               ('docs/Features', 'It has pages, blocks, queries and much else'), ('docs:release-notes', 'None yet'),
               ('lang/c', 'Old');
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {mentions})
             INSERT INTO kv SELECT 'features/' || i || ' new features', 'custom.css features, C++ release notes' FROM n;
             SELECT kv_config('search', 1), kv_config('vector_model', 'toy');
             SELECT count(kv_embed(passage, text, iif(text LIKE 'features/%', '[1, 0]', '[0, 1]'))) FROM kv_unembedded"
        ));
        let first =
            |words, vector| host.run(&format!("SELECT key FROM kv_search('{words}', {vector}) LIMIT 1"));
        for vector in ["NULL", "'[1, 0]'"] {
            assert_eq!(first("custom.css", vector), "theme/custom.css");
            assert_eq!(first("theme/custom.css", vector), "theme/custom.css");
            assert_eq!(first("features", vector), "docs/Features");
            assert_eq!(first("Release notes", vector), "docs:release-notes");
            assert_has(&first("C++", vector), "features/");
        }
    }
}

#[test]
fn only_a_good_match_is_related_to_a_text() {
    let host = Host::remembering();
    host.run(
        "INSERT INTO kv VALUES ('ops/deploy', 'We deploy on Fridays.'), ('ops/queue', 'Restart the InvoiceWorker by hand.'),
           ('ops/車', '会社の駐車場は北側です'), ('ops/blob', x'00')",
    );
    for (text, key) in [
        ("could you deploy my branch please", "ops/deploy"),
        ("the invoice worker seems stuck again", "ops/queue"),
        ("駐車場はどこですか", "ops/車"),
        ("give me a hand with this function", ""),
        ("ops", ""),
        ("", ""),
    ] {
        assert_eq!(
            host.run(&format!("SELECT key FROM kv_related('{text}', NULL) WHERE score >= 1")),
            key,
            "{text}"
        );
    }
}

#[test]
fn front_matter_is_searched_and_not_shown() {
    let host = Host::remembering();
    let note = "'---' || char(10) || 'tags: zebra' || char(10) || '---' || char(10)";
    assert_eq!(
        host.run(&format!("SELECT kv_set('a', {note} || 'Text.'); SELECT snippet FROM kv_search('zebra')")),
        "1; Text."
    );
    for other in [
        note,
        "replace('---/Warning: a rule./And prose./---/More.', '/', char(10))",
        "'--- a: b'",
        "x'2d'",
        "7",
        "NULL",
    ] {
        assert_eq!(host.run(&format!("SELECT kv_body({other}) IS ({other})")), "1", "{other}");
    }
}

#[test]
fn marks_give_the_bytes_of_each_matching_word() {
    let host = Host::remembering();
    host.run("SELECT kv_set('a', '---\nby: me\n---\nCafés deploy. Redeploys, Deployments'), kv_set('deploy', x'00')");
    assert_eq!(
        host.run("SELECT value_marks, snippet_marks FROM kv_search('deploy cafe') ORDER BY key"),
        "[[15,21],[22,28],[41,52]]|[[0,6],[7,13],[26,37]]; []|[]"
    );
}
