//! The commit: the one atomic step by which a partition's state changes.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use spoor_datasets::DatasetId;
pub use spoor_model::ProducerMark;
use spoor_model::{BackfillId, InstanceId, InstanceLog, Kind, Mark, Partition, PlayerId, ProducerId, Surface, Window};
use spoor_paths::{Progress, SessionId, SessionInfo};
use spoor_privacy::Erasure;

use crate::{Link, LogEntry, LogId, MergeGroup, Paging, Segment};

/// What changed in a partition since the commit before. A snapshot has the same form, and holds all that has
/// changed since the beginning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Commit {
    pub partition: Partition,
    #[serde(flatten)]
    pub link: Link,
    pub time_ms: i64,
    /// Segments that exist from now on, in the order in which their pieces were cut.
    pub added: Vec<Arc<Segment>>,
    /// Segments that no longer count.
    pub removed: Vec<Arc<Segment>>,
    /// The names of removed segments, pages and runs whose objects have been deleted.
    #[serde(default)]
    pub deleted: Vec<String>,
    /// In a snapshot, the removed segments whose objects have not.
    #[serde(default)]
    pub garbage: Vec<Garbage>,
    /// When this log took charge of the store, by its first commit or by a restore. Objects that are older are
    /// never swept. Absent where it does not change.
    #[serde(default)]
    pub born_ms: Option<i64>,
    /// The erasures that have reached a new stage, by their numbers.
    #[serde(default)]
    pub erasures: BTreeMap<u64, Erasing>,
    /// Where to take up the stream. It is given whole, except perhaps for its open sessions.
    pub checkpoint: Checkpoint,
    /// Producers' marks as of [`Checkpoint::resume`].
    pub marks: BTreeMap<ProducerId, ProducerMark>,
    /// What is known of recordings besides their marks, as of [`Checkpoint::resume`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub recordings: BTreeMap<ProducerId, Recording>,
    /// What was learnt of instances up to [`Checkpoint::applied`].
    pub instances: BTreeMap<InstanceId, InstanceLog>,
    /// The instances of which retention forgets the worlds that were over by a time, or without a time, everything.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub forgotten: BTreeMap<InstanceId, Option<i64>>,
    /// Parts of the stream that were gone before they were stored.
    pub gaps: Vec<Gap>,
    /// What a repair has given up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Loss>,
    #[serde(default, skip_serializing_if = "Paging::is_empty")]
    pub paging: Paging,
}

/// History that was stored, and of which a repair found no sound copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// See [`Segment::dataset`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<DatasetId>,
    pub instance: InstanceId,
    pub surface: Surface,
    pub window: Window,
    /// The first and the last commit that wrote any of it, unless all that is known of it is a hole in a session.
    pub commits: Option<(u64, u64)>,
    /// When the backups were made from which a repair has taken all that they had of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sought_in: Vec<i64>,
}

impl Loss {
    /// A stretch of time, of which it is not known which commits wrote it.
    pub fn during((dataset, instance, surface): MergeGroup, window: Window) -> Self {
        Self { dataset, instance, surface, window, commits: None, sought_in: Vec::new() }
    }

    pub fn of(segment: &Segment) -> Self {
        Self { commits: Some((segment.rank(), segment.written_for())), ..Self::during(segment.group(), segment.window) }
    }

    /// Whether both are the same history, wherever each has been sought.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Self { sought_in: self.sought_in.clone(), ..other.clone() } == *self
    }

    /// Whether a segment is of the same dataset, instance and surface.
    pub fn is_beside(&self, segment: &Segment) -> bool {
        (self.dataset, &self.instance, &self.surface) == (segment.dataset, &segment.instance, &segment.surface)
    }

    /// Whether a segment may be the lost one, or one that was merged into it.
    pub fn was_made_of(&self, segment: &Segment) -> bool {
        self.is_beside(segment)
            && self.window.overlaps(segment.window)
            && self.commits.is_some_and(|(first, last)| first <= segment.rank() && segment.written_for() <= last)
    }
}

/// Play that a repair has found in segments whose commits are lost, and that the stream may bring a second time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Covered {
    /// See [`Segment::dataset`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<DatasetId>,
    pub instance: InstanceId,
    pub player: Option<PlayerId>,
    pub kind: Kind,
    pub window: Window,
    /// What was accepted after this is new.
    pub repaired_ms: i64,
}

