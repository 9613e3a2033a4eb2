//! Reads what waits in a stream of terrain, as much as one round may hold.

use futures_util::{StreamExt, stream};
use spoor_bus::{Bus, BusError, ChunkBatch, Seen, StreamState};
use spoor_model::{Partition, wire::DecodeError};
use spoor_store::terrain::StreamRead;

use super::schedule::{MAX_BYTES, MAX_MESSAGES};

const CONCURRENT_READS: usize = 16;

#[derive(Debug, Default)]
pub struct Backlog {
    pub batches: Vec<ChunkBatch>,
    /// What to purge once they are stored, if anything was read.
    pub seen: Option<Seen>,
    /// Messages that were gone or damaged.
    pub lost: u64,
    /// Messages are left for the next round.
    pub is_partial: bool,
}

impl Backlog {
    /// `before` is how far the atlas says that the stream has been read.
    pub async fn read(
        bus: &Bus,
        partition: Partition,
        state: Option<StreamState>,
        before: Option<StreamRead>,
    ) -> Result<Self, BusError> {
        let Some(state) = state else { return Ok(Self::default()) };
        let before = before.filter(|before| before.epoch == state.epoch);
        let lost = before.map_or(0, |before| state.first.saturating_sub(before.last + 1));
        let (mut backlog, mut bytes) = (Self { lost, ..Self::default() }, 0);
        let sequences = stream::iter(state.first..=state.last).take(MAX_MESSAGES as usize);
        let reads = sequences.map(|sequence| async move { (sequence, bus.terrain_message(partition, sequence).await) });
        let mut reads = reads.buffered(CONCURRENT_READS);
        while bytes < MAX_BYTES
            && let Some((sequence, message)) = reads.next().await
        {
            let message = message?;
            match message.as_ref().map(|message| ChunkBatch::decode(&message.payload)) {
                Some(Ok(batch)) => backlog.batches.push(batch),
                Some(Err(DecodeError::Newer { .. })) if backlog.seen.is_some() => break,
                Some(Err(error @ DecodeError::Newer { .. })) => {
                    return Err(BusError::Misconfigured(format!("stopped at message {sequence} of terrain: {error}")));
                }
                Some(Err(DecodeError::Damaged(_))) | None => backlog.lost += 1,
            }
            let seen = backlog.seen.get_or_insert(Seen { epoch: state.epoch, ..Seen::default() });
            seen.last = sequence;
            if let Some(message) = message {
                seen.stored_ns = seen.stored_ns.max(message.stored_ns);
                bytes += message.payload.len() as u64;
            }
        }
        backlog.is_partial = backlog.seen.is_some_and(|seen| seen.last < state.last);
        Ok(backlog)
    }
}
