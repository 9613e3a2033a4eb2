//! How a service's replicas share partitions: a key-value entry names each partition's holder, and counts for as long as
//! that holder is heard from. Leases only save work. Two owners of one partition are safe, because a commit has one
//! winner, and an alert one id.

use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use spoor_model::Partition;

use crate::{Board, Bus, BusError, Key, Revised, subjects};

/// Whose they are. Each service shares out all partitions among its own replicas.
#[derive(Debug, Clone, Copy)]
pub enum Leases {
    Compactor,
    Alerts,
}

impl Leases {
    pub(crate) fn key(self, partition: Partition) -> Key {
        match self {
            Self::Compactor => Key::Lease(partition),
            Self::Alerts => Key::AlertsLease(partition),
        }
    }

    fn subject(self) -> &'static str {
        match self {
            Self::Compactor => subjects::COMPACTORS,
            Self::Alerts => subjects::ALERTERS,
        }
    }
}

/// One run of one replica.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member(pub u64);

/// What replicas tell each other.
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
    /// Tells every replica, the sender included.
    pub(crate) async fn signal(&self, leases: Leases, signal: Signal) -> Result<(), BusError> {
        self.check_connected()?;
        let body = serde_json::to_vec(&signal).map_err(BusError::unavailable)?;
        Ok(self.client.publish(leases.subject(), body.into()).await?)
    }

    /// What replicas tell each other from now on.
    pub(crate) async fn signals(&self, leases: Leases) -> Result<BoxStream<'static, Signal>, BusError> {
        let messages = self.client.subscribe(leases.subject()).await?;
        Ok(messages.filter_map(async |message| serde_json::from_slice(&message.payload).ok()).boxed())
    }

    /// Whoever took a partition's lease last, unless they gave it up.
    pub(crate) async fn lease(&self, key: Key) -> Result<Revised<Member>, BusError> {
        let Revised { value, revision } = self.get(key).await?;
        let holder = value.and_then(|hex| u64::from_str_radix(str::from_utf8(&hex).ok()?, 16).ok());
        Ok(Revised { value: holder.map(Member), revision })
    }

    /// Takes or gives up a lease if it is still at this revision. See [`Board::put`].
    pub(crate) async fn put_lease(&self, key: Key, revision: u64, holder: Option<Member>) -> Result<(), BusError> {
        let hex = holder.map(|Member(id)| format!("{id:016x}")).unwrap_or_default();
        self.put(key, revision, hex.into()).await
    }
}
