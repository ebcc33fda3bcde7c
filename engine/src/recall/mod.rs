//! What a model is shown without asking: the `brief` when a conversation starts, and the notes that bear on a `prompt`.
//!
//! Both read only the project's folder and `user/`, and write each note through `quoting`.

mod brief;
mod prompt;
mod quoting;

pub use brief::{brief, brief_of, brief_without_store};
pub use prompt::for_prompt;

use worker::restrictions::Restrictions;
use worker::scope::Scope;

use crate::call::Call;
use crate::project::USER_FOLDER;

/// Text for a model.
#[derive(Default)]
pub struct Recalled {
    /// Empty if there is nothing to say.
    pub text: String,
    /// An id for each thing that the text gives: a note's revision, or a hash for one passage of a long note.
    pub given: Vec<i64>,
}

/// The same call, kept to the project's folder and `user/`.
fn within_project<'a>(call: &Call<'a>, project: Option<&str>) -> Call<'a> {
    let folders = project.into_iter().chain([USER_FOLDER]).map(String::from);
    let scope = Some(Scope::outermost(folders.collect()));
    call.renewed().restricted_by(&Restrictions { scope, ..Restrictions::default() })
}
