//! Clusterio's file, as a download and as the answer to GetPlayerPathRequest.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use spoor_tests::{Nats, Point, Sample, Serve, Walker, now_ms, positions};

const DOWNLOAD: &str = "/v1/instances/7/surfaces/nauvis/positions";

async fn ask(client: &async_nats::Client, request: Value) -> Value {
    let reply = client.request("spoor.query.path", request.to_string().into()).await.unwrap();
    serde_json::from_slice(&reply.payload).unwrap()
}

#[tokio::test]
async fn the_download_joins_segments_and_open_sessions_under_one_id_for_each_name() {
    let spoor = Serve::start(&[]).await;
    let mut walkers = [Walker::new("ada", "7"), Walker::new("bø", "7")];
    let mut sent = Vec::new();
    // Each segment gives its only player the id 1.
    for (stored, who) in [0, 1, 0].into_iter().enumerate() {
        let walk = walkers[who].walk(60);
        spoor.api.send(&walk).await;
        spoor.api.send(&[walkers[who].leave()]).await;
        spoor.until_stored(stored + 1).await;
        sent.extend(walk);
    }
    let open = [Walker::new("cy", "7").walk(60), Walker::new("elsewhere", "8").walk(5)].concat();
    spoor.api.send(&open).await;
    sent.extend(open);
    let sessions = spoor.api.verify(&sent).await;

    let download = spoor.api.get(DOWNLOAD).await;
    assert_eq!((download.status, download.header("spoor-partial")), (200, None));
    assert!(download.header("content-disposition").unwrap().contains("7_nauvis.positions"));
    let file = positions::read(&download.body);
    assert_eq!(file.keys().collect::<Vec<_>>(), ["ada", "bø", "cy"]);
    for (name, player) in &file {
        let own = || sessions.iter().filter(|session| &session.player_id == name);
        assert_eq!(player.starts, own().map(|session| session.start_ms as u32).collect::<Vec<_>>());
        assert_eq!(player.ends, own().filter_map(|session| Some(session.end_ms? as u32)).collect::<Vec<_>>());
        let points: Vec<Point> = own().flat_map(|session| session.legs.concat()).collect();
        assert_eq!(player.positions.len(), points.len(), "both formats keep the same points");
        for (&[t_sec, sec, x, y], point) in player.positions.iter().zip(points) {
            assert_eq!((t_sec, sec), (point.time_ms / 1_000, point.tick as i64 / 60));
            assert!((x as f64 - point.x).abs().max((y as f64 - point.y).abs()) <= 0.65, "{x}, {y} for {point:?}");
        }
    }
    spoor.api.get("/v1/instances/7/surfaces/nowhere/positions").await.problem(404);
}

#[tokio::test]
async fn the_nats_request_gives_the_same_file_or_says_where_to_get_it() {
    let nats = Nats::start().await;
    let spoor = Serve::start(&["--nats-url", &nats.url()]).await;
    let client = nats.connect().await;
    let mut sent = Walker::new("ada", "7").walk(60);
    spoor.api.send(&sent).await;
    spoor.api.verify(&sent).await;

    let reply = ask(&client, json!({"instance_id": 7, "surface": "nauvis"})).await;
    let file = BASE64_STANDARD.decode(reply["positions"].as_str().unwrap()).unwrap();
    assert_eq!(file, spoor.api.get(DOWNLOAD).await.body);
    let nothing = ask(&client, json!({"instance_id": 7, "surface": "nowhere"})).await;
    assert_eq!(nothing.get("positions"), Some(&Value::Null), "{nothing}");
    let malformed = ask(&client, json!({"instance_id": 7})).await;
    assert!(malformed["error"].to_string().contains("surface"), "{malformed}");

    // These names alone are more than a message holds.
    let crowd: Vec<Sample> = (0..3_500).map(|n| Walker::new(&format!("{n:-<250}"), "7").sample()).collect();
    spoor.api.send(&crowd).await;
    sent.extend(crowd);
    spoor.api.verify(&sent).await;
    let too_large = ask(&client, json!({"instance_id": 7, "surface": "nauvis"})).await;
    assert!(too_large["error"].to_string().contains(DOWNLOAD), "{:.300}", too_large.to_string());
    assert_eq!(positions::read(&spoor.api.get(DOWNLOAD).await.body).len(), 3_501);
}

#[tokio::test]
async fn a_damaged_object_is_refused_and_not_left_out() {
    let mut spoor = Serve::start(&[]).await;
    let mut ada = Walker::new("ada", "7");
    spoor.api.send(&ada.walk(100)).await;
    spoor.api.send(&[ada.leave()]).await;
    spoor.until_stored(1).await;
    spoor.stop().await;

    let object = spoor.objects("track").remove(0);
    let mut bytes = fs::read(&object).unwrap();
    *bytes.last_mut().unwrap() ^= 0x40;
    fs::write(&object, bytes).unwrap();
    spoor.restart().await;
    let problem = spoor.api.get(DOWNLOAD).await.problem(500);
    assert!(problem.contains("spoor repair"), "{problem}");
}

#[tokio::test]
async fn a_session_that_goes_on_through_a_reset_is_shared_out_between_the_worlds() {
    let spoor = Serve::start(&[]).await;
    let reset_ms = now_ms() / 1000 * 1000 - 600_000;
    let heartbeat = |world, ms| json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": ms});
    spoor.api.send(&[heartbeat("old", reset_ms - 5000), heartbeat("new", reset_ms)]).await;
    let step = |second: i64| {
        json!({"playerId": "ada", "instanceId": "7", "surface": "nauvis", "x": second, "y": 0,
            "tick": 6000 + 60 * second, "timeMs": reset_ms + 1000 * second})
    };
    spoor.api.send(&Vec::from_iter((-10..=10).map(step))).await;
    spoor.api.send(&[json!({"type": "sessionEnd", "playerId": "ada", "instanceId": "7"})]).await;
    spoor.until_stored(1).await;

    let worlds = &spoor.api.get("/v1/instances").await.json(200)["instances"][0]["worlds"];
    let near = spoor.api.get("/v1/near?instance=7&surface=nauvis&x=0&y=0").await.json(200);
    let parts = [("old", reset_ms - 10_000, reset_ms - 1), ("new", reset_ms, reset_ms + 10_000)];
    for (place, (world, from_ms, to_ms)) in parts.into_iter().enumerate() {
        assert_eq!(worlds[place]["surfaces"], json!([{"surface": "nauvis", "fromMs": from_ms, "toMs": to_ms}]));
        let visit = &near["visits"][place];
        assert_eq!(json!([visit["worldId"], visit["enterMs"], visit["exitMs"]]), json!([world, from_ms, to_ms]));
        let file = positions::read(&spoor.api.get(&format!("{DOWNLOAD}?world={world}")).await.body);
        assert_eq!((&file["ada"].starts, &file["ada"].ends), (&vec![from_ms as u32], &vec![to_ms as u32]));
        assert!(file["ada"].positions.iter().all(|[t_sec, ..]| (from_ms / 1000..=to_ms / 1000).contains(t_sec)));
    }
    spoor.api.get(&format!("{DOWNLOAD}?world=other")).await.problem(404);
}
