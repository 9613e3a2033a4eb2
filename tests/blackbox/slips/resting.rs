//! Services that have had no work for half a minute leave the store alone, and still notice what happens to it.

use std::time::Duration;

use spoor_tests::{
    Nats, Serve, now_ms,
    terrain::{BLUE, RED, chunk, surface},
};
use tokio::time::sleep;

use super::*;
use crate::team::{SECRET, guarded, signed_in, token};

/// No service rests sooner, so the patience of a wait for that starts here.
pub const AWAKE_FOR: Duration = Duration::from_secs(30);
/// One that is awake reads the store every 2 s, and fanout asks for its delayed viewers every 5 s.
const QUIET: Duration = Duration::from_secs(6);

#[tokio::test]
async fn heartbeats_retention_probes_and_a_public_delay_leave_the_store_alone_and_its_loss_shows_without_a_question() {
    let upkeep = ["--retention", "90d", "--upkeep-interval", "1s", "--deletion-grace", "1s"];
    let spoor = guarded(&[&HASTY[..], &upkeep, &["--anonymous", "live", "--public-delay", "1h"]].concat()).await;
    let [store, disk] = ["store", "disk"].map(|name| inside(spoor.data_dir(), name));
    let (api, nauvis) = (&signed_in(&spoor.api, &token(&["--scope", "ingest,admin"]).await.0), surface("7", "nauvis"));
    let mut sent = play(api, "ada").await;
    play(api, "gone").await;
    api.send(&[chunk("7", 0, 0, RED)]).await;
    let erasure = Answer::to(api.http.delete(format!("{}/v1/players/gone", api.query))).await.json(202);
    let status = format!("/v1/erasures/{}", erasure["id"]);
    until("the erasure", async || api.get(&status).await.text().contains(r#""done""#)).await;

    sleep(AWAKE_FOR).await;
    until("the store to be left alone", async || {
        let before = spoor.service.metric("spoor_store_requests_total").await;
        api.send(&[json!({"type": "heartbeat", "instanceId": "7"})]).await;
        api.get("/v1/revisions").await.json(200);
        until_ready(&spoor.service).await;
        sleep(QUIET).await;
        spoor.service.metric("spoor_store_requests_total").await == before
    })
    .await;
    run(&["verify", "--store", &store]).await.success();

    fs::rename(&store, &disk).unwrap();
    until_refusing(&spoor.service, "is empty").await;
    fs::rename(&disk, &store).unwrap();
    until_ready(&spoor.service).await;
    sent.append(&mut play(api, "bo").await);
    api.send(&[chunk("7", 1, 0, BLUE)]).await;
    api.verify_ended(&sent).await;
    api.until_color(&nauvis, 32, 0, Some(BLUE)).await;
}

#[tokio::test]
async fn the_request_that_wakes_a_query_is_refused_if_only_the_store_knows_that_its_token_is_revoked() {
    let (spoor, nats) = (guarded(&HASTY).await, Nats::start().await);
    let ((root, _), (leaked, id)) = (token(&["--scope", "admin"]).await, token(&["--scope", "history"]).await);
    let (api, store) = (signed_in(&spoor.api, &leaked), inside(spoor.data_dir(), "store"));
    api.get("/v1/instances").await.json(200);
    // What is ordered through this one reaches the store, and not the NATS of the other.
    let mut apart = spoor_tests::spoor(&["query", "--store", &store, "--nats-url", &nats.url(), "--partitions", "2"]);
    apart.env("SPOOR_AUTH_SECRET", SECRET);

    sleep(AWAKE_FOR).await;
    until("the store to be left alone", async || {
        let before = spoor.service.metric("spoor_store_requests_total").await;
        sleep(QUIET).await;
        spoor.service.metric("spoor_store_requests_total").await == before
    })
    .await;
    let apart = Service::start(apart).await;
    Answer::to(spoor.api.http.delete(format!("{}/v1/tokens/{id}", apart.url)).bearer_auth(root)).await.json(200);
    // One that something else has woken would have read of it by now.
    sleep(QUIET).await;
    assert!(api.get("/v1/instances").await.problem(401).contains("revoked"));
}

#[tokio::test]
async fn the_erasure_of_an_instance_does_not_leave_its_heartbeats_until_the_next_copy() {
    let spoor = Serve::start_with(|command| _ = command.args(HASTY).env("SPOOR_BEATS_INTERVAL", "1h")).await;
    // Then both partitions have an owner.
    for instance in ["7", "8"] {
        let mut walker = Walker::new(&format!("p{instance}"), instance);
        spoor.api.send(&walker.walk(5)).await;
        spoor.api.send(&[walker.leave()]).await;
    }
    spoor.until_stored(2).await;
    let copy = spoor.data_dir().join("store/waiting.beats");
    fs::write(&copy, include_bytes!("../../../shared/store/golden/v2.beats")).unwrap();
    Answer::to(spoor.api.http.delete(format!("{}/v1/instances/7", spoor.api.query))).await.json(202);
    until("the copy to be deleted", async || !copy.exists()).await;
}

#[tokio::test]
async fn heartbeats_that_wait_in_the_stream_outlast_nats_with_its_compactors_and_are_in_a_backup() {
    let settings = [("SPOOR_BEATS_INTERVAL", "200ms"), ("SPOOR_UPKEEP_INTERVAL", "1h")];
    let mut spoor = Serve::start_with(|command| _ = command.args(HASTY).envs(settings)).await;
    let [store, backup, other] = ["store", "backup", "other"].map(|name| inside(spoor.data_dir(), name));
    let (began_ms, copy) = (now_ms() - 600_000, Path::new(&store).join("waiting.beats"));
    // One instance is in each partition. Each has a commit, after which its heartbeats say nothing new.
    for instance in ["7", "8"] {
        let mut walker = Walker::new(&format!("p{instance}"), instance);
        spoor.api.send(&walker.walk(5)).await;
        spoor.api.send(&[walker.leave()]).await;
    }
    spoor.until_stored(2).await;
    until_purged(spoor.connect().await).await;
    for instance in ["7", "8"] {
        let before = fs::read(&copy).ok();
        let beat = |time_ms: i64| {
            json!({"type": "heartbeat", "instanceId": instance, "timeMs": time_ms, "actions": true,
            "spoolAgeMs": now_ms() - time_ms})
        };
        spoor.api.send(&Vec::from_iter((0..=10).map(|step| beat(began_ms + step * 30_000)))).await;
        until("the copy of the heartbeats", async || fs::read(&copy).ok() != before).await;
    }
    let has_no_gap = async |api: &Api| {
        for instance in ["7", "8"] {
            let path = format!("/v1/actions?instance={instance}&from={began_ms}&to={}", began_ms + 300_000);
            eventually("no gap", async || {
                let answer = api.get(&path).await.json(200);
                if answer["gaps"] == json!([]) && answer["partial"] != true { Ok(()) } else { Err(answer.to_string()) }
            })
            .await;
        }
    };
    has_no_gap(&spoor.api).await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    run(&["restore", "--from", &backup, "--store", &format!("{other}/store")]).await.success();
    has_no_gap(&serve(&other, &HASTY).await.1).await;

    spoor.service.process.kill();
    until("NATS to stop", async || spoor.nats_servers().is_empty()).await;
    fs::remove_dir_all(spoor.data_dir().join("nats")).unwrap();
    spoor.restart().await;
    has_no_gap(&spoor.api).await;

    // By now they are in commits.
    spoor.stop().await;
    fs::write(&copy, "damaged").unwrap();
    spoor.restart().await;
    has_no_gap(&spoor.api).await;
    assert!(!run(&["verify", "--store", &store]).await.status.success());
    assert!(run(&["repair", "--store", &store]).await.success().contains("waiting.beats"));
    run(&["verify", "--store", &store]).await.success();
}
