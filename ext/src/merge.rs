//! The three-way merge of a text, by lines.

use similar::{MergeResolution, TextMerge};

use crate::limits::MERGED_LINES;

/// Both sets of changes to `base`. `None` if they change the same line, or a text is too long to compare.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    if [base, ours, theirs].iter().any(|text| text.lines().nth(MERGED_LINES).is_some()) {
        return None;
    }
    // Otherwise adding a line to a text with no last line end would also change the line before it.
    let [base, ours, theirs] = [base, ours, theirs].map(|text| format!("{text}\n"));
    let merge = TextMerge::from_lines(&base, &ours, &theirs);
    let mut merged = String::new();
    for region in merge.regions() {
        let base: Vec<&str> = region.base_range().filter_map(|line| merge.base_line(line)).collect();
        let ours: Vec<&str> = region.ours_range().filter_map(|line| merge.ours_line(line)).collect();
        let theirs: Vec<&str> = region.theirs_range().filter_map(|line| merge.theirs_line(line)).collect();
        merged.extend(match region.resolution() {
            MergeResolution::Conflict if base.is_empty() => both_additions(&ours, &theirs),
            MergeResolution::Conflict => {
                adjoining(&base, &ours, &theirs).or_else(|| adjoining(&base, &theirs, &ours))?
            }
            MergeResolution::Theirs => theirs,
            _ => ours,
        });
    }
    Some(merged.strip_suffix('\n').unwrap_or(&merged).to_owned())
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

/// Changes to neighbouring lines are a conflict in code, but the lines of a note are mostly separate facts. This merges
/// them if `first` changed only the start of `base`, and `second` only the rest.
fn adjoining<'a>(base: &[&str], first: &[&'a str], second: &[&'a str]) -> Option<Vec<&'a str>> {
    let cut = (1..=base.len())
        .chain([0])
        .find(|&cut| first.ends_with(&base[cut..]) && second.starts_with(&base[..cut]))?;
    Some([&first[..first.len() - (base.len() - cut)], &second[cut..]].concat())
}
