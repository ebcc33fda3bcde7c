//! What has been said to the model, and by it. All of it, and the next reply, fits a small model's window.

use serde::Serialize;

use super::tokens;

const INSTRUCTIONS: &str = "You translate questions into SQLite. Reply with one SELECT statement in a ```sql block, \
and nothing else. Use only the tables and columns given, and as few tables as the question needs.";

const ASK_AGAIN: &str = "Reply with the corrected SELECT statement.";

/// In tokens. Local servers often run with this, and silently drop the start of a longer prompt.
const WINDOW: usize = 4096;
/// For the reply that is to come, and for what is repeated of an earlier one.
const REPLY: usize = 450;
/// For an error, or warnings.
const FEEDBACK: usize = 350;
/// What a chat template puts around a message.
const FRAME: usize = 8;

/// The system message, and the briefing with the question.
const OPENING_MESSAGES: usize = 2;

#[derive(Serialize)]
pub struct Conversation(Vec<Message>);

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: String,
}

impl Conversation {
    /// The briefing is titled sections, each followed by a blank line.
    pub fn new(briefing: &str, question: &str) -> Self {
        let mut conversation = Self(Vec::new());
        conversation.say("system", INSTRUCTIONS.into());
        conversation.say("user", format!("{briefing}Question: {question}"));
        conversation
    }

    /// The share of the briefing that leaves room for a retry and its reply. At 1 or more, all of it does.
    pub fn share_that_fits(briefing: &str, question: &str) -> f64 {
        let retry = REPLY + FEEDBACK + tokens::estimate(ASK_AGAIN) + 2 * FRAME;
        let room = (WINDOW - REPLY - retry).saturating_sub(Self::new("", question).tokens());
        room as f64 / tokens::estimate(briefing).max(1) as f64
    }

    pub(super) fn add_reply(&mut self, reply: &str) {
        // Some endpoints refuse an empty message.
        let reply = if reply.is_empty() { "(nothing)" } else { reply };
        self.say("assistant", tokens::cut(reply, REPLY));
    }

    pub fn report_error(&mut self, error: &str) {
        self.ask_again(&format!("That failed: {error}"));
    }

    pub fn report_warnings(&mut self, warnings: &[String]) {
        self.ask_again(&format!("That ran, with warnings:\n{}", warnings.join("\n")));
    }

    /// An earlier try gives way to the latest, if there is no room for both.
    fn ask_again(&mut self, feedback: &str) {
        self.say("user", format!("{}\n{ASK_AGAIN}", tokens::cut(feedback, FEEDBACK)));
        while self.tokens() > WINDOW - REPLY && self.0.len() > OPENING_MESSAGES + 2 {
            self.0.drain(OPENING_MESSAGES..OPENING_MESSAGES + 2);
        }
    }

    fn say(&mut self, role: &'static str, content: String) {
        self.0.push(Message { role, content });
    }

    fn tokens(&self) -> usize {
        self.0.iter().map(|message| FRAME + tokens::estimate(&message.content)).sum()
    }
}
