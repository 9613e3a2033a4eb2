//! Who may do what: the scopes, the one table of which route needs which, and `GET /v1/access`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spoor_datasets::DatasetId;
use utoipa::ToSchema;

use crate::{actions, alerts, live, rail, tags, terrain, zones};

/// The route that tells callers what they may do.
pub const PATH: &str = "/v1/access";

/// Stands in for every route while a service starts, and only ever answers 503.
pub const STARTING: &str = "/{*starting}";

/// The subprotocol that the live socket picks. A browser offers it beside the one that carries its token.
pub const SUBPROTOCOL: &str = "spoor.v1";

/// Followed by a token, a subprotocol by which a browser presents it.
pub const BEARER_SUBPROTOCOL: &str = "spoor.bearer.";

/// Something that a token allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Scope {
    /// Post events.
    Ingest,
    /// Watch the live socket.
    Live,
    /// Ask about the past.
    History,
    /// See hidden players, and set who is hidden or untracked. It includes `live` and `history`.
    Moderate,
    /// Change what is stored. It includes `moderate`.
    Admin,
}

impl Scope {
    /// Every scope.
    pub const ALL: [Self; 5] = [Self::Ingest, Self::Live, Self::History, Self::Moderate, Self::Admin];

    /// Whether having this is enough for `other`.
    pub fn includes(self, other: Self) -> bool {
        self == other || self >= Self::Moderate && self > other && other.reads()
    }

    /// Whether it shows anything.
    pub fn reads(self) -> bool {
        self != Self::Ingest
    }
}

impl FromStr for Scope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|scope| scope.to_string() == text.trim())
            .ok_or("must be ingest, live, history, moderate or admin")
    }
}

/// The scopes of which a route needs one, or none if it is public. `route` is its pattern, not a request's path.
///
/// A route that is not listed needs `admin`, so forgetting one here never opens it.
pub fn scopes_for(route: &str) -> &'static [Scope] {
    match route.strip_suffix(".png").unwrap_or(route) {
        "/" | "/map/{*file}" | "/openapi.json" | "/healthz" | "/readyz" | "/metrics" | STARTING => &[],
        crate::logins::PATH | crate::logins::BEGIN_ROUTE | crate::logins::TOKEN_ROUTE => &[],
        PATH => &Scope::ALL,
        crate::events::PATH => &[Scope::Ingest],
        live::PATH => &[Scope::Live],
        "/v1/instances" | "/v1/paths" | "/v1/activity" | "/v1/instances/{instance}/surfaces/{surface}/positions" => {
            &[Scope::History]
        }
        "/v1/near" | "/v1/at" | "/v1/players" | "/v1/players/{player}/journey" | "/v1/heatmap" => &[Scope::History],
        "/v1/sessions" | actions::PATH | actions::INCIDENT_PATH => &[Scope::History],
        terrain::CHANGES_PATH => &[Scope::History],
        zones::PATH | zones::ROUTE | alerts::PATH => &[Scope::History],
        crate::status::PATH => &[Scope::Moderate],
        crate::shares::PATH | crate::shares::REVOKE_ROUTE => &[Scope::History],
        // The ground's route is without its `.png` here. Their handlers refuse every token but a share's.
        crate::shares::EVIDENCE_PATH | "/v1/evidence/ground" => &[Scope::History],
        "/v1/players/{player}/privacy" | crate::privacy::LIST_PATH => &[Scope::Moderate],
        terrain::PATH | terrain::TILE_ROUTE | terrain::TILES_PATH | crate::revisions::PATH => {
            &[Scope::Live, Scope::History]
        }
        tags::PATH | tags::PLACES_PATH => &[Scope::Live, Scope::History],
        rail::SOCKET_ROUTE | rail::CHECK_ROUTE | rail::GEOMETRIES_PATH | rail::LINE_PATH => {
            &[Scope::Live, Scope::History]
        }
        route if DatasetId::all().any(|dataset| route.strip_prefix("/v1/") == Some(dataset.name())) => {
            &[Scope::History]
        }
        _ => &[Scope::Admin],
    }
}

/// The same for one request, which may need more if it does not only read.
pub fn scopes_for_request(route: &str, is_reading: bool) -> &'static [Scope] {
    if route == zones::ROUTE && !is_reading { &[Scope::Admin] } else { scopes_for(route) }
}

/// Whether a route's scope has to come from a token, even if anonymous callers have that scope.
pub fn needs_token(route: &str) -> bool {
    [actions::PATH, actions::INCIDENT_PATH, tags::HISTORY_PATH].contains(&route)
        || [crate::shares::PATH, crate::shares::REVOKE_ROUTE].contains(&route)
        || [zones::PATH, zones::ROUTE, alerts::PATH].contains(&route)
}

/// Whether the token of a share may use a route that needs a scope. It is refused on all others.
pub fn takes_share(route: &str) -> bool {
    crate::shares::ROUTES.contains(&route)
}

/// The answer of `GET /v1/access`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Permissions {
    /// All that the caller may do, by its token or anonymously.
    pub scopes: Vec<Scope>,
    /// The token's id, by which it can be revoked.
    pub token_id: Option<String>,
    /// Who holds the token, if it says so.
    pub name: Option<String>,
    /// When the token expires, if it does.
    pub expires_ms: Option<i64>,
    /// False if the server has no secret, so that tokens mean nothing to it.
    pub sign_in: bool,
    /// Whether the caller may see actions, zones and alerts. That takes a token with `history`, or a server without a secret.
    #[serde(default)]
    pub actions: bool,
    /// The only instances that the caller may see, or null for all.
    pub instances: Option<Vec<String>>,
    /// How far behind the present the caller is kept, or 0.
    #[serde(default)]
    pub delay_ms: i64,
    /// Whether the caller may see cameras. That takes a token, or a server without a secret.
    #[serde(default)]
    pub cameras: bool,
    /// A scope that the token lacks and the public has, with other instances or another delay than are given here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub public_scopes: Vec<Scope>,
    /// Only under `spoor serve --demo`: a player's report of the incident in the demo's past.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demo_report: Option<String>,
}
