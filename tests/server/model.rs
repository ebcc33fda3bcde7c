//! The model path, against a scripted endpoint on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::support::client::{Client, command, items, refusal, text};
use crate::support::shop::SHOP;
use crate::support::{Folder, PATIENCE, assert_has};

pub const KEY: &str = "sk-test-0123456789";
const QUESTION: &str = "Who lives in the United States?";

pub enum Reply {
    Says(&'static str),
    Raw(&'static str, String),
    Silence,
}

pub struct Request {
    head: String,
    body: Value,
    connection: TcpStream,
}

pub struct Scene {
    pub client: Client,
    pub requests: Receiver<Request>,
    _folder: Folder,
}

impl Scene {
    pub fn new(script: Vec<Reply>, arguments: &[&str]) -> Self {
        let (listener, (seen, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}/v1/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (reply, connection) in script.into_iter().zip(listener.incoming()) {
                let request = read_request(connection.unwrap());
                let mut connection = request.connection.try_clone().unwrap();
                let _ = seen.send(request);
                let (status, body) = match reply {
                    Reply::Says(content) => {
                        ("200 OK", json!({"choices": [{"message": {"content": content}}]}).to_string())
                    }
                    Reply::Raw(status, body) => (status, body),
                    Reply::Silence => continue,
                };
                let _ = write!(
                    connection,
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        let folder = Folder::new();
        folder.database("shop.db", SHOP);
        folder.database(
            "payroll.db",
            "CREATE TABLE salaries(country); INSERT INTO salaries VALUES ('United States')",
        );
        let flags = ["shop.db", "payroll.db", "--db", "store.db", "--model-url", &url, "--model", "scripted"];
        let mut server = command(&folder, &[&flags, arguments].concat());
        server.env("SQLITE_KV_MODEL_KEY", KEY).env("SQLITE_KV_LOG", "trace");
        // Plain HTTP needs no CA certificates, so the server is given none.
        server.env("SSL_CERT_FILE", folder.join("none.pem")).env("SSL_CERT_DIR", folder.join("none"));
        Self { client: Client::connect(server), requests, _folder: folder }
    }

    pub fn ask(&mut self) -> Result<Value, String> {
        let outcome = self.client.attempt("query_database", json!({"question": QUESTION}));
        assert!(!format!("{outcome:?}{}", self.client.log()).contains(KEY));
        outcome
    }

    pub fn last_message(&self) -> String {
        let request = self.requests.recv_timeout(PATIENCE).unwrap();
        text(&items(&request.body["messages"]).last().unwrap()["content"]).to_owned()
    }
}

fn read_request(connection: TcpStream) -> Request {
    let (mut reader, mut head) = (BufReader::new(&connection), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert!(reader.read_line(&mut head).unwrap() > 0);
    }
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    Request { body: serde_json::from_reader(reader.take(length)).unwrap(), head, connection }
}

#[test]
fn the_model_gets_the_context_of_that_database_alone() {
    let mut scene = Scene::new(vec![Reply::Says("SELECT name FROM customers WHERE country = 'USA'")], &[]);
    scene.client.set("query/shop/Who lives in Peru?", "SELECT 'an example'");
    scene.client.set("diary", "I live in the United States");
    scene.client.query("SELECT 'sql that is given needs no model'");
    let answer = scene.ask().unwrap();
    assert_eq!(
        (&answer["rows"], &answer["confidence"]),
        (&json!([["Zoë Ålund"], ["Ben"]]), &json!("medium"))
    );

    let Request { head, body, .. } = scene.requests.recv().unwrap();
    assert!(
        head.starts_with("POST /v1/chat/completions ")
            && head.contains(&format!("Bearer {KEY}"))
            && body["model"] == "scripted"
    );
    let sent = body.to_string();
    assert!(
        ["CREATE TABLE customers", "customers.country = 'USA'", "an example", QUESTION]
            .iter()
            .all(|part| sent.contains(part))
    );
    assert!(!sent.contains("salaries") && !sent.contains("diary"));
}

#[test]
fn sql_is_read_from_fenced_and_bare_replies() {
    let replies = [
        "Sure!\n```sql\nSELECT 7;\n```\nThis selects seven.",
        "```\nSELECT 7\n```",
        "```SQLite SELECT 7```",
        "select 7",
        "With pleasure. The query is: SELECT 7; It selects seven.",
        "Use `SELECT 7` for that.",
        "<think>\n```sql\nSELECT 6\n```</think>\nWITH s AS (SELECT 7)\n\nSELECT * FROM s\n\nThat is all.",
    ];
    let mut scene = Scene::new(replies.map(Reply::Says).into(), &[]);
    for reply in replies {
        assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]), "{reply}");
    }
}

#[test]
fn the_model_is_asked_again_after_an_error_and_after_a_warning() {
    let script = [
        "SELECT nmae FROM customers",
        "SELECT name FROM customers WHERE country = 'Mars'",
        "SELECT name FROM customers WHERE country = 'USA'",
    ];
    let mut scene = Scene::new(script.map(Reply::Says).into(), &[]);
    assert_eq!(scene.ask().unwrap()["sql"], script[2]);
    for feedback in [QUESTION, "Did you mean name?", "Use one that is stored"] {
        assert_has(&scene.last_message(), feedback);
    }
}

#[test]
fn a_suggestion_is_the_next_try_and_the_model_is_not_asked_again() {
    let mut scene =
        Scene::new(vec![Reply::Says("SELECT name FROM customers WHERE country = 'United States'")], &[]);
    let answer = scene.ask().unwrap();
    assert_eq!(answer["sql"], "SELECT name FROM customers WHERE country = 'USA'");
    assert_eq!((&answer["warnings"], scene.requests.try_iter().count()), (&json!([]), 1));
}

#[test]
fn after_three_tries_the_best_answer_or_the_last_error_comes_back() {
    let script =
        ["SELECT id FROM customers WHERE country = 'Mars'", "DELETE FROM customers", "I cannot say."];
    let mut scene = Scene::new(
        [script, [script[1]; 3], [script[2]; 3]].concat().into_iter().map(Reply::Says).collect(),
        &[],
    );
    assert_eq!(scene.ask().unwrap()["confidence"], "low");
    assert_has(&scene.ask().unwrap_err(), "read-only");
    assert_has(&scene.ask().unwrap_err(), "the reply held no SQL, and said: I cannot say.");
    assert_eq!(scene.requests.try_iter().count(), 9);
}

#[test]
fn the_next_page_runs_the_same_sql_without_the_model() {
    let mut scene = Scene::new(vec![Reply::Says("SELECT id FROM customers")], &[]);
    let first = scene.client.call("query_database", json!({"question": QUESTION, "limit": 3}));
    let second = scene
        .client
        .call("query_database", json!({"question": QUESTION, "limit": 3, "cursor": first["next_cursor"]}));
    assert_eq!(second["rows"], json!([[4]]));
}

#[test]
fn an_endpoints_failure_is_explained_without_the_key() {
    let error = || json!({"error": {"message": format!("bad key {KEY}")}}).to_string();
    let script = vec![
        Reply::Raw("401 Unauthorized", error()),
        Reply::Raw("429 Too Many Requests\r\nRetry-After: 7", error()),
        Reply::Raw("500 Internal Server Error", error()),
        Reply::Raw("307 Temporary Redirect\r\nLocation: /elsewhere", String::new()),
        Reply::Raw("200 OK", "<html>".into()),
    ];
    let mut scene = Scene::new(script, &[]);
    for explanation in
        ["check SQLITE_KV_MODEL_KEY", "wait 7 s", "HTTP 500", "HTTP 307", "not answer with a chat completion"]
    {
        assert_has(&scene.ask().unwrap_err(), explanation);
    }
    assert_has(
        &refusal(command(&Folder::new(), &["--model-url", "localhost:1", "--model", "m"])),
        "must start with http",
    );
}

#[test]
fn an_endpoints_own_message_is_passed_on_without_any_part_of_the_key() {
    let message = "No credit in this project for sk-te***789 (ending in 6789), or key=sk-test-01234.";
    let error = json!({"error": {"message": message}});
    let script = [
        ("401 Unauthorized", error.clone()),
        ("403 Forbidden", error.clone()),
        ("200 OK", error.clone()),
        ("200 OK", json!({"error": message, "choices": [{"message": {"content": "SELECT 1"}}]})),
        ("200 OK", json!([error])),
        ("400 Bad Request", json!([error])),
        ("400 Bad Request", json!({"object": "error", "message": message})),
    ];
    let replies = script.iter().map(|(status, body)| Reply::Raw(status, body.to_string()));
    let mut scene = Scene::new(replies.collect(), &[]);
    for _ in script {
        let error = scene.ask().unwrap_err();
        assert_has(&error, "(No credit in this project for [key] (ending in [key] or [key])");
        assert!(!error.contains("--model-url"), "{error}");
    }
}

#[test]
fn a_busy_endpoint_is_tried_again_within_the_deadline() {
    let busy = |status| Reply::Raw(status, json!({"error": {"message": "Overloaded"}}).to_string());
    let mut script = Vec::new();
    let statuses = [
        "502 Bad Gateway",
        "503 Service Unavailable",
        "529 Overloaded",
        "429 Too Many Requests\r\nRetry-After: 1",
        "429 Too Many Requests\r\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT",
    ];
    for status in statuses {
        script.extend([busy(status), Reply::Says("SELECT 7")]);
    }
    script.extend((0..4).map(|_| busy("503 Service Unavailable\r\nRetry-After: 0")));
    let mut scene = Scene::new(script, &[]);
    for status in statuses {
        assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]), "{status}");
    }
    assert_has(&scene.ask().unwrap_err(), "HTTP 503 with an error (Overloaded)");

    let mut hurried = Scene::new(vec![busy("429 Too Many Requests\r\nRetry-After: 5")], &["--timeout", "5"]);
    assert_has(&hurried.ask().unwrap_err(), "wait 5 s");
}

