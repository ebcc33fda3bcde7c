//! What is run, and what is not, for each way in which a model may reply.

use serde_json::{Value, json};

use super::model::{KEY, Reply, Scene};
use crate::support::assert_has;

fn choice(choice: Value) -> Reply {
    Reply::Raw("200 OK", json!({"choices": [choice]}).to_string())
}

fn says(content: impl Into<Value>, finish_reason: &str) -> Reply {
    choice(json!({"message": {"content": content.into(), "refusal": null}, "finish_reason": finish_reason}))
}

/// Each reply must be turned down, with that feedback, in favour of the next.
fn assert_asked_again(replies: Vec<Reply>, feedback: &str) {
    let count = replies.len();
    let script = replies.into_iter().flat_map(|reply| [reply, Reply::Says("SELECT 7")]);
    let mut scene = Scene::new(script.collect(), &[]);
    for number in 0..count {
        assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]), "reply {number}");
        scene.last_message();
        assert_has(&scene.last_message(), feedback);
    }
}

#[test]
fn a_reply_that_was_cut_off_is_never_run() {
    let replies = vec![
        says("SELECT 510", "length"),
        says("SELECT 510", "error"),
        says("SELECT 510", "model_context_window_exceeded"),
        says("[THINK]Perhaps\n```sql\nSELECT 510\n```", "stop"),
        says(Value::Null, "length"),
        choice(json!({"message": {"content": "SELECT 510"}, "error": {"message": "Provider disconnected"}})),
        says("```sql\nSELECT 510", "stop"),
        says("~~~sql\nSELECT 510", "stop"),
        says("Run `SELECT 510", "stop"),
        says("```sql\nSELECT 510\n```\nOr better:\n```sql\nSELECT", "stop"),
        says("<think>Perhaps\n```sql\nSELECT 510\n```", "stop"),
    ];
    assert_asked_again(replies, "cut off");
}

#[test]
fn of_several_statements_none_is_guessed_to_be_the_answer() {
    let replies = [
        "First a look:\n```sql\nSELECT * FROM orders\n```\nThen:\n```sql\nSELECT count(*) FROM orders\n```",
        "```sql\nSELECT 1\n```\nIf you want more:\n```sql\nSELECT 1, 2\n```",
        "```sql\n-- a look\nSELECT * FROM orders;\n-- the answer\nSELECT 1;\n```",
        "```sql\nSELECT * FROM orders\n```\nSo the answer is `SELECT count(*) FROM orders`.",
        "SELECT * FROM orders;\nSELECT 1;",
        "```sql\nSELECT * FROM orders\n```\nThen the answer is SELECT count(*) FROM orders",
    ];
    assert_asked_again(replies.map(Reply::Says).into(), "several statements");
}

#[test]
fn one_statement_is_run_whatever_stands_around_it() {
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "SELECT 6"}]},
        {"type": "text", "text": "```sql\nSELECT"},
        {"type": "text", "text": " 7\n```"},
    ]);
    let replies = [
        parts,
        json!("```sql\nSELECT 7\n```\nIt gives:\n```\nanswer\n------\n7\n```"),
        json!("Given\n```sql\nCREATE TABLE t(a);\n```\nuse\n````sql\n-- seven\nSELECT 7\n````"),
        json!("```sql\nSELECT 7\n```\nOnce more:\n```sql\nselect 7;\n```"),
        json!(
            "```sql\nSELECT 3 + (SELECT max(id) FROM orders)\n```\n`SELECT max(id) FROM orders` is 4.\nSelect more?"
        ),
        json!("SELECT length('<think>'); update it as needed"),
    ];
    let mut scene = Scene::new(replies.iter().map(|reply| says(reply.clone(), "eos")).collect(), &[]);
    for reply in replies {
        assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]), "{reply}");
    }
}

#[test]
fn sql_that_holds_the_key_is_neither_shown_nor_altered() {
    assert_asked_again(vec![says(format!("SELECT '{KEY}'"), "stop")], "held the endpoint's key");
}

#[test]
fn a_refusal_gives_its_reason() {
    let reason = format!("That is private, {KEY}");
    let script = vec![
        choice(json!({"message": {"content": null, "refusal": reason}})),
        says(json!([{"type": "refusal", "refusal": reason}]), "stop"),
        says("SELECT 510", "content_filter"),
    ];
    let mut scene = Scene::new(script, &[]);
    for cause in
        ["refused to answer (That is private", "refused to answer (That is private", "content filter"]
    {
        assert_has(&scene.ask().unwrap_err(), cause);
    }
}

/// Reading any of these in quadratic time would outlast the client's patience.
#[test]
fn the_longest_replies_are_read_to_their_end() {
    let fillers =
        ["\n", " ", ":", ":'", ":[", ":/*", "`", "\n--", ":with ", "```\n```", "</think>", ";", "é"];
    let replies = fillers.map(|filler| {
        let count = 900_000 / (json!(filler).to_string().len() - 2) / 6 * 6;
        says(format!("Well.{}\n```sql\nSELECT 7\n```", filler.repeat(count)), "stop")
    });
    let mut scene = Scene::new(replies.into(), &["--timeout", "3600"]);
    for filler in fillers {
        assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]), "{filler:?}");
    }
}
