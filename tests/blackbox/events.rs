//! The ways in which an event may be written, and the times that it gets when it has none.

use std::io::Write;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Point, Sample, Serve, Walker, eventually, ndjson, now_ms};

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

/// A corner of a zigzag, which no simplification can drop, without any time.
fn corner(n: u32) -> Value {
    json!({"playerId": "ada", "instanceId": "7", "surface": "nauvis", "x": n, "y": n % 2 * 3})
}

fn with(mut event: Value, field: &str, value: impl Into<Value>) -> Value {
    event[field] = value.into();
    event
}

/// Ends ada's only session and gives its points.
async fn points_of_ada(api: &Api) -> Vec<Point> {
    api.send(&[json!({"type": "sessionEnd", "playerId": "ada", "instanceId": "7"})]).await;
    eventually("the session's end", async || match api.paths("").await.as_slice() {
        [only] if only.end_ms.is_some() => Ok(only.legs.concat()),
        other => Err(format!("{other:?}")),
    })
    .await
}

#[tokio::test]
async fn a_body_may_be_lines_an_array_or_one_object_and_compressed() {
    let spoor = Serve::start(&[]).await;
    let sent = Walker::new("ada", "7").walk(41);
    let events = || spoor.api.events();
    for (request, accepted) in [
        (events().body(ndjson(&sent[..10]).replace('\n', "\r\n\r\n")), 10),
        (events().body(serde_json::to_string_pretty(&sent[10..20]).unwrap()), 10),
        (events().body(serde_json::to_string_pretty(&sent[20]).unwrap()), 1),
        (events().header("Content-Encoding", "gzip").body(gzip(&ndjson(&sent[21..31]))), 10),
        (events().header("Content-Encoding", "zstd").body(zstd(&ndjson(&sent[31..]))), 10),
        (events().body(""), 0),
        (events().body("[]"), 0),
    ] {
        assert_eq!(Answer::to(request).await.json(200), json!({"accepted": accepted, "rejected": []}));
    }
    spoor.api.verify(&sent).await;
}

#[tokio::test]
async fn clusterios_spellings_and_the_instance_parameter_name_the_same_session() {
    let spoor = Serve::start(&[]).await;
    let sent = Walker::new("ada", "7").walk(4);
    let place = |s: &Sample| json!({"surface": "nauvis", "x": s.x, "y": s.y, "tick": s.tick, "timeMs": s.time_ms});
    let events = [
        with(with(place(&sent[0]), "playerId", "ada"), "instanceId", 7),
        with(with(place(&sent[1]), "player_name", "ada"), "instance_id", 7),
        json!({"instance_id": 7, "player_data": with(place(&sent[2]), "player_name", "ada")}),
        with(with(place(&sent[3]), "playerId", "ada"), "unknown", json!({"nested": [1, "}"]})),
        json!({"instance_id": 7, "session_data": {"player_name": "ada", "surface": "vulcanus"}}),
    ];
    let answer = Answer::to(spoor.api.events().query(&[("instance", "7")]).body(ndjson(&events))).await;
    assert_eq!(answer.json(200)["accepted"], 5);
    assert_eq!(spoor.api.verify_ended(&sent).await.len(), 1);
}

#[tokio::test]
async fn samples_that_share_a_whole_second_are_spread_over_it_across_requests() {
    let spoor = Serve::start(&[]).await;
    let start = now_ms() - 600_000;
    let seconds = [100, 100, 100, 100, 101, 101, 102];
    let events = (0..).zip(seconds).map(|(n, sec)| with(with(corner(n), "sec", sec), "timeMs", start + 300 * n as i64));
    for request in events.collect::<Vec<_>>().chunks(3) {
        spoor.api.send(request).await;
    }
    let ticks: Vec<_> = points_of_ada(&spoor.api).await.iter().map(|point| point.tick).collect();
    assert_eq!(ticks, [6_000, 6_015, 6_030, 6_045, 6_060, 6_090, 6_120]);
}

#[tokio::test]
async fn without_wall_time_the_last_event_arrives_now_and_the_others_are_dated_back() {
    let spoor = Serve::start(&[]).await;
    let before = now_ms();
    spoor.api.send(&[with(corner(0), "tick", 600), with(corner(1), "sec", 10.5), with(corner(2), "tick", 780)]).await;
    let after = now_ms();

    let points = points_of_ada(&spoor.api).await;
    assert!((before..=after).contains(&points[2].time_ms), "{points:?} arrived from {before} to {after}");
    let clocks: Vec<_> = points.iter().map(|point| (point.tick, point.time_ms - points[2].time_ms)).collect();
    assert_eq!(clocks, [(600, -3_000), (630, -2_500), (780, 0)]);
}

#[tokio::test]
async fn without_game_time_ticks_follow_the_wall_clock() {
    let spoor = Serve::start(&[]).await;
    let start = (now_ms() / 1_000 - 600) * 1_000;
    spoor.api.send(&[0, 1, 2].map(|n| with(corner(n), "timeMs", start + 500 * i64::from(n)))).await;
    let points = points_of_ada(&spoor.api).await;
    assert_eq!(points.iter().map(|point| point.tick - points[0].tick).collect::<Vec<_>>(), [0, 30, 60]);
}
