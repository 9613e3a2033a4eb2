//! The metrics of the store.

use metrics::{Unit, counter, describe_gauge, gauge};

pub const REQUESTS: &str = "spoor_store_requests_total";
pub const ERRORS: &str = "spoor_store_errors_total";
pub const READ: &str = "spoor_store_read_bytes_total";
pub const UNREADABLE: &str = "spoor_store_unreadable_objects_total";
pub const REFUSED: &str = "spoor_store_refused";

/// Describes the store's metrics and starts them at 0, so that an alert sees their first increase.
pub fn register_metrics() {
    for action in ["read", "write", "list", "delete"] {
        counter!(description: "Requests to the store, by action.", REQUESTS, "action" => action).increment(0);
        counter!(description: "Requests to the store that failed, by action.", ERRORS, "action" => action).increment(0);
    }
    counter!(description: "Bytes read from the store.", unit: Unit::Bytes, READ).increment(0);
    counter!(description: "Reads of an object that is damaged, or from a newer Spoor.", UNREADABLE).increment(0);
    describe_gauge!(REFUSED, "1 while the store is refused, because it is not this deployment's or has lost history.");
    gauge!(REFUSED).increment(0);
}
