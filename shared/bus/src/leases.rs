//! How compactors share partitions: a key-value entry names each partition's holder, and counts for as long as that
//! holder is heard from. Leases only save work. Two owners of one partition are safe, because a commit has one winner.

use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use spoor_model::Partition;

use crate::{Board, Bus, BusError, Key, Revised, subjects};

/// One run of one compactor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member(pub u64);

/// What compactors tell each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Signal {
    /// It has started, or given up a lease. The others answer, and look at the leases at once.
    Changed(Member),
    Alive(Member),
    /// It is still there, but cannot reach the store. Others that can should do its share.
    Unfit(Member),
    /// It has stopped, and its leases are void.
    Gone(Member),
}

impl Bus {
    /// Tells every compactor, the sender included.
    pub async fn signal(&self, signal: Signal) -> Result<(), BusError> {
        self.check_connected()?;
        let body = serde_json::to_vec(&signal).map_err(BusError::unavailable)?;
        Ok(self.client.publish(subjects::COMPACTORS, body.into()).await?)
    }

    /// What compactors tell each other from now on.
    pub async fn signals(&self) -> Result<BoxStream<'static, Signal>, BusError> {
        let messages = self.client.subscribe(subjects::COMPACTORS).await?;
        Ok(messages.filter_map(async |message| serde_json::from_slice(&message.payload).ok()).boxed())
    }

    /// Whoever took a partition's lease last, unless they gave it up.
    pub async fn lease(&self, partition: Partition) -> Result<Revised<Member>, BusError> {
        let Revised { value, revision } = self.get(Key::Lease(partition)).await?;
        let holder = value.and_then(|hex| u64::from_str_radix(str::from_utf8(&hex).ok()?, 16).ok());
        Ok(Revised { value: holder.map(Member), revision })
    }

    /// Takes or gives up a lease if it is still at this revision. See [`Board::put`].
    pub async fn put_lease(&self, partition: Partition, revision: u64, holder: Option<Member>) -> Result<(), BusError> {
        let hex = holder.map(|Member(id)| format!("{id:016x}")).unwrap_or_default();
        self.put(Key::Lease(partition), revision, hex.into()).await
    }
}
