//! `GET /v1/live`: the frames that the server sends on the socket and the messages that a viewer may send back.

pub mod compact;

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use spoor_model::{InstanceId, Kind, NameError, PlayerId, Surface, Tick};
use utoipa::ToSchema;

/// The route.
pub const PATH: &str = "/v1/live";

/// Which of the socket's two protocols a viewer speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// [`Frame`] and [`Request`].
    #[default]
    Json,
    /// That of [`compact`], which the map uses.
    Compact,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "json" => Ok(Self::Json),
            "compact" => Ok(Self::Compact),
            _ => Err("must be json or compact"),
        }
    }
}

/// Where a player or a camera is at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    /// The player's name.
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
    /// Game time in whole seconds.
    pub sec: u32,
    /// Game time in ticks, 60 a second.
    #[schema(value_type = u64)]
    pub tick: Tick,
    /// Wall time.
    pub time_ms: i64,
    /// `camera` for remote view, and absent for the player's body.
    #[serde(default, skip_serializing_if = "is_player")]
    #[schema(value_type = String)]
    pub kind: Kind,
}

/// A player or a camera that is no longer on a surface.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Departure {
    /// The player's name.
    #[schema(value_type = String)]
    pub player_id: PlayerId,
    /// The game server.
    #[schema(value_type = String)]
    pub instance_id: InstanceId,
    /// The surface that was left.
    #[schema(value_type = String)]
    pub surface: Surface,
    /// `camera` for remote view, and absent for the player's body.
    #[serde(default, skip_serializing_if = "is_player")]
    #[schema(value_type = String)]
    pub kind: Kind,
}

fn is_player(kind: &Kind) -> bool {
    *kind == Kind::Player
}

/// The body of a snapshot or an update. Apply `left` before `positions`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = LiveChanges)]
pub struct Changes {
    /// The server's clock when it made the frame, less the viewer's delay.
    pub now_ms: i64,
    /// Present while the server cannot keep up with the games, as when NATS is away. What has happened since this time
    /// may be missing. A frame comes when it changes, even if nobody has moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale_since_ms: Option<i64>,
    /// The newest position of each, in no order.
    pub positions: Vec<Position>,
    /// Who has gone since the previous frame. Empty in a snapshot.
    pub left: Vec<Departure>,
}

/// A text message from the server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[schema(as = LiveFrame)]
pub enum Frame {
    /// Everyone who matches the filter. It replaces all that the viewer knew.
    Snapshot(Changes),
    /// What has changed since the previous frame.
    Update(Changes),
    /// The answer to a `ping`. It is never sent unasked.
    #[serde(rename_all = "camelCase")]
    Pong {
        /// The server's clock, less the viewer's delay.
        now_ms: i64,
    },
    /// The answer to a message that was not understood. The subscription carries on unchanged.
    Error {
        /// What was wrong with it.
        message: String,
    },
}

/// Which kinds of position a viewer wants.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = LiveKinds)]
pub enum Kinds {
    /// Bodies only.
    #[default]
    Player,
    /// Cameras only.
    Camera,
    /// Both.
    All,
}

impl FromStr for Kinds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "player" => Ok(Self::Player),
            "camera" => Ok(Self::Camera),
            "all" => Ok(Self::All),
            _ => Err("must be player, camera or all"),
        }
    }
}

/// What a viewer wants to see. A field that is left out matches everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[schema(as = LiveFilter)]
pub struct Filter {
    /// Only this game server.
    #[schema(value_type = Option<String>)]
    pub instance: Option<InstanceId>,
    /// Only surfaces of this name.
    #[schema(value_type = Option<String>)]
    pub surface: Option<Surface>,
    /// Only this player.
    #[schema(value_type = Option<String>)]
    pub player: Option<PlayerId>,
    /// Bodies (the default), cameras, or both.
    #[schema(required = false)]
    pub kind: Kinds,
}

/// A text message from a viewer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[schema(as = LiveRequest)]
pub enum Request {
    /// Replaces the whole filter, and brings a new snapshot.
    Subscribe(Filter),
    /// Asks for a `pong`. A browser cannot see WebSocket pings, so this is how it tells quiet from dead.
    Ping,
}

