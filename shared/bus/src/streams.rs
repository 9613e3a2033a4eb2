//! The streams of each partition: creating them, asking after them, and purging them.

use async_nats::jetstream::{
    ErrorCode,
    context::{CreateStreamErrorKind, GetStreamErrorKind},
    stream::{Config, DiscardPolicy, Info, PersistenceMode, RawMessageErrorKind, RetentionPolicy, StorageType, Stream},
};
use serde::{Deserialize, Serialize};
use spoor_model::Partition;

use crate::{
    Bus, BusError,
    subjects::{self, Topic},
};

/// A stream of terrain has a quarter of the events' size, but always room for the largest request.
const MIN_TERRAIN_BYTES: u64 = 16 << 20;

/// A copy of a copy has messages from both. Those of earlier ones have long been purged.
const MAX_SHARED: usize = 2;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
    /// Several servers have a copy of it.
    pub is_replicated: bool,
    /// If it began as a copy: the epoch of each stream that it comes from, oldest first, with the last message that it
    /// has from that one.
    pub shared: Vec<(u64, u64)>,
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

/// Kept in the stream's description.
#[derive(Serialize, Deserialize)]
struct Identity {
    partitions: u16,
    epoch: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shared: Vec<(u64, u64)>,
}

impl Bus {
    /// Asks after a stream, and creates it if it is missing.
    pub async fn stream_state(&self, topic: Topic) -> Result<StreamState, BusError> {
        match self.existing_info(topic).await? {
            Some(info) => self.state_of(&info),
            None => self.state_of(&self.create_stream(topic).await?),
        }
    }

    pub(crate) async fn existing_info(&self, topic: Topic) -> Result<Option<Info>, BusError> {
        self.check_connected()?;
        match self.jetstream.get_stream(topic.stream()).await {
            Ok(stream) => Ok(Some(stream.cached_info().clone())),
            Err(error) => match error.kind() {
                GetStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => Ok(None),
                _ => Err(BusError::unavailable(format_args!("JetStream does not answer ({error})"))),
            },
        }
    }

    /// Refuses a partition whose streams were changed, or made by other hands, so that they can drop what they have
    /// acknowledged. Whether a server syncs each write is missing here, because NATS tells only its system account.
    pub(crate) async fn check_durable(&self, partition: Partition) -> Result<(), BusError> {
        for topic in [Topic::Events(partition), Topic::Terrain(partition)] {
            if let Some(flaw) = self.existing_info(topic).await?.and_then(|info| flaw(&info.config)) {
                let reason = format!("the stream {} can lose acknowledged events: {flaw}", topic.stream());
                return Err(BusError::Misconfigured(reason));
            }
        }
        Ok(())
    }

    pub(crate) fn state_of(&self, info: &Info) -> Result<StreamState, BusError> {
        let Config { name, description, .. } = &info.config;
        let Ok(identity) = serde_json::from_str::<Identity>(description.as_deref().unwrap_or_default()) else {
            let reason = format!("the stream {name} was not created by Spoor, or its description was changed");
            return Err(BusError::Misconfigured(reason));
        };
        if identity.partitions != self.config.partitions {
            return Err(BusError::Misconfigured(format!(
                "this deployment has {0} partitions, but this service is set to {1}: start it with --partitions {0}. \
                 If the right store has {1}, this NATS was begun with the wrong count: give Spoor an empty one",
                identity.partitions, self.config.partitions
            )));
        }
        Ok(StreamState {
            epoch: identity.epoch,
            first: if info.state.messages == 0 { info.state.last_sequence + 1 } else { info.state.first_sequence },
            last: info.state.last_sequence,
            bytes: info.state.bytes,
            max_bytes: u64::try_from(info.config.max_bytes).unwrap_or(u64::MAX),
            is_replicated: info.config.num_replicas > 1,
            shared: identity.shared,
        })
    }

    /// See [`crate::Board::fork_stream`].
    pub(crate) async fn fork(&self, partition: Partition, nats: u64, seen: Seen) -> Result<(), BusError> {
        let topic = Topic::Events(partition);
        let Some(info) = self.existing_info(topic).await? else { return Ok(()) };
        let (state, epoch) = (self.state_of(&info)?, nats ^ partition.index() as u64);
        if state.epoch == epoch {
            return Ok(());
        }
        // An ingest may have written to the copy before any compactor could tell that it is one.
        let first_own = self.divergence(topic, &state, seen).await?.filter(|_| seen.epoch == state.epoch);
        let mut shared = state.shared;
        shared.push((state.epoch, first_own.map_or(state.last, |first| first - 1)));
        shared.drain(..shared.len().saturating_sub(MAX_SHARED));
        let identity = Identity { partitions: self.config.partitions, epoch, shared };
        let config = Config { description: serde_json::to_string(&identity).ok(), ..info.config };
        Ok(self.jetstream.update_stream(config).await.map(drop)?)
    }

