//! Says which mistakes a statement could have but was not checked for, and how to have that done.

use super::base::Obstacle;
use super::rules::all_rules;
use crate::text::listed;

/// More are left out, since a list of every rule gives a model nothing to act on.
const MAX_NAMED_RULES: usize = 4;

#[derive(Default)]
pub struct Unchecked {
    rules: Vec<(&'static str, Obstacle)>,
    lacks_profiles: bool,
    pub has_skipped_the_rest: bool,
}

impl Unchecked {
    pub fn add(&mut self, rule: &'static str, obstacle: Option<Obstacle>) {
        if obstacle == Some(Obstacle::NoProfile) {
            self.lacks_profiles = true;
        } else if self.rules.iter().all(|(known, _)| *known != rule) {
            self.rules.extend(obstacle.map(|obstacle| (rule, obstacle)));
        }
    }

    pub fn into_sentences(self, sampled_columns: &[String]) -> Vec<String> {
        let sentence = |&(name, obstacle): &(&str, Obstacle)| {
            let (reason, advice) = match obstacle {
                Obstacle::TooSlow | Obstacle::NoProfile => {
                    ("that would take too long", " To check it, run the query on fewer rows.")
                }
                Obstacle::NotRun => ("the statement was not run", " query_database checks it."),
                Obstacle::OnTheStore => ("a query on the store is not run a second time", ""),
                Obstacle::NotSeparable => ("that part cannot be run on its own", ""),
            };
            let mistake = all_rules().find(|rule| rule.name == name)?.finds;
            Some(format!("Not checked for this mistake, because {reason}: {mistake}{advice}"))
        };
        let mut sentences: Vec<String> =
            self.rules.iter().filter_map(sentence).take(MAX_NAMED_RULES).collect();
        if self.rules.len() > MAX_NAMED_RULES {
            sentences.push(format!("Nor for {} other mistakes.", self.rules.len() - MAX_NAMED_RULES));
        }
        if self.lacks_profiles {
            sentences.push(
                "There was no time to see what some of the columns hold. get_schema shows that.".into(),
            );
        }
        if self.has_skipped_the_rest {
            sentences
                .push("The remaining checks were skipped. Fix the warnings, and send the SQL again.".into());
        }
        if !sampled_columns.is_empty() {
            sentences.push(format!(
                "Only a sample of {} was read, so a rare value in another form, such as 'NA', would be missed.",
                listed(sampled_columns, "and")
            ));
        }
        sentences
    }
}
