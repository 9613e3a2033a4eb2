//! The metrics of the store.

use metrics::{Unit, counter, describe_counter, describe_gauge, gauge};

pub const REQUESTS: &str = "spoor_store_requests_total";
pub const ERRORS: &str = "spoor_store_errors_total";
pub const READ: &str = "spoor_store_read_bytes_total";
pub const UNREADABLE: &str = "spoor_store_unreadable_objects_total";
pub const REFUSED: &str = "spoor_store_refused";

/// Describes the store's metrics and starts them at 0, so that an alert sees their first increase.
pub fn register_metrics() {
    describe_counter!(REQUESTS, "Requests to the store, by action.");
    describe_counter!(ERRORS, "Requests to the store that failed, by action.");
    describe_counter!(READ, Unit::Bytes, "Bytes read from the store.");
    describe_counter!(UNREADABLE, "Reads of an object that is damaged, or from a newer Spoor.");
    describe_gauge!(REFUSED, "1 while the store is refused, because it is not this deployment's or has lost history.");
    gauge!(REFUSED).increment(0);
    for action in ["read", "write", "list", "delete"] {
        counter!(REQUESTS, "action" => action).increment(0);
        counter!(ERRORS, "action" => action).increment(0);
    }
    counter!(READ).increment(0);
    counter!(UNREADABLE).increment(0);
}
