//! `backup.json`, which makes a store a backup. It is written first, and says last that the backup is complete.

use serde::{Deserialize, Serialize};
use spoor_model::Partition;
use spoor_store::{Catalog, Inventory, Log, Loss, Manifest, Milestone, Store, StoreError, ZoneLog, decode_json, names};

/// A backup of version 1 has its directives as plain objects, and no branches.
const VERSION: u8 = 2;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Label {
    version: u8,
    /// The manifest of the store that is copied here.
    pub of: Manifest,
    /// When a backup was begun that has not ended.
    pub unfinished_ms: Option<i64>,
    /// The last that did end.
    pub complete: Option<Complete>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Complete {
    /// It holds all that was committed before this.
    pub time_ms: i64,
    /// The number of each partition's snapshot, or 0 where there was no commit.
    pub snapshots: Vec<u64>,
    /// The branch of each, which with its number tells whether a store has grown from it.
    #[serde(default)]
    pub branches: Vec<u64>,
    /// The snapshot of the zones, or number 0 if there never was one.
    #[serde(default)]
    pub zones: Milestone,
}

impl Label {
    /// That of a backup which is about to be made or brought up to date, from a store with this manifest.
    pub fn begun(of: Manifest, complete: Option<Complete>, now_ms: i64) -> Self {
        Self { version: VERSION, of, unfinished_ms: Some(now_ms), complete }
    }

    pub async fn read(store: &Store) -> Result<Option<Self>, StoreError> {
        let path = names::backup_label();
        let Some(bytes) = store.get(&path).await? else { return Ok(None) };
        let label = decode_json(&path, &bytes, |it: &Self| it.version, VERSION)?;
        if label.complete.as_ref().is_some_and(|it| it.snapshots.len() != usize::from(label.of.partitions)) {
            return Err(StoreError::damaged(&path, "it does not list every partition"));
        }
        Ok(Some(label))
    }

    /// The same for a place that is to be copied from. A backup's snapshots do not list what commits beside them do.
    pub async fn read_unmixed(store: &Store) -> Result<Option<Self>, StoreError> {
        let label = Self::read(store).await?;
        if label.is_some() && has_commits(store).await? {
            let refusal = "it is a backup and a store in one, as after one was copied over the other, and taking it \
                           for a backup would lose its newer history: spoor repair makes a store of it";
            return Err(StoreError::Misconfigured(refusal.into()));
        }
        Ok(label)
    }

    pub async fn require(backup: &Store) -> Result<Self, StoreError> {
        let not_a_backup = "it has no backup.json, so it is not a backup: spoor backup makes one of a store, \
                            and of a backup that has lost that file";
        Self::read_unmixed(backup).await?.ok_or_else(|| StoreError::Misconfigured(not_a_backup.into()))
    }

    pub async fn write(&self, store: &Store) -> Result<(), StoreError> {
        store.replace(&names::backup_label(), serde_json::json!(self).to_string().into()).await
    }

    pub fn completed(&self) -> Result<&Complete, StoreError> {
        let refusal = "the backup was interrupted or is still running, and none before it was complete";
        self.complete.as_ref().ok_or_else(|| StoreError::Misconfigured(refusal.into()))
    }
}

/// Whether a compactor has written here. A backup has only snapshots.
pub async fn has_commits(store: &Store) -> Result<bool, StoreError> {
    Ok(store.list(&names::logs()).await?.iter().any(names::is_commit))
}

impl Complete {
    /// Whether it may have some of a loss that no repair has taken from it, given its opened catalog of that partition.
    pub fn may_have(&self, held: &Catalog, loss: &Loss) -> bool {
        !loss.sought_in.contains(&self.time_ms)
            && !held.losses.iter().any(|own| own.is_same_as(loss))
            && (held.items().any(|segment| loss.was_made_of(segment))
                || held
                    .unopened()
                    .iter()
                    .any(|it| loss.is_beside(&it.outline) && loss.window.overlaps(it.outline.window)))
    }

    pub fn partitions(&self) -> impl Iterator<Item = (Partition, Milestone)> {
        let branches = self.branches.iter().copied().chain(std::iter::repeat(0));
        let milestones = self.snapshots.iter().zip(branches).map(|(&number, branch)| Milestone { number, branch });
        Partition::all(u16::MAX).zip(milestones)
    }

    /// Unlike [`Log::load`], it passes over no damage: in a backup there are no commits to fall back on.
    pub async fn catalog(&self, backup: &Store, partition: Partition) -> Result<Catalog, StoreError> {
        match self.snapshots.get(partition.index()) {
            Some(&number @ 1..) => Log::new(backup.clone(), partition).read_snapshot(number).await,
            _ => Ok(Catalog::empty(partition)),
        }
    }

    /// The same for its zones.
    pub async fn zones(&self, backup: &Store) -> Result<ZoneLog, StoreError> {
        match self.zones.number {
            0 => Ok(ZoneLog::default()),
            number => Log::zones(backup.clone()).read_snapshot(number).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_golden_labels_open_and_version_1_is_on_the_first_branch() {
        let labels = [include_str!("../golden/v1.backup.json"), include_str!("../golden/v2.backup.json")];
        let branches = labels.map(|text| {
            let label: Label = serde_json::from_str(text).unwrap();
            label.completed().unwrap().partitions().map(|(_, held)| held.branch != 0).collect::<Vec<_>>()
        });
        assert_eq!(branches, [[false, false], [true, true]]);
    }
}
