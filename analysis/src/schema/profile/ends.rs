//! The two ends of a series of values, kept as the values go by.

use rusqlite::types::Value;

/// The values with the lowest and the highest key.
pub struct Ends<Key>(Option<[(Key, Value); 2]>);

impl<Key> Default for Ends<Key> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Key: PartialOrd + Clone> Ends<Key> {
    pub fn add(&mut self, key: &Key, value: &Value) {
        let end = || (key.clone(), value.clone());
        let [low, high] = self.0.get_or_insert_with(|| [end(), end()]);
        if *key < low.0 {
            *low = end();
        } else if *key > high.0 {
            *high = end();
        }
    }

    pub fn lowest(&self) -> Option<&Value> {
        Some(&self.0.as_ref()?[0].1)
    }

    pub fn keys(&self) -> Option<[Key; 2]> {
        Some(self.0.clone()?.map(|(key, _)| key))
    }

    pub fn values(&self) -> Option<[Value; 2]> {
        Some(self.0.clone()?.map(|(_, value)| value))
    }
}

#[derive(Default)]
pub struct NumberEnds {
    pub all: Ends<f64>,
    /// A 0 or a -1 often stands for "never" among moments.
    pub positive: Ends<f64>,
}

impl NumberEnds {
    pub fn add(&mut self, number: f64, value: &Value) {
        self.all.add(&number, value);
        if number > 0.0 {
            self.positive.add(&number, value);
        }
    }
}
