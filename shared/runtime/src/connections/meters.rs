//! The metrics of connections. Each series starts at 0, so that its first increase shows.

use metrics::{Counter, Gauge, counter, describe_counter, describe_gauge, gauge};
use strum::VariantArray;

use super::watch::Wait;

const OPEN: &str = "spoor_http_connections";
const MAX: &str = "spoor_http_max_connections";
const TIMEOUTS: &str = "spoor_http_timeouts_total";
const EVICTIONS: &str = "spoor_http_evictions_total";
const REFUSED_SOCKETS: &str = "spoor_http_refused_sockets_total";
const REFUSED_ANONYMOUS: &str = "spoor_http_refused_anonymous_total";

pub(super) struct Meters {
    pub open: Gauge,
    pub refused_sockets: Counter,
    pub anonymous_too_fast: Counter,
    pub anonymous_too_many: Counter,
    /// Both have one for each [`Wait`], in order.
    pub timeouts: Vec<Counter>,
    pub evictions: Vec<Counter>,
}

impl Meters {
    pub fn new(max_connections: usize) -> Self {
        describe_gauge!(OPEN, "Open connections of clients, WebSockets included.");
        describe_gauge!(MAX, "The connections that the limit on open files has room for.");
        describe_counter!(TIMEOUTS, "Connections that were closed because the client took too long, by what for.");
        describe_counter!(EVICTIONS, "Waiting connections that were closed early to make room, by what for.");
        describe_counter!(REFUSED_SOCKETS, "WebSockets that got 503 because of the limit on open files.");
        describe_counter!(REFUSED_ANONYMOUS, "Requests without a token that got 429 for their rate, or 503 for room.");
        gauge!(MAX).set(max_connections as f64);
        Self {
            open: gauge!(OPEN),
            refused_sockets: counter!(REFUSED_SOCKETS),
            anonymous_too_fast: counter!(REFUSED_ANONYMOUS, "reason" => "rate"),
            anonymous_too_many: counter!(REFUSED_ANONYMOUS, "reason" => "room"),
            timeouts: Wait::VARIANTS.iter().map(|wait| counter!(TIMEOUTS, "reason" => wait.to_string())).collect(),
            evictions: Wait::VARIANTS.iter().map(|wait| counter!(EVICTIONS, "reason" => wait.to_string())).collect(),
        }
    }
}