/// An erasure that the partition's owner has taken up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erasing {
    pub erasure: Erasure,
    pub stage: Stage,
}

/// The stages of an erasure, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Segments may still hold what it covers.
    Rewriting {
        /// Those whose rank is no more than this.
        commit: u64,
    },
    /// No segment that counts does, but removed ones, old commits and the stream may.
    Deleting {
        /// The segments and commits up to this one.
        commit: u64,
    },
    /// Nothing does.
    Done,
}

/// A segment that no longer counts, and waits for the questions that may still be reading it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Garbage {
    /// The time of the commit that removed it.
    pub removed_ms: i64,
    /// Where its objects are.
    pub segment: Arc<Segment>,
}

/// All that a compactor needs, with the stream, to go on where another stopped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    /// Which life of the stream the sequences refer to.
    pub epoch: u64,
    /// The last message that has been read.
    pub applied: u64,
    /// NATS stored no message up to `applied` later than this, which tells them from others with their sequences.
    pub stored_ns: i64,
    /// The oldest message that an open session still needs, or the next to come.
    pub resume: u64,
    /// The sessions that were open after message `applied`.
    pub open: Vec<OpenSession>,
    /// Only in a commit whose `open` has just the sessions that have begun or changed since the one before: those that
    /// have ended. A catalog's checkpoint is always whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<Vec<SessionId>>,
    /// The list of open sessions was lost, so the messages up to this one are read a second time. Otherwise it is 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reread: u64,
    /// It comes from a backup, so a stream that has moved on since is no cause for alarm.
    #[serde(default)]
    pub restored: bool,
    /// The streams that were read before this one, and that may come back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<LeftStream>,
    /// What is stored already, although it lies beyond `applied`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covered: Vec<Covered>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// Where a stream was left when another took its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LeftStream {
    /// Which life of the stream it was.
    pub epoch: u64,
    /// The oldest message that `open` needs, or the next to come.
    pub resume: u64,
    /// The last message that had been read.
    pub applied: u64,
    /// The first and the last of its messages that have been stored from a copy of it since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied: Option<(u64, u64)>,
    pub left_ms: i64,
    /// The sessions with samples that were in no segment and in nobody's memory.
    pub open: Vec<OpenSession>,
}

/// A session that replay must refill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenSession {
    pub session: SessionInfo,
    pub instance: InstanceId,
    pub surface: Surface,
    /// Its lane, if it is not live.
    pub backfill: Option<BackfillId>,
    /// Whether it keeps every sample as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub verbatim: bool,
    /// How much of it is in segments.
    pub progress: Option<Progress>,
    /// Its first sample that is in no segment, if there is one.
    pub first_unwritten: Option<StreamPlace>,
}

/// One event in a stream. Places compare in stream order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StreamPlace {
    pub sequence: u64,
    /// Its index in the request, counted on through the requests that share the message.
    pub index: u32,
}

/// What tells whether an event of a recording, although below its mark, is to be stored again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    /// Its mark had last risen then when this was begun, so what earlier erasures took of it is not known.
    pub known_since_ms: i64,
    /// The latest runs that have sent it, and when each was first accepted.
    pub runs: Vec<(u64, i64)>,
    /// By the numbers of its instances' erasures.
    pub holes: BTreeMap<u64, Hole>,
}

/// The events of a recording that an erasure has met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hole {
    /// The last of them, if there were any.
    pub up_to: Option<Mark>,
    /// How far they have been sent again.
    pub filled: Option<Mark>,
}

/// Messages that were lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    pub noticed_ms: i64,
    /// The life of the stream that they belonged to.
    pub epoch: u64,
    /// The first that is missing.
    pub first: u64,
    /// The last that is missing, if that is known.
    pub last: Option<u64>,
    /// It was met on taking up a restored store, and raised no alert.
    #[serde(default)]
    pub expected: bool,
}

impl LogEntry for Commit {
    const MAGIC: &[u8; 4] = b"SPCM";

    fn log(&self) -> LogId {
        LogId::Commits(self.partition)
    }

    fn link(&self) -> &Link {
        &self.link
    }
}
