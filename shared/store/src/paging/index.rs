//! A partition's index of segments by player.
//!
//! New rows join one run of recent rows. When that grows large, the rows of one range of keys move on to that range's
//! *shard*. So a player's rows are in two runs, however large the index is. The rows of a removed segment are *dead*:
//! readers pass over them, and they are left out when their run is next written.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{PackedRow, Paging, Row, Run};
use crate::{Commit, Segment, StoreError, names};

/// Which segments have their rows in the index. Names sort by their commits, so a new segment's is the greatest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Indexed {
    /// Those with names up to this one,
    pub up_to: String,
    /// except for these, whose heads could not be read.
    pub skipped: Vec<Arc<Segment>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlayerIndex {
    pub indexed: Indexed,
    pub recent: Option<Arc<Run>>,
    /// In order. If there are any, every key is in one.
    pub shards: Vec<Arc<Run>>,
    /// See [`Paging::dead`].
    dead: BTreeMap<String, u64>,
}

impl Indexed {
    /// Whether the index has come as far as the segment of this name.
    pub fn has_passed(&self, name: &str) -> bool {
        name <= self.up_to.as_str()
    }
}

impl PlayerIndex {
    pub fn is_begun(&self) -> bool {
        self.recent.is_some()
    }

    pub fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.recent.iter().chain(&self.shards)
    }

    /// The shard that a key belongs to, once there are any.
    pub fn shard_of(&self, key: u32) -> Option<&Arc<Run>> {
        self.shards.get(self.shards.partition_point(|shard| shard.range().1 < key))
    }

    /// The frames that have all the rows of some keys.
    pub fn frames_of(&self, keys: &[u32]) -> Vec<(&Arc<Run>, usize)> {
        let mut frames = BTreeMap::new();
        for key in keys {
            for run in self.recent.iter().chain(self.shard_of(*key)) {
                frames.extend(run.frame_of(*key).map(|frame| ((run.keys, frame), (run, frame))));
            }
        }
        frames.into_values().collect()
    }

    /// The live rows of some keys, from frames of one of its runs.
    pub fn rows(&self, run: &Run, frames: &[u8], keys: &[u32]) -> Result<Vec<Row>, StoreError> {
        let rows = self.packed_rows(run, frames, |key| keys.contains(&key))?;
        rows.iter().map(PackedRow::unpacked).collect::<Result<_, _>>().map_err(|cause| run.part.unreadable(cause))
    }

    /// The same as they are stored.
    pub fn packed_rows(
        &self,
        run: &Run,
        frames: &[u8],
        wants: impl Fn(u32) -> bool,
    ) -> Result<Vec<PackedRow>, StoreError> {
        let mut rows = run.decode(frames, wants)?;
        rows.retain(|row| !self.dead.contains_key(row.segment()));
        Ok(rows)
    }

    /// How many removed segments it has to remember.
    pub fn dead_segments(&self) -> usize {
        self.dead.len()
    }

    /// The runs that may have dead rows, oldest first. A run is made of the catalog as of the commit before its own.
    pub fn stale_runs(&self) -> Vec<&Arc<Run>> {
        let lives = BTreeSet::from_iter(self.dead.iter().map(|(name, removed)| (names::commit_of(name), *removed)));
        let mut runs = Vec::from_iter(self.runs());
        runs.sort_by_cached_key(|run| run.part.written_for());
        let (mut lives, mut last_removal) = (lives.into_iter().peekable(), 0);
        runs.retain(|run| {
            let number = run.part.written_for();
            while let Some((_, removed)) = lives.next_if(|(added, _)| *added < number) {
                last_removal = last_removal.max(removed);
            }
            number <= last_removal
        });
        runs
    }

    /// Has `commit` give the index up, so that it is made anew.
    pub fn give_up(&self, commit: &mut Commit) {
        commit.paging.retired.extend(self.runs().map(|run| run.part.clone()));
        commit.paging.indexed = Some(Indexed::default());
    }

    /// Notes that commit `number` has removed a segment.
    pub(crate) fn remove(&mut self, segment: &Segment, number: u64) {
        let skipped = &mut self.indexed.skipped;
        if let Some(place) = skipped.iter().position(|it| it.name == segment.name) {
            skipped.remove(place);
        } else if self.indexed.has_passed(&segment.name) {
            self.dead.insert(segment.name.clone(), number);
        }
    }

    pub(crate) fn apply(&mut self, Paging { runs, indexed, retired, dead, .. }: &Paging) {
        let retired = HashSet::<_>::from_iter(retired.iter().map(|part| part.name()));
        self.shards.retain(|shard| !retired.contains(shard.part.name()));
        self.recent.take_if(|recent| retired.contains(recent.part.name()));
        for run in runs {
            if run.keys.is_some() { self.shards.push(run.clone()) } else { self.recent = Some(run.clone()) }
        }
        self.shards.sort_by_key(|shard| shard.keys);
        indexed.iter().for_each(|indexed| self.indexed = indexed.clone());
        self.dead.extend(dead.clone());

        let written = BTreeSet::from_iter(self.runs().map(|run| run.part.written_for()));
        self.dead
            .retain(|name, removed| written.range(names::commit_of(name) + 1..).next().is_some_and(|it| it <= removed));
    }

    pub(crate) fn snapshot(&self) -> Paging {
        let indexed = self.is_begun().then(|| self.indexed.clone());
        Paging { runs: self.runs().cloned().collect(), indexed, dead: self.dead.clone(), ..Paging::default() }
    }
}
