//! Removes from the cache what is left of data files that have changed or gone.

use std::fs;

use worker::data_files::copy;

use super::CACHE_FOLDER;
use crate::{limits, paths};

/// It blocks. A copy that is in use or cannot be read is left for the next time.
pub fn remove_outdated_copies() {
    let Ok(Ok(copies)) = paths::in_cache_folder(CACHE_FOLDER).map(fs::read_dir) else { return };
    for path in
        copies.flatten().map(|copy| copy.path()).filter(|path| path.extension() == Some("copy".as_ref()))
    {
        let age = path.metadata().and_then(|file| file.modified()).map(|written| written.elapsed());
        let is_old = matches!(age, Ok(Ok(age)) if age > limits::COPY_LIFE);
        let _ = if is_old { copy::remove(&path) } else { copy::drop_outdated(&path) };
    }
}