#[test]
fn a_model_that_takes_no_temperature_is_asked_without_one() {
    let objection = json!({"error": {"message": "Unsupported value: 'temperature'"}}).to_string();
    let mut scene = Scene::new(vec![Reply::Raw("400 Bad Request", objection), Reply::Says("SELECT 7")], &[]);
    assert_eq!(scene.ask().unwrap()["rows"], json!([[7]]));
    assert!(scene.requests.iter().nth(1).unwrap().body.get("temperature").is_none());
}

#[test]
fn a_silent_model_meets_the_deadline() {
    assert_has(
        &Scene::new(vec![Reply::Silence], &["--timeout", "2"]).ask().unwrap_err(),
        "did not answer within the time limit",
    );
}

#[test]
fn waiting_for_the_model_reports_progress_and_can_be_cancelled() {
    let mut scene = Scene::new(vec![Reply::Silence], &["--timeout", "3600"]);
    let call =
        json!({"name": "query_database", "arguments": {"question": QUESTION}, "_meta": {"progressToken": 1}});
    let id = scene.client.send("tools/call", call);
    scene.client.receive(|message| {
        message["params"]["message"].as_str().is_some_and(|it| it.contains("waiting for the model"))
    });
    scene.client.notify("notifications/cancelled", json!({"requestId": id}));
    let mut connection = scene.requests.recv().unwrap().connection;
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap(), 0, "the server hangs up");
}

