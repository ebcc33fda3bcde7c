//! Searches that do not write a word as the note does.

use crate::support::assert_has;
use crate::support::host::Host;

/// The notes are stored in order, and a tie goes to the newest. So each test stores the wanted note first.
fn store(notes: &[&str]) -> Host {
    let host = Host::remembering();
    for (number, note) in notes.iter().enumerate() {
        host.query_one("SELECT kv_set(?1, ?2)", (format!("n{number}"), note), |_| Ok(())).unwrap();
    }
    host
}

fn found(host: &Host, words: &str) -> Vec<String> {
    let mut search = host.prepare("SELECT value FROM kv_search(?1)").unwrap();
    search.query_map([words], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// In a store of all the notes, each search finds its own note and no other.
#[track_caller]
fn assert_each_finds_its_note(cases: &[(&str, &str)]) {
    let host = store(&cases.iter().map(|&(_, note)| note).collect::<Vec<_>>());
    for (words, note) in cases {
        assert_eq!(found(&host, words), [*note], "{words}");
    }
}

#[test]
fn a_whole_identifier_outranks_its_pieces() {
    for (words, notes) in [
        ("F#", ["The parser of the old billing rules is written in F#.", "F F F", "Plan F"]),
        ("g++ flags", ["Pass the flags to g++, not to the linker", "g flags", "flags: -g"]),
        ("4.1.7", ["Pinned at (4.1.7) until the next audit is over", "4 of 1 in 7", "4.1.7.2"]),
        ("4.1.7", ["Pinned at v4.1.7 until the next audit is over", "4 of 1 in 7", "7.1.4"]),
        ("v4.1.7", ["Pinned at 4.1.7 until the next audit is over", "v4 1 x 7", "7.1.4"]),
        ("192.168.3.9", ["The printer on the landing is 192.168.3.9.", "192.168.9.3", "9.192.168.3"]),
        (
            "lib/net/dns.rs",
            ["The resolver lives in `lib/net/dns.rs` now", "net/lib/dns.rs", "lib/net/dns.rs.bak"],
        ),
        (
            "lib/net/dns.rs",
            ["It panicked at /srv/lib/net/dns.rs:40 today", "net/lib/dns.rs", "dns.rs in lib, net"],
        ),
        ("bo@post.test", ["Send the invoices to <Bo@Post.test>", "jo.bo@post.test", "post@bo.test"]),
        ("weekend to-do", ["What is on the to-do list for the garden", "to do", "do to"]),
        (".env", ["Secrets for local runs are in .env", "env", "the env of the env"]),
        ("--force", ["Never push with --force to a shared branch", "force", "force majeure"]),
    ] {
        assert_eq!(found(&store(&notes), words)[0], notes[0], "{words}");
    }
}

#[test]
fn a_joined_name_is_found_by_its_parts_and_parts_by_the_name() {
    assert_each_finds_its_note(&[
        ("invoice mailer", "InvoiceMailerJob retries"),
        ("validator", "see addressValidator"),
        ("xml", "XMLReader leaks"),
        ("bucket", "S3Bucket"),
        ("health check", "healthcheck"),
        ("sign up", "the signup form"),
        ("dead_letter", "DeadLetter"),
        ("FeatureToggle", "a feature toggle"),
        ("TokenCache", "SharedTokenCache"),
        ("loadbalancer", "the load balancer"),
    ]);
    let host = Host::remembering();
    assert_eq!(
        host.run("SELECT 0 * kv_set('api/backoff', 1); SELECT key FROM kv_search('back off')"),
        "0; api/backoff"
    );
}

#[test]
fn a_longer_or_shorter_form_is_found() {
    assert_each_finds_its_note(&[
        ("rabbit", "RabbitMQ"),
        ("elastic", "Elasticsearch"),
        ("c41d9e7", "fixed in c41d9e70b2f6a8853d1e4f7a9b0c2d3e4f5a6b7c"),
        ("77ab03e5d1c2f4a6", "reverted 77ab03e"),
        ("repository", "the repo"),
        ("configuration", "config"),
        ("oauth2", "OAuth"),
        ("diabetes", "diabetic"),
        ("schedul", "JobSchedulerTest"),
    ]);
}

#[test]
fn a_small_typo_is_found() {
    assert_each_finds_its_note(&[
        ("terrafrom", "Terraform"),
        ("promtheus", "Prometheus"),
        ("grafanna", "Grafana"),
        ("calender", "calendars"),
        ("jnekins", "Jenkins"),
        ("бибилотека", "библиотека"),
    ]);
}

#[test]
fn inflected_forms_and_spellings_of_other_languages_are_found() {
    assert_each_finds_its_note(&[
        ("Варшава", "в Варшаве"),
        ("книгами", "две книги"),
        ("Wohnung", "Wohnungen"),
        ("Verträgen", "der Vertrag"),
        ("öğrenci", "Öğrencilerin"),
        ("fattura", "le fatture"),
        ("مكتب", "في المكتب"),
        ("بالمدرسة", "مدرسة"),
        ("פגישה", "הפגישה"),
        ("Schroeder", "Schröder"),
        ("Köln", "Koeln"),
        ("Gruen", "grün"),
    ]);
}

#[test]
fn a_loose_match_is_below_every_exact_one() {
    let wordy = format!("{} graph", "and so on ".repeat(60));
    let notes = [wordy.as_str(), "CallGraph", "graphite graphite graphite"];
    assert_eq!(found(&store(&notes), "graph"), notes);
}

#[test]
fn the_whole_part_of_a_score_counts_each_word_once() {
    let host = store(&["redis 6.2 RedisPool redistribute", "redistribute", "Memcached"]);
    let counts = |words: &str| host.run(&format!("SELECT CAST(score AS INTEGER) FROM kv_search('{words}')"));
    assert_eq!(counts("redis 6.2"), "3");
    // A guess counts only for a word that no entry has.
    assert_eq!(counts("redis"), "1; 0");
    assert_eq!(counts("memcahced"), "1");
}

#[test]
fn what_was_never_stored_finds_nothing() {
    let host =
        store(&["a category of house", "pass the plan", "port 54321", "item12", "the parrot is around"]);
    for words in ["cat", "horse", "passport", "planet", "5432", "item1", "item123", "carrot", "a round"] {
        assert_eq!(found(&host, words), [""; 0], "{words}");
    }
    // One guess is not enough for a question of several words.
    assert_eq!(found(&host, "household").len(), 1);
    assert_eq!(found(&host, "household insurance premium").len(), 0);
}

#[test]
fn the_snippet_shows_a_loose_match() {
    let filler = "lorem ipsum ".repeat(25);
    for (words, text) in
        [("resolver", "DnsResolver"), ("mariadb", "Maria DB"), ("2.7.1", "2.7.1"), ("ansbile", "Ansible")]
    {
        let host = store(&[&format!("1.7.2 {filler} {text} {filler}")]);
        assert_has(&host.run(&format!("SELECT snippet FROM kv_search('{words}')")), text);
    }
}
