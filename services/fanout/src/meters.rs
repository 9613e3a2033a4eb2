//! The service's metrics. Those of the hot paths are looked up once.

use metrics::{
    Counter, Gauge, Histogram, Unit, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};
use spoor_bus::{Batch, Event};

use crate::{feed::Skipped, frame::Part};

const LATENCY: &str = "spoor_fanout_latency_seconds";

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
    Revoked,
}

/// In the order of [`Disconnect`].
const DISCONNECTS: [&str; 7] = ["closed", "broken", "silent", "stalled", "shutdown", "expired", "revoked"];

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
    disconnects: [Counter; DISCONNECTS.len()],
    late: Counter,
    repeated: Counter,
    no_room: Counter,
    since_game: Histogram,
    since_ingest: Histogram,
}

impl Meters {
    pub fn register() -> Self {
        describe_gauge!("spoor_fanout_viewers", "Open live sockets.");
        describe_gauge!("spoor_fanout_players_online", "Players who are live.");
        describe_counter!("spoor_fanout_refused_viewers_total", "Handshakes answered with 503, by reason.");
        describe_counter!("spoor_fanout_damaged_batches_total", "Batches on the bus that could not be decoded.");
        describe_gauge!("spoor_fanout_stopped_partitions", "Partitions stopped at a batch from a newer Spoor.");
        describe_counter!("spoor_fanout_frames_total", "Frames sent to viewers.");
        describe_counter!("spoor_fanout_positions_sent_total", "Positions sent, counted once for each viewer.");
        describe_counter!("spoor_fanout_sent_bytes_total", Unit::Bytes, "The size of the frames sent.");
        describe_counter!("spoor_fanout_disconnects_total", "Viewers gone, by reason.");
        describe_counter!("spoor_fanout_skipped_events_total", "Events that were not shown live, by reason.");
        describe_histogram!(
            LATENCY,
            Unit::Seconds,
            "Time from the game, or from ingest, until viewers can have a batch."
        );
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
            since_game: histogram!(LATENCY, "from" => "game"),
            since_ingest: histogram!(LATENCY, "from" => "ingest"),
        }
    }

    pub fn sent(&self, part: &Part) {
        self.frames.increment(part.next.is_none().into());
        self.positions.increment(part.positions as u64);
        self.bytes.increment(part.bytes.len() as u64);
    }

    pub fn disconnected(&self, reason: Disconnect) {
        self.disconnects[reason as usize].increment(1);
    }

    pub fn skipped(&self, skipped: Skipped) {
        self.late.increment(skipped.late);
        self.repeated.increment(skipped.repeated);
        self.no_room.increment(skipped.no_room);
    }

    /// Times a batch by its last position. The clocks are other machines', so one that is ahead gives 0.
    pub fn delivered(&self, batch: &Batch, now_ms: i64) {
        let seconds_since = |time_ms: i64| now_ms.saturating_sub(time_ms).max(0) as f64 / 1000.0;
        self.since_ingest.record(seconds_since(batch.header.accepted_ms));
        let last_position_ms = batch.records.iter().rev().find_map(|record| match &record.event {
            Event::Position { sample, .. } => Some(sample.time_ms),
            _ => None,
        });
        if let Some(time_ms) = last_position_ms {
            self.since_game.record(seconds_since(time_ms));
        }
    }
}
