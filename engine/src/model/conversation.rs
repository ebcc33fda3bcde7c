//! What has been said to the model, and by it.

use analysis::text::shortened;
use serde::Serialize;

const INSTRUCTIONS: &str = "You translate questions into SQLite. Reply with one SELECT statement in a ```sql block, \
and nothing else. Use only the tables and columns given, and as few tables as the question needs.";

/// A reply that ran away would otherwise fill the model's context on the next try.
const REMEMBERED_CHARS: usize = 10_000;

#[derive(Serialize)]
pub struct Conversation(Vec<Message>);

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: String,
}

impl Conversation {
    /// `examples` are confirmed questions with their SQL.
    pub fn new(question: &str, context: &str, examples: &[(&str, &str)]) -> Self {
        let mut briefing = context.to_owned();
        if !examples.is_empty() {
            briefing += "Confirmed answers to similar questions:\n";
            for (question, sql) in examples {
                briefing += &format!("-- {question}\n{sql}\n");
            }
            briefing += "\n";
        }
        let mut conversation = Self(Vec::new());
        conversation.say("system", INSTRUCTIONS);
        conversation.say("user", &format!("{briefing}Question: {question}"));
        conversation
    }

    pub(super) fn add_reply(&mut self, reply: &str) {
        // Some endpoints refuse an empty message.
        let reply = if reply.is_empty() { "(nothing)" } else { reply };
        self.say("assistant", &shortened(reply, REMEMBERED_CHARS));
    }

    pub fn report_error(&mut self, error: &str) {
        self.say("user", &format!("That failed: {error}\nReply with the corrected SELECT statement."));
    }

    pub fn report_warnings(&mut self, warnings: &[String]) {
        self.say(
            "user",
            &format!(
                "That ran, with warnings:\n{}\nReply with the corrected SELECT statement.",
                warnings.join("\n")
            ),
        );
    }

    fn say(&mut self, role: &'static str, content: &str) {
        self.0.push(Message { role, content: content.into() });
    }
}
