//! The compactor's metrics. They are updated on each tick and commit, never per event.

use metrics::{Gauge, counter, gauge};
use spoor_archive::Commit;
use spoor_track::Partition;

use crate::ledger::Tally;

/// The gauges of one partition.
pub struct Gauges {
    /// 1 while this compactor owns it. The others are 0 while it does not.
    pub owned: Gauge,
    pub segments: Gauge,
    pub open_sessions: Gauge,
    pub buffered_bytes: Gauge,
    pub lag_seconds: Gauge,
    pub stream_fill: Gauge,
    /// 1 while the partition waits for a newer Spoor.
    pub halted: Gauge,
}

impl Gauges {
    pub fn clear(&self) {
        let Self { owned, segments, open_sessions, buffered_bytes, lag_seconds, stream_fill, halted } = self;
        [owned, segments, open_sessions, buffered_bytes, lag_seconds, stream_fill, halted]
            .iter()
            .for_each(|gauge| gauge.set(0));
    }

    pub fn new(partition: Partition) -> Self {
        let labels = [("partition", partition.to_string())];
        // An alert on a counter's first increase needs it to have been 0.
        counter!("spoor_compactor_stream_gaps_total").increment(0);
        Self {
            owned: gauge!("spoor_compactor_owned", &labels),
            segments: gauge!("spoor_compactor_segments", &labels),
            open_sessions: gauge!("spoor_compactor_open_sessions", &labels),
            buffered_bytes: gauge!("spoor_compactor_buffered_bytes", &labels),
            lag_seconds: gauge!("spoor_compactor_lag_seconds", &labels),
            stream_fill: gauge!("spoor_stream_fill_ratio", &labels),
            halted: gauge!("spoor_compactor_halted", &labels),
        }
    }
}

pub fn count_tally(tally: &Tally) {
    counter!("spoor_compactor_samples_total").increment(tally.samples);
    counter!("spoor_compactor_events_dropped_total", "reason" => "retry").increment(tally.duplicates);
    counter!("spoor_compactor_samples_simplified_total").increment(tally.samples_simplified);
    counter!("spoor_compactor_points_kept_total").increment(tally.points_kept);
    for (reason, count) in &tally.ended {
        counter!("spoor_compactor_sessions_ended_total", "reason" => *reason).increment(*count);
    }
}

pub fn count_commit(commit: &Commit) {
    counter!("spoor_compactor_commits_total").increment(1);
    counter!("spoor_compactor_stream_gaps_total")
        .increment(commit.gaps.iter().filter(|gap| !gap.expected).count() as u64);
    counter!("spoor_compactor_segments_removed_total").increment(commit.removed.len() as u64);
    counter!("spoor_compactor_objects_deleted_total", "reason" => "removed").increment(2 * commit.deleted.len() as u64);
    counter!("spoor_compactor_segments_written_total").increment(commit.added.len() as u64);
    for segment in &commit.added {
        counter!("spoor_compactor_written_bytes_total", "format" => "track").increment(segment.track_bytes);
        counter!("spoor_compactor_written_bytes_total", "format" => "positions").increment(segment.positions_bytes);
    }
}
