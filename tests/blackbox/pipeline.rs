//! The whole way from an event to a served path.

use std::fs;

use spoor_tests::{Serve, Services, Walker, oracle, until};

#[tokio::test]
async fn a_finished_session_is_simplified_stored_and_served_after_a_restart() {
    let mut spoor = Serve::start(&[]).await;
    let mut walkers = Walker::crowd(12, 4);
    let sent = Walker::walk_all(&mut walkers, 300);
    for batch in sent.chunks(500) {
        spoor.api.send(batch).await;
    }
    let open = spoor.api.verify(&sent).await;
    assert!(open.iter().all(|session| session.end_ms.is_none() && session.end_reason.is_none()));

    spoor.api.send(&Walker::leave_all(&walkers)).await;
    spoor.until_stored(12).await;
    let stored = spoor.api.verify_ended(&sent).await;
    assert!(stored.iter().map(|s| &s.session_id).eq(open.iter().map(|s| &s.session_id)));
    let kept = oracle::check(&sent, &stored).unwrap().points;
    assert!(kept < sent.len() / 3, "{kept} of {} samples were kept", sent.len());
    for instance in 1..=4 {
        let folder = format!("{instance}_nauvis");
        assert!(spoor.objects("track").iter().any(|path| path.parent().unwrap().ends_with(&folder)), "{folder}");
    }

    spoor.stop().await;
    spoor.restart().await;
    assert_eq!(spoor.api.paths("").await, stored);
}

#[tokio::test]
async fn the_store_alone_holds_what_was_committed() {
    let mut spoor = Serve::start(&[]).await;
    let mut ada = Walker::new("ada", "7");
    let mut sent = ada.walk(200);
    spoor.api.send(&sent).await;
    spoor.api.send(&[ada.leave()]).await;
    spoor.until_stored(1).await;
    spoor.stop().await;

    fs::remove_dir_all(spoor.data_dir().join("nats")).unwrap();
    spoor.restart().await;
    spoor.api.verify_ended(&sent).await;

    let later = Walker::new("bo", "7").walk(50);
    spoor.api.send(&later).await;
    sent.extend(later);
    spoor.api.verify(&sent).await;
}

#[tokio::test]
async fn four_processes_meet_on_nats_and_in_the_store() {
    let mut services = Services::start(&[]).await;
    let api = services.api();
    let mut viewer = api.watch("").await;
    let mut walkers = Walker::crowd(6, 3);
    walkers.iter_mut().for_each(Walker::catch_up);
    let sent = Walker::walk_all(&mut walkers, 100);
    api.send(&sent).await;
    viewer.until("everyone is live", |viewer| viewer.players().len() == 6).await;
    api.verify(&sent).await;

    api.send(&Walker::leave_all(&walkers)).await;
    viewer.until("everyone has left", |viewer| viewer.players().is_empty()).await;
    let served = api.verify_ended(&sent).await;

    for service in [&mut services.ingest, &mut services.fanout, &mut services.compactor, &mut services.query] {
        assert_eq!(service.get("/healthz").await.status, 200);
        assert!(service.get("/metrics").await.text().contains("spoor_"));
        service.process.terminate().await.success();
    }
    tokio::join!(services.compactor.restart(), services.query.restart());
    assert_eq!(services.api().verify_ended(&sent).await.len(), served.len());
}

#[tokio::test]
async fn a_long_session_is_written_in_pieces_and_served_as_one() {
    let spoor = Serve::start(&["--piece-after", "200ms"]).await;
    let mut ada = Walker::new("ada", "7");
    let mut sent = Vec::new();
    for pieces in 1..=3 {
        let batch = ada.walk(80);
        spoor.api.send(&batch).await;
        sent.extend(batch);
        until("another piece", async || spoor.objects("track").len() >= pieces).await;
        assert_eq!(spoor.api.verify(&sent).await[0].end_ms, None);
    }
    spoor.api.send(&[ada.leave()]).await;
    spoor.until_stored(1).await;

    let sessions = spoor.api.verify_ended(&sent).await;
    assert_eq!((sessions.len(), sessions[0].legs.len()), (1, 1));
    assert_eq!((sessions[0].start_ms, sessions[0].end_ms), (sent[0].time_ms, Some(ada.at.time_ms)));
    let file = spoor_tests::positions::read(&spoor.api.get("/v1/instances/7/surfaces/nauvis/positions").await.body);
    assert_eq!((file["ada"].starts.len(), file["ada"].ends.len()), (1, 1));
    assert_eq!(file["ada"].positions.len(), sessions[0].legs[0].len(), "pieces share a point, which shows once");
}

#[tokio::test]
async fn names_stay_text_and_choose_no_path() {
    let spoor = Serve::start(&[]).await;
    let long = "é".repeat(127);
    let places =
        [("../..", "../../x"), ("a.b *>", "/tmp"), ("1_a", "b"), ("1", "a_b"), ("1", "A_B"), ("%2F", long.as_str())];
    let mut sent = Vec::new();
    for (minutes, (instance, surface)) in (0..).zip(places) {
        let mut walker = Walker::new("<b>\"Åsa\" 🚂,\\", instance);
        walker.at.time_ms += minutes * 60_000;
        walker.at.surface = surface.into();
        let walk = walker.walk(10);
        spoor.api.send(&walk).await;
        spoor.api.send(&[walker.leave()]).await;
        sent.extend(walk);
    }
    // This finds only objects that lie exactly one folder below the prefix.
    spoor.until_stored(places.len()).await;
    assert_eq!(spoor.api.verify_ended(&sent).await.len(), places.len());
}
