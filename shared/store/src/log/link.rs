//! What ties an entry to those before it, so that a fork can be told from a continuation.

use serde::{Deserialize, Serialize};

/// Past this many, the oldest branches are forgotten, and a backup from that far back is no longer recognised.
const MAX_BRANCHES: usize = 1024;

/// A state that replaces all before it is numbered at least this far above them, so that no reader steps there entry
/// by entry, and no entry that is still on its way reaches it.
const LEAP: u64 = 1000;

/// The place of an entry, or of the state after it, in its log. Version 1 of each format had only the first fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// One more than the entry before. The first is 1, and 0 stands for none.
    pub number: u64,
    /// Random. It names this entry among all that might have taken its number.
    #[serde(default)]
    pub writer: u64,
    /// The `writer` of the entry before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<u64>,
    /// Random, and the same for the entries that one writer makes without reading the log again. A log that was
    /// rolled back and went on therefore has the old numbers on another branch.
    #[serde(default)]
    pub branch: u64,
    /// In a state or a snapshot, the first number and the id of each branch that leads here, oldest first. They
    /// prove descent from entries that have long been trimmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<(u64, u64)>,
}

/// How far a log had come, in a form that a later state can be held against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Milestone {
    /// See [`Link::number`].
    pub number: u64,
    /// See [`Link::branch`].
    pub branch: u64,
}

impl Link {
    /// The link of the entry that follows.
    pub fn next(&self, writer: u64, branch: u64) -> Self {
        Self { number: self.number + 1, writer, previous: Some(self.writer), branch, branches: Vec::new() }
    }

    /// The link of a snapshot that follows this state under a much higher number, on a branch of its own.
    pub fn leap(&self, number: u64, branch: u64) -> Self {
        let mut link = self.clone();
        link.advance(&Self { number, writer: branch, previous: None, branch, branches: Vec::new() });
        link
    }

    /// The link for a state that is to replace the whole log. `highest` is the highest number known anywhere.
    pub fn leap_past(&self, highest: u64) -> Self {
        self.leap((highest.max(self.number) + LEAP).next_multiple_of(LEAP), random_id())
    }

    /// Moves a state's link on to an entry or a snapshot.
    pub fn advance(&mut self, entry: &Self) {
        let mut branches = std::mem::take(&mut self.branches);
        if !entry.branches.is_empty() {
            branches.clone_from(&entry.branches);
        } else if entry.number > 0 && branches.last().is_none_or(|(_, id)| *id != entry.branch) {
            branches.push((self.number + 1, entry.branch));
            branches.drain(..branches.len().saturating_sub(MAX_BRANCHES));
        }
        *self = Self { branches, ..entry.clone() };
    }

    /// Whether an entry with the next number was made on top of this state.
    pub fn leads_to(&self, entry: &Self) -> bool {
        entry.previous.is_none_or(|previous| previous == self.writer)
    }

    pub fn milestone(&self) -> Milestone {
        Milestone { number: self.number, branch: self.branch }
    }

    /// Whether this state is the one at `milestone`, or has grown from it.
    pub fn has_passed(&self, milestone: Milestone) -> bool {
        let branch = self.branches.iter().rfind(|(first, _)| *first <= milestone.number);
        milestone.number == 0
            || milestone.number <= self.number && branch.is_some_and(|(_, id)| *id == milestone.branch)
    }
}

/// A random number of 53 bits, so that any reader of JSON keeps all of them.
pub fn random_id() -> u64 {
    rand::random::<u64>() >> 11
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(mut link: Link, entries: u64, branch: u64) -> Link {
        (0..entries).for_each(|nth| link.advance(&link.next(branch * 100 + nth, branch)));
        link
    }

    #[test]
    fn a_log_that_was_rolled_back_and_went_on_has_not_passed_what_it_lost() {
        let older = grown(Link::default(), 3, 1);
        let newer = grown(grown(older.clone(), 2, 1), 2, 2);
        assert!(newer.has_passed(older.milestone()) && newer.has_passed(newer.milestone()));
        for other in [older.clone(), grown(older.clone(), 9, 3), grown(older.leap(1000, 4), 2, 5)] {
            assert!(other.has_passed(older.milestone()) && !other.has_passed(newer.milestone()), "{other:?}");
        }
    }

    #[test]
    fn a_snapshot_of_version_1_begins_the_first_branch() {
        let mut link = Link::default();
        link.advance(&serde_json::from_str(r#"{"number":64,"writer":9}"#).unwrap());
        let link = grown(link, 5, 7);
        assert_eq!([60, 64, 65].map(|number| link.has_passed(Milestone { number, branch: 0 })), [true, true, false]);
    }
}
