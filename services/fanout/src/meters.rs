//! The service's metrics. Those of the hot paths are looked up once.

use metrics::{Counter, Gauge, Unit, counter, describe_counter, describe_gauge, gauge};

use crate::{feed::Skipped, frame::Encoded};

/// Why a viewer is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disconnect {
    /// It said goodbye.
    Closed,
    /// The connection broke, or carried something that is not allowed.
    Broken,
    /// It answered no ping.
    Silent,
    /// It stopped reading.
    Stalled,
    Shutdown,
    /// Its token ran out.
    Expired,
}

/// In the order of [`Disconnect`].
const DISCONNECTS: [&str; 6] = ["closed", "broken", "silent", "stalled", "shutdown", "expired"];

pub struct Meters {
    pub viewers: Gauge,
    pub players: Gauge,
    pub refused_full: Counter,
    pub refused_starting: Counter,
    pub damaged_batches: Counter,
    pub stopped_partitions: Gauge,
    frames: Counter,
    positions: Counter,
    bytes: Counter,
    disconnects: [Counter; 6],
    late: Counter,
    repeated: Counter,
    no_room: Counter,
}

impl Meters {
    pub fn register() -> Self {
        describe_gauge!("spoor_fanout_viewers", "Open live sockets.");
        describe_gauge!("spoor_fanout_players_online", "Players who are live, counted once for each instance.");
        describe_counter!("spoor_fanout_refused_viewers_total", "Handshakes answered with 503, by reason.");
        describe_counter!("spoor_fanout_damaged_batches_total", "Batches on the bus that could not be decoded.");
        describe_gauge!("spoor_fanout_stopped_partitions", "Partitions stopped at a batch from a newer Spoor.");
        describe_counter!("spoor_fanout_frames_total", "Frames sent to viewers.");
        describe_counter!("spoor_fanout_positions_sent_total", "Positions sent, counted once for each viewer.");
        describe_counter!("spoor_fanout_sent_bytes_total", Unit::Bytes, "The text of the frames sent.");
        describe_counter!("spoor_fanout_disconnects_total", "Viewers gone, by reason.");
        describe_counter!("spoor_fanout_skipped_events_total", "Events that were not shown live, by reason.");
        Self {
            viewers: gauge!("spoor_fanout_viewers"),
            players: gauge!("spoor_fanout_players_online"),
            refused_full: counter!("spoor_fanout_refused_viewers_total", "reason" => "full"),
            refused_starting: counter!("spoor_fanout_refused_viewers_total", "reason" => "starting"),
            damaged_batches: counter!("spoor_fanout_damaged_batches_total"),
            stopped_partitions: gauge!("spoor_fanout_stopped_partitions"),
            frames: counter!("spoor_fanout_frames_total"),
            positions: counter!("spoor_fanout_positions_sent_total"),
            bytes: counter!("spoor_fanout_sent_bytes_total"),
            disconnects: DISCONNECTS.map(|reason| counter!("spoor_fanout_disconnects_total", "reason" => reason)),
            late: counter!("spoor_fanout_skipped_events_total", "reason" => "late"),
            repeated: counter!("spoor_fanout_skipped_events_total", "reason" => "repeated"),
            no_room: counter!("spoor_fanout_skipped_events_total", "reason" => "no_room"),
        }
    }

    pub fn sent(&self, frame: &Encoded) {
        self.frames.increment(1);
        self.positions.increment(frame.positions as u64);
        self.bytes.increment(frame.text.len() as u64);
    }

    pub fn disconnected(&self, reason: Disconnect) {
        self.disconnects[reason as usize].increment(1);
    }

    pub fn skipped(&self, skipped: Skipped) {
        self.late.increment(skipped.late);
        self.repeated.increment(skipped.repeated);
        self.no_room.increment(skipped.no_room);
    }
}
