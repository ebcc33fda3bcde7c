//! What a rule consists of.

use super::comparison::Comparison;
use super::select::SelectContext;
use super::warning::Warning;
use crate::parse::tree::{Expr, Join, Window};

/// One kind of mistake. `finds` also goes into `unchecked`. The other texts are for `docs/checks.md` and the tests.
pub struct Rule {
    /// In kebab-case. It stays the same from one release to the next.
    pub name: &'static str,
    pub finds: &'static str,
    /// Why the mistake matters.
    pub why: &'static str,
    pub(crate) check: Check,
    /// Lines of `label: text`, which `tests/analysis/rules.rs` runs. The manual shows the first `wrong`.
    ///
    /// - `wrong`: SQL that this rule must warn about. The lines up to the next `wrong` belong to it.
    /// - `asked`: the question that is sent with the SQL, if the rule needs one.
    /// - `warns`: a part of the warning.
    /// - `fixed`: SQL whose rows `suggested_sql` must give. Without this line, there must be no suggestion.
    /// - `advised`: with no `fixed`, the SQL after the warning's advice is followed. It must cause no warning.
    /// - `gives`: other SQL for the right rows, which `advised` must give.
    /// - `right`: correct or similar SQL, which must cause no warning.
    pub examples: &'static str,
}

/// A rule's function, by the part of a SELECT that it is called on.
pub enum Check {
    EachComparison(fn(&SelectContext, Comparison) -> Option<Warning>),
    EachExpression(fn(&SelectContext, &Expr) -> Option<Warning>),
    EachJoin(fn(&SelectContext, &Join) -> Option<Warning>),
    /// Called on each call of a window function.
    EachWindow(fn(&SelectContext, &Expr, &Window) -> Option<Warning>),
    EachSelect(fn(&SelectContext) -> Option<Warning>),
    /// Called once for each SELECT, and may return several warnings.
    Custom(fn(&SelectContext) -> Vec<Warning>),
}

impl Rule {
    pub(crate) fn run(&self, cx: &SelectContext) -> Vec<Warning> {
        let mut warnings = match self.check {
            Check::EachComparison(check) => cx.comparisons().filter_map(|part| check(cx, part)).collect(),
            Check::EachExpression(check) => cx.nodes().filter_map(|part| check(cx, part)).collect(),
            Check::EachJoin(check) => cx.core.from.iter().filter_map(|part| check(cx, part)).collect(),
            Check::EachWindow(check) => {
                cx.windows().filter_map(|(call, over)| check(cx, call, over)).collect()
            }
            Check::EachSelect(check) => Vec::from_iter(check(cx)),
            Check::Custom(check) => check(cx),
        };
        for warning in &mut warnings {
            warning.rule = self.name;
        }
        warnings
    }
}
