//! A segment as the catalog lists it: some paths or records of one instance and surface.

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use spoor_datasets::DatasetId;
use spoor_model::{InstanceId, Surface, Window, wire::DecodeError};
use spoor_paths::track::Index;

use crate::names;

/// See [`Segment::group`].
pub type MergeGroup = (Option<DatasetId>, InstanceId, Surface);

/// What the catalog knows of a segment: enough to pass it over, and to check what is read from it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Segment {
    /// Unique in the store.
    pub name: String,
    /// The dataset of its records, or `None` if it holds paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<DatasetId>,
    /// The instance's true name.
    pub instance: InstanceId,
    /// The surface's true name.
    pub surface: Surface,
    /// From its first point or record to its last.
    pub window: Window,
    /// The earliest start of its sessions, which may be before its first point.
    pub first_start_ms: i64,
    /// The earliest start of the sessions that end in it. To find out how a session ended, a reader looks only at
    /// segments where this is early enough.
    pub first_ended_start_ms: Option<i64>,
    /// The length of its main object, which is the `.track` or the `.records`.
    #[serde(rename = "trackBytes")]
    pub bytes: u64,
    /// The length of that object's head, which tells who is in it and when.
    pub head_bytes: u32,
    /// The checksum of its head.
    pub head_checksum: u32,
    /// The length of the `.positions` object.
    pub positions_bytes: u64,
    /// Its CRC-32, since the format has none.
    pub positions_checksum: u32,
    /// The memory that its records take once they are decoded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record_bytes: Option<u64>,
    /// In a dataset of state: before this time, retention has left in it only what still stood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folded_ms: Option<i64>,
    /// If it replaces others, the commit that first stored the oldest of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_commit: Option<u64>,
}

impl Segment {
    /// The entry for a `.track` object that has no `.positions` beside it.
    pub fn describing(name: String, index: &Index) -> Self {
        let ended = index.entries().filter(|entry| entry.end.is_some());
        Self {
            name,
            dataset: None,
            instance: index.instance.clone(),
            surface: index.surface.clone(),
            window: index.entries().map(|entry| entry.window).reduce(Window::union).unwrap_or(Window::at(0)),
            first_start_ms: index.entries().map(|entry| entry.session.start_ms).min().unwrap_or_default(),
            first_ended_start_ms: ended.map(|entry| entry.session.start_ms).min(),
            bytes: index.object_bytes(),
            head_bytes: index.head_bytes,
            head_checksum: index.checksum,
            positions_bytes: 0,
            positions_checksum: 0,
            record_bytes: None,
            folded_ms: None,
            first_commit: None,
        }
    }

    /// Sorts a surface's segments as their pieces were cut, which is the order that `.positions` objects join in.
    pub fn rank(&self) -> u64 {
        self.first_commit.unwrap_or_else(|| self.written_for())
    }

    /// Sorts them by rank, and those of one commit as it listed them.
    pub fn order(&self) -> (u64, u64, usize, &str) {
        (self.rank(), self.written_for(), self.name.len(), &self.name)
    }

    /// From the earliest start of its sessions to its last point: the time whose sessions it tells something of.
    pub fn reach(&self) -> Window {
        Window { from_ms: self.first_start_ms, ..self.window }
    }

    /// The commit that added it.
    pub fn written_for(&self) -> u64 {
        names::commit_of(&self.name)
    }

    /// Whether it is of a dataset of state, whose records do not expire by their age alone.
    pub fn holds_state(&self) -> bool {
        self.dataset.is_some_and(|dataset| dataset.state().is_some())
    }

    /// What the segments that may be merged with it have in common.
    pub fn group(&self) -> MergeGroup {
        (self.dataset, self.instance.clone(), self.surface.clone())
    }

    /// Fails for a head that is sound in itself, but is another than the one that was committed.
    pub(super) fn check_head(&self, checksum: u32) -> Result<(), DecodeError> {
        let swapped = || DecodeError::damaged("it is not the object that was committed");
        if checksum == self.head_checksum { Ok(()) } else { Err(swapped()) }
    }

    pub fn path(&self) -> Path {
        let extension = if self.dataset.is_some() { "records" } else { "track" };
        names::segment_object(&self.instance, &self.surface, &self.name, extension)
    }

    pub fn positions_path(&self) -> Path {
        names::segment_object(&self.instance, &self.surface, &self.name, "positions")
    }

    /// Where all of its objects lie, the main one first.
    pub fn paths(&self) -> Vec<Path> {
        [self.path()].into_iter().chain(self.dataset.is_none().then(|| self.positions_path())).collect()
    }
}
