//! `spoor.json`: whose store it is, which NATS writes to it, and the partition count that it was first used with.

use bytes::Bytes;
use object_store::path::Path;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use spoor_model::wire::DecodeError;

use crate::{Store, StoreError, names};

/// A store of version 1 has its directives as plain objects, and names no NATS.
const VERSION: u8 = 2;

/// What a store says of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    version: u8,
    /// Fixed when the store is begun.
    pub partitions: u16,
    /// Random. It tells this store and its backups from any other. It also keys the public ids of worlds, so it never
    /// goes into an answer.
    #[serde(default)]
    pub deployment: String,
    /// When it was last restored or repaired, which alone may take its logs back. 0 for never.
    #[serde(default)]
    pub restored_ms: i64,
    /// The deployment of the store that this one was restored over, whose NATS goes on with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// A restore has begun to change it and has not ended, so some logs may be the backup's and some not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restoring: bool,
    /// `None` in a backup, and until a compactor has started on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
}

/// The NATS whose compactors write to a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub nats: u64,
    /// Random, and new after each attempt to take the store over. It names the objects of the next attempt.
    pub turn: u64,
    /// NATS knows it, and a copy of that NATS from before it does not. 0 until a writer has given one.
    #[serde(default)]
    pub stamp: u64,
}

impl Manifest {
    /// That of a store which is begun now.
    pub fn new(partitions: u16) -> Self {
        let deployment = format!("{:032x}", rand::random::<u128>());
        Self { version: VERSION, partitions, deployment, ..Self::default() }
    }

    /// Whether both belong to one deployment.
    pub fn is_of(&self, other: &Self) -> bool {
        (self.partitions, &self.deployment) == (other.partitions, &other.deployment)
    }

    /// Whether that NATS is the one that writes to it.
    pub fn is_held_by(&self, nats: u64) -> bool {
        self.holder.is_some_and(|holder| holder.nats == nats)
    }

    /// Fails if a restore has left the store half done.
    pub fn check_whole(&self) -> Result<(), StoreError> {
        let refusal =
            "a restore into the store is under way, or was interrupted: wait for it, or run spoor restore again";
        if self.is_restoring { Err(StoreError::Misconfigured(refusal.into())) } else { Ok(()) }
    }

    /// Fails if a service is set to another partition count.
    pub fn check_partitions(&self, partitions: u16) -> Result<(), StoreError> {
        match self.partitions {
            recorded if recorded != partitions => Err(StoreError::Misconfigured(format!(
                "the store has {recorded} partitions, but this service is set to {partitions}: \
                 start it with --partitions {recorded}"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_current(&self) -> bool {
        self.version == VERSION
    }

    pub(crate) fn upgraded(self) -> Self {
        Self { version: VERSION, ..self }
    }

    /// That of a backup of this store.
    pub fn copied(self) -> Self {
        Self { holder: None, replaces: None, ..self.upgraded() }
    }

    /// That of a store into which this backup has been restored, given the one that it had.
    pub fn restored_over(self, own: Option<Self>, now_ms: i64) -> Self {
        let before_ms = own.iter().map(|own| own.restored_ms).fold(self.restored_ms, i64::max);
        let (holder, replaces) = match own {
            Some(own) if own.is_of(&self) => (own.holder, own.replaces),
            own => (None, own.map(|own| own.deployment)),
        };
        Self { restored_ms: now_ms.max(before_ms + 1), replaces, holder, ..self.upgraded() }
    }

    fn encode(&self) -> Bytes {
        serde_json::json!(self).to_string().into()
    }
}

/// Reads an object of plain JSON, unless its `version` is above the one that is `supported`.
pub fn decode_json<T>(path: &Path, bytes: &[u8], version: fn(&T) -> u8, supported: u8) -> Result<T, StoreError>
where
    T: DeserializeOwned,
{
    let read = serde_json::from_slice(bytes).map_err(|cause| StoreError::damaged(path, cause))?;
    let newer = || StoreError::unreadable(path, DecodeError::newer_version(version(&read), supported));
    if version(&read) > supported { Err(newer()) } else { Ok(read) }
}

impl Store {
    /// What the store says of itself, or `None` if nothing was ever written to it.
    pub async fn manifest(&self) -> Result<Option<Manifest>, StoreError> {
        let path = names::manifest();
        let bytes = self.get_ungated(&path).await?;
        bytes.map(|bytes| decode_json(&path, &bytes, |it: &Manifest| it.version, VERSION)).transpose()
    }

    pub async fn is_backup(&self) -> Result<bool, StoreError> {
        self.exists(&names::backup_label()).await
    }

    /// Whether it holds any history or order, whatever has become of its manifest.
    pub async fn has_contents(&self) -> Result<bool, StoreError> {
        for prefix in names::contents() {
            if !self.list(&prefix).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives an empty store its manifest. False if another writer was first.
    pub async fn begin(&self, manifest: &Manifest) -> Result<bool, StoreError> {
        self.create(&names::manifest(), manifest.encode()).await
    }

    /// Checks that a store which has been begun refuses to create an object twice, since every log relies on that.
    pub async fn check_conditional_writes(&self, manifest: &Manifest) -> Result<(), StoreError> {
        // Other bytes with the same meaning, so that a store which takes them is none the worse.
        if self.create(&names::manifest(), [&manifest.encode()[..], b"\n"].concat().into()).await? {
            return Err(StoreError::Misconfigured(
                "the store overwrote an object that it was told only to create (If-None-Match: *), \
                 so commits would not be safe in it: use a store that supports conditional writes"
                    .into(),
            ));
        }
        Ok(())
    }

    /// Tells running services that a log is being given a new state.
    pub async fn note_restore(&self, now_ms: i64) -> Result<(), StoreError> {
        let manifest = self.manifest().await?.ok_or_else(StoreError::not_a_store)?;
        self.replace_manifest(&manifest.clone().restored_over(Some(manifest), now_ms)).await
    }

    pub async fn replace_manifest(&self, manifest: &Manifest) -> Result<(), StoreError> {
        self.replace(&names::manifest(), manifest.encode()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_golden_manifests_open() {
        let [first, second]: [Manifest; 2] =
            [include_str!("../golden/v1.spoor.json"), include_str!("../golden/v2.spoor.json")]
                .map(|text| serde_json::from_str(text).unwrap());
        assert!(first.is_of(&second) && !first.is_current() && second.is_current());
        assert_eq!(
            (first.partitions, first.holder, second.holder),
            (8, None, Some(Holder { nats: 5, turn: 6, stamp: 0 }))
        );
    }
}
