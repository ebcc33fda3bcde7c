//! What has been learnt of a table's data. It is kept until the file changes.

use std::cell::OnceCell;

use super::contents::Contents;
use super::disclosure::Verdict;
use super::row_count::RowCount;
use super::sample::Sample;

#[derive(Default)]
pub struct OfTable {
    pub row_count: OnceCell<RowCount>,
}

#[derive(Default)]
pub struct OfColumn {
    pub sample: OnceCell<Sample>,
    pub verdict: OnceCell<Verdict>,
    pub contents: OnceCell<Contents>,
}
