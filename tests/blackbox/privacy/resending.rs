//! A recording that is sent again after some of it was erased.

use std::{fs, path::Path};

use spoor_tests::{
    Answer, Sample, Serve, Walker, ndjson, run,
    terrain::{RED, chunk, surface},
    until,
};

use super::{
    NAME,
    erasure::{erase, player},
    play, start,
};
use crate::import_export::import;

async fn send(spoor: &Serve, content: &str) {
    let path = spoor.data_dir().join("recording.ndjson");
    if !Path::exists(&path) {
        fs::write(&path, content).unwrap();
    }
    run(&["send", path.to_str().unwrap(), "--url", &spoor.api.ingest]).await.success();
}

/// Waits until all that was sent for instance 7 has been read, and counts its sessions and their points.
async fn settled(spoor: &Serve) -> (usize, usize) {
    // The same player at the same time would count once.
    let (api, marker) = (&spoor.api, format!("marker{}", rand::random::<u64>()));
    play(api, &mut Walker::new(&marker, "7")).await;
    let query = format!("instance=7&player={marker}");
    until("the marker", async || api.paths(&query).await.iter().any(|it| it.end_ms.is_some())).await;
    let mut sessions = api.paths("instance=7").await;
    sessions.retain(|session| !session.player_id.starts_with("marker"));
    (sessions.len(), sessions.iter().map(|session| session.legs.concat().len()).sum())
}

/// A visit to gleba, between two stays on nauvis.
fn journey(player: &str) -> Vec<Sample> {
    let mut samples = Walker::new(player, "7").walk(120);
    samples[40..80].iter_mut().for_each(|sample| sample.surface = "gleba".into());
    samples
}

#[tokio::test]
async fn send_stores_again_what_an_instance_or_a_surface_has_lost_but_not_an_erased_player() {
    let (mut spoor, _nats) = start(&["--terrain-interval", "200ms"]).await;
    let ada = journey("ada");
    let recording = [ndjson(&ada), ndjson(&journey(NAME)), chunk("7", 0, 0, RED).to_string()].join("\n");
    send(&spoor, &recording).await;
    spoor.api.until_charted(&surface("7", "nauvis"), 1).await;
    erase(&spoor.api, &player()).await;
    erase(&spoor.api, "/v1/instances/7").await;
    send(&spoor, &recording).await;
    spoor.api.verify_ended(&ada).await;
    spoor.api.until_charted(&surface("7", "nauvis"), 1).await;

    erase(&spoor.api, &surface("7", "nauvis")).await;
    spoor.api.verify_ended(&ada[40..80]).await;
    send(&spoor, &recording).await;
    assert_eq!(spoor.api.verify_ended(&ada).await.len(), 3);
    let whole = settled(&spoor).await;
    spoor.restart().await;
    send(&spoor, &recording).await;
    assert_eq!(settled(&spoor).await, whole);
}

#[tokio::test]
async fn send_fills_an_erased_window_and_doubles_nothing_around_it() {
    let (spoor, _nats) = start(&[]).await;
    let ada = Walker::new("ada", "7").walk(120);
    send(&spoor, &ndjson(&ada)).await;
    spoor.api.verify_ended(&ada).await;
    let (from, to) = (ada[40].time_ms, ada[79].time_ms);
    erase(&spoor.api, &format!("/v1/instances/7?from={from}&to={to}")).await;
    for _ in 0..2 {
        send(&spoor, &ndjson(&ada)).await;
        assert_eq!(settled(&spoor).await.0, 3);
    }
    let mut sessions = spoor.api.paths("player=ada").await;
    sessions.retain(|session| (from..=to).contains(&session.start_ms));
    spoor_tests::oracle::check(&ada[40..80], &sessions).unwrap();
}

#[tokio::test]
async fn import_stores_an_erased_instance_again_once() {
    let (spoor, _nats) = start(&[]).await;
    let played = play(&spoor.api, &mut Walker::new("ada", "1")).await;
    spoor.api.verify_ended(&played).await;
    let file = spoor.data_dir().join("7_nauvis.positions");
    fs::write(&file, spoor.api.get("/v1/instances/1/surfaces/nauvis/positions").await.body).unwrap();
    import(&spoor, &file).await.success();
    let whole = settled(&spoor).await;
    assert_eq!(whole.0, 1);
    erase(&spoor.api, "/v1/instances/7").await;
    for _ in 0..2 {
        import(&spoor, &file).await.success();
        assert_eq!(settled(&spoor).await, whole);
    }
}

#[tokio::test]
async fn a_retry_brings_nothing_back_and_a_new_run_does() {
    let (spoor, _nats) = start(&[]).await;
    let ada = Walker::new("ada", "7").walk(40);
    let post = async |producer: &str| {
        let request = spoor.api.marked(producer, 1, &ada).query(&[("backfill", "file")]);
        assert_eq!(Answer::to(request).await.json(200)["accepted"], 40);
        settled(&spoor).await.0
    };
    assert_eq!(post("file#first").await, 1);
    erase(&spoor.api, "/v1/instances/7").await;
    assert_eq!([post("file#first").await, post("file").await], [0, 0]);
    assert_eq!([post("file#second").await, post("file#second").await, post("file#third").await], [1, 1, 1]);
}
