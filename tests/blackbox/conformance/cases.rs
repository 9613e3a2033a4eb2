//! How the suite sends an item of each dataset, and counts those that are shown.

use serde_json::{Value, json};
use spoor_datasets::{DatasetId, Effect};
use spoor_tests::{
    Api,
    terrain::{BLUE, RED, chunk, dated, surface},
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

    /// In a dataset of state, an item stays without its player's name.
    pub fn goes_with_its_player(self) -> bool {
        self.names_players() && !matches!(self, Self::Records(dataset) if dataset.state().is_some())
    }

    pub fn events(self, Item { instance, player, other, number, time_ms }: Item) -> Vec<Value> {
        let mut events = match self {
            Self::Paths => vec![json!({"x": number, "y": 0}), json!({"type": "sessionEnd"})],
            // A chunk and a change to it, so that each item has a past, also if it is dated a little ahead.
            Self::Terrain => {
                let charted = |(color, time_ms)| dated(chunk(instance, number, 0, color), time_ms);
                return [(RED, time_ms - 5000), (BLUE, time_ms)].map(charted).into();
            }
            Self::Records(dataset) => match dataset.state() {
                Some(state) => vec![state.example_of(Effect::Put(&number.to_string()))],
                None => vec![dataset.example(other)],
            },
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
        if self == Self::Terrain {
            has_its_past(api, instance, count).await?;
        }
        Ok((count, text))
    }
}

/// Whether terrain has the change of each of its `items`, and the first one as it was before that.
async fn has_its_past(api: &Api, instance: &str, items: usize) -> Result<(), String> {
    let nauvis = surface(instance, "nauvis");
    let answer = api.get(&format!("{nauvis}/changes?x=0&y=0&radius=1024")).await;
    let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    let rows = body["changes"].as_array().ok_or_else(|| format!("{answer:?}"))?;
    if rows.iter().map(|row| row["tiles"].as_u64().unwrap()).sum::<u64>() != 1024 * items as u64 {
        return Err(format!("{items} chunks have the changes {body}"));
    }
    let Some(first) = rows.first() else { return Ok(()) };
    match api.color_at(&format!("{nauvis}?time={}", first["fromMs"].as_i64().unwrap() - 1), 0, 0, 0).await? {
        Some(RED) => Ok(()),
        other => Err(format!("before its change, the first chunk shows {other:04x?}")),
    }
}
