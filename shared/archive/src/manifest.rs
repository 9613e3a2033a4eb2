//! `spoor.json`: the partition count that a store was first used with, and whose store it is.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use spoor_format::wire::DecodeError;

use crate::{ArchiveError, Store, names};

const VERSION: u8 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u8,
    pub partitions: u16,
    /// Random. It tells one deployment's backups from another's.
    #[serde(default)]
    pub deployment: String,
}

impl Manifest {
    pub fn encode(&self) -> Bytes {
        serde_json::json!(self).to_string().into()
    }
}

impl Store {
    /// How many partitions the store has, or `None` if nothing was ever written to it.
    pub async fn partition_count(&self) -> Result<Option<u16>, ArchiveError> {
        Ok(self.manifest().await?.map(|manifest| manifest.partitions))
    }

    pub(crate) async fn manifest(&self) -> Result<Option<Manifest>, ArchiveError> {
        let path = names::manifest();
        let Some(bytes) = self.get(&path).await? else { return Ok(None) };
        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(|cause| ArchiveError::damaged(&path, cause))?;
        if manifest.version > VERSION {
            let newer = DecodeError::Newer { found: manifest.version, supported: VERSION };
            return Err(ArchiveError::unreadable(&path, newer));
        }
        Ok(Some(manifest))
    }

    /// What a reader checks at start: that the store does not have another partition count.
    pub async fn check_partitions(&self, partitions: u16) -> Result<(), ArchiveError> {
        match self.partition_count().await? {
            Some(recorded) if recorded != partitions => Err(ArchiveError::Misconfigured(format!(
                "the store has {recorded} partitions, but this service is set to {partitions}: \
                 start it with --partitions {recorded}"
            ))),
            _ => Ok(()),
        }
    }

    /// What a writer does at start: records the partition count, and checks that the store refuses to create an
    /// object twice, since every commit relies on that.
    pub async fn prepare_for_writing(&self, partitions: u16) -> Result<(), ArchiveError> {
        self.check_partitions(partitions).await?;
        let path = names::manifest();
        let deployment = format!("{:016x}", rand::random::<u64>());
        let manifest = Manifest { version: VERSION, partitions, deployment }.encode();
        self.create(&path, manifest.clone()).await?;
        if self.create(&path, manifest).await? {
            return Err(ArchiveError::Misconfigured(
                "the store overwrote an object that it was told only to create (If-None-Match: *), \
                 so commits would not be safe in it: use a store that supports conditional writes"
                    .into(),
            ));
        }
        self.check_partitions(partitions).await
    }
}
