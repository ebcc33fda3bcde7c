//! Names the files of a folder: by their stems, and by as much more of their paths as it takes to tell them apart.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use analysis::text::composed;
use worker::data_files::DataFile;

use crate::paths;

pub fn stem(path: &Path) -> String {
    composed(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// `sales`, or else `sales_2025` for `2025/sales.csv`, or else `sales_2025_csv`. All files that share a name move on
/// to their next, so that a name does not pass from one file to another.
pub fn assign(folder: &Path, files: &[PathBuf], taken: &[&str]) -> Vec<String> {
    let root = paths::canonical(folder).unwrap_or_else(|_| folder.into());
    let mut names: Vec<String> = files.iter().map(|file| DataFile::allowed_name(&stem(file))).collect();
    let folders = |_, file: &Path| {
        let relative = file.strip_prefix(&root).unwrap_or(file).parent().unwrap_or(Path::new(""));
        relative.iter().map(|part| format!("_{}", composed(&part.to_string_lossy()))).collect()
    };
    let extension = |_, file: &Path| format!("_{}", file.extension().unwrap_or_default().display());
    let number = |index: usize, _: &Path| format!("_{}", index + 1);
    let suffixes: [&dyn Fn(usize, &Path) -> String; 3] = [&folders, &extension, &number];
    for suffix in suffixes.into_iter().chain(std::iter::repeat(suffixes[2])) {
        let mut counts = HashMap::new();
        for name in names.iter().map(String::as_str).chain(HashSet::<&str>::from_iter(taken.iter().copied()))
        {
            *counts.entry(name.to_ascii_lowercase()).or_insert(0) += 1;
        }
        let shared: Vec<usize> =
            (0..names.len()).filter(|&index| counts[&names[index].to_ascii_lowercase()] > 1).collect();
        if shared.is_empty() {
            break;
        }
        for index in shared {
            names[index] += &suffix(index, &files[index]);
        }
    }
    names
}
