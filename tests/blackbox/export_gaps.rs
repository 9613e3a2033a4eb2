//! The times in which actions were recorded, through `spoor export` and `spoor send`.

use std::fs;

use serde_json::{Value, json};
use spoor_tests::{Serve, eventually, run};

const T_MS: i64 = 1_769_526_000_000;

#[tokio::test]
async fn an_export_of_actions_with_heartbeats_gives_another_instance_the_same_gaps() {
    let server = Serve::start(&[]).await;
    // It is silent from 300 s to 900 s, and records no actions from 1,200 s to 1,500 s.
    let beat = |sec: i64| json!({"type": "heartbeat", "instanceId": "7", "timeMs": T_MS + sec * 1000, "actions": sec <= 1200 || sec >= 1500});
    let mut events = Vec::from_iter((0..=300).chain(900..=1800).filter(|sec| sec % 10 == 0).map(beat));
    events.push(json!({"type": "action", "instanceId": "7", "surface": "nauvis", "playerId": "ada", "action": "built",
        "x": 0, "y": 0, "timeMs": T_MS + 5000}));
    let file = server.data_dir().join("events.ndjson");
    let send = async |text: String| {
        fs::write(&file, text).unwrap();
        run(&["send", file.to_str().unwrap(), "--url", &server.api.ingest]).await.success();
    };
    let has_the_gaps = async |instance: &str| {
        eventually("the gaps", async || {
            let window = format!("from={T_MS}&to={}", T_MS + 1_800_000);
            let answer = server.api.get(&format!("/v1/actions?instance={instance}&{window}")).await.json(200);
            let seconds = |gap: &Value| ["fromMs", "toMs"].map(|key| (gap[key].as_i64().unwrap() - T_MS) / 1000);
            let gaps = Vec::from_iter(answer["gaps"].as_array().unwrap().iter().map(seconds));
            if gaps == [[300, 900], [1200, 1500]] { Ok(()) } else { Err(answer.to_string()) }
        })
        .await;
    };
    send(spoor_tests::ndjson(&events)).await;
    has_the_gaps("7").await;

    let export = async |flags: &[&str]| {
        let command = ["export", "--what", "actions", "--heartbeats", "--out", "-", "--url", &server.api.query];
        run(&[&command[..], flags].concat()).await
    };
    send(export(&["--format", "ndjson"]).await.success().replace("\"7\"", "\"copy\"")).await;
    has_the_gaps("copy").await;
    assert!(export(&["--format", "csv"]).await.failure().contains("--format ndjson"));
    assert!(export(&["--format", "ndjson", "--player", "ada"]).await.failure().contains("--player"));
}
