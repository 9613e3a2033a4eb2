//! The names of streams, subjects and keys.

use spoor_model::Partition;

/// An entry of the key-value bucket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// Which store this NATS belongs to.
    Deployment,
    /// How far a partition's commits have come.
    Commits(Partition),
    /// How far its atlases have come.
    Atlases(Partition),
    /// How many directives there are.
    Directives,
    /// Some of those directives.
    DirectivesPage(u64),
    /// Where version 0.1 kept the sum of the directives.
    SummedDirectives,
    /// Which compactor holds a partition.
    Lease(Partition),
    /// Which replica of alerts holds it.
    AlertsLease(Partition),
    /// How far alerts has come in it.
    AlertsCheckpoint(Partition),
    /// Which partitions have zones.
    Zones,
    /// The digests of the webhooks that are no longer asked.
    GivenUpWebhooks,
    /// What ingest takes off the times of senders whose clocks are wrong.
    Corrections,
    /// What changes when a partition may have lost terrain or tags.
    Generation(Partition),
    /// How the senders of a partition's instances are doing.
    Roster(Partition),
    /// Some of the tokens that people got by logging in.
    Logins(u64),
}

/// One of a partition's two streams.
#[derive(Debug, Clone, Copy)]
pub enum Topic {
    /// Its batches of events.
    Events(Partition),
    /// Its chunks.
    Terrain(Partition),
}

impl Topic {
    pub(crate) fn stream(self) -> String {
        match self {
            Self::Events(partition) => format!("SPOOR_EVENTS_{partition}"),
            Self::Terrain(partition) => format!("SPOOR_TERRAIN_{partition}"),
        }
    }

    pub(crate) fn subjects(self) -> String {
        match self {
            Self::Events(partition) => format!("spoor.events.{partition}.*"),
            Self::Terrain(partition) => format!("spoor.terrain.{partition}"),
        }
    }

    pub(crate) fn partition(self) -> Partition {
        let (Self::Events(partition) | Self::Terrain(partition)) = self;
        partition
    }
}

/// Backfills share their partition's stream, and so its order, but have a subject that fanout can leave out.
pub fn events(partition: Partition, backfill: bool) -> String {
    format!("spoor.events.{partition}.{}", if backfill { "backfill" } else { "live" })
}

/// Where ingest says that it has put chunks in a partition's stream.
pub fn charted(partition: Partition) -> String {
    format!("spoor.charted.{partition}")
}

/// Where a partition's owner is asked for what it has not committed yet.
pub fn tail(partition: Partition) -> String {
    format!("spoor.tail.{partition}")
}

/// Where it is asked whether the partition's past has changed.
pub fn revisions(partition: Partition) -> String {
    format!("spoor.revisions.{partition}")
}

/// Where it is asked which instances and surfaces the partition has.
pub fn census(partition: Partition) -> String {
    format!("spoor.census.{partition}")
}

/// Where it is asked for the heartbeats that wait in its stream.
pub fn beats(partition: Partition) -> String {
    format!("spoor.beats.{partition}")
}

/// Clusterio's GetPlayerPathRequest. This one is public.
pub const PLAYER_PATH: &str = "spoor.query.path";

/// Where query is asked which instance a name means.
pub const INSTANCE_NAMES: &str = "spoor.instance-names";

/// Where query is told of a token that has been used and is not listed.
pub const UNLISTED_TOKENS: &str = "spoor.tokens";

/// Where query is asked for the paths that fanout plays behind the present.
pub const REPLAY: &str = "spoor.replay";

/// Where query says that a partition's zones have changed.
pub fn zones_changed(partition: Partition) -> String {
    format!("spoor.zones.changed.{partition}")
}

/// Where query is asked for zones, for stored alerts, and for how long players have played.
pub const ZONES: &str = "spoor.zones.list";
pub const STORED_ALERTS: &str = "spoor.zones.alerts";
pub const PLAY_TIMES: &str = "spoor.zones.played";

/// Where one replica of alerts is asked to send a trial message, and whether a webhook may be at an address.
pub const TRIALS: &str = "spoor.zones.trial";
pub const ADDRESSES: &str = "spoor.zones.address";
pub const ALERTS_GROUP: &str = "spoor-alerts";

/// Where the replicas of alerts say that they are there.
pub const ALERTERS: &str = "spoor.alerters";

/// Each request goes to one replica of query.
pub const QUERY_GROUP: &str = "spoor-query";

/// Where compactors say that they are there.
pub const COMPACTORS: &str = "spoor.compactors";

/// Where every replica is asked how it is, and where it says that it has started or stopped.
pub const ROLL_CALL: &str = "spoor.roll-call";
pub const NOTICES: &str = "spoor.replicas";

/// The key-value bucket, and the stream that it is.
pub const BUCKET: &str = "spoor_leases";
pub const LEASES: &str = "KV_spoor_leases";

pub fn key(key: Key) -> String {
    let name = match key {
        Key::Deployment => "deployment".into(),
        Key::Commits(partition) => format!("commits.{partition}"),
        Key::Atlases(partition) => format!("atlases.{partition}"),
        Key::Directives => "orders.head".into(),
        Key::DirectivesPage(page) => format!("orders.{page}"),
        Key::SummedDirectives => "orders".into(),
        Key::Corrections => "clocks".into(),
        Key::Generation(partition) => format!("generation.{partition}"),
        Key::Roster(partition) => format!("roster.{partition}"),
        Key::Logins(page) => format!("logins.{page}"),
        Key::Lease(partition) => partition.to_string(),
        Key::AlertsLease(partition) => format!("alerts.lease.{partition}"),
        Key::AlertsCheckpoint(partition) => format!("alerts.checkpoint.{partition}"),
        Key::Zones => "zones".into(),
        Key::GivenUpWebhooks => "alerts.given-up".into(),
    };
    format!("$KV.spoor_leases.{name}")
}

/// Where a change of the directives is announced.
pub const DIRECTIVES_CHANGED: &str = "spoor.orders";

/// Where compactors are asked to leave a sign in their store.
pub const PROBES: &str = "spoor.probes";
