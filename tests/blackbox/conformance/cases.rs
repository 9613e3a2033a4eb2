//! How the suite sends an item of each dataset, and counts those that are shown.

use serde_json::{Value, json};
use spoor_datasets::DatasetId;
use spoor_tests::{
    Api,
    terrain::{RED, chunk, surface},
};

/// The worlds that the suite's instances go through.
pub const WORLDS: [&str; 2] = ["old", "new"];

/// One thing that happened, which each dataset records in its own way.
#[derive(Debug, Clone, Copy)]
pub struct Item {
    pub instance: &'static str,
    pub player: &'static str,
    /// Whom a record names besides.
    pub other: &'static str,
    /// Different for each item of an instance.
    pub number: i32,
    pub time_ms: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Paths,
    Terrain,
    Records(DatasetId),
}

impl Case {
    /// A dataset that is registered is in the suite without a line here.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Paths, Self::Terrain].into_iter().chain(DatasetId::all().map(Self::Records))
    }

    /// That of the objects which hold its items.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Paths => "track",
            Self::Terrain => "tiles",
            Self::Records(_) => "records",
        }
    }

    pub fn names_players(self) -> bool {
        self != Self::Terrain
    }

    pub fn events(self, Item { instance, player, other, number, time_ms }: Item) -> Vec<Value> {
        let mut events = match self {
            Self::Paths => vec![json!({"x": number, "y": 0}), json!({"type": "sessionEnd"})],
            Self::Terrain => vec![chunk(instance, number, 0, RED)],
            Self::Records(dataset) => vec![dataset.example(other)],
        };
        for event in &mut events {
            (event["instanceId"], event["surface"], event["timeMs"]) =
                (json!(instance), json!("nauvis"), json!(time_ms));
            if self.names_players() {
                event["playerId"] = player.into();
            }
            if let Self::Records(dataset) = self {
                event["type"] = dataset.event_type().into();
            }
        }
        events
    }

    /// How many items of an instance this client is shown, and the answers' text. An answer must be whole.
    pub async fn shown(self, api: &Api, instance: &str) -> Result<(usize, String), String> {
        let (paths, list) = match self {
            Self::Paths => (vec![format!("/v1/paths?instance={instance}")], "sessions"),
            Self::Terrain => {
                (WORLDS.map(|id| format!("{}/terrain?world={id}", surface(instance, "nauvis"))).into(), "chunks")
            }
            Self::Records(dataset) => {
                let list = if dataset.has_own_route() { dataset.name() } else { "records" };
                (vec![format!("/v1/{}?instance={instance}", dataset.name())], list)
            }
        };
        let (mut count, mut text) = (0, String::new());
        for path in paths {
            let answer = api.get(&path).await;
            let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
            count += match (answer.status, &body[list]) {
                _ if body["partial"] == true => return Err(answer.text()),
                (200, Value::Array(items)) => items.len(),
                (200, Value::Number(items)) => items.as_u64().unwrap() as usize,
                (404, _) if self == Self::Terrain => 0,
                _ => return Err(format!("{answer:?}")),
            };
            text += &answer.text();
        }
        Ok((count, text))
    }
}
