//! SQLite's rule for the type that a column or a CAST converts to: <https://sqlite.org/datatype3.html>, 3.1.

#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    Integer,
    Text,
    /// Converts nothing.
    Blob,
    Real,
    Numeric,
}

impl Affinity {
    pub fn of_type(type_name: &str) -> Self {
        let name = type_name.to_ascii_uppercase();
        let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has_any(&["INT"]) {
            Self::Integer
        } else if has_any(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has_any(&["BLOB"]) {
            Self::Blob
        } else if has_any(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }

    pub fn of_column(declared_type: &str) -> Self {
        if declared_type.is_empty() { Self::Blob } else { Self::of_type(declared_type) }
    }

    /// Whether it turns `'1998'` into a number.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Real | Self::Numeric)
    }
}