impl Filter {
    /// Sets one field from a member of a `subscribe` message.
    pub fn set(&mut self, field: &str, value: &str) -> Result<(), String> {
        match field {
            "instance" | "instanceId" => set_once("instance", &mut self.instance, InstanceId::new(value)),
            "surface" => set_once("surface", &mut self.surface, Surface::new(value)),
            "player" | "playerId" => set_once("player", &mut self.player, PlayerId::new(value)),
            "kind" => value.parse().map(|kind| self.kind = kind).map_err(|error| format!("`kind` {error}")),
            // Ignoring a misspelt filter would show everyone.
            _ => Err(format!("`{field}` is not a filter; use `instance`, `surface`, `player` or `kind`")),
        }
    }

    /// Whether the viewer wants to hear of this player or camera on this surface.
    pub fn matches(&self, instance: &InstanceId, surface: &Surface, player: &PlayerId, kind: Kind) -> bool {
        matches!((self.kind, kind), (Kinds::All, _) | (Kinds::Player, Kind::Player) | (Kinds::Camera, Kind::Camera))
            && self.instance.as_ref().is_none_or(|wanted| wanted == instance)
            && self.surface.as_ref().is_none_or(|wanted| wanted.matches(surface))
            && self.player.as_ref().is_none_or(|wanted| wanted == player)
    }
}

fn set_once<T>(field: &str, slot: &mut Option<T>, name: Result<T, NameError>) -> Result<(), String> {
    match slot.replace(name.map_err(|error| format!("`{field}` {error}"))?) {
        Some(_) => Err(format!("`{field}` takes one value, but was given twice")),
        None => Ok(()),
    }
}

impl Request {
    /// Reads a message, or says what to tell the viewer. Serde's errors for a tagged enum would not name the field.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut members: serde_json::Map<String, Value> =
            serde_json::from_str(text).map_err(|error| format!("a message must be a JSON object: {error}"))?;
        match members.remove("type").as_ref().and_then(Value::as_str) {
            Some("subscribe") => {}
            Some("ping") => return Ok(Self::Ping),
            _ => return Err(r#"`type` must be "subscribe" or "ping""#.into()),
        }
        let mut filter = Filter::default();
        for (field, value) in members {
            match value {
                Value::Null => {}
                Value::String(text) => filter.set(&field, &text)?,
                Value::Number(id) if field.starts_with("instance") && !id.is_f64() => {
                    filter.set(&field, &id.to_string())?;
                }
                _ => return Err(format!("`{field}` must be a string")),
            }
        }
        Ok(Self::Subscribe(filter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subscribe_takes_an_integer_instance_and_null_for_everything() {
        let request = Request::parse(r#"{"type":"subscribe","instance":7,"surface":null,"kind":"all"}"#).unwrap();
        let filter = Filter { instance: Some("7".parse().unwrap()), kind: Kinds::All, ..Filter::default() };
        assert_eq!(request, Request::Subscribe(filter));
        assert_eq!(Request::parse(&serde_json::to_string(&request).unwrap()).unwrap(), request);
    }

    #[test]
    fn a_bad_message_is_refused_with_its_cause() {
        for (message, cause) in [
            ("[]", "must be a JSON object"),
            (r#"{"instance":"7"}"#, "`type` must be"),
            (r#"{"type":"subscribe","planet":"nauvis"}"#, "`planet` is not a filter"),
            (r#"{"type":"subscribe","player":""}"#, "`player` must be 1 to 255 bytes"),
            (r#"{"type":"subscribe","player":["ada"]}"#, "`player` must be a string"),
            (r#"{"type":"subscribe","player":"ada","playerId":"bo"}"#, "`player` takes one value"),
            (r#"{"type":"subscribe","kind":"car"}"#, "`kind` must be"),
        ] {
            let error = Request::parse(message).unwrap_err().to_string();
            assert!(error.contains(cause), "{message}: {error}");
        }
    }
}
