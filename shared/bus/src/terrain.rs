//! A partition's stream of terrain. It is apart from the events' stream, so that neither can fill or delay the other,
//! and it is created by the first chunk, so that a cluster without terrain pays nothing for it.

use std::time::Duration;

use async_nats::jetstream::stream::RawMessageErrorKind;
use bytes::Bytes;
use spoor_model::Partition;

use crate::{
    Bus, BusError, Cues, StreamState,
    subjects::{self, Topic},
};

#[derive(Debug, Clone)]
pub struct Stored {
    /// When NATS stored it, by its own clock.
    pub stored_ns: i64,
    /// For [`ChunkBatch::decode`](crate::ChunkBatch::decode).
    pub payload: Bytes,
}

impl Bus {
    /// Like [`Bus::publish`], for the messages of a [`ChunkBatch`](crate::ChunkBatch).
    pub async fn publish_terrain(&self, partition: Partition, messages: Vec<Bytes>) -> Result<(), BusError> {
        let topic = Topic::Terrain(partition);
        self.check_connected()?;
        let published = self.publish_in_order(topic, topic.subjects(), messages).await;
        // Also after an error, since some may have been stored.
        let _ = self.client.publish(subjects::charted(partition), Bytes::new()).await;
        published
    }

    /// Cues to ask after the stream. Where news can be lost, one comes in each `poll`.
    pub async fn terrain_cues(&self, partition: Partition, poll: Duration) -> Cues {
        self.cues(vec![subjects::charted(partition)], poll).await
    }

    /// Asks after the stream, if there is one.
    pub async fn terrain_state(&self, partition: Partition) -> Result<Option<StreamState>, BusError> {
        self.existing_info(Topic::Terrain(partition)).await?.map(|info| self.state_of(&info)).transpose()
    }

    /// One message, unless it is gone. Terrain is read seconds apart, so it needs no consumer.
    pub async fn terrain_message(&self, partition: Partition, sequence: u64) -> Result<Option<Stored>, BusError> {
        match self.stream(Topic::Terrain(partition)).await?.get_raw_message(sequence).await {
            Ok(message) => {
                Ok(Some(Stored { stored_ns: message.time.unix_timestamp_nanos() as i64, payload: message.payload }))
            }
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(BusError::unavailable(error)),
        }
    }
}
