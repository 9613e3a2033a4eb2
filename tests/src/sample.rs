//! Positions as a game server would send them.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A position event with both clocks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    /// The player's name.
    pub player_id: String,
    /// The game server.
    pub instance_id: String,
    /// The planet or platform.
    pub surface: String,
    /// `camera`, or nothing for the player's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// Game time.
    pub tick: u64,
    /// Wall time.
    pub time_ms: i64,
}

impl Sample {
    /// The event that ends this sample's session.
    pub fn session_end(&self) -> Value {
        let mut end = json!({"type": "sessionEnd", "playerId": self.player_id, "instanceId": self.instance_id});
        end["timeMs"] = self.time_ms.into();
        if let Some(kind) = &self.kind {
            end["kind"] = kind.as_str().into();
        }
        end
    }
}

/// One line of JSON for each event.
pub fn ndjson(events: &[impl Serialize]) -> String {
    events.iter().map(|event| serde_json::to_string(event).expect("an event in JSON") + "\n").collect()
}

/// The wall clock, in Unix milliseconds.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).expect("a clock after 1970").as_millis() as i64
}
