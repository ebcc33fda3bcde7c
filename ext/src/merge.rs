//! The three-way merge of a text, by lines.

use std::collections::HashSet;

use similar::{Algorithm, DiffTag, MergeResolution, TextMerge, capture_diff_slices};

use crate::limits::MERGED_LINES;

/// Both sets of changes to `base`. `None` if they change the same line, or a text is too long to compare.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge_with(base, ours, theirs, None)
}

/// As [`merge`], but where the changes clash, or there is no base, the lines of both are kept. `marker` is a line that
/// parts ours from theirs.
pub fn merge_keeping_both(base: Option<&str>, ours: &str, theirs: &str, marker: &str) -> String {
    let marker = format!("{marker}\n");
    base.and_then(|base| merge_with(base, ours, theirs, Some(&marker))).unwrap_or_else(|| {
        let [ours, theirs] = [ours, theirs].map(with_line_end);
        let [ours, theirs] = [&ours, &theirs].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        joined(&union(&ours, &theirs, &marker))
    })
}

fn merge_with(base: &str, ours: &str, theirs: &str, marker: Option<&str>) -> Option<String> {
    if [base, ours, theirs].iter().any(|text| text.lines().nth(MERGED_LINES).is_some()) {
        return None;
    }
    let [base, ours, theirs] = [base, ours, theirs].map(with_line_end);
    let merge = TextMerge::from_lines(&base, &ours, &theirs);
    let mut merged = Vec::new();
    for region in merge.regions() {
        let base: Vec<&str> = region.base_range().filter_map(|line| merge.base_line(line)).collect();
        let ours: Vec<&str> = region.ours_range().filter_map(|line| merge.ours_line(line)).collect();
        let theirs: Vec<&str> = region.theirs_range().filter_map(|line| merge.theirs_line(line)).collect();
        merged.extend(match region.resolution() {
            MergeResolution::Conflict if base.is_empty() => both_additions(&ours, &theirs),
            MergeResolution::Conflict if includes(&base, &ours, &theirs) => ours,
            MergeResolution::Conflict if includes(&base, &theirs, &ours) => theirs,
            MergeResolution::Conflict => adjoining(&base, &ours, &theirs)
                .or_else(|| adjoining(&base, &theirs, &ours))
                .or_else(|| Some(union(&ours, &theirs, marker?)))?,
            MergeResolution::Theirs => theirs,
            _ => ours,
        });
    }
    Some(joined(&merged))
}

/// Otherwise adding a line to a text with no last line end would also change the line before it.
fn with_line_end(text: &str) -> String {
    format!("{text}\n")
}

fn joined(lines: &[&str]) -> String {
    let mut text = lines.concat();
    text.pop();
    text
}

/// Our lines, and those of theirs that we lack, each in its place. Doing it again with the result adds nothing.
fn union<'a>(ours: &[&'a str], theirs: &[&'a str], marker: &'a str) -> Vec<&'a str> {
    let [in_ours, in_theirs] = [ours, theirs].map(|lines| lines.iter().collect::<HashSet<_>>());
    let parts = if ours.len().max(theirs.len()) > MERGED_LINES {
        vec![(DiffTag::Replace, 0..ours.len(), 0..theirs.len())]
    } else {
        capture_diff_slices(Algorithm::Myers, ours, theirs).iter().map(|part| part.as_tag_tuple()).collect()
    };
    let mut lines = Vec::new();
    for (_, our_part, their_part) in parts {
        let (our_part, their_part) = (&ours[our_part], &theirs[their_part]);
        lines.extend(our_part);
        if their_part.iter().any(|line| !in_ours.contains(line)) {
            lines.extend(our_part.iter().any(|line| !in_theirs.contains(line)).then_some(marker));
            lines.extend(their_part);
        }
    }
    lines
}

/// Lines that each side added at one place: ours and then theirs, unless one side has all of the other's.
fn both_additions<'a>(ours: &[&'a str], theirs: &[&'a str]) -> Vec<&'a str> {
    let (shorter, longer) = if ours.len() < theirs.len() { (ours, theirs) } else { (theirs, ours) };
    if longer.windows(shorter.len().max(1)).any(|lines| lines == shorter) {
        longer.to_vec()
    } else {
        [ours, theirs].concat()
    }
}

/// Whether `whole` has made every change that `part` has, as it does once the two have been merged.
fn includes(base: &[&str], whole: &[&str], part: &[&str]) -> bool {
    let [base, whole, part] = [base, whole, part].map(|lines| lines.iter().collect::<HashSet<_>>());
    // A line that one side deleted may be one that the other changed.
    !part.is_subset(&base)
        && base.symmetric_difference(&part).all(|line| whole.contains(line) == part.contains(line))
}

/// Changes to neighbouring lines are a conflict in code, but the lines of a note are mostly separate facts. This merges
/// them if `first` changed only the start of `base`, and `second` only the rest.
fn adjoining<'a>(base: &[&str], first: &[&'a str], second: &[&'a str]) -> Option<Vec<&'a str>> {
    let cut = (1..=base.len())
        .chain([0])
        .find(|&cut| first.ends_with(&base[cut..]) && second.starts_with(&base[..cut]))?;
    Some([&first[..first.len() - (base.len() - cut)], &second[cut..]].concat())
}
