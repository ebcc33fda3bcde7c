//! What is said to the model, and how its SQL is read from what it says.

use analysis::sql_text::{self, TokenType, tokens};
use serde_json::{Value, json};

const INSTRUCTIONS: &str = "You translate questions into SQLite. Reply with one SELECT statement in a ```sql block, \
and nothing else. Use only the tables and columns given, and as few tables as the question needs.";

pub struct Conversation(Vec<Value>);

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

    pub fn messages(&self) -> &[Value] {
        &self.0
    }

    /// Records a reply, and gives the SQL in it.
    pub fn add_reply(&mut self, reply: &str) -> Option<String> {
        // A reasoning model may think aloud first, with drafts.
        let reply = reply.rsplit("</think>").next().unwrap_or(reply).trim();
        self.say("assistant", reply);
        sql_in(sql_text::fenced(reply).unwrap_or(reply)).map(str::to_owned)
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

    fn say(&mut self, role: &str, content: &str) {
        self.0.push(json!({"role": role, "content": content}));
    }
}

/// The statement that starts a line, or follows a colon, as far as its semicolon or the prose after it.
fn sql_in(text: &str) -> Option<&str> {
    let starts = std::iter::once(0).chain(text.match_indices(['\n', ':', '`']).map(|(at, _)| at + 1));
    let mut candidates = starts.map(|start| text[start..].trim_start());
    let sql = candidates.find(|rest| {
        let mut kinds = tokens(rest).map(|(_, kind)| kind);
        match kinds.next() {
            // Prose starts with "With" too.
            Some(TokenType::TK_WITH) => {
                kinds.take(3).any(|kind| matches!(kind, TokenType::TK_AS | TokenType::TK_LP))
            }
            // A statement that writes is read too, so that the model is told why it is refused.
            first => matches!(
                first,
                Some(
                    TokenType::TK_SELECT
                        | TokenType::TK_VALUES
                        | TokenType::TK_INSERT
                        | TokenType::TK_UPDATE
                        | TokenType::TK_DELETE
                        | TokenType::TK_DROP
                )
            ),
        }
    })?;
    let is_inline = text[..text.len() - sql.len()].ends_with('`');
    let semicolon = tokens(sql).find(|(_, kind)| *kind == TokenType::TK_SEMI).map(|(span, _)| span.start);
    let prose = || {
        sql.match_indices("\n\n")
            .map(|(at, _)| at)
            .find(|&at| !sql[..at].ends_with(',') && is_prose(sql[at..].trim_start()))
    };
    Some(
        sql[..semicolon.or_else(|| sql.find('`').filter(|_| is_inline)).or_else(prose).unwrap_or(sql.len())]
            .trim(),
    )
}

/// It starts as a sentence does, with a capitalised word that is no keyword.
fn is_prose(paragraph: &str) -> bool {
    tokens(paragraph).next().is_some_and(|(_, kind)| kind == TokenType::TK_ID)
        && paragraph.starts_with(char::is_uppercase)
}
