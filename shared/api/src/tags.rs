//! The tags on the game's map: those of a surface at one time, a search for them, and their history.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Surface, WorldId};
use utoipa::ToSchema;

use crate::{coverage::Coverage, events};

/// The route of [`Tags`].
pub const PATH: &str = "/v1/instances/{instance}/surfaces/{surface}/tags";

/// The route of [`Places`].
pub const PLACES_PATH: &str = "/v1/places";

/// The route of [`TagHistory`].
pub const HISTORY_PATH: &str = "/v1/tags";

/// The most characters that a search takes.
pub const MAX_NAME_CHARS: usize = 4000;

/// The tags of one surface in one world, at one time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tags {
    /// The world, if the instance has named any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
    /// By `tagId`.
    pub tags: Vec<Tag>,
    /// They have been so since this time at least. Left out if that is always.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_ms: Option<i64>,
    /// They stay so until just before this. Left out if nothing later is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until_ms: Option<i64>,
    /// Tags were added while the surface had 10,000, and are not listed. Left out otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A marker on the game's map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tag {
    /// It is unique on its surface, in its world.
    pub tag_id: String,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// As it was sent, with the game's rich text.
    pub text: String,
    /// How it reads: the text in plain words on one line, or else the icon's name.
    pub label: String,
    /// Such as `item/iron-plate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    /// Who last changed it. Only for a caller who may see actions, and left out if they are hidden or erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub player_id: Option<PlayerId>,
    /// When it was last changed.
    pub time_ms: i64,
}

/// The answer of `GET /v1/places`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Places {
    /// The best `match` first, and of those the ones that still stand.
    pub places: Vec<Place>,
    /// More may match than are listed. Left out otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A tag that a search has found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The planet or platform.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// Its world, if the instance has named any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub world_id: Option<WorldId>,
    /// As it last was while it matched.
    #[serde(flatten)]
    pub tag: Tag,
    /// How well it matches.
    #[serde(rename = "match")]
    pub fit: Fit,
    /// When it was removed or renamed, or its world ended. Only with `from`, for one that was gone by `time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until_ms: Option<i64>,
}

/// How a name matches a label, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PlaceMatch)]
pub enum Fit {
    /// It is the label.
    Whole,
    /// It is the label without its icons.
    Text,
    /// The label begins with it.
    Prefix,
    /// A later word of the label begins with it.
    Word,
    /// It is somewhere in the label.
    Part,
    /// The label is in the sentence.
    Sentence,
}

/// The answer of `GET /v1/tags`.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct TagHistory {
    /// The events, oldest first, each with its `type`.
    pub records: Vec<events::Tag>,
    /// Whether it is whole.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Present if there is more: pass it back as `cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
