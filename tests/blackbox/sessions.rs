//! Where sessions and legs end, and the lanes that run beside a player's own.

use serde_json::json;
use spoor_tests::{Answer, Sample, Serve, Session, Walker, ndjson};

/// Why each of a player's sessions ended, in order, with `open` for one that has not.
fn reasons<'a>(sessions: &'a [Session], player: &str) -> Vec<&'a str> {
    let own = sessions.iter().filter(|session| session.player_id == player);
    own.map(|session| session.end_reason.as_deref().unwrap_or("open")).collect()
}

/// A walk, then `change`, then more of the walk.
fn interrupted(player: &str, change: impl Fn(&mut Sample)) -> Vec<Sample> {
    let mut walker = Walker::new(player, "7");
    let mut samples = walker.walk(40);
    change(&mut walker.at);
    samples.extend(walker.walk(40));
    samples
}

#[tokio::test]
async fn samples_that_cannot_follow_each_other_end_a_session_with_the_reason() {
    let mut spoor = Serve::start(&[]).await;
    let sent = [
        interrupted("surfaceChange", |at| at.surface = "vulcanus".into()),
        interrupted("rewind", |at| at.tick -= 300),
        interrupted("timeout", |at| at.time_ms += 61_000),
        interrupted("clockStep", |at| at.time_ms -= 5_000),
    ]
    .concat();
    spoor.api.send(&sent).await;
    spoor.until_stored(4).await;
    spoor.restart().await;

    let sessions = spoor.api.verify(&sent).await;
    for (player, walk) in ["surfaceChange", "rewind", "timeout", "clockStep"].into_iter().zip(sent.chunks(80)) {
        assert_eq!(reasons(&sessions, player), [player, "open"]);
        let ended = sessions.iter().find(|session| session.player_id == player).unwrap();
        assert_eq!((ended.start_ms, ended.end_ms), (walk[0].time_ms, Some(walk[39].time_ms)), "{player}");
    }
}

#[tokio::test]
async fn leaving_ends_one_player_and_a_stop_ends_one_instance() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let mut walkers = [("ada", "7"), ("bo", "7"), ("cy", "7"), ("ada", "8")].map(|(who, at)| Walker::new(who, at));
    let sent = Walker::walk_all(&mut walkers, 20);
    spoor.api.send(&sent).await;
    spoor
        .api
        .send(&[
            json!({"type": "sessionEnd", "playerId": "ada", "instanceId": "7", "surface": "elsewhere"}),
            json!({"type": "sessionEnd", "playerId": "nobody", "instanceId": "7"}),
            json!({"type": "instanceStop", "instanceId": "7"}),
        ])
        .await;
    spoor.until_stored(3).await;
    spoor.api.verify(&sent).await;

    let stopped = spoor.api.paths("instance=7").await;
    assert_eq!(["ada", "bo", "cy"].map(|who| reasons(&stopped, who)), [["left"], ["instanceStop"], ["instanceStop"]]);
    let ada = stopped.iter().find(|session| session.player_id == "ada").unwrap();
    assert_eq!(ada.end_ms, Some(walkers[0].at.time_ms), "a session ends at its last sample, not at the event");
    assert_eq!(reasons(&spoor.api.paths("instance=8").await, "ada"), ["open"]);
}

#[tokio::test]
async fn silence_ends_a_session() {
    let spoor = Serve::start(&["--session-timeout", "2s"]).await;
    let sent = Walker::new("ada", "7").walk(20);
    spoor.api.send(&sent).await;
    spoor.until_stored(1).await;
    assert_eq!(reasons(&spoor.api.verify_ended(&sent).await, "ada"), ["timeout"]);
}

#[tokio::test]
async fn a_small_step_back_of_the_clock_is_clamped() {
    let spoor = Serve::start(&[]).await;
    let mut sent = interrupted("ada", |at| at.time_ms -= 1_900);
    spoor.api.send(&sent).await;
    for index in 1..sent.len() {
        sent[index].time_ms = sent[index].time_ms.max(sent[index - 1].time_ms);
    }
    assert_eq!(reasons(&spoor.api.verify(&sent).await, "ada"), ["open"]);
}

