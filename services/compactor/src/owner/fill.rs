//! Decides when to ask NATS how full a stream is. Each question costs about as much as a batch.

use spoor_bus::{Batch, StreamState};

/// Generous for a batch's header and for a record with its names.
const BYTES_PER_RECORD: u64 = 256;

/// A stream that is far from full is still measured this often, if it may have grown by a hundredth of its room.
const EVERY_MS: i64 = 10_000;
const QUIET_EVERY_MS: i64 = 300_000;

/// What is known of a stream's size. By default, nothing.
#[derive(Debug, Default)]
pub struct Fill {
    /// How much more can be read before the stream may be half full.
    room: u64,
    /// With less room than this, it has grown.
    notable_room: u64,
    measured_ms: i64,
}

impl Fill {
    pub fn read(&mut self, batch: &Batch) {
        self.room = self.room.saturating_sub((batch.records.len() as u64 + 1) * BYTES_PER_RECORD);
    }

    pub fn is_due(&self, is_behind: bool, now_ms: i64) -> bool {
        let every_ms = if is_behind || self.room < self.notable_room { EVERY_MS } else { QUIET_EVERY_MS };
        self.room == 0 || !(0..every_ms).contains(&(now_ms - self.measured_ms))
    }

    /// Takes a measurement, made when the stream had been read up to `position`. Tells whether it is half full.
    pub fn measured(&mut self, stream: &StreamState, position: u64, now_ms: i64) -> bool {
        let room = (stream.max_bytes / 2).saturating_sub(stream.bytes);
        // What is read says nothing of the growth of a stream that is not kept up with.
        *self = Self {
            room: if stream.last > position { 0 } else { room },
            notable_room: room - room / 100,
            measured_ms: now_ms,
        };
        room == 0
    }
}

#[cfg(test)]
mod tests {
    use spoor_bus::BatchHeader;

    use super::*;

    #[test]
    fn a_stream_is_measured_when_it_may_be_half_full_is_ahead_or_has_not_been_for_long() {
        let stream =
            |bytes, last| StreamState { epoch: 1, first: 1, last, bytes, max_bytes: 2048, ..StreamState::default() };
        let header = BatchHeader { accepted_ms: 0, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
        let (mut fill, batch) = (Fill::default(), Batch { header, movers: Vec::new(), records: Vec::new() });
        assert!(fill.is_due(false, 0) && !fill.measured(&stream(512, 7), 7, 0));
        assert!(!fill.is_due(false, EVERY_MS) && fill.is_due(true, EVERY_MS) && fill.is_due(false, QUIET_EVERY_MS));
        fill.read(&batch);
        assert!(!fill.is_due(false, EVERY_MS - 1) && fill.is_due(false, EVERY_MS));
        fill.read(&batch);
        assert!(fill.is_due(false, 1));
        assert!(!fill.measured(&stream(512, 8), 7, 1) && fill.is_due(false, 1));
        assert!(fill.measured(&stream(1024, 8), 8, 1) && fill.is_due(false, 1));
    }
}
