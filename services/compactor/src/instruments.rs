//! The compactor's metrics. They are updated on each tick and commit, never per event.

use metrics::{Gauge, counter, describe_counter, describe_gauge, describe_histogram, histogram};
use spoor_paths::EndReason;
use spoor_store::Commit;

use crate::{owner::Owner, state::Tally, terrain::round};

pub const PURGE_FAILURES: &str = "spoor_compactor_purge_failures_total";
pub const OWNED: &str = "spoor_compactor_owned";
pub const LAG: &str = "spoor_compactor_lag_seconds";
pub const STREAM_FILL: &str = "spoor_stream_fill_ratio";
pub const TERRAIN_LAG: &str = "spoor_terrain_lag_seconds";
pub const TERRAIN_WRITTEN: &str = "spoor_terrain_written_bytes_total";
pub const FAILED_ROUNDS: &str = "spoor_terrain_failed_rounds_total";
pub const ROUND_DURATION: &str = "spoor_terrain_round_duration_seconds";

/// Each partition has these, and they are 0 while this compactor does not own it.
pub const GAUGES: [(&str, &str); 9] = [
    (OWNED, "1 while this compactor owns the partition."),
    ("spoor_compactor_segments", "Segments in the partition's catalog."),
    ("spoor_compactor_open_sessions", "Sessions that have not ended."),
    ("spoor_compactor_buffered_bytes", "Memory that holds open sessions, and what is being written or answered."),
    ("spoor_compactor_uncommitted_batches", "Batches that were read after the latest commit."),
    (LAG, "Time since the owner was last at the end of the stream."),
    (STREAM_FILL, "How full the partition's stream is. At 1 it refuses events."),
    ("spoor_compactor_halted", "1 while the partition is stopped at a batch from a newer Spoor."),
    (TERRAIN_LAG, "Time since the partition's owner last had no terrain left to store."),
];

/// Describes the metrics and starts the counters at 0, so that an alert sees their first increase.
pub fn register() {
    use EndReason::{ClockStep, InstanceStop, Left, Rewind, SurfaceChange, Timeout};

    GAUGES.into_iter().for_each(|(name, help)| describe_gauge!(name, help));
    describe_histogram!("spoor_compactor_commit_duration_seconds", "Time to write a commit and its segments.");
    describe_histogram!(ROUND_DURATION, "Time to fold and store one round of chunks.");
    let _registered = histogram!(ROUND_DURATION);
    describe_counter!("spoor_terrain_chunks_dropped_total", "Accepted chunks that were passed over, by reason.");
    count_round(&round::Tally::default());

    for (name, help) in [
        ("spoor_compactor_samples_total", "Samples taken into sessions."),
        ("spoor_compactor_samples_simplified_total", "Samples that went into the simplifier."),
        ("spoor_compactor_points_kept_total", "Points that came out of the simplifier."),
        ("spoor_compactor_commits_total", "Commits made."),
        ("spoor_compactor_stream_gaps_total", "Stretches of a stream that were lost before they were stored."),
        ("spoor_compactor_segments_written_total", "Segments that commits added, merged ones included."),
        ("spoor_compactor_segments_removed_total", "Segments that were merged or have expired."),
        ("spoor_compactor_upkeep_errors_total", "Merges, sweeps and other upkeep that failed."),
        (PURGE_FAILURES, "Purges of a stream that failed, and are tried again."),
        ("spoor_terrain_chunks_folded_total", "Chunks that were folded into tiles."),
        (TERRAIN_WRITTEN, "Bytes of the packs of tiles that were written."),
        (FAILED_ROUNDS, "Rounds of folding that failed, and are tried again."),
    ] {
        counter!(description: help, name).increment(0);
    }

    let end_reasons = [Left, SurfaceChange, InstanceStop, Rewind, ClockStep, Timeout].map(EndReason::as_str);
    for (name, help, label, values) in [
        ("spoor_compactor_sessions_ended_total", "Sessions that have ended", "reason", &end_reasons[..]),
        ("spoor_compactor_events_dropped_total", "Events that were passed over", "reason", &["retry"]),
        ("spoor_compactor_objects_deleted_total", "Objects deleted", "reason", &["removed", "orphan"]),
        (
            "spoor_compactor_written_bytes_total",
            "Bytes of segments written",
            "format",
            &["track", "positions", "records"],
        ),
    ] {
        describe_counter!(name, format!("{help}, by {label}."));
        values.iter().for_each(|value| counter!(name, label => *value).increment(0));
    }
}

pub fn show(owner: &Owner, now_ms: i64, gauge: impl Fn(&'static str) -> Gauge) {
    let (state, catalog) = (owner.state(), owner.state().catalog());
    let uncommitted = state.position().saturating_sub(catalog.checkpoint().applied);
    gauge("spoor_compactor_segments").set(catalog.segment_count() as f64);
    gauge("spoor_compactor_open_sessions").set(state.open_sessions() as f64);
    gauge("spoor_compactor_buffered_bytes").set(owner.memory_bytes() as f64);
    gauge("spoor_compactor_uncommitted_batches").set(uncommitted as f64);
    gauge(LAG).set(owner.listening.lag_ms(now_ms) as f64 / 1000.0);
    gauge("spoor_compactor_halted").set(u8::from(owner.is_halted));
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
    counter!("spoor_compactor_objects_deleted_total", "reason" => "removed")
        .increment(commit.deleted.iter().map(|name| if spoor_store::names::is_part_name(name) { 1 } else { 2 }).sum());
    counter!("spoor_compactor_segments_written_total").increment(commit.added.len() as u64);
    for segment in &commit.added {
        let format = if segment.dataset.is_some() { "records" } else { "track" };
        counter!("spoor_compactor_written_bytes_total", "format" => format).increment(segment.bytes);
        counter!("spoor_compactor_written_bytes_total", "format" => "positions").increment(segment.positions_bytes);
    }
}

pub fn count_round(&round::Tally { folded, repeated, erased, over_limit, damaged }: &round::Tally) {
    counter!("spoor_terrain_chunks_folded_total").increment(folded);
    for (reason, count) in [("retry", repeated), ("erased", erased), ("limit", over_limit), ("damaged", damaged)] {
        counter!("spoor_terrain_chunks_dropped_total", "reason" => reason).increment(count);
    }
}
