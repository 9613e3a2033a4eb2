//! The live socket.

use futures_util::{StreamExt, future::join_all};
use serde_json::json;
use spoor_tests::{
    Answer, Sample, Serve, Services, Viewer, Walker,
    compact::{MapViewer, Spot},
    ndjson, now_ms, until,
};
use tokio_tungstenite::{connect_async, tungstenite::Error};

/// A player who is somewhere right now.
fn here(player: &str, instance: &str, surface: &str) -> Sample {
    Sample { surface: surface.into(), time_ms: now_ms(), ..Walker::new(player, instance).at }
}

/// The same player a sample later.
fn moved(sample: &Sample, tiles: f64) -> Sample {
    Sample { x: sample.x + tiles, tick: sample.tick + 15, time_ms: sample.time_ms + 1, ..sample.clone() }
}

fn shows(viewer: &Viewer, sample: &Sample) -> bool {
    viewer.positions().any(|shown| {
        (&shown.player_id, &shown.instance_id, &shown.surface, shown.x, shown.y)
            == (&sample.player_id, &sample.instance_id, &sample.surface, sample.x, sample.y)
    })
}

#[tokio::test]
async fn a_viewer_gets_a_snapshot_then_moves_and_leaves() {
    let spoor = Serve::start(&[]).await;
    let mut early = spoor.api.watch("").await;
    assert!(early.players().is_empty());
    let ada = here("ada", "7", "nauvis");
    spoor.api.send(&[&ada, &here("bo", "7", "nauvis"), &here("cy", "8", "nauvis")]).await;
    early.until("all three", |viewer| viewer.players().len() == 3).await;

    let mut late = spoor.api.watch("").await;
    assert!(late.positions().eq(early.positions()), "the snapshot is the picture that updates have built");
    let shown = late.position("ada").unwrap();
    assert_eq!((shown.x, shown.y, shown.sec, shown.time_ms), (ada.x, ada.y, 3_600.0, ada.time_ms));

    let stride = moved(&ada, 2.5);
    let shuffle = moved(&stride, 0.125);
    let flight = Sample { surface: "vulcanus".into(), ..moved(&shuffle, 0.0) };
    for sample in [&stride, &shuffle, &flight] {
        spoor.api.send(&[sample]).await;
        late.until("the move", |viewer| shows(viewer, sample)).await;
    }
    assert_eq!(late.players(), ["ada", "bo", "cy"], "ada has left nauvis");

    spoor.api.send(&[flight.session_end()]).await;
    late.until("ada has left", |viewer| viewer.players() == ["bo", "cy"]).await;
    spoor.api.send(&[json!({"type": "instanceStop", "instanceId": "7"})]).await;
    late.until("instance 7 is empty", |viewer| viewer.players() == ["cy"]).await;
}

