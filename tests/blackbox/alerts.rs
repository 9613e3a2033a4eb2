//! The alerts service: what reaches a webhook through kills, handovers and a lost NATS, and what never does.

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::{self, stream::State};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, Call, Nats, Reply, Serve, Service, Services, Webhook, eventually, ndjson, now_ms, until,
};

const ONE: [&str; 2] = ["--partitions", "1"];

/// A stream is purged as soon as the compactor and the alerts service allow it.
const PROMPT_PURGES: (&str, &str) = ("SPOOR_PURGE_DELAY", "0s");

/// Puts a zone that is two tiles wide across the origin of an instance.
async fn put_zone(api: &Api, name: &str, instance: &str, hook: &Webhook, more: Value) {
    let mut zone = json!({
        "instanceId": instance, "surface": "nauvis", "area": [-1, -5, 1, 5], "on": ["enter"],
        "webhook": {"url": hook.url, "format": "json"},
    });
    zone.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    Answer::to(api.http.put(format!("{}/v1/zones/{name}", api.query)).json(&zone)).await.json(200);
}

fn at(player: &str, instance: &str, x: i64, time_ms: i64) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": x, "y": 0, "timeMs": time_ms})
}

/// A whole session, of which no sample lies in the zone.
fn crossing(player: &str, instance: &str, time_ms: i64) -> [Value; 3] {
    let end = json!({"type": "sessionEnd", "playerId": player, "instanceId": instance, "timeMs": time_ms});
    [at(player, instance, -20, time_ms - 1000), at(player, instance, 20, time_ms), end]
}

fn players(calls: &[Call]) -> Vec<&str> {
    calls.iter().map(|call| call.body["playerId"].as_str().unwrap()).collect()
}

fn ids(calls: &[Call]) -> BTreeSet<&str> {
    calls.iter().map(|call| call.body["alertId"].as_str().unwrap()).collect()
}

async fn until_delivered(hook: &Webhook, player: &str, instance: &str) -> Vec<Call> {
    let is_it = |it: &Call| it.status == 200 && it.body["playerId"] == player && it.body["instanceId"] == instance;
    hook.until(&format!("the alert of {player} on {instance}"), |calls| calls.iter().any(is_it)).await
}

/// The alerts that are listed, once the last of them is this player's.
async fn listed_up_to(api: &Api, parameters: &str, player: &str) -> Vec<Value> {
    eventually("the alert to be listed", async || {
        let answer = api.get(&format!("/v1/alerts?{parameters}")).await;
        let page = serde_json::from_slice::<Value>(&answer.body).ok().filter(|page| page["partial"] == false);
        let alerts = page.and_then(|page| page["alerts"].as_array().cloned());
        alerts.filter(|it| it.last().is_some_and(|last| last["playerId"] == player)).ok_or(format!("{answer:?}"))
    })
    .await
}

async fn stream_state(nats: &Nats) -> State {
    let stream = jetstream::new(nats.connect().await).get_stream("SPOOR_EVENTS_0").await.unwrap();
    stream.cached_info().state.clone()
}

async fn until_purged(nats: &Nats) {
    until_purged_up_to(nats, stream_state(nats).await.last_sequence).await;
}

async fn until_purged_up_to(nats: &Nats, last: u64) {
    eventually("the stream to be purged", async || match stream_state(nats).await {
        state if state.messages == 0 || state.first_sequence > last => Ok(()),
        state => Err(format!("{state:?}")),
    })
    .await;
}

async fn until_owned(replica: &Service, partitions: f64) {
    eventually(&format!("a replica to own {partitions} partitions"), async || {
        let owned = replica.metric("spoor_alerts_owned").await;
        if owned == partitions { Ok(()) } else { Err(format!("it owns {owned}")) }
    })
    .await;
}

