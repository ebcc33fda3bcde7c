//! Long values, which are indexed by passage.

use fastrand::Rng;

use crate::support::host::{AS_RELEASED, Host};
use crate::support::random_sql::pick;
use crate::support::{assert_has, scaled};

/// Sentences of made-up words, of about `bytes` in all.
pub fn prose(random: &mut Rng, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("w{}", random.u16(..500));
        text += pick(random, &[" ", " ", " ", " ", " ", " ", " ", "é ", ", ", ". "]);
        if random.u8(..) == 0 {
            text += "\n\n";
        }
    }
    text
}

pub fn set(host: &Host, key: &str, value: &str) {
    host.query_one("SELECT kv_set(?1, ?2)", [key, value], |_| Ok(())).unwrap();
}

#[test]
fn a_fact_anywhere_in_a_long_note_is_found_and_is_the_snippet() {
    let (host, mut random) = (Host::remembering(), Rng::with_seed(1));
    let (first, second) = (prose(&mut random, 30_000), prose(&mut random, 30_000));
    set(
        &host,
        "garden/diary",
        &format!("The gate squeaks. {first}The pump is loud. {second}The gate code is 7731."),
    );
    for (words, fact) in [
        ("gate code", "The gate code is 7731."),
        ("garden diary code", "The gate code is 7731."),
        ("pump", "The pump is loud."),
        ("diary", "The gate squeaks."),
    ] {
        assert_has(&host.run(&format!("SELECT snippet FROM kv_search('{words}')")), fact);
    }
}

#[test]
fn words_in_different_passages_count_together_but_one_passage_with_both_is_better() {
    let (host, filler) = (Host::remembering(), prose(&mut Rng::with_seed(2), 5000));
    set(&host, "together", &format!("{filler} otter heron {filler}"));
    set(&host, "apart", &format!("otter {filler} heron {filler} otter"));
    set(&host, "one", "otter");
    assert_eq!(
        host.run("SELECT key, CAST(score AS INTEGER) FROM kv_search('otter heron')"),
        "together|2; apart|2; one|1"
    );
}

#[test]
fn an_append_or_an_edit_indexes_only_the_passages_near_it() {
    let mut random = Rng::with_seed(3);
    let unspaced: String = (0..60_000).map(|_| random.char('一'..='龥')).collect();
    for text in [prose(&mut random, 200_000), unspaced] {
        let host = Host::remembering();
        let rows = || -> Vec<String> {
            host.run("SELECT rowid, value FROM kv_words").split("; ").map(str::to_owned).collect()
        };
        set(&host, "log", &text);
        let middle = text.floor_char_boundary(text.len() / 2);
        for at in [text.len(), middle, 0] {
            let before = rows();
            set(&host, "log", &format!("{} a few more words {}", &text[..at], &text[at..]));
            let added = rows().iter().filter(|row| !before.contains(row)).count();
            assert!(before.len() > 200 && (1..10).contains(&added), "{added} of {} at {at}", before.len());
        }
    }
}

#[test]
fn after_any_edits_the_index_is_as_if_built_afresh() {
    let state = "SELECT key, value FROM kv_words ORDER BY 1, 2;
                 SELECT passage >> 20, start, length, hash FROM kv_search_passages ORDER BY 1, 2;
                 SELECT text FROM kv_unembedded ORDER BY 1;
                 SELECT key, score FROM kv_search('w1 w22 w333')";
    let name_model = "SELECT kv_config('vector_model', 'test')";
    for seed in 0..scaled(5) as u64 {
        let (host, mut random) = (Host::remembering(), Rng::with_seed(seed));
        host.run(name_model);
        let mut values = [String::new(), String::new(), String::new()];
        for _ in 0..60 {
            let number = random.usize(..values.len());
            let value = &mut values[number];
            let start = value.floor_char_boundary(random.usize(..=value.len()));
            let end = value.floor_char_boundary(random.usize(start..=value.len()));
            let bytes = random.usize(..3000);
            match random.u8(..6) {
                0 => value.truncate(start / 8 * usize::from(value.is_char_boundary(start / 8))),
                1 => *value = value.repeat(2),
                2 => *value += &prose(&mut random, bytes),
                _ => value.replace_range(start..end, &prose(&mut random, bytes)),
            }
            set(&host, &format!("k{number}"), value);
            match random.u8(..12) {
                0 => host.run(&format!("SELECT kv_delete('k{number}')")),
                1 => host.run(&format!("SELECT kv_set('k{number}', x'00')")),
                2 => host.run(&format!("UPDATE OR REPLACE kv SET key = 'moved' WHERE key = 'k{number}'")),
                _ => continue,
            };
        }
        let edited = host.run(state);
        host.run("INSERT INTO kv_words(kv_words) VALUES ('integrity-check')");
        host.run(&format!("SELECT kv_config('search', 0); SELECT kv_config('search', 1); {name_model}"));
        assert_eq!(edited, host.run(state), "seed {seed}");
    }
}

#[test]
fn a_store_of_format_1_is_searched_as_it_is_and_gets_passages_with_its_first_write() {
    let (host, filler) = (Host::remembering(), prose(&mut Rng::with_seed(4), 5000));
    // Format 1 has one row of the index for an entry of any length.
    host.run(&format!(
        "SELECT kv_set('diary', 'otters'); {AS_RELEASED} UPDATE kv_data SET value = '{filler} otters'"
    ));
    let state = "SELECT kv_config('format'), kv_config('vector_model'), snippet GLOB '*otters' FROM kv_search('otter', '[1]');
                 SELECT * FROM kv_unembedded";
    assert_eq!(host.run(state), "1||1");
    host.run("INSERT INTO kv VALUES ('new', 1)");
    assert_eq!(host.run(state), "2||1");
    assert_eq!(host.run("SELECT count(*) > 5 FROM kv_search_passages"), "1");
}

#[test]
fn a_store_of_format_1_whose_search_is_off_can_turn_it_on_again() {
    for first_write in ["", "SELECT kv_set('new', 1);", "SELECT kv_config('search', 0);"] {
        let host = Host::remembering();
        set(&host, "diary", &format!("{} otters", prose(&mut Rng::with_seed(5), 5000)));
        host.run(&format!(
            "SELECT kv_config('search', 0); {AS_RELEASED} {first_write} SELECT kv_config('search', 1)"
        ));
        assert_eq!(host.run("SELECT key FROM kv_search('otter')"), "diary");
    }
}
