//! Names the files of a folder: by their stems, and by as much more of their paths as it takes to tell them apart.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use analysis::text::composed;
use worker::data_files::DataFile;

pub fn stem(path: &Path) -> String {
    composed(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// `sales`, `sales_2025` and `sales_2025_csv` for `2025/sales.csv`.
pub fn possible(root: &Path, file: &Path) -> Vec<String> {
    let bare = DataFile::allowed_name(&stem(file));
    let folders = file.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    let with_folders =
        folders.fold(bare.clone(), |name, folder| format!("{name}_{}", composed(&folder.to_string_lossy())));
    let with_extension = format!("{with_folders}_{}", file.extension().unwrap_or_default().display());
    vec![bare, with_folders, with_extension]
}

/// Picks one of each file's [`possible`] names, or else numbers the last. All files that share a name move on to their
/// next, so that a name does not pass from one file to another.
pub fn assign(possible: &[Vec<String>], taken: &[&str]) -> Vec<String> {
    let taken: HashSet<String> = taken.iter().map(|name| name.to_ascii_lowercase()).collect();
    let mut names: Vec<String> = possible.iter().map(|names| names[0].clone()).collect();
    for round in 1.. {
        let mut counts = HashMap::new();
        for name in names.iter().chain(&taken) {
            *counts.entry(name.to_ascii_lowercase()).or_insert(0) += 1;
        }
        let shared: Vec<usize> =
            (0..names.len()).filter(|&index| counts[&names[index].to_ascii_lowercase()] > 1).collect();
        if shared.is_empty() {
            break;
        }
        for index in shared {
            names[index] = possible[index]
                .get(round)
                .cloned()
                .unwrap_or_else(|| format!("{}_{}", names[index], index + 1));
        }
    }
    names
}
