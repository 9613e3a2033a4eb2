//! The metrics of reading and judging. Those of webhooks are in `delivery`.

use metrics::{Counter, Gauge, counter, describe_counter, describe_gauge, gauge};
use spoor_bus::Bus;
use spoor_model::Partition;
use spoor_zones::Trigger;

pub const OWNED: &str = "spoor_alerts_owned";
pub const LAG: &str = "spoor_alerts_lag_seconds";
const ZONES: &str = "spoor_alerts_zones";
const FIRED: &str = "spoor_alerts_fired_total";

/// Starts them all at 0, so that an alert sees their first increase.
pub fn register(bus: &Bus) {
    describe_gauge!(OWNED, "1 while this replica holds the partition's lease. Without a zone, none does.");
    describe_gauge!(LAG, "Time since this replica was last at the end of a partition that has zones.");
    describe_gauge!(ZONES, "Zones in this replica's partitions.");
    describe_counter!(FIRED, "Alerts that zones have fired, by trigger.");
    bus.partitions().flat_map(|partition| [OWNED, LAG].map(|name| of(partition, name))).for_each(|it| it.set(0));
    Trigger::ALL.into_iter().for_each(|trigger| fired(trigger).increment(0));
    zones().set(0);
}

pub fn of(partition: Partition, name: &'static str) -> Gauge {
    gauge!(name, "partition" => partition.to_string())
}

pub fn zones() -> Gauge {
    gauge!(ZONES)
}

pub fn fired(trigger: Trigger) -> Counter {
    counter!(FIRED, "trigger" => trigger.as_str())
}
