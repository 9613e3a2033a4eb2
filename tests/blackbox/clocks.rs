//! Senders whose clocks are wrong, and worlds whose heartbeats come out of order.

use std::time::Duration;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, eventually, ndjson, now_ms, run, until};

const MINUTE: i64 = 60_000;

fn at(player: &str, instance: &str, x: i64, time_ms: i64) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": x, "y": 0, "timeMs": time_ms})
}

/// Each row of a list in an answer, as the values of some of its fields.
async fn rows(api: &Api, path: &str, list: &str, fields: &[&str]) -> Value {
    let answer = api.get(path).await.json(200);
    let row = |row: &Value| Value::from_iter(fields.iter().map(|field| row[field].clone()));
    answer[list].as_array().unwrap().iter().map(row).collect()
}

async fn until_rows(api: &Api, path: &str, list: &str, fields: &[&str], expected: Value) {
    eventually(&format!("{expected} from {path}"), async || {
        let rows = rows(api, path, list, fields).await;
        if rows == expected { Ok(()) } else { Err(rows.to_string()) }
    })
    .await;
}

#[tokio::test]
async fn live_play_is_right_whatever_the_senders_clock_says() {
    let mut spoor = Serve::start(&[]).await;
    let (api, began_ms) = (spoor.api.clone(), now_ms());
    let hosts = [("fast", 10 * MINUTE), ("late", -90_000), ("slow", -10 * MINUTE)];
    let step = async |api: &Api, x: i64| api.send(&hosts.map(|(name, skew)| at(name, name, x, now_ms() + skew))).await;
    let mut viewer = api.watch("").await;
    api.send(&[at("stray", "right", 900, now_ms() + 20 * MINUTE)]).await;
    let mut pace = tokio::time::interval(Duration::from_millis(250));
    for x in 0..9 {
        pace.tick().await;
        step(&api, x).await;
    }
    api.send(&[at("stray", "right", 8, now_ms())]).await;

    let names = ["fast", "late", "slow", "stray"];
    viewer.until("everyone", |it| names.iter().all(|name| it.position(name).is_some_and(|it| it.x == 8.0))).await;
    let online = json!(names.map(|name| json!([name, true, 8.0])));
    until_rows(&api, "/v1/players", "players", &["playerId", "online", "x"], online).await;
    let here = json!(names.map(|name| json!([name, 8.0])));
    until_rows(&api, "/v1/at?time=now", "positions", &["playerId", "x"], here).await;
    for (name, skew_ms) in hosts {
        let near = format!("/v1/near?instance={name}&surface=nauvis&x=0&y=0&radius=1&from={}", began_ms - 2000);
        assert_eq!(rows(&api, &near, "visits", &["playerId"]).await, json!([[name]]));
        let measured = rows(&api, &format!("/v1/instances?instance={name}"), "instances", &["clockSkewMs"]).await;
        assert!((measured[0][0].as_i64().unwrap() - skew_ms).abs() <= 2000, "{name}: {measured}");
    }
    let told = run(&["where", "slow", "--url", &api.query]).await;
    assert!(told.stderr.contains("the clock of") && told.stderr.contains("s slow."), "{}", told.stderr);

    // The corrections outlast a restart, so each player's one session goes on.
    spoor.restart().await;
    let api = spoor.api.clone();
    step(&api, 9).await;
    let sessions = json!([["fast", 9.0, 1], ["late", 9.0, 1], ["slow", 9.0, 1], ["stray", 8.0, 2]]);
    until_rows(&api, "/v1/players", "players", &["playerId", "x", "sessions"], sessions).await;

    // New play after an erasure is stored if its clock is known, and otherwise its sender is told.
    Answer::to(api.http.delete(format!("{}/v1/players/late", api.query))).await.json(202);
    let answer = api.post(&[at("late", "unknown", 1, now_ms() - 90_000)]).await.json(200);
    assert!(answer["accepted"] == 0 && answer["rejected"][0]["reason"].to_string().contains("erased"), "{answer}");
    until("the sender's word to be taken", async || {
        let time_ms = now_ms() - 90_000;
        let request = api.events().header("Spoor-Clock", time_ms).body(ndjson(&[at("late", "stated", 5, time_ms)]));
        Answer::to(request).await.json(200)["accepted"] == 1
    })
    .await;
    until_rows(&api, "/v1/at?time=now&player=late", "positions", &["instanceId"], json!([["stated"]])).await;
}

#[tokio::test]
async fn a_world_is_all_of_its_runs_and_no_old_log_splits_it() {
    let spoor = Serve::start(&[]).await;
    let (api, start_ms) = (&spoor.api, now_ms() - 120 * MINUTE);
    let beat = |world: &str, second: i64| json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": start_ms + second * 1000});
    // Ada stays on through all three runs, and bo only plays in the second.
    let mut events = Vec::new();
    for second in (0..=300).step_by(10) {
        events.push(beat(if (100..200).contains(&second) { "b" } else { "a" }, second));
        events.push(at("ada", "7", second, start_ms + second * 1000));
        events.extend((120..=150).contains(&second).then(|| at("bo", "7", 0, start_ms + second * 1000)));
    }
    events.push(json!({"type": "instanceStop", "instanceId": "7", "timeMs": start_ms + 300_000}));
    api.send(&events).await;
    let old_log = [beat("old", 250), at("cy", "7", 0, start_ms + 250_000)];
    Answer::to(api.events().query(&[("backfill", "log")]).body(ndjson(&old_log))).await.json(200);

    let fields = &["playerId", "playedMs", "sessions"];
    let of_a = json!([["ada", 199_999, 2], ["cy", 0, 1]]);
    for world in ["a", "latest"] {
        until_rows(api, &format!("/v1/players?instance=7&world={world}"), "players", fields, of_a.clone()).await;
    }
    let instances = api.get("/v1/instances").await.json(200);
    let worlds = instances["instances"][0]["worlds"].as_array().unwrap().iter().map(|world| &world["worldId"]);
    assert_eq!(Vec::from_iter(worlds), ["a", "b", "a"]);
    assert_eq!(api.paths("instance=7&world=a&player=ada").await.len(), 2);
    let near = "/v1/near?instance=7&surface=nauvis&x=150&y=0&radius=5&world";
    assert_eq!(rows(api, &format!("{near}=a"), "visits", &["playerId"]).await, json!([]));
    assert_eq!(rows(api, &format!("{near}=b"), "visits", &["playerId"]).await, json!([["ada"]]));

    let erase = |more: &str| Answer::to(api.http.delete(format!("{}/v1/instances/7?world=a{more}", api.query)));
    assert_eq!(erase("&dryRun=true").await.json(200)["playedMs"], 199_999);
    erase("").await.json(202);
    until_rows(api, "/v1/players", "players", fields, json!([["ada", 99_999, 1], ["bo", 30_000, 1]])).await;
}
