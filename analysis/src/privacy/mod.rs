//! What may not be volunteered: credentials, and personal contact or identity details.
//!
//! A value is private by the name that it goes under (`names`), by its own form (`forms`), by a label before
//! it in JSON or free text (`labels`), or by a quoted name elsewhere in structured text (`quoted`). A [`Rule`] puts
//! those together for one column. Stored values reach a description, a context or a warning only through
//! `schema::Disclosure`, which applies that rule.
//!
//! None of this limits what a query may select.

mod forms;
mod labels;
mod names;
mod quoted;
mod rule;
mod vocabulary;

pub use names::{Claim, is_name_of_secret};
pub use rule::Rule;

use std::ops::Range;

/// Stands where something private was left out.
pub const NOT_SHOWN: &str = "[not shown]";

#[derive(Clone, Copy, PartialEq)]
pub enum Private {
    Credential,
    /// Long and random. It may be a token or a hash, or only an id.
    RandomText,
    Email,
    Phone,
    StreetAddress,
    Postcode,
    NetworkAddress,
    IdentityNumber,
    CardNumber,
    AccountNumber,
    BirthDate,
}

impl Private {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Credential => "credentials",
            Self::RandomText => "tokens or hashes",
            Self::Email => "email addresses",
            Self::Phone => "phone numbers",
            Self::StreetAddress => "addresses",
            Self::Postcode => "postcodes",
            Self::NetworkAddress => "network addresses",
            Self::IdentityNumber => "identity numbers",
            Self::CardNumber => "payment card details",
            Self::AccountNumber => "account numbers",
            Self::BirthDate => "dates of birth",
        }
    }

    pub fn is_secret(self) -> bool {
        matches!(self, Self::Credential | Self::RandomText)
    }
}

/// A private part of a text.
struct Finding {
    kind: Private,
    span: Range<usize>,
}

/// They may overlap.
fn findings(text: &str) -> Vec<Finding> {
    let mut findings = forms::find(text);
    findings.extend(labels::find(text));
    findings.extend(quoted::find(text));
    findings
}

/// `text` with `[not shown]` in place of each part that has a private form, or that follows a label such as
/// `password=`. It is for text of unknown origin, such as an error in which SQLite quotes a stored value.
pub fn redacted(text: &str) -> String {
    let mut findings = findings(text);
    findings.sort_by_key(|finding| finding.span.start);
    let (mut result, mut copied) = (String::new(), 0);
    for Finding { span, .. } in findings {
        if span.start >= copied {
            result += &text[copied..span.start];
            result += NOT_SHOWN;
        }
        copied = copied.max(span.end);
    }
    result + &text[copied..]
}
