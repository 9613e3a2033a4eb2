//! Getting purged messages out of NATS's files.
//!
//! NATS keeps a stream in block files of up to 8 MiB, and a purge leaves the bytes in the block that it ends in. Its
//! secure delete is no help: it cannot reach what was purged before, nor a replica's Raft log, which has a second copy
//! in blocks of 4 MiB and is cut after every 8 MiB. Both remove a block once all of it is obsolete. So padding is
//! written until every earlier block has been left behind, and the readers pass it and purge it like any message.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;

use crate::{
    Bus, BusError, StreamState,
    subjects::{self, Topic},
};

const MAGIC: &[u8; 4] = b"SPAD";

/// More than a block of the stream, and than a block of the Raft log and the distance between two of its cuts.
const PADDING_BYTES: u64 = 13 << 20;
const MESSAGE_BYTES: u64 = 256 << 10;
const POLL: Duration = Duration::from_millis(250);

pub(crate) fn is_padding(message: &[u8]) -> bool {
    message.starts_with(MAGIC)
}

impl Bus {
    /// Returns once no server has a file with any event that was in the stream, which its reader must go on purging.
    pub async fn rinse(&self, topic: Topic) -> Result<(), BusError> {
        let Some(info) = self.existing_info(topic).await? else { return Ok(()) };
        let is_replicated = info.config.num_replicas > 1;
        // A purge that leaves nothing removes every block.
        if info.state.last_sequence == 0 || info.state.messages == 0 && !is_replicated {
            return Ok(());
        }
        if let Some(away) = self.replica_behind(topic).await? {
            return Err(BusError::unavailable(format_args!("the NATS server {away} is away or behind")));
        }
        let subject = match topic {
            // Fanout does not read the backfills' subject.
            Topic::Events(partition) => subjects::events(partition, true),
            Topic::Terrain(_) => topic.subjects(),
        };
        let StreamState { epoch, max_bytes, .. } = self.stream_state(topic).await?;
        // Padding takes a quarter of the stream at most, and only while half is free, so that it crowds nothing out.
        let portion = PADDING_BYTES.min(max_bytes / 4);
        let size = MESSAGE_BYTES.min(portion);
        // Random, since the Raft log is compressed.
        let mut message = vec![0; size as usize];
        rand::fill(&mut message[..]);
        let message = Bytes::from([MAGIC, &message[..]].concat());

        let (mut written, mut last) = (0, 0);
        loop {
            let state = self.stream_state(topic).await?;
            if state.epoch != epoch || state.last < last {
                return Err(BusError::unavailable("the stream has lost its end"));
            } else if state.first > last && written >= PADDING_BYTES {
                break;
            } else if state.first <= last || state.bytes > state.max_bytes / 2 {
                sleep(POLL).await;
                continue;
            }
            for _ in 0..portion / size {
                last = self.jetstream.publish(subject.clone(), message.clone()).await?.await?.sequence;
                written += size;
            }
        }
        while self.replica_behind(topic).await?.is_some() {
            sleep(POLL).await;
        }
        Ok(())
    }

    /// The name of a server that has yet to follow the stream's leader.
    async fn replica_behind(&self, topic: Topic) -> Result<Option<String>, BusError> {
        let cluster = self.existing_info(topic).await?.and_then(|info| info.cluster);
        let mut replicas = cluster.into_iter().flat_map(|cluster| cluster.replicas);
        Ok(replicas.find(|replica| replica.offline || !replica.current).map(|replica| replica.name))
    }
}
