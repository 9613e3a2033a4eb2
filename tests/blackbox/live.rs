//! The live socket.

use serde_json::json;
use spoor_tests::{Answer, Sample, Serve, Viewer, Walker, ndjson, now_ms, until};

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
