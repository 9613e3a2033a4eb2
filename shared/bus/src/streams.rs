//! The stream of each partition: creating it, asking after it, and purging it.

use async_nats::jetstream::{
    ErrorCode,
    context::{CreateStreamErrorKind, GetStreamErrorKind},
    stream::{Config, DiscardPolicy, Info, StorageType},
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

    /// Removes the messages below `sequence`, unless the stream is no longer the one of `epoch`.
    pub async fn purge_below(&self, partition: Partition, epoch: u64, sequence: u64) -> Result<(), BusError> {
        let state = self.stream_state(partition).await?;
        // NATS takes a sequence of 0 or 1 to mean the whole stream.
        if state.epoch != epoch || sequence <= state.first.max(1) || sequence > state.last + 1 {
            return Ok(());
        }
        let stream = self.jetstream.get_stream_no_info(subjects::stream(partition)).await;
        stream.map_err(BusError::unavailable)?.purge().sequence(sequence).await.map_err(BusError::unavailable)?;
        Ok(())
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
