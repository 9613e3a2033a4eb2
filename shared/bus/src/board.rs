//! What services tell each other about their deployment through NATS. It is a trait so that a simulation can stand in.

use std::{sync::Arc, time::Duration};

use async_nats::{
    HeaderMap,
    header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE,
    jetstream::{ErrorCode, kv, stream::RawMessageErrorKind},
};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use spoor_model::Partition;
use spoor_privacy::Directives;

use crate::{
    Bus, BusError, Cues, Seen,
    subjects::{self, Key, Topic},
};

#[derive(Debug, Clone)]
pub struct Revised<T> {
    /// `None` if it was never written, or NATS has lost it.
    pub value: Option<T>,
    /// 0 for one that does not exist.
    pub revision: u64,
}

/// What a NATS shows of its past when it has no [`Key::Deployment`], as one that only version 0.1 has used.
#[derive(Debug, Clone, Default)]
pub struct Traces {
    /// Random, and the same for every service that asks.
    pub id: u64,
    /// A compactor has worked on it, or it has been given directives.
    pub is_used: bool,
    /// The sum of the directives that version 0.1 has left in it, if there were any.
    pub directives: Option<Directives>,
    /// The streams that have been purged, with their epochs. The store that holds what was purged names those.
    pub purged: Vec<(Partition, u64)>,
    /// Likewise those that a compactor has read. Its store names no other epoch for them.
    pub read: Vec<(Partition, u64)>,
}

/// Asks the running compactors to leave a sign in their store, or to take it away again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// Names the sign.
    pub nonce: u64,
    /// Whether it is to be there.
    pub is_present: bool,
}

/// Tells whoever sent a [`Probe`] that it has been carried out.
pub type ProbeDone = futures_util::future::BoxFuture<'static, ()>;

/// The bucket, and the compactors behind it.
#[async_trait]
pub trait Board: Send + Sync {
    async fn get(&self, key: Key) -> Result<Revised<Bytes>, BusError>;

    /// Writes an entry if its revision is still this. Servers report a lost race in more than one way, so any error
    /// means that the entry should be read again.
    async fn put(&self, key: Key, revision: u64, body: Vec<u8>) -> Result<(), BusError>;

    /// See [`Bus::key_cues`].
    async fn watch(&self, keys: Vec<Key>, poll: Duration) -> Cues;

    /// Looks for signs of an earlier life.
    async fn traces(&self) -> Result<Traces, BusError>;

    /// Gives a stream of a copied NATS, whose id is now `nats`, an epoch of its own, unless it has done so before. What
    /// it holds is [shared](crate::StreamState::shared) with the original, but for what differs from what was `seen`.
    async fn fork_stream(&self, partition: Partition, nats: u64, seen: Seen) -> Result<(), BusError>;

    /// True if a compactor has carried it out.
    async fn probe(&self, probe: Probe) -> bool;

    /// The probes that are sent for as long as the stream is held.
    async fn probes(&self) -> Result<BoxStream<'static, (Probe, ProbeDone)>, BusError>;
}

impl dyn Board + '_ {
    pub async fn read<T: DeserializeOwned>(&self, key: Key) -> Result<Revised<T>, BusError> {
        let Revised { value, revision } = self.get(key).await?;
        let value = value.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        Ok(Revised { value: value.map_err(|error| BusError::unavailable(format_args!("{key:?}: {error}")))?, revision })
    }

    /// See [`Board::put`].
    pub async fn write(&self, key: Key, revision: u64, value: &(impl Serialize + Sync)) -> Result<(), BusError> {
        self.put(key, revision, serde_json::to_vec(value).map_err(BusError::unavailable)?).await
    }
}

impl Bus {
    pub fn board(&self) -> Arc<dyn Board> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Board for Bus {
    /// Asks the bucket's leader, since a replica's answer may be stale. The bucket is created if it is missing.
    async fn get(&self, key: Key) -> Result<Revised<Bytes>, BusError> {
        self.check_connected()?;
        let bucket = self.jetstream.get_stream_no_info(subjects::LEASES).await?;
        let error = match bucket.get_last_raw_message_by_subject(&subjects::key(key)).await {
            Ok(entry) => return Ok(Revised { value: Some(entry.payload), revision: entry.sequence }),
            Err(error) => error,
        };
        match error.kind() {
            RawMessageErrorKind::NoMessageFound => {}
            RawMessageErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                let (bucket, num_replicas) = (subjects::BUCKET.into(), self.config.replicas);
                self.jetstream.create_key_value(kv::Config { bucket, num_replicas, ..kv::Config::default() }).await?;
            }
            _ => return Err(error.into()),
        }
        Ok(Revised { value: None, revision: 0 })
    }

    async fn put(&self, key: Key, revision: u64, body: Vec<u8>) -> Result<(), BusError> {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, revision.to_string());
        self.jetstream.publish_with_headers(subjects::key(key), headers, body.into()).await?.await?;
        Ok(())
    }

    async fn watch(&self, keys: Vec<Key>, poll: Duration) -> Cues {
        self.key_cues(keys, poll).await
    }

    async fn traces(&self) -> Result<Traces, BusError> {
        let summed = self.get(Key::SummedDirectives).await?.value;
        let directives = summed.and_then(|summed| serde_json::from_slice::<Directives>(&summed).ok());
        let directives = directives.filter(|directives| directives.count > 0);
        let is_used = directives.is_some() || self.get(Key::Directives).await?.value.is_some();
        let mut traces = Traces { directives, is_used, ..Traces::default() };
        for partition in self.partitions() {
            let stream = self.stream_state(Topic::Events(partition)).await?;
            if partition.index() == 0 {
                traces.id = stream.epoch;
            }
            traces.purged.extend((stream.first > 1).then_some((partition, stream.epoch)));
            let is_read = stream.first > 1 || self.get(Key::Lease(partition)).await?.value.is_some();
            traces.read.extend(is_read.then_some((partition, stream.epoch)));
            traces.is_used |= is_read;
        }
        Ok(traces)
    }

    async fn fork_stream(&self, partition: Partition, nats: u64, seen: Seen) -> Result<(), BusError> {
        self.fork(partition, nats, seen).await
    }

    async fn probe(&self, probe: Probe) -> bool {
        self.client.request(subjects::PROBES, serde_json::json!(probe).to_string().into()).await.is_ok()
    }

    async fn probes(&self) -> Result<BoxStream<'static, (Probe, ProbeDone)>, BusError> {
        let probes = self.questions(subjects::PROBES.into()).await?.map(|(probe, request)| {
            (probe, Box::pin(async move { drop(request.reply(Bytes::new()).await) }) as ProbeDone)
        });
        Ok(probes.boxed())
    }
}
