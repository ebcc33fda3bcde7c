//! Window functions in words: a row's place among others, its neighbours, and totals that run along them.

use super::Wording;
use crate::parse::tree::*;

impl Wording<'_> {
    /// `plain` is the call in words without its window.
    pub(super) fn windowed(&self, plain: &str, call: &Call, window: &Window) -> String {
        let partition = self.operands(&window.partition, "and");
        let rows = if partition.is_empty() {
            "all rows".into()
        } else {
            format!("the rows with the same {partition}")
        };
        if window.order.is_empty() {
            let frame = window.frame.as_ref().map(|frame| self.frame(frame)).unwrap_or_default();
            let link = if looks_at_the_whole_partition(call) { "among" } else { "over" };
            return format!("{plain} {link} {rows}{frame}");
        }
        let sorted = format!("when {rows} are sorted by {}", self.order(&window.order, &[]));
        match (call.name.as_str(), &window.frame) {
            ("rank", _) => format!("{plain} {sorted}, with ties sharing a place"),
            ("dense_rank", _) => format!("{plain} {sorted}, with ties sharing a place and no place skipped"),
            _ if looks_at_the_whole_partition(call) => format!("{plain} {sorted}"),
            (_, Some(frame)) => format!("{plain}{}, {sorted}", self.frame(frame)),
            (_, None) => format!("{plain} so far, up to this row and its ties, {sorted}"),
        }
    }

    fn frame(&self, frame: &Frame) -> String {
        let (start, end) = (self.bound(&frame.start, frame.mode), self.bound(&frame.end, frame.mode));
        let excluded = match frame.excluded {
            FrameExclude::NoOthers => "",
            FrameExclude::CurrentRow => ", leaving out this row",
            FrameExclude::Group => ", leaving out this row and its ties",
            FrameExclude::Ties => ", leaving out this row's ties",
        };
        format!(", from {start} to {end}{excluded}")
    }

    fn bound(&self, bound: &Bound, mode: FrameMode) -> String {
        let distance = |distance: &Expr| match mode {
            FrameMode::Rows if distance.number() == Some(1.0) => "1 row".into(),
            FrameMode::Rows => format!("{} rows", self.operand(distance)),
            FrameMode::Groups => format!("{} sets of tied rows", self.operand(distance)),
            FrameMode::Range => format!("{} in value", self.operand(distance)),
        };
        match bound {
            Bound::First => "the first row".into(),
            Bound::Before(by) => format!("{} before", distance(by)),
            Bound::Current if mode == FrameMode::Rows => "this row".into(),
            Bound::Current => "this row and its ties".into(),
            Bound::After(by) => format!("{} after", distance(by)),
            Bound::Last => "the last row".into(),
        }
    }
}

/// Whatever the frame.
fn looks_at_the_whole_partition(call: &Call) -> bool {
    matches!(
        call.name.as_str(),
        "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist" | "ntile" | "lag" | "lead"
    )
}
