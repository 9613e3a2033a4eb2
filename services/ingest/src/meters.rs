//! The metrics of the route, looked up once. Every request that is refused whole is in `spoor_http_requests_total`.

use metrics::{Counter, Histogram, Unit, counter, describe_counter, describe_histogram, histogram};
use spoor_events::{Cause, Rejections};
use strum::VariantArray;

const ACCEPTED: &str = "spoor_ingest_events_accepted_total";
const REJECTED: &str = "spoor_ingest_events_rejected_total";
const WITHHELD: &str = "spoor_ingest_events_withheld_total";
const RECEIVED: &str = "spoor_ingest_received_bytes_total";
const PUBLISH: &str = "spoor_ingest_publish_duration_seconds";
const FAILURES: &str = "spoor_ingest_publish_failures_total";
const TERRAIN_FAILURES: &str = "spoor_ingest_terrain_failures_total";

pub(crate) struct Meters {
    pub terrain_failures: Counter,
    pub received_bytes: Counter,
    pub publish_duration: Histogram,
    pub full: Counter,
    pub unavailable: Counter,
    accepted: Counter,
    /// One for each [`Cause`], in order.
    rejected: Vec<Counter>,
    untracked: Counter,
}

impl Meters {
    pub fn new() -> Self {
        describe_counter!(ACCEPTED, "Events that were made durable, repeated ones included.");
        describe_counter!(REJECTED, "Events that were refused for good, by reason.");
        describe_counter!(WITHHELD, "Sound events that were dropped because of a privacy directive, by reason.");
        describe_counter!(RECEIVED, Unit::Bytes, "Bodies as they arrived, before decompression.");
        describe_histogram!(PUBLISH, Unit::Seconds, "Time until NATS has acknowledged all of a request.");
        describe_counter!(FAILURES, "Requests that got 503 because NATS did not take them, by reason.");
        describe_counter!(TERRAIN_FAILURES, "Requests that got 503 because NATS did not take their chunks.");
        let rejected = |cause: &Cause| counter!(if *cause == Cause::Erased { WITHHELD } else { REJECTED }, "reason" => cause.to_string());
        Self {
            terrain_failures: counter!(TERRAIN_FAILURES),
            received_bytes: counter!(RECEIVED),
            publish_duration: histogram!(PUBLISH),
            accepted: counter!(ACCEPTED),
            rejected: Cause::VARIANTS.iter().map(rejected).collect(),
            untracked: counter!(WITHHELD, "reason" => "untracked"),
            full: counter!(FAILURES, "reason" => "stream_full"),
            unavailable: counter!(FAILURES, "reason" => "unavailable"),
        }
    }

    pub fn answered(&self, accepted: usize, untracked: u64, rejections: &Rejections) {
        self.accepted.increment(accepted as u64);
        self.untracked.increment(untracked);
        for (cause, counter) in Cause::VARIANTS.iter().zip(&self.rejected) {
            counter.increment(rejections.count(*cause) as u64);
        }
    }
}