    /// Removes the messages up to `seen.last`, unless others have taken their place.
    pub async fn purge(&self, topic: Topic, seen: Seen) -> Result<(), BusError> {
        let state = self.stream_state(topic).await?;
        if seen.last >= state.first && self.divergence(topic, &state, seen).await?.is_none() {
            self.stream(topic).await?.purge().sequence(seen.last + 1).await?;
        }
        Ok(())
    }

    /// The first sequence that was seen and no longer stands for the same message, if there is one.
    pub(crate) async fn divergence(
        &self,
        topic: Topic,
        state: &StreamState,
        seen: Seen,
    ) -> Result<Option<u64>, BusError> {
        if state.epoch != seen.epoch {
            return Ok(Some(1));
        }
        let stream = self.stream(topic).await?;
        // A binary search that tries the end first, where a sound stream settles it at once.
        let (mut old_below, mut new_from) = (state.first, state.last.min(seen.last) + 1);
        let mut probe = new_from - 1;
        while old_below < new_from {
            let message = stream.get_raw_message(probe).await?;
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
        match self.stream(Topic::Events(partition)).await?.get_last_raw_message_by_subject(&subject).await {
            Ok(message) => Ok(message.sequence),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(0),
            Err(error) => Err(BusError::unavailable(error)),
        }
    }

    pub(crate) async fn stream(&self, topic: Topic) -> Result<Stream<()>, BusError> {
        Ok(self.jetstream.get_stream_no_info(topic.stream()).await?)
    }

    async fn create_stream(&self, topic: Topic) -> Result<Info, BusError> {
        let max_bytes = match topic {
            Topic::Events(_) => self.config.stream_max_bytes,
            Topic::Terrain(_) => MIN_TERRAIN_BYTES.max(self.config.stream_max_bytes / 4),
        };
        let epoch = rand::random::<u64>() >> 11;
        let identity = Identity { partitions: self.config.partitions, epoch, shared: Vec::new() };
        let config = Config {
            name: topic.stream(),
            description: serde_json::to_string(&identity).ok(),
            subjects: vec![topic.subjects()],
            storage: StorageType::File,
            discard: DiscardPolicy::New,
            max_bytes: i64::try_from(max_bytes).unwrap_or(i64::MAX),
            num_replicas: self.config.replicas,
            ..Config::default()
        };
        let error = match self.jetstream.create_stream(config).await {
            Ok(stream) => return Ok(stream.cached_info().clone()),
            Err(error) => error,
        };
        // Another service may have created it in the meantime.
        if let Ok(stream) = self.jetstream.get_stream(topic.stream()).await {
            return Ok(stream.cached_info().clone());
        }
        let CreateStreamErrorKind::JetStream(cause) = error.kind() else { return Err(error.into()) };
        let advice = match cause.error_code() {
            ErrorCode::STORAGE_RESOURCES_EXCEEDED => "give NATS more disk, or lower --stream-max-bytes",
            ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => "replicas need a NATS cluster",
            // Servers that are still joining look the same, so this is not final.
            ErrorCode::CLUSTER_NO_PEERS => {
                return Err(BusError::unavailable(format_args!(
                    "{error}. If this lasts, the cluster has fewer than {} servers with room: lower --replicas, or \
                     add servers",
                    self.config.replicas
                )));
            }
            _ => return Err(error.into()),
        };
        Err(BusError::Misconfigured(format!("cannot create the stream {} ({error}): {advice}", topic.stream())))
    }
}

/// Why a stream may not keep a message until it is purged, and what to do.
fn flaw(config: &Config) -> Option<String> {
    const AGAIN: &str = "delete it, and Spoor creates it again";
    // In a cluster, this is the version of the stream's leader, which need not be the server that we are connected to.
    if !config.metadata.get("_nats.ver").is_some_and(|version| Bus::accepts_server(version)) {
        Some(format!("its server is too old; upgrade every nats-server to {} or later", Bus::OLDEST_SERVER))
    } else if config.storage != StorageType::File {
        Some(format!("it is kept in memory; {AGAIN}"))
    } else if config.persist_mode == Some(PersistenceMode::Async) {
        Some(format!("its persist_mode is async, so it acknowledges before it writes; {AGAIN}"))
    } else if config.retention != RetentionPolicy::Limits {
        Some(format!("its retention is not limits; {AGAIN}"))
    } else if config.discard != DiscardPolicy::New {
        Some("it drops old messages when it is full; set its discard to new".into())
    } else if !config.max_age.is_zero() {
        Some("it drops messages by age; set its max_age to 0".into())
    } else if config.max_messages_per_subject > 0 {
        Some("it drops messages by count; set its max_msgs_per_subject to -1".into())
    } else {
        None
    }
}