#[tokio::test]
async fn jumps_and_gaps_that_end_elsewhere_start_a_leg() {
    let spoor = Serve::start(&[]).await;
    let start = Walker::new("", "7").at;
    // The second sample's ticks and tiles after the first, and how many legs that makes.
    let cases = [("train", 15, 60.0, 1), ("jump", 15, 65.0, 2), ("sameTick", 0, 3.0, 2)];
    let cases = [cases, [("shortGap", 840, 9.0, 1), ("gap", 1_200, 9.0, 2), ("idle", 1_200, 0.0, 1)]].concat();
    let mut sent = Vec::new();
    for &(player, ticks, tiles, _) in &cases {
        let first = Sample { player_id: player.into(), ..start.clone() };
        let (tick, time_ms) = (start.tick + ticks, start.time_ms + ticks as i64 * 50 / 3);
        sent.extend([first.clone(), Sample { tick, time_ms, x: start.x + tiles, ..first }]);
    }
    spoor.api.send(&sent).await;
    spoor.api.send(&[json!({"type": "instanceStop", "instanceId": "7"})]).await;
    spoor.until_stored(cases.len()).await;

    let sessions = spoor.api.verify_ended(&sent).await;
    for (player, _, _, legs) in cases {
        let found: Vec<_> = sessions.iter().filter(|s| s.player_id == player).map(|s| s.legs.len()).collect();
        assert_eq!(found, [legs], "{player}");
    }
}

#[tokio::test]
async fn a_camera_has_a_session_of_its_own_that_is_served_only_when_asked_for() {
    let spoor = Serve::start(&[]).await;
    let mut both = [Walker::new("ada", "7"), Walker::new("ada", "7")];
    (both[1].at.kind, both[1].at.surface) = (Some("camera".into()), "fulgora".into());
    let mut sent = Walker::walk_all(&mut both, 40);
    spoor.api.send(&sent).await;
    spoor.api.send(&[both[1].leave()]).await;
    let sessions = spoor.api.verify_when(&sent, |all| all.iter().any(|session| session.end_ms.is_some())).await;
    assert_eq!(sessions.len(), 2);
    assert_eq!(reasons(&spoor.api.paths("").await, "ada"), ["open"]);
    assert_eq!(reasons(&spoor.api.paths("kind=camera").await, "ada"), ["left"]);

    // The player's own end takes the camera with it.
    both[1].at.surface = "nauvis".into();
    both[1].at.x += 1_000.0;
    let more = Walker::walk_all(&mut both, 40);
    spoor.api.send(&more).await;
    spoor.api.send(&[both[0].leave()]).await;
    sent.extend(more);
    spoor.until_stored(1).await;
    assert_eq!(spoor.api.verify_ended(&sent).await.len(), 3);
    let file = spoor_tests::positions::read(&spoor.api.get("/v1/instances/7/surfaces/nauvis/positions").await.body);
    assert_eq!(file["ada"].positions.len(), spoor.api.paths("").await[0].legs.concat().len(), "no camera in the file");
}

#[tokio::test]
async fn a_backfill_leaves_the_session_of_one_who_is_playing_alone() {
    let spoor = Serve::start(&[]).await;
    let mut now = Walker::new("ada", "7");
    now.catch_up();
    let mut then = Walker::new("ada", "7");
    (then.at.tick, then.at.surface) = (60, "gleba".into());
    let (present, past) = (now.walk(60), then.walk(60));

    spoor.api.send(&present[..30]).await;
    let stop = json!({"type": "instanceStop", "instanceId": "7"});
    let body = ndjson(&past) + &ndjson(&[then.leave(), stop]);
    Answer::to(spoor.api.events().query(&[("backfill", "last week")]).body(body)).await.json(200);
    spoor.api.send(&present[30..]).await;

    assert_eq!(reasons(&spoor.api.verify(&[past, present].concat()).await, "ada"), ["left", "open"]);
}
