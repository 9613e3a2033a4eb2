//! The stream of each partition: creating it, asking after it, and purging it.

use async_nats::jetstream::{
    ErrorCode,
    context::{CreateStreamErrorKind, GetStreamErrorKind},
    stream::{Config, DiscardPolicy, Info, RawMessageErrorKind, StorageType, Stream},
};
use serde::{Deserialize, Serialize};
use spoor_track::Partition;

use crate::{Bus, BusError, subjects};

/// A stream as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StreamState {
    /// Differs when the stream has been created again, and its sequence has started over.
    pub epoch: u64,
    /// The sequence of the oldest message, or one past the newest if there is none.
    pub first: u64,
    /// The sequence of the newest message that there ever was.
    pub last: u64,
    /// The size of its messages.
    pub bytes: u64,
    /// The size at which it refuses more.
    pub max_bytes: u64,
}

/// How far a stream has been read. Sequences alone do not say, because a stream that is created again, restored, or
/// cut short by a power failure gives them out a second time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Seen {
    /// See [`StreamState::epoch`].
    pub epoch: u64,
    /// The last message that was read.
    pub last: u64,
    /// NATS stored none of the messages up to `last` later than this.
    pub stored_ns: i64,
}

/// Kept in the stream's description, which every version of NATS has.
#[derive(Serialize, Deserialize)]
struct Identity {
    partitions: u16,
    epoch: u64,
}

impl Bus {
    /// Asks after a partition's stream, and creates it if it is missing.
    pub async fn stream_state(&self, partition: Partition) -> Result<StreamState, BusError> {
        self.check_connected()?;
        let info = match self.jetstream.get_stream(subjects::stream(partition)).await {
            Ok(stream) => stream.cached_info().clone(),
            Err(error) => match error.kind() {
                GetStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                    self.create_stream(partition).await?
                }
                _ => return Err(BusError::unavailable(format_args!("JetStream does not answer ({error})"))),
            },
        };
        let identity: Identity =
            serde_json::from_str(info.config.description.as_deref().unwrap_or_default()).map_err(|_| {
                BusError::Misconfigured(format!(
                    "the stream {} was not created by Spoor, or its description was changed",
                    info.config.name
                ))
            })?;
        if identity.partitions != self.config.partitions {
            return Err(BusError::Misconfigured(format!(
                "this deployment has {0} partitions, but this service is set to {1}: start it with --partitions {0}",
                identity.partitions, self.config.partitions
            )));
        }
        Ok(StreamState {
            epoch: identity.epoch,
            first: if info.state.messages == 0 { info.state.last_sequence + 1 } else { info.state.first_sequence },
            last: info.state.last_sequence,
            bytes: info.state.bytes,
            max_bytes: u64::try_from(info.config.max_bytes).unwrap_or(u64::MAX),
        })
    }

    /// Removes the messages up to `seen.last`, unless others have taken their place.
    pub async fn purge(&self, partition: Partition, seen: Seen) -> Result<(), BusError> {
        let state = self.stream_state(partition).await?;
        if seen.last >= state.first && self.divergence(partition, &state, seen).await?.is_none() {
            self.stream(partition).await?.purge().sequence(seen.last + 1).await.map_err(BusError::unavailable)?;
        }
        Ok(())
    }

    /// The first sequence that was seen and no longer stands for the same message, if there is one.
    pub(crate) async fn divergence(
        &self,
        partition: Partition,
        state: &StreamState,
        seen: Seen,
    ) -> Result<Option<u64>, BusError> {
        if state.epoch != seen.epoch {
            return Ok(Some(1));
        }
        let stream = self.stream(partition).await?;
        // A binary search that tries the end first, where a sound stream settles it at once.
        let (mut old_below, mut new_from) = (state.first, state.last.min(seen.last) + 1);
        let mut probe = new_from - 1;
        while old_below < new_from {
            let message = stream.get_raw_message(probe).await.map_err(BusError::unavailable)?;
            if message.time.unix_timestamp_nanos() > seen.stored_ns.into() {
                new_from = probe;
            } else {
                old_below = probe + 1;
            }
            probe = old_below.midpoint(new_from);
        }
        Ok((new_from <= seen.last).then_some(new_from))
    }

    /// The sequence of the newest message that is no backfill, or 0.
    pub(crate) async fn last_live(&self, partition: Partition) -> Result<u64, BusError> {
        let subject = subjects::events(partition, false);
        match self.stream(partition).await?.get_last_raw_message_by_subject(&subject).await {
            Ok(message) => Ok(message.sequence),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(0),
            Err(error) => Err(BusError::unavailable(error)),
        }
    }

    async fn stream(&self, partition: Partition) -> Result<Stream<()>, BusError> {
        self.jetstream.get_stream_no_info(subjects::stream(partition)).await.map_err(BusError::unavailable)
    }

    async fn create_stream(&self, partition: Partition) -> Result<Info, BusError> {
        let identity = Identity { partitions: self.config.partitions, epoch: rand::random::<u64>() >> 11 };
        let config = Config {
            name: subjects::stream(partition),
            description: serde_json::to_string(&identity).ok(),
            subjects: vec![subjects::all_events(partition)],
            storage: StorageType::File,
            discard: DiscardPolicy::New,
            max_bytes: i64::try_from(self.config.stream_max_bytes).unwrap_or(i64::MAX),
            num_replicas: self.config.replicas,
            ..Config::default()
        };
        let error = match self.jetstream.create_stream(config).await {
            Ok(stream) => return Ok(stream.cached_info().clone()),
            Err(error) => error,
        };
        // Another service may have created it in the meantime.
        if let Ok(stream) = self.jetstream.get_stream(subjects::stream(partition)).await {
            return Ok(stream.cached_info().clone());
        }
        let advice = match error.kind() {
            CreateStreamErrorKind::JetStream(cause) => match cause.error_code() {
                ErrorCode::STORAGE_RESOURCES_EXCEEDED => "give NATS more disk, or lower --stream-max-bytes",
                ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => "replicas need a NATS cluster",
                _ => return Err(BusError::unavailable(error)),
            },
            _ => return Err(BusError::unavailable(error)),
        };
        Err(BusError::Misconfigured(format!("cannot create the stream of partition {partition} ({error}): {advice}")))
    }
}
