//! Puts snapshots and updates together from positions that are already JSON.

use axum::extract::ws::Utf8Bytes;
use foldhash::HashSet;
use spoor_api::live::Departure;

/// A frame that is ready to send. Cloning it shares the bytes.
#[derive(Debug, Clone)]
pub struct Encoded {
    pub text: Utf8Bytes,
    pub positions: usize,
}

/// Writes what serde would write for a [`spoor_api::live::Frame`].
#[derive(Debug)]
pub struct FrameWriter {
    json: Vec<u8>,
    positions: usize,
}

impl FrameWriter {
    /// Begins a `snapshot` or an `update`.
    pub fn new(frame_type: &str, now_ms: i64, stale_since_ms: Option<i64>) -> Self {
        let stale = stale_since_ms.map(|since_ms| format!(r#""staleSinceMs":{since_ms},"#)).unwrap_or_default();
        let json = format!(r#"{{"type":"{frame_type}","nowMs":{now_ms},{stale}"positions":["#).into_bytes();
        Self { json, positions: 0 }
    }

    pub fn position(&mut self, json: &[u8]) {
        if self.positions > 0 {
            self.json.push(b',');
        }
        self.json.extend_from_slice(json);
        self.positions += 1;
    }

    /// Ends the frame. Someone who left one surface several times is named once.
    pub fn finish<'a>(mut self, left: impl IntoIterator<Item = &'a Departure>) -> Encoded {
        self.json.extend_from_slice(br#"],"left":["#);
        let mut named = HashSet::default();
        for (index, departure) in left.into_iter().filter(|departure| named.insert(*departure)).enumerate() {
            if index > 0 {
                self.json.push(b',');
            }
            serde_json::to_writer(&mut self.json, departure).expect("a departure is plain data");
        }
        self.json.extend_from_slice(b"]}");
        // A stalled viewer holds on to its frame, so the frame should not carry spare room.
        self.json.shrink_to_fit();
        Encoded { text: self.json.try_into().expect("JSON is UTF-8"), positions: self.positions }
    }
}
