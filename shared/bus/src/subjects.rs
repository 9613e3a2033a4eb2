//! The names of streams and subjects.

use spoor_track::Partition;

pub fn stream(partition: Partition) -> String {
    format!("SPOOR_EVENTS_{partition}")
}

/// Backfills share their partition's stream, and so its order, but have a subject that fanout can leave out.
pub fn events(partition: Partition, backfill: bool) -> String {
    format!("spoor.events.{partition}.{}", if backfill { "backfill" } else { "live" })
}

pub fn all_events(partition: Partition) -> String {
    format!("spoor.events.{partition}.*")
}

/// Where a partition's owner is asked for what it has not committed yet.
pub fn tail(partition: Partition) -> String {
    format!("spoor.tail.{partition}")
}

/// Clusterio's GetPlayerPathRequest. This one is public.
pub const PLAYER_PATH: &str = "spoor.query.path";

/// Each request goes to one replica of query.
pub const QUERY_GROUP: &str = "spoor-query";
