//! A producer that marks its requests may repeat them.
//!
//! Each test ends with new samples. They follow the repeats on the same partitions, so once they are
//! served, a repeat that got through would be served too.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::json;
use spoor_tests::{Answer, Serve, Services, Walker, until};

#[tokio::test]
async fn a_repeated_request_adds_nothing_even_after_its_session_is_stored_and_spoor_has_restarted() {
    let mut spoor = Serve::start(&[]).await;
    let mut walkers = Walker::crowd(4, 4);
    let mut sent = Walker::walk_all(&mut walkers, 50);
    for _ in 0..2 {
        let answer = Answer::to(spoor.api.marked("game", 1, &sent)).await;
        assert_eq!(answer.json(200)["accepted"], sent.len(), "a repeat gets the first answer");
    }
    spoor.api.deliver("game", 2, &Walker::leave_all(&walkers)).await;
    spoor.until_stored(4).await;

    spoor.restart().await;
    spoor.api.deliver("game", 1, &sent).await;
    let more = Walker::walk_all(&mut walkers, 10);
    spoor.api.deliver("game", 7, &more).await;
    // A late copy of the ends must not close the new sessions.
    spoor.api.deliver("game", 2, &Walker::leave_all(&walkers)).await;
    let last = Walker::walk_all(&mut walkers, 1);
    spoor.api.deliver("game", 8, &last).await;
    sent.extend(more.into_iter().chain(last));
    assert_eq!(spoor.api.verify(&sent).await.len(), 8);
}

#[tokio::test]
async fn requests_of_a_busy_cluster_share_messages_and_each_still_counts_once_after_a_crash() {
    let mut spoor = Services::start(&["--partitions", "1"]).await;
    let (api, mut walkers, mut sent) = (spoor.api(), Walker::crowd(24, 24), Vec::new());
    let mut requests = 0;
    for sequence in 1..=10 {
        let bodies: Vec<_> = walkers.iter_mut().map(|walker| walker.walk(3)).collect();
        // Each goes twice at once, so that repeats share a message too.
        let twice = bodies.iter().chain(&bodies);
        requests += join_all(twice.map(|body| api.deliver(&body[0].instance_id, sequence, body))).await.len() as u64;
        sent.extend(bodies.concat());
        if sequence == 4 {
            api.deliver("first", 1, &[walkers.remove(0).leave()]).await;
            until("a commit", async || spoor.compactor.metric("spoor_compactor_commits_total").await > 0.0).await;
        }
    }
    let stream = async_nats::jetstream::new(spoor.nats.connect().await).get_stream("SPOOR_EVENTS_0").await.unwrap();
    assert!(stream.cached_info().state.last_sequence < requests);

    spoor.compactor.restart().await;
    let sessions = api.verify(&sent).await;
    assert_eq!(HashSet::<_>::from_iter(sessions.iter().map(|session| &session.session_id)).len(), 24);
}

#[tokio::test]
async fn producers_count_for_themselves() {
    let spoor = Serve::start(&[]).await;
    let (ada, bo) = (Walker::new("ada", "7").walk(20), Walker::new("bo", "7").walk(20));
    spoor.api.deliver("first", 100, &ada).await;
    spoor.api.deliver("second", 0, &bo).await;
    spoor.api.verify(&[ada, bo].concat()).await;
}

#[tokio::test]
async fn a_late_request_and_a_count_that_starts_again_are_stored_and_a_replay_without_dates_is_not() {
    let mut spoor = Services::start(&["--partitions", "1"]).await;
    let api = spoor.api();
    let send = async |sequence: u64, player: &str| {
        let position = json!({"instanceId": "7", "playerId": player, "surface": "nauvis", "x": 0, "y": 0});
        let end = json!({"type": "sessionEnd", "instanceId": "7", "playerId": player});
        api.deliver("game", sequence, &[position, end]).await;
    };
    let mut requests = vec![(1, "a".to_owned()), (1, "b".to_owned()), (3, "c".to_owned()), (2, "d".to_owned())];
    requests.extend((1..=40).map(|sequence| (sequence, format!("again {sequence}"))));
    for (sequence, player) in requests.iter().chain(&requests[4..]) {
        send(*sequence, player).await;
    }
    spoor.compactor.restart().await;
    for (sequence, player) in &requests[4..] {
        send(*sequence, player).await;
    }
    send(41, "last").await;

    until("the last request", async || !api.paths("player=last").await.is_empty()).await;
    let sessions = api.paths("instance=7").await;
    assert_eq!((sessions.len(), HashSet::<_>::from_iter(sessions.iter().map(|it| &it.player_id)).len()), (45, 45));
    let dropped = r#"spoor_compactor_events_dropped_total{reason="retry"}"#;
    until("the replay to be counted", async || spoor.compactor.metric(dropped).await >= 80.0).await;
}

#[tokio::test]
async fn a_request_too_large_for_one_message_is_whole_and_can_be_repeated() {
    let spoor = Serve::start(&[]).await;
    // Long names that all differ cannot be packed into NATS's limit of 1 MiB a message.
    let mut walkers: Vec<_> = (0..5_000).map(|n| Walker::new(&format!("{n:-<250}"), "7")).collect();
    let mut sent = Walker::walk_all(&mut walkers, 2);
    spoor.api.deliver("game", 1, &sent).await;
    spoor.api.deliver("game", 1, &sent).await;
    let last = walkers[0].walk(1);
    spoor.api.deliver("game", 2, &last).await;
    sent.extend(last);
    assert_eq!(spoor.api.verify(&sent).await.len(), walkers.len());
}

#[tokio::test]
async fn half_a_mark_or_a_bad_sequence_is_refused() {
    let spoor = Serve::start(&[]).await;
    let request = || spoor.api.events().body(spoor_tests::ndjson(&Walker::new("ada", "7").walk(1)));
    for (request, missing) in [
        (request().header("Spoor-Producer", "game"), "spoor-sequence"),
        (request().header("Spoor-Sequence", "1"), "spoor-producer"),
        (request().header("Spoor-Producer", "game").header("Spoor-Sequence", "soon"), "spoor-sequence"),
    ] {
        let problem = Answer::to(request).await.problem(400);
        assert!(problem.to_lowercase().contains(missing), "{problem}");
    }
}