#[tokio::test]
async fn a_crossing_has_one_id_through_kills_and_a_lost_nats_and_its_failing_webhook_does_not_pin_the_stream() {
    let (hook, mut spoor) = (Webhook::start().await, Services::start_with(&ONE, &[PROMPT_PURGES]).await);
    let api = spoor.api();
    hook.answer(Reply::status(500));
    put_zone(&api, "gate", "7", &hook, json!({})).await;
    // The service comes only after the session is stored, so the compactor has to spare its messages.
    api.send(&crossing("ada", "7", now_ms())).await;
    until("a commit", async || spoor.compactor.metric("spoor_compactor_samples_simplified_total").await == 2.0).await;
    let mut alerts = spoor.start_alerts(&[&ONE[..], &Webhook::ALLOW, &["--alerts-warm-up", "100ms"]].concat()).await;
    hook.until("a first attempt", |calls| !calls.is_empty()).await;

    alerts.restart().await;
    let tried = async |alerts: &Service| alerts.metric("spoor_webhook_requests_total").await > 0.0;
    until("an attempt after a kill", async || tried(&alerts).await).await;
    until_purged(&spoor.nats).await;
    alerts.restart().await;
    until("an attempt for an alert that only the store has", async || tried(&alerts).await).await;
    assert_eq!(alerts.metric("spoor_alerts_missed_total").await, 0.0);

    until_purged(&spoor.nats).await;
    alerts.process.kill();
    spoor.nats.wipe();
    spoor.nats.restart().await;
    alerts.restart().await;
    until("an attempt after the loss of NATS", async || tried(&alerts).await).await;
    hook.answer(Reply::status(200));
    let calls = until_delivered(&hook, "ada", "7").await;
    assert!(calls.len() > 4 && calls.iter().all(|call| call.body == calls[0].body), "{calls:?}");
    let listed = listed_up_to(&api, "", "ada").await;
    assert_eq!((listed.len(), &listed[0]["alertId"]), (1, &calls[0].body["alertId"]), "{listed:?}");

    // This time the service outlives its NATS.
    spoor.nats.wipe();
    spoor.nats.restart().await;
    // Until query has told of the zone again, only the usual delay of a purge would keep events, and here there is none.
    let bucket = jetstream::new(spoor.nats.connect().await).get_stream_no_info("KV_spoor_leases").await.unwrap();
    until("the zones' head", async || bucket.get_last_raw_message_by_subject("$KV.spoor_leases.zones").await.is_ok())
        .await;
    api.deliver("game", 1, &crossing("bo", "7", now_ms())).await;
    assert_eq!(ids(&until_delivered(&hook, "bo", "7").await).len(), 2);
}

#[tokio::test]
async fn replicas_share_the_partitions_and_hand_over_what_waits_who_is_inside_and_the_cooldowns() {
    // They lie in different partitions.
    const INSTANCES: [&str; 2] = ["13", "1"];
    let (hook, spoor) = (Webhook::start().await, Services::start(&["--partitions", "2"]).await);
    let (api, flags) = (spoor.api(), [["--partitions", "2"], Webhook::ALLOW].concat());
    let (mut first, mut second) = tokio::join!(spoor.start_alerts(&flags), spoor.start_alerts(&flags));
    hook.answer(Reply::status(503));
    for instance in INSTANCES {
        put_zone(&api, &format!("gate{instance}"), instance, &hook, json!({"cooldown": "1h"})).await;
        put_zone(&api, &format!("yard{instance}"), instance, &hook, json!({"area": [90, -5, 110, 5]})).await;
    }
    tokio::join!(until_owned(&first, 1.0), until_owned(&second, 1.0));
    let start_ms = now_ms() - 4000;
    let play = async |round: i64| {
        let time_ms = start_ms + 2000 * round;
        for instance in INSTANCES {
            let own = crossing(&format!("round{round}"), instance, time_ms);
            api.send(&[&crossing("ada", instance, time_ms)[..], &[at("bo", instance, 100, time_ms)], &own].concat())
                .await;
        }
    };
    play(0).await;
    for replica in [&first, &second] {
        until("each to fail", async || replica.metric("spoor_webhook_requests_total").await > 0.0).await;
    }

    first.process.terminate().await.success();
    hook.answer(Reply::status(200));
    play(1).await;
    for instance in INSTANCES {
        until_delivered(&hook, "round1", instance).await;
    }
    second.process.kill();
    first.restart().await;
    play(2).await;
    for instance in INSTANCES {
        for player in ["ada", "bo", "round0", "round2"] {
            until_delivered(&hook, player, instance).await;
        }
    }
    let calls = hook.calls();
    assert_eq!(ids(&calls).len(), 10, "{calls:?}");
}

#[tokio::test]
async fn only_live_events_after_a_zone_fire_it_and_a_late_one_fires_once_and_says_how_late() {
    const HOUR_MS: i64 = 3_600_000;
    let (hook, spoor) = (Webhook::start().await, Serve::start(&[ONE, Webhook::ALLOW].concat()).await);
    let api = &spoor.api;
    api.send(&crossing("early", "7", now_ms())).await;
    put_zone(api, "gate", "7", &hook, json!({"playedUnder": "1m"})).await;
    let stay = (0..20).map(|step| at("veteran", "7", 500, now_ms() - 2 * HOUR_MS + step * 10_000));
    let file = Vec::from_iter(stay.chain(crossing("imported", "7", now_ms())));
    Answer::to(api.events().query(&[("backfill", "file")]).body(ndjson(&file))).await.json(200);

    let sent_ms = now_ms();
    let spooled = crossing("spooled", "7", sent_ms - HOUR_MS);
    api.deliver("game", 1, &spooled).await;
    let answered_ms = now_ms();
    api.deliver("game", 1, &spooled).await;
    until_delivered(&hook, "spooled", "7").await;

    // The service is reading by now, and a further zone still judges the very next event.
    put_zone(api, "yard", "8", &hook, json!({"on": ["removal"], "minCount": 3})).await;
    let mut removal = at("wrecker", "8", 0, now_ms());
    (removal["type"], removal["action"], removal["count"]) = (json!("action"), json!("mined"), json!(3));
    api.send(&[removal]).await;
    let calls = until_delivered(&hook, "wrecker", "8").await;
    assert_eq!((players(&calls), &calls[1].body["count"]), (vec!["spooled", "wrecker"], &json!(3)), "{calls:?}");
    let [time_ms, late_ms] = ["timeMs", "lateMs"].map(|field| calls[0].body[field].as_i64().unwrap());
    assert!(late_ms >= HOUR_MS && (sent_ms..=answered_ms).contains(&(time_ms + late_ms)), "{calls:?}");
    assert_eq!(listed_up_to(api, "", "wrecker").await.len(), 2);

    // Whoever cannot be looked up in time fires, so a slow machine may need another round.
    let mut round = 0;
    until("the file's player to be spared as a veteran", async || {
        round += 1;
        let (newcomer, before) = (format!("newcomer{round}"), hook.calls().len());
        api.send(&[crossing("veteran", "7", now_ms()), crossing(&newcomer, "7", now_ms())].concat()).await;
        players(&until_delivered(&hook, &newcomer, "7").await[before..]) == [&newcomer]
    })
    .await;
}

