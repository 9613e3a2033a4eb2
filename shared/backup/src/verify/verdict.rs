//! What a check of a store has found, and how much the store holds.

use serde::Serialize;
use spoor_model::Partition;
use spoor_store::{Fault, Gap, Log, Segment, Store, StoreError};

/// What [`verify`](crate::verify) found. Only `faults` means that something is wrong with the store.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub partitions: u16,
    /// The commits and snapshots that were sound.
    pub commits: u64,
    /// The segments that count, sound or not.
    pub segments: Amount,
    /// The sessions in the sound ones.
    pub sessions: u64,
    pub points: u64,
    /// Removed segments that are waiting to be deleted.
    pub garbage: Amount,
    /// Objects that no commit lists.
    pub orphans: Vec<String>,
    /// Their total size.
    pub orphan_bytes: u64,
    /// The losses from the streams that the commits record.
    pub gaps: Vec<RecordedGap>,
    /// If the store holds a complete backup, when that was begun.
    pub backup_ms: Option<i64>,
    /// When a backup into it was begun that has not ended.
    pub unfinished_backup_ms: Option<i64>,
    /// What is missing, damaged or inconsistent.
    pub faults: Vec<Fault>,
    /// What the atlases list.
    pub terrain: TerrainAmount,
    pub zones: u64,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Amount {
    pub count: u64,
    /// The size of all their objects.
    pub bytes: u64,
}

impl Amount {
    pub(crate) fn add(&mut self, segment: &Segment) {
        self.count += 1;
        self.bytes += segment.bytes + segment.positions_bytes;
    }
}

#[derive(Debug, Serialize)]
pub struct RecordedGap {
    pub partition: Partition,
    #[serde(flatten)]
    pub gap: Gap,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct TerrainAmount {
    /// Each world's surfaces count apart.
    pub surfaces: u64,
    pub chunks: u64,
    /// The size of the packs.
    pub bytes: u64,
}

/// Adds up the atlases. It passes over one that cannot be read, which [`verify`](crate::verify) names.
pub async fn terrain_amount(store: &Store, partitions: u16) -> Result<TerrainAmount, StoreError> {
    let mut amount = TerrainAmount::default();
    for partition in Partition::all(partitions) {
        let atlas = match Log::atlases(store.clone(), partition).load().await {
            Err(StoreError::Unreadable { .. }) => continue,
            atlas => atlas?,
        };
        for sheet in &atlas.sheets {
            amount.surfaces += 1;
            amount.chunks += sheet.chunks;
            amount.bytes += sheet.packs.iter().map(|pack| pack.bytes).sum::<u64>();
        }
    }
    Ok(amount)
}
