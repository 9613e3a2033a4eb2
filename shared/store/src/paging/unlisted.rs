//! The segments that a restore or a repair has left in the store without listing them, such as those that it has hidden.
//!
//! What a damaged page listed is sought by the range of its names, and these may lie in that range. They can be any
//! number, but most were written one after another, so only the ends of each such row of names are kept.

use std::{cmp::Reverse, sync::Arc};

use serde::{Deserialize, Serialize};

/// Past this many, the rows with the fewest names are forgotten.
const MAX_RANGES: usize = 1024;

/// Ranges of names, in order, in which no segment of history counts. One of the audit log may, since a restore keeps that.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unlisted(Arc<Vec<(String, String)>>);

impl Unlisted {
    /// From the names of segments, each with whether it counts.
    pub(crate) fn of(mut names: Vec<(&str, bool)>) -> Self {
        names.sort_unstable();
        let mut rows = Vec::from_iter(names.split(|(_, counts)| *counts).filter(|row| !row.is_empty()));
        rows.sort_by_key(|row| Reverse(row.len()));
        rows.truncate(MAX_RANGES);
        rows.sort_unstable_by_key(|row| row[0]);
        Self(Arc::new(rows.into_iter().map(|row| (row[0].0.into(), row[row.len() - 1].0.into())).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn covers(&self, name: &str) -> bool {
        let range = self.0.get(self.0.partition_point(|(_, last)| last.as_str() < name));
        range.is_some_and(|(first, _)| first.as_str() <= name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_covers_no_name_that_counts_and_keeps_the_longest_rows() {
        let names = Vec::from_iter((0..4 * MAX_RANGES).map(|number| format!("{number:05}")));
        let counts = |number: usize| number < 3 * MAX_RANGES && number % 2 == 1;
        let unlisted = Unlisted::of(names.iter().enumerate().map(|(nth, name)| (&**name, counts(nth))).collect());
        assert_eq!(unlisted.0.len(), MAX_RANGES);
        assert!(names.iter().enumerate().all(|(nth, name)| !(counts(nth) && unlisted.covers(name))));
        assert!(names[3 * MAX_RANGES..].iter().all(|name| unlisted.covers(name)));
    }
}
