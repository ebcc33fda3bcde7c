//! Reads the examples that stand beside each rule. [`Rule::examples`] describes their format.

use std::sync::LazyLock;

use analysis::checks::{Rule, all_rules};

/// Wrong SQL, a part of its warning, and right SQL, from all the examples. Other tests mangle these statements.
pub static MISTAKES: LazyLock<Vec<(&str, &str, &str)>> = LazyLock::new(|| {
    let mut mistakes = Vec::new();
    for example in all_rules().flat_map(examples) {
        mistakes.extend(example.correct_sql().map(|right| (example.wrong, example.warns, right)));
    }
    mistakes
});

#[derive(Default)]
pub struct Example {
    pub wrong: &'static str,
    pub asked: Option<&'static str>,
    pub warns: &'static str,
    pub fixed: Option<&'static str>,
    pub advised: Option<&'static str>,
    pub gives: Option<&'static str>,
    pub right: Vec<&'static str>,
}

impl Example {
    pub fn correct_sql(&self) -> impl Iterator<Item = &'static str> {
        self.fixed.into_iter().chain(self.advised).chain(self.right.iter().copied())
    }
}

pub fn examples(rule: &Rule) -> Vec<Example> {
    let mut examples = Vec::new();
    for line in rule.examples.trim().lines() {
        match (line.trim().split_once(": "), examples.last_mut()) {
            (Some(("wrong", wrong)), _) => examples.push(Example { wrong, ..Example::default() }),
            (Some(("asked", question)), Some(example)) => example.asked = Some(question),
            (Some(("warns", part)), Some(example)) => example.warns = part,
            (Some(("fixed", sql)), Some(example)) => example.fixed = Some(sql),
            (Some(("advised", sql)), Some(example)) => example.advised = Some(sql),
            (Some(("gives", sql)), Some(example)) => example.gives = Some(sql),
            (Some(("right", sql)), Some(example)) => example.right.push(sql),
            _ => panic!("{}: cannot read the example line {line:?}", rule.name),
        }
    }
    let is_complete = |example: &Example| {
        let follows_advice =
            example.fixed.is_some() || example.gives.is_some() || example.wrong.starts_with("DELETE");
        !example.warns.is_empty() && follows_advice
    };
    assert!(
        !examples.is_empty() && examples.iter().all(is_complete),
        "{} needs an example, and each needs a `warns` line and a `fixed` line, or `advised` and `gives`",
        rule.name
    );
    examples
}
