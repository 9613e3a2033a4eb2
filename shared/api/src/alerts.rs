//! What zones have fired: the answers of `GET /v1/alerts` and `POST /v1/zone-previews`, and the body of a JSON webhook.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Surface};
use spoor_zones::{AlertId, Trigger, ZoneName};
use url::form_urlencoded::Serializer;
use utoipa::ToSchema;

use crate::coverage::Coverage;

/// The route that lists alerts.
pub const PATH: &str = "/v1/alerts";

/// One firing of a zone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    /// The same in every attempt to deliver it.
    #[schema(value_type = String)]
    pub alert_id: AlertId,
    /// The zone's name.
    #[schema(value_type = String)]
    pub zone: ZoneName,
    /// `enter`, `camera` or `removal`.
    #[schema(value_type = String)]
    pub trigger: Trigger,
    /// Who did it.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// When it happened.
    pub time_ms: i64,
    /// The map's address that replays the moment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// For `removal`: how many things were removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
    /// Present if the event came late, as from a spool: by how much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late_ms: Option<i64>,
}

impl Alert {
    /// With its link, given the map's address.
    pub fn new(alert: spoor_zones::Alert, map_url: &str) -> Self {
        let spoor_zones::Alert { id, zone, trigger, player, instance, surface, x, y, time_ms, count, late_ms } = alert;
        let (alert_id, player_id, instance_id, link) = (id, player, instance, None);
        let alert =
            Self { alert_id, zone, trigger, player_id, instance_id, surface, x, y, time_ms, link, count, late_ms };
        Self { link: Some(alert.link_from(map_url)), ..alert }
    }

    /// The address that replays it, given the map's.
    pub fn link_from(&self, map_url: &str) -> String {
        let tenths = |tiles: f64| ((tiles * 10.0).round() / 10.0 + 0.0).to_string();
        let mut fragment = Serializer::new(String::new());
        fragment.extend_pairs([
            ("instance", self.instance_id.to_string()),
            ("surface", self.surface.to_string()),
            ("x", tenths(self.x)),
            ("y", tenths(self.y)),
            ("t", self.time_ms.to_string()),
            ("alert", self.trigger.as_str().into()),
            ("player", self.player_id.to_string()),
        ]);
        format!("{map_url}#{}", fragment.finish())
    }
}

/// The answer of `GET /v1/alerts`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alerts {
    /// Oldest first, unless `order` is `newest`.
    pub alerts: Vec<Alert>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The answer of `POST /v1/zone-previews`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// The newest of what would have fired, newest first.
    pub alerts: Vec<Alert>,
    /// How many there would have been, which may be more than are listed.
    pub count: u64,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}