#[test]
fn the_prompt_has_the_note_on_the_database_and_the_terms_of_the_question() {
    let mut scene = Scene::new(vec![Reply::Says("SELECT 7")], &[]);
    scene.client.set("schema/shop", "Test accounts have negative ids.");
    scene.client.set("term/shop/live", "has an address there");
    scene.client.set("term/shop/churn", "has left");
    scene.ask().unwrap();
    let prompt = scene.last_message();
    assert_has(&prompt, "About this database:\nTest accounts have negative ids.");
    assert_has(&prompt, "Definitions:\nlive: has an address there\n\n");
}

#[test]
fn an_error_tells_the_model_nothing_of_another_database() {
    let mut scene = Scene::new(vec![Reply::Says("SELECT * FROM salaries"), Reply::Says("SELECT 7")], &[]);
    scene.ask().unwrap();
    assert!(scene.requests.try_iter().all(|request| !request.body.to_string().contains("payroll")));
}

#[test]
fn every_try_leaves_room_for_a_reply_in_a_window_of_4096_tokens() {
    // Many tokenizers give each digit a token, so digits alone are a lower bound.
    let digits = "1234567 ".repeat(2000);
    let rambling = json!({"choices": [{"message": {"content": format!("SELECT {digits}")}}]}).to_string();
    let mut scene = Scene::new((0..3).map(|_| Reply::Raw("200 OK", rambling.clone())).collect(), &[]);
    for subject in ["", "/customers", "/customers/name", "/customers/country", "/orders", "/products"] {
        scene.client.set(&format!("schema/shop{subject}"), &digits);
    }
    scene.ask().unwrap_err();
    for _ in 0..3 {
        let request = scene.requests.recv().unwrap();
        let sent: String =
            items(&request.body["messages"]).iter().map(|message| text(&message["content"])).collect();
        let at_least = sent.matches(|c: char| c.is_ascii_digit()).count() + sent.split_whitespace().count();
        assert!(
            at_least <= 4096 - 450 && sent.contains("CREATE TABLE") && sent.contains(QUESTION),
            "{at_least}: {sent}"
        );
    }
}

#[test]
fn the_next_page_of_a_suggestion_runs_the_suggestion() {
    let mut scene =
        Scene::new(vec![Reply::Says("SELECT id FROM orders WHERE shipped = NULL OR id = 1")], &[]);
    let first = scene.client.call("query_database", json!({"question": QUESTION, "limit": 1}));
    assert!(text(&first["sql"]).contains("IS NULL") && first["warnings"] == json!([]), "{first}");
    let next = json!({"question": QUESTION, "limit": 1, "cursor": first["next_cursor"]});
    assert_eq!(scene.client.call("query_database", next)["sql"], first["sql"]);
    assert_eq!(scene.requests.try_iter().count(), 1);
}
