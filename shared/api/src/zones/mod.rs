//! Zones: the boxes on a surface in which a player's entry, camera or removals raise an [alert](crate::alerts).

mod parse;

use std::fmt;

use serde::{Deserialize, Serialize};
use spoor_zones::{Definition, Format};
use utoipa::ToSchema;

/// The route that lists zones.
pub const PATH: &str = "/v1/zones";

/// The route of one zone.
pub const ROUTE: &str = "/v1/zones/{zone}";

/// The route that sends a trial message.
pub const TEST_ROUTE: &str = "/v1/zones/{zone}/test";

/// The route that tells what a zone would have caught.
pub const PREVIEW_PATH: &str = "/v1/zone-previews";

/// What a zone watches, and for whom.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZoneRule {
    /// The game server. A request may give its display name.
    #[schema(min_length = 1, max_length = 64, pattern = r"^[^\x00-\x1f\x7f-\x9f]+$")]
    pub instance_id: String,
    /// The planet or platform.
    #[schema(min_length = 1, max_length = 255, pattern = r"^[^\x00-\x1f\x7f-\x9f]+$")]
    pub surface: String,
    /// Left, top, right and bottom, in tiles.
    #[schema(min_items = 4, max_items = 4)]
    pub area: [f64; 4],
    /// One or more of `enter`, `camera` and `removal`.
    #[schema(min_items = 1, examples("enter"))]
    pub on: Vec<String>,
    /// How many things a player has to remove for `removal`. The default is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 1000000)]
    pub min_count: Option<i64>,
    /// The players for whom it never fires. Hidden ones are left out for a caller who may not see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(nullable, max_items = 200)]
    pub except: Vec<String>,
    /// It fires only for players who have played less than this, such as `2h`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(examples("2h"))]
    pub played_under: Option<String>,
    /// How long it stays quiet about a player after it has fired for them, such as `5m`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(examples("5m"))]
    pub cooldown: Option<String>,
}

impl From<ZoneRule> for Definition {
    fn from(rule: ZoneRule) -> Self {
        let ZoneRule { instance_id, surface, area, on, min_count, except, played_under, cooldown } = rule;
        Self { instance_id, surface, area, on, min_count, except, played_under, cooldown }
    }
}

/// The body of `PUT /v1/zones/{zone}` and of `POST /v1/zone-previews`. Unknown fields are refused.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct ZoneBody {
    /// What it watches.
    #[serde(flatten)]
    pub rule: ZoneRule,
    /// Without one, the zone only lists its alerts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<WebhookBody>,
}

/// Where a zone's messages are to go.
#[derive(Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct WebhookBody {
    /// A secret, which no answer shows. Without it, the zone keeps the one that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 2048, write_only)]
    pub url: Option<String>,
    /// `discord` or `json`. By default it stays if the URL does, and otherwise is `discord` only for Discord's addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, pattern = "^(discord|json)$")]
    pub format: Option<Format>,
}

impl fmt::Debug for WebhookBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookBody").finish_non_exhaustive()
    }
}

/// What an answer tells of a webhook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ShownWebhook {
    /// `discord` or `json`.
    #[schema(value_type = String)]
    pub format: Format,
}

/// A zone in an answer. Without its `name`, it can be put again as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Zone {
    /// Unique in the deployment.
    pub name: String,
    /// What it watches.
    #[serde(flatten)]
    pub rule: ZoneRule,
    /// Present if it sends messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<ShownWebhook>,
}

impl From<&spoor_zones::Zone> for Zone {
    fn from(zone: &spoor_zones::Zone) -> Self {
        let Definition { instance_id, surface, area, on, min_count, except, played_under, cooldown } =
            zone.definition();
        Self {
            name: zone.name.to_string(),
            rule: ZoneRule { instance_id, surface, area, on, min_count, except, played_under, cooldown },
            webhook: zone.webhook.as_ref().map(|webhook| ShownWebhook { format: webhook.format() }),
        }
    }
}

/// The answer of `GET /v1/zones`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Zones {
    /// By name.
    pub zones: Vec<Zone>,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The answer of `POST /v1/zones/{zone}/test`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    /// Whether the webhook took the message.
    pub delivered: bool,
    /// Its HTTP status, if it answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// What happened, in words.
    pub detail: String,
}
