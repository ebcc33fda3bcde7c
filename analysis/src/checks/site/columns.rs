//! What a check may ask about columns. The answers come from profiles, which are kept between calls.

use super::Site;
use crate::checks::quoting::QUOTED_CHARS;
use crate::moments::Moment;
use crate::parse::tree::{Expr, Origin};
use crate::schema::{Disclosure, Link, Marker, Profile, Shape, Table};

const QUOTED_KEYS: usize = 12;

impl Site<'_> {
    /// That of the whole table, if it is not too large.
    pub fn profile<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        let profile = origin.table.profile(origin.column, self.learner)?;
        if !profile.is_whole {
            self.examination.note_sampled(origin.table.sql_name());
        }
        Some(profile)
    }

    /// For facts about most of a column's values, which need no look at the rest.
    pub fn sample<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        origin.table.sample(origin.column, self.learner)
    }

    pub fn shape_of_column(&self, origin: &Origin) -> Option<Shape> {
        let sample = self.sample(origin)?;
        Some(if sample.present() > 0 { sample.shape } else { self.profile(origin)?.shape })
    }

    /// The values that stand for a missing one in the column, with their counts.
    pub fn markers(&self, origin: &Origin) -> Vec<(Marker, u64)> {
        let (Some(profile), Some(disclosure)) = (self.profile(origin), self.disclosure(origin)) else {
            return Vec::new();
        };
        let mut markers = disclosure.markers(profile);
        // Among words, 'None' may be a category.
        if profile.shape == Shape::Text {
            markers.retain(|&(marker, count)| marker.is_blank() || (profile.nulls == 0 && count > 1));
        }
        markers
    }

    /// The commonest keys of a column of JSON, as SQL literals.
    pub fn json_keys(&self, origin: &Origin) -> Vec<String> {
        let (Some(json), Some(disclosure)) =
            (origin.table.json(origin.column, self.learner), self.disclosure(origin))
        else {
            return Vec::new();
        };
        json.keys
            .iter()
            .filter_map(|key| disclosure.clear_key(key))
            .take(QUOTED_KEYS)
            .map(|key| key.shown(QUOTED_CHARS))
            .collect()
    }

    /// Most of its values are shared by several rows.
    pub fn is_category(&self, origin: &Origin) -> bool {
        self.sample(origin)
            .is_some_and(|sample| sample.distinct.is_some_and(|distinct| 2 * distinct <= sample.present()))
    }

    pub fn is_unique(&self, origin: &Origin) -> bool {
        origin.table.is_unique(origin.column, self.learner)
    }

    pub fn links(&self, child: &Table, parent: &Table) -> Vec<Link> {
        child.links_to(parent, self.learner)
    }

    pub fn moment<'e>(&self, expr: &'e Expr) -> Option<Moment<'e>> {
        Moment::of(expr, self.learner)
    }

    pub fn disclosure<'o>(&'o self, origin: &'o Origin) -> Option<Disclosure<'o>> {
        origin.table.disclosure(origin.column, self.learner)
    }
}
