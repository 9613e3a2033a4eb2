//! `GET /v1/revisions`: what changes a revision, and for whom.

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, now_ms, until};

use crate::{access::token, privacy::holding};

const SECRET: &str = "the-secret-of-the-revision-tests-0123";
const HOUR_MS: i64 = 3_600_000;

fn at(player: &str, instance: &str, ago_ms: i64) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": 0, "y": 0, "timeMs": now_ms() - ago_ms})
}

async fn revisions(api: &Api) -> Value {
    api.get("/v1/revisions").await.json(200)
}

/// The instances that have had late events of one age.
async fn late(api: &Api, age: &str) -> Vec<String> {
    revisions(api).await["history"][age].as_object().unwrap().keys().cloned().collect()
}

#[tokio::test]
async fn late_events_change_their_instances_revision_unless_their_player_is_hidden() {
    let spoor = Serve::start(&["--auth-secret", SECRET, "--partitions", "1"]).await;
    let admin = holding(&token(SECRET, &["--scope", "admin,ingest"]).await.0, &spoor.api);
    let member = holding(&token(SECRET, &["--scope", "history"]).await.0, &spoor.api);
    let viewer = holding(&token(SECRET, &["--scope", "live"]).await.0, &spoor.api);

    let before = revisions(&viewer).await;
    assert_eq!(before.get("history"), None);
    let request = admin.http.put(format!("{}/v1/players/mallory/privacy", admin.query));
    Answer::to(request.json(&json!({"mode": "hidden"}))).await.json(200);
    assert_ne!(revisions(&viewer).await, before);

    let heartbeat = json!({"type": "heartbeat", "instanceId": "secret", "online": 1, "timeMs": now_ms() - HOUR_MS});
    let hidden = [heartbeat, at("mallory", "secret", HOUR_MS)];
    admin.send(&hidden).await;
    admin.send(&[at("ada", "prompt", -20_000), at("bo", "lagging", 3000), at("cy", "spooled", HOUR_MS)]).await;
    until("the late events to count", async || late(&member, "older").await.contains(&"spooled".into())).await;
    assert_eq!([late(&member, "older").await, late(&member, "recent").await], [["spooled"], ["lagging"]]);
    assert_eq!(late(&admin, "older").await, ["secret", "spooled"]);
}

#[tokio::test]
async fn retention_changes_the_revision_of_all_history() {
    let spoor = Serve::start(&["--retention", "1d", "--upkeep-interval", "200ms", "--flush-interval", "200ms"]).await;
    let api = &spoor.api;
    api.send(&[at("ada", "1", HOUR_MS)]).await;
    until("the owner to answer", async || late(api, "older").await == ["1"]).await;
    let before = revisions(api).await["history"]["whole"].clone();
    let leave = json!({"type": "sessionEnd", "playerId": "bo", "instanceId": "1", "timeMs": now_ms() - 47 * HOUR_MS});
    api.send(&[at("bo", "1", 48 * HOUR_MS), leave]).await;
    until("the change", async || {
        late(api, "older").await.is_empty() && revisions(api).await["history"]["whole"] != before
    })
    .await;
    assert_eq!(api.paths("").await.len(), 1);
}
