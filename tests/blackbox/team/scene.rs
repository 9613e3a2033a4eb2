//! Random play with some of every kind of data, round 0, 0.

use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, ndjson,
    terrain::{BLUE, GREEN, RED, chunk, dated, deflated, surface},
    until,
};

pub const MINUTE_MS: i64 = 60_000;

/// With one partition, all instances share a stream, a catalog and an atlas.
pub const FLAGS: [&str; 6] = ["--partitions", "1", "--terrain-interval", "100ms", "--anonymous-rate", "1000000"];

#[derive(Clone, Copy)]
pub struct Scene {
    pub instance: &'static str,
    pub name: &'static str,
    pub world: &'static str,
    /// The first plays throughout and leaves, and the second stays. The others come and go.
    pub players: &'static [&'static str],
    /// In the names of its second surface, its tags, and what its players remove.
    pub word: &'static str,
}

impl Scene {
    /// Its events, in order of time.
    pub fn play(self, random: &mut StdRng, from_ms: i64, to_ms: i64) -> Vec<Value> {
        let mut events = Vec::new();
        for time_ms in (from_ms..=to_ms).step_by(20_000) {
            let beat = json!({"type": "heartbeat", "instanceName": self.name, "worldId": self.world, "actions": true});
            events.push(self.event(time_ms, with(beat, json!({"dropped": (time_ms - from_ms) / (4 * MINUTE_MS)}))));
        }
        for (nth, player) in self.players.iter().enumerate() {
            let [mut start_ms, mut end_ms] = [from_ms + 1 + nth as i64, to_ms];
            if nth > 1 {
                start_ms += random.random_range(0..(to_ms - from_ms) / 4);
                end_ms = random.random_range(start_ms..to_ms);
            }
            events.extend(self.walk(random, player, "player", start_ms, end_ms));
            events.extend((nth != 1).then(|| self.event(end_ms, json!({"type": "sessionEnd", "playerId": player}))));
        }
        events.extend(self.walk(random, "peeper", "camera", from_ms, to_ms));
        let charted = (-2..2).flat_map(|x| [-1, 0].map(|y| dated(chunk(self.instance, x, y, GREEN), from_ms + 1)));
        events.extend(charted);
        for time_ms in (from_ms + 7..to_ms).step_by(45_000) {
            events.extend(self.deeds(random, time_ms));
        }
        let lake = with(chunk(self.instance, 0, 0, BLUE), json!({"blocked": deflated(&[255; 128])}));
        events.push(dated(lake, to_ms));
        events.sort_by_key(time_of);
        events
    }

    /// Every sample is a sharp corner, so that the simplifier keeps it whatever follows.
    fn walk(self, random: &mut StdRng, player: &str, kind: &str, from_ms: i64, to_ms: i64) -> Vec<Value> {
        let sample = |(nth, time_ms): (usize, i64)| {
            let (x, y) = (random.random_range(20..70) * [1, -1][nth % 2], random.random_range(-70..70));
            self.event(time_ms, json!({"playerId": player, "kind": kind, "x": x, "y": y, "tick": time_ms * 3 / 50}))
        };
        (from_ms..=to_ms).step_by(8000).enumerate().map(sample).collect()
    }

    /// A tag is put or removed, something is mined, and the ground changes.
    fn deeds(self, random: &mut StdRng, time_ms: i64) -> [Value; 4] {
        let (player, x) = (self.players[0], random.random_range(-40..40));
        let tag = json!({"type": "tag", "tagId": random.random_range(0..4).to_string(), "playerId": player});
        let put = with(tag.clone(), json!({"text": format!("mall {} {x}", self.word), "x": x, "y": 0}));
        let second = with(put.clone(), json!({"surface": self.word}));
        let tag = if random.random_bool(0.8) { put } else { with(tag, json!({"removed": true})) };
        let mined =
            json!({"type": "action", "action": "mined", "playerId": player, "target": self.word, "x": x, "y": 0});
        let ground = chunk(self.instance, random.random_range(-2..12), -1, RED + random.random_range(0..32));
        [self.event(time_ms, tag), self.event(time_ms, second), self.event(time_ms, mined), dated(ground, time_ms)]
    }

    pub fn event(self, time_ms: i64, fields: Value) -> Value {
        with(json!({"instanceId": self.instance, "surface": "nauvis", "timeMs": time_ms}), fields)
    }

    /// Waits until all that has been sent is served, by sending a last tag and chunk of a time in the scene.
    pub async fn settle(self, api: &Api, time_ms: i64) {
        let tag = self.event(time_ms, json!({"type": "tag", "tagId": "last", "text": "The end", "x": 0, "y": 0}));
        api.send(&[tag, dated(chunk(self.instance, -2, 1, RED), time_ms)]).await;
        let nauvis = surface(self.instance, "nauvis");
        let tags = format!("{nauvis}/tags?time={time_ms}");
        until("the last tag", async || api.get(&tags).await.text().contains("The end")).await;
        api.until_color(&format!("{nauvis}?time={time_ms}&world={}", self.world), -64, 32, Some(RED)).await;
    }
}

/// Sends a player's positions once more, as a file would.
pub async fn send_again(api: &Api, events: &[Value], player: &str) {
    let own = Vec::from_iter(events.iter().filter(|it| it["playerId"] == player && it["kind"] == "player"));
    Answer::to(api.events().query(&[("backfill", "log")]).body(ndjson(&own))).await.json(200);
}

pub fn time_of(event: &Value) -> i64 {
    event["timeMs"].as_i64().unwrap()
}

fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}