#[tokio::test]
async fn no_webhook_hears_of_a_hidden_untracked_or_erased_player_even_if_the_alert_was_waiting() {
    let (hook, spoor) = (Webhook::start().await, Serve::start(&[ONE, Webhook::ALLOW].concat()).await);
    let api = &spoor.api;
    let set = async |player: &str, mode: &str| {
        let request = api.http.put(format!("{}/v1/players/{player}/privacy", api.query));
        Answer::to(request.json(&json!({"mode": mode}))).await.json(200);
    };
    put_zone(api, "gate", "7", &hook, json!({})).await;
    set("ADA", "hidden").await;
    set("bo", "untracked").await;
    // One alert keeps failing, and the others wait behind it.
    hook.answer(Reply::status(500));
    let all = ["ada", "bo", "first", "second", "cy", "di", "ed", "last"];
    api.post(&all.map(|player| crossing(player, "7", now_ms())).concat()).await.json(200);
    hook.until("a first attempt", |calls| !calls.is_empty()).await;
    set("first", "hidden").await;
    hook.until("the next to take its place", |calls| players(calls).contains(&"second")).await;
    set("cy", "hidden").await;
    set("di", "untracked").await;
    Answer::to(api.http.delete(format!("{}/v1/players/ed", api.query))).await.json(202);

    // A trial that gets through ends the backoff. It names no player.
    hook.answer(Reply::status(200));
    Answer::to(api.http.post(format!("{}/v1/zones/gate/test", api.query))).await.json(200);
    let calls = until_delivered(&hook, "last", "7").await;
    let mut told = players(&calls);
    told.retain(|player| !player.is_empty());
    told.dedup();
    assert_eq!(told, ["first", "second", "last"], "{calls:?}");
    assert_eq!(spoor.service.metric("spoor_alerts_fired_total").await, 7.0);
}

#[tokio::test]
async fn without_a_zone_it_reads_and_writes_nothing_and_what_an_erasure_purged_unread_is_counted() {
    let (hook, spoor) = (Webhook::start().await, Services::start(&ONE).await);
    let api = spoor.api();
    // This one has a NATS to itself, so that any consumer there would be its own.
    let nats = Nats::start().await;
    let alone = Service::start(spoor_tests::spoor(&["alerts", "--partitions", "1", "--nats-url", &nats.url()])).await;
    let mut alerts = spoor.start_alerts(&[ONE, Webhook::ALLOW].concat()).await;
    api.send(&crossing("ada", "7", now_ms())).await;
    // Longer than taking a lease would take.
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!((stream_state(&nats).await.consumer_count, alone.metric("spoor_alerts_owned").await), (0, 0.0));
    let bucket = jetstream::new(spoor.nats.connect().await).get_stream("KV_spoor_leases").await.unwrap();
    let keys: Vec<_> = bucket.info_with_subjects(">").await.unwrap().try_collect().await.unwrap();
    assert!(!keys.iter().any(|(key, _)| key.contains("alerts") || key.contains("zones")), "{keys:?}");

    put_zone(&api, "gate", "7", &hook, json!({})).await;
    until_owned(&alerts, 1.0).await;
    alerts.process.terminate().await.success();
    api.send(&crossing("bo", "7", now_ms())).await;
    // The erasure's own entry in the audit log may come after its purge.
    let last = stream_state(&spoor.nats).await.last_sequence;
    Answer::to(api.http.delete(format!("{}/v1/players/cy", api.query))).await.json(202);
    until_purged_up_to(&spoor.nats, last).await;
    alerts.restart().await;
    until("the loss to be counted", async || alerts.metric("spoor_alerts_missed_total").await > 0.0).await;
    until("the status to tell of it", async || api.get("/v1/status").await.text().contains(r#""kind":"missed""#)).await;

    assert_eq!(Answer::to(api.http.delete(format!("{}/v1/zones/gate", api.query))).await.status, 204);
    until_owned(&alerts, 0.0).await;
}
