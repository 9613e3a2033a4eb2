//! Events gathered for one request, as NDJSON.

use std::ops::Range;

use bytes::Bytes;
use serde::Serialize;

/// A batch is full at this size. Changing it renumbers the requests of every recording, and a file that was sent
/// before the change would then be stored again in part.
const FULL_BYTES: usize = 1 << 20;

/// Events in the order in which they are sent.
#[derive(Debug, Default)]
pub struct Batch {
    body: Vec<u8>,
    /// Where each event ends in `body`.
    ends: Vec<usize>,
    /// The line of the input that each event came from, if any.
    lines: Vec<Option<u64>>,
}

impl Batch {
    /// Adds the one-line JSON object that `write` appends.
    pub fn push_with(&mut self, line: Option<u64>, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.body);
        self.body.push(b'\n');
        self.ends.push(self.body.len());
        self.lines.push(line);
    }

    /// Adds an event that comes from no line of the input.
    pub fn push(&mut self, event: &impl Serialize) {
        self.push_with(None, |body| serde_json::to_writer(body, event).expect("events have only text keys"));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether it is time to send this batch and start another.
    pub fn is_full(&self) -> bool {
        self.body.len() >= FULL_BYTES
    }

    /// Whether it is time to look for a good place to end it.
    pub fn is_half_full(&self) -> bool {
        self.body.len() >= FULL_BYTES / 2
    }

    /// The input line of an event.
    pub fn line(&self, index: usize) -> Option<u64> {
        self.lines.get(index).copied().flatten()
    }

    /// The request body for a run of events, which must not be empty.
    pub fn body(&self, events: Range<usize>) -> Bytes {
        let start = events.start.checked_sub(1).map_or(0, |before| self.ends[before]);
        Bytes::copy_from_slice(&self.body[start..self.ends[events.end - 1]])
    }
}
