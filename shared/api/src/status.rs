//! `GET /v1/status`: how the services and the game servers' senders are doing.

use serde::{Deserialize, Serialize};
use spoor_model::InstanceId;
use utoipa::ToSchema;

/// The route of [`Status`].
pub const PATH: &str = "/v1/status";
/// The route that dismisses a retired instance.
pub const DISMISS_ROUTE: &str = "/v1/status/instances/{instance}";

/// The health of a deployment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Whether there is no trouble.
    pub ok: bool,
    /// When this was found, by Spoor's clock.
    pub time_ms: i64,
    /// Whether the instances are only as they were last known, or some are left out. A trouble says why.
    pub partial: bool,
    /// Spoor's own come first, since they may be the cause of the others.
    pub troubles: Vec<Trouble>,
    /// Each replica, and each service that is needed and has none.
    pub services: Vec<ServiceStatus>,
    /// Those in trouble first, and then by name.
    pub instances: Vec<InstanceStatus>,
}

/// Something that needs attention.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    /// What sort it is.
    pub kind: TroubleKind,
    /// The instance that has it, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub instance_id: Option<InstanceId>,
    /// What people call whatever has it.
    pub subject: String,
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub advice: String,
}

/// The sorts of trouble.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum TroubleKind {
    /// NATS cannot be reached.
    Nats,
    /// The store cannot be reached, or is damaged.
    Store,
    /// A service has no replica, or one of them is lost or not ready.
    Service,
    /// A stream is filling, or its compactor or alerts is behind.
    Stream,
    /// A zone's webhook is given up or failing, or has lost alerts lately.
    Webhook,
    /// Events have lately left their stream before the zones judged them.
    Missed,
    /// There are more instances than can be listed.
    Crowded,
    /// A sender's requests are turned away.
    Refused,
    /// An instance sends nothing, and did not say that it stopped.
    Silent,
    /// Its events wait in its spool.
    Behind,
    /// Its clock is wrong.
    Clock,
    /// Its sender has dropped events lately.
    Dropping,
    /// Spoor has rejected events of it lately.
    Rejected,
}

/// One of Spoor's services.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum ServiceKind {
    /// It takes events.
    Ingest,
    /// It shows them live.
    Fanout,
    /// It stores them.
    Compactor,
    /// It answers questions.
    Query,
    /// It watches the zones.
    Alerts,
}

impl ServiceKind {
    /// Those that a deployment needs.
    pub fn needed(has_zones: bool) -> impl Iterator<Item = Self> {
        [Self::Ingest, Self::Fanout, Self::Compactor, Self::Query].into_iter().chain(has_zones.then_some(Self::Alerts))
    }
}

/// One replica, or a service without any.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceStatus {
    /// Which service.
    pub service: ServiceKind,
    /// How it is.
    pub state: ServiceState,
    /// Its machine or pod, and its process id. For admins.
    pub name: Option<String>,
    /// Spoor's version.
    pub version: Option<String>,
    /// When it started.
    pub started_ms: Option<i64>,
    /// Why it is not ready. For admins.
    pub failures: Vec<String>,
}

/// How a replica is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "lowercase")]
pub enum ServiceState {
    /// It can do its work.
    Ready,
    /// It answers, but cannot do its work.
    #[strum(serialize = "not ready")]
    NotReady,
    /// It no longer answers, and was not stopped or replaced.
    Lost,
    /// The service has no replica.
    Missing,
    /// It cannot be asked without NATS.
    Unknown,
}

/// One game server, as its sender shows it. What the sender has not told is null.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceStatus {
    /// Its id.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// Its display name.
    pub name: Option<String>,
    /// How it is.
    pub state: InstanceState,
    /// Whether it has no trouble.
    pub ok: bool,
    /// When its latest live event was accepted.
    pub last_heard_ms: Option<i64>,
    /// How many are on, with those who are hidden.
    pub players: Option<u64>,
    /// How far its sender's clock is ahead. A slow clock's is negative.
    pub clock_skew_ms: Option<i64>,
    /// How long its oldest unsent event had waited, when it last said.
    pub spool_age_ms: Option<u64>,
    /// The events that its sender has dropped since the sender started.
    pub dropped: Option<u64>,
    /// Its requests that Spoor has turned away.
    pub refused: u64,
    /// Its events that Spoor has rejected, or that its sender could not read.
    pub rejected: u64,
    /// The latest of those requests.
    pub last_refusal: Option<LastRefusal>,
    /// The first word of its sender's `User-Agent`.
    pub version: Option<String>,
}

/// How an instance is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum InstanceState {
    /// Its events arrive.
    Reporting,
    /// Nobody is on, and its sender is then quiet.
    Idle,
    /// It said that it stopped.
    Stopped,
    /// It sends nothing, and did not say that it stopped.
    Silent,
    /// Its sender tries, and is turned away.
    Refused,
    /// Spoor could not have heard it, or it has not said whether it runs.
    Unknown,
}

/// A request that was turned away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastRefusal {
    /// When.
    pub time_ms: i64,
    /// The HTTP status that it got.
    pub status: u16,
}

/// The answer of dismissing an instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dismissed {
    /// Its id.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
}