#[tokio::test]
async fn filters_come_from_parameters_and_from_subscribe() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let filters = [
        ("instance=7", &["ada", "bo"][..]),
        ("surface=nauvis", &["ada", "cy"]),
        ("player=bo", &["bo"]),
        ("instance=8&surface=nauvis", &["cy"]),
    ];
    let mut viewers = Vec::new();
    for (parameters, _) in filters {
        viewers.push(spoor.api.watch(parameters).await);
    }
    spoor.api.send(&[here("ada", "7", "nauvis"), here("bo", "7", "gleba"), here("cy", "8", "nauvis")]).await;
    for (viewer, (parameters, expected)) in viewers.iter_mut().zip(filters) {
        viewer.until(parameters, |viewer| viewer.players() == expected).await;
        assert_eq!(spoor.api.watch(parameters).await.players(), expected);
    }

    let viewer = &mut viewers[0];
    viewer.send(json!({"type": "subscribe", "planet": "gleba"})).await;
    viewer.until("an error", |viewer| viewer.frames.last().unwrap().r#type == "error").await;
    viewer.send(json!({"type": "subscribe", "instance": "8"})).await;
    viewer.until("a new snapshot", |viewer| viewer.frames.last().unwrap().r#type == "snapshot").await;
    assert_eq!(viewer.players(), ["cy"]);
}

#[tokio::test]
async fn backfills_late_events_and_cameras_are_not_live_by_default() {
    let spoor = Serve::start(&[]).await;
    let (mut usual, mut all) = (spoor.api.watch("").await, spoor.api.watch("kind=all").await);
    let backfill = spoor.api.events().query(&[("backfill", "old")]).body(ndjson(&[here("recorded", "7", "nauvis")]));
    Answer::to(backfill).await.json(200);
    let late = Sample { time_ms: now_ms() - 61_000, ..here("late", "7", "nauvis") };
    let camera = Sample { kind: Some("camera".into()), ..here("looking", "7", "nauvis") };
    spoor.api.send(&[late, camera, here("last", "7", "nauvis")]).await;

    usual.until("the last one", |viewer| viewer.ever_saw("last")).await;
    all.until("the last one", |viewer| viewer.ever_saw("last")).await;
    assert_eq!((usual.players(), all.players()), (vec!["last"], vec!["last", "looking"]));
    assert_eq!(all.position("looking").unwrap().kind.as_deref(), Some("camera"));
}

#[tokio::test]
async fn a_viewer_that_stops_reading_holds_up_nobody_and_catches_up_with_fewer_frames() {
    const ROUNDS: usize = 30;
    let spoor = Serve::start(&[]).await;
    // Frames of about 600 kB fill the socket's buffers long before the last round.
    let mut crowd: Vec<_> = (0..1_000).map(|n| here(&format!("{n:-<255}"), "7", &"s".repeat(255))).collect();
    let mut quick = spoor.api.watch(&format!("player={}", crowd[999].player_id)).await;
    let mut slow = spoor.api.watch("").await;
    for round in 0..ROUNDS {
        if round == ROUNDS - 5 {
            spoor.api.send(&[crowd.remove(0).session_end()]).await;
        }
        crowd.iter_mut().for_each(|sample| *sample = moved(sample, 2.0));
        spoor.api.send(&crowd).await;
        quick.until("this round", |viewer| shows(viewer, crowd.last().unwrap())).await;
    }

    slow.until("the last round", |viewer| {
        viewer.players().len() == 999 && crowd.iter().rev().all(|s| shows(viewer, s))
    })
    .await;
    let positions: usize = slow.frames.iter().map(|frame| frame.positions.len()).sum();
    assert!(positions < (ROUNDS - 2) * crowd.len(), "all {positions} positions were queued");
}

#[tokio::test]
async fn a_stop_closes_the_socket_and_those_who_play_on_are_live_after_it() {
    let mut spoor = Serve::start(&[]).await;
    let mut viewer = spoor.api.watch("").await;
    let ada = here("ada", "7", "nauvis");
    spoor.api.send(&[&ada]).await;
    viewer.until("ada", |viewer| shows(viewer, &ada)).await;
    tokio::join!(spoor.stop(), viewer.until_closed());

    spoor.restart().await;
    let mut viewer = spoor.api.watch("").await;
    let ada = moved(&ada, 3.0);
    spoor.api.send(&[&ada]).await;
    viewer.until("ada again", |viewer| shows(viewer, &ada)).await;
}

#[tokio::test]
async fn a_viewer_that_answers_no_ping_is_dropped_and_one_that_does_is_kept() {
    let spoor = Serve::start(&["--ping-interval", "100ms", "--viewer-timeout", "2s"]).await;
    // Pings are answered only while a viewer reads. The reader comes first, so it would be dropped first.
    let (mut reading, mut silent) = (spoor.api.watch("").await, spoor.api.watch("").await);
    tokio::join!(reading.until("ada", |viewer| viewer.ever_saw("ada")), async {
        until("a viewer to be dropped", async || spoor.service.metric(r#"reason="silent""#).await > 0.0).await;
        spoor.api.send(&[here("ada", "7", "nauvis")]).await;
    });
    silent.until_closed().await;
}

#[tokio::test]
async fn a_map_gets_the_roster_and_the_positions_that_it_asks_for_and_nothing_else() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let url = format!("{}/v1/live?format=compact", spoor.api.fanout.replacen("http", "ws", 1));
    let (mut map, mut paused) = (MapViewer::connect(&url).await, MapViewer::connect(&url).await);
    map.watch(json!({"roster": true, "instance": "7", "surface": "nauvis"})).await.unwrap();
    let ada = Sample { x: -1000.25, y: 3.5, ..here("ada", "7", "nauvis") };
    spoor.api.send(&[&ada, &here("bo", "7", "gleba"), &here("cy", "8", "nauvis")]).await;
    map.until("all three", |map| map.roster().len() == 3 && map.players() == ["ada"]).await;
    assert_eq!(map.roster(), ["7/gleba/bo", "7/nauvis/ada", "8/nauvis/cy"]);
    let stride = moved(&ada, 2.5);
    spoor.api.send(&[&stride]).await;
    let spot = Spot { x: stride.x, y: stride.y, time_ms: stride.time_ms, tick: stride.tick as i64 };
    map.until("the move", |map| map.spot("ada") == Some(spot)).await;

    let bad = [json!({"planet": "gleba"}), json!({"surface": "gleba"}), json!({"instance": ""}), json!({"roster": 1})];
    for (fields, cause) in bad.into_iter().zip(["`planet`", "needs an `instance`", "1 to", "boolean"]) {
        let refusal = map.watch(fields).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    spoor.api.send(&[Sample { instance_id: "8".into(), time_ms: stride.time_ms + 1, ..stride }]).await;
    map.until("ada to move on", |map| map.players().is_empty() && map.roster().contains(&"8/nauvis/ada".into())).await;
    map.watch(json!({"roster": true, "instance": "8"})).await.unwrap();
    assert_eq!((map.players(), map.roster().len(), map.snapshots), (vec!["ada", "cy"], 3, [2, 1]));

    map.watch(json!({})).await.unwrap();
    spoor.api.send(&[here("di", "8", "nauvis")]).await;
    spoor.api.watch("").await.until("di", |viewer| viewer.ever_saw("di")).await;
    for map in [&mut map, &mut paused] {
        assert_eq!(map.ask(&json!({"type": "ping"})).await["type"], "pong");
        assert!(!map.told.contains("di"));
    }
    assert_eq!(paused.snapshots, [0, 0]);
    let Err(Error::Http(refusal)) = connect_async(format!("{url}&player=ada")).await else {
        panic!("a filter was taken")
    };
    assert_eq!(refusal.status(), 400);
}

#[tokio::test]
async fn viewers_of_a_large_cluster_keep_no_copy_of_its_snapshot() {
    const PLAYERS: usize = 2_000;
    const VIEWERS: usize = 60;
    let spoor = Services::start(&["--partitions", "1"]).await;
    let api = spoor.api();
    // A snapshot has 1.2 MB.
    api.send(&Vec::from_iter((0..PLAYERS).map(|n| here(&format!("{n:-<255}"), "7", &"s".repeat(255))))).await;
    api.watch("").await.until("everyone", |viewer| viewer.positions().count() == PLAYERS).await;
    let url = format!("{}/v1/live", api.fanout.replacen("http", "ws", 1));
    let mut map = MapViewer::connect(format!("{url}?format=compact")).await;
    map.watch(json!({"roster": true, "instance": "7"})).await.unwrap();
    assert_eq!((map.roster().len(), map.players().len()), (PLAYERS, PLAYERS));

    let before = spoor.fanout.metric("process_resident_memory_bytes").await;
    let _sockets = join_all((0..VIEWERS).map(async |_| {
        let mut socket = connect_async(&url).await.unwrap().0;
        while socket.next().await.unwrap().unwrap().len() < PLAYERS * 600 {}
        socket
    }))
    .await;
    let each = (spoor.fanout.metric("process_resident_memory_bytes").await - before) / VIEWERS as f64;
    assert!(before > 0.0 && each < 300_000.0, "{each} bytes for each viewer");
}
