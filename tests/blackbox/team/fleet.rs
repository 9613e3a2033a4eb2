//! The status of the fleet: services, senders, and what is left of both after a restart or during an outage.

use std::fs;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Process, Serve, Service, Services, Walker, eventually, ndjson, run, spoor, until};
use tempfile::TempDir;

use super::{command, guarded, signed_in, token};

fn beat(instance: &str, name: &str, online: u64) -> Value {
    json!({"type": "heartbeat", "instanceId": instance, "instanceName": name, "online": online, "spoolAgeMs": 0, "dropped": 0})
}

fn stop(instance: &str) -> Value {
    json!({"type": "instanceStop", "instanceId": instance})
}

/// Each row of a list as some of its fields, with spaces between them.
fn column(status: &Value, list: &str, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| Vec::from_iter(fields.iter().map(|field| text(&row[field]))).join(" ");
    status[list].as_array().unwrap().iter().map(row).collect()
}

/// The status, once that list reads so.
async fn until_listed(api: &Api, query: &str, list: &str, fields: &[&str], expected: &[&str]) -> Value {
    eventually(&format!("{list} to be {expected:?}"), async || {
        let status = api.get(&format!("/v1/status{query}")).await.json(200);
        if column(&status, list, fields) == expected { Ok(status) } else { Err(status.to_string()) }
    })
    .await
}

async fn silence(spoor: &Serve, instance: &str) -> f64 {
    spoor.service.metric(&format!("spoor_instance_silence_seconds{{instance_id=\"{instance}\"}}")).await
}

#[tokio::test]
async fn a_silent_instance_is_told_from_a_stopped_one_through_a_restart_until_it_is_dismissed() {
    const SOON: &str = "?silentAfter=1ms";
    let mut spoor = Serve::start(&[]).await;
    let status =
        async |spoor: &Serve, flags: &[&str]| run(&[&["status", "--url", &spoor.api.query], flags].concat()).await;
    let mod_beat = json!({"type": "heartbeat", "instanceId": "3", "instanceName": "Empty", "online": 0});
    let mut backlog = beat("2", "Closed", 1);
    backlog["spoolAgeMs"] = 90_000.into();
    let events = [beat("1", "Quiet \u{202e}one", 2), backlog, stop("2"), mod_beat];
    Answer::to(spoor.api.events().header("User-Agent", "sender/1.2 (Linux)").body(ndjson(&events))).await.json(200);
    let old = spoor.api.events().query(&[("backfill", "old")]).body(ndjson(&Walker::new("bo", "file").walk(2)));
    Answer::to(old).await.json(200);
    until_listed(&spoor.api, "", "troubles", &["kind"], &[]).await;
    let fields = ["name", "state", "players", "version"];
    let rows = ["Closed stopped 0 sender/1.2", "Empty idle 0 sender/1.2", "Quiet \u{202e}one reporting 2 sender/1.2"];
    let before = until_listed(&spoor.api, "", "instances", &fields, &rows).await;
    let services = ["ingest ready", "fanout ready", "compactor ready", "query ready", "alerts ready"];
    until_listed(&spoor.api, "", "services", &["service", "state"], &services).await;
    assert_eq!(column(&before, "instances", &["spoolAgeMs"]), ["0", "null", "0"]);
    let printed = status(&spoor, &[]).await.success();
    assert!(printed.starts_with("All is well.") && printed.contains(r"Quiet \u{202e}one"), "{printed}");

    spoor.stop().await;
    let outcome = status(&spoor, &["--json"]).await;
    assert_eq!(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["troubles"][0]["kind"], "unreachable");
    assert_eq!(outcome.status.code(), Some(1));
    spoor.restart().await;
    let rows = ["Quiet \u{202e}one silent null sender/1.2", "Closed stopped 0 sender/1.2", "Empty idle 0 sender/1.2"];
    let after = until_listed(&spoor.api, SOON, "instances", &fields, &rows).await;
    assert_eq!(after["instances"][0]["lastHeardMs"], before["instances"][2]["lastHeardMs"]);
    until_listed(&spoor.api, SOON, "troubles", &["kind", "instanceId"], &["silent 1"]).await;
    let outcome = status(&spoor, &["--silent-after", "1ms"]).await;
    assert!(
        outcome.stdout.starts_with("1 problem:") && outcome.stdout.contains("did not say that it stopped"),
        "{outcome:?}"
    );
    assert_eq!(outcome.status.code(), Some(1));
    until("the alert's metric to be back", async || silence(&spoor, "1").await > 0.0).await;
    assert_eq!([silence(&spoor, "2").await, silence(&spoor, "3").await], [0.0; 2]);

    assert!(status(&spoor, &["--dismiss", "nobody"]).await.failure().contains("lists no instance"));
    assert!(status(&spoor, &["--dismiss", "closed"]).await.success().contains("Dismissed instance 2"));
    status(&spoor, &["--dismiss", "1"]).await.success();
    until("the alert to end", async || silence(&spoor, "1").await == 0.0).await;
    spoor.restart().await;
    until_listed(&spoor.api, SOON, "instances", &["instanceId"], &["3"]).await;

    // A dismissed instance returns, a sender without heartbeats has players too, and an erased instance leaves no name.
    for (player, instance) in [("ada", "1"), ("cy", "1"), ("di", "4")] {
        let mut walker = Walker::new(player, instance);
        walker.catch_up();
        spoor.api.send(&walker.walk(1)).await;
    }
    Answer::to(spoor.api.http.delete(format!("{}/v1/instances/3", spoor.api.query))).await.json(202);
    until_listed(&spoor.api, "", "instances", &["instanceId", "state", "players"], &["4 reporting 1", "1 reporting 2"])
        .await;
    spoor.api.get("/v1/status?silentAfter=soon").await.problem(400);

    // One cause is one trouble, however many services it stops.
    fs::remove_file(spoor.data_dir().join("store/spoor.json")).unwrap();
    until_listed(&spoor.api, "", "services", &["state"], &["notReady"; 5]).await;
    until_listed(&spoor.api, "", "troubles", &["kind"], &["store"]).await;
}

#[tokio::test]
async fn refusals_and_losses_are_shown_and_a_moderator_is_told_only_of_their_own() {
    let server = guarded(&["--anonymous=live,history"]).await;
    let (admin_token, _) = token(&["--scope=admin", "--scope=ingest"]).await;
    let (moderator_token, _) = token(&["--scope=moderate", "--instance=1"]).await;
    let (admin, moderator) = (signed_in(&server.api, &admin_token), signed_in(&server.api, &moderator_token));
    let (of_one, _) = token(&["--scope=ingest", "--instance=1"]).await;

    let fast_ms = now_ms() + 600_000;
    let mut lossy = beat("1", "Ours", 1);
    (lossy["dropped"], lossy["timeMs"]) = (4.into(), fast_ms.into());
    let late = admin.events().header("Spoor-Clock", fast_ms).header("Spoor-Spool-Age", 90_000);
    Answer::to(late.body(ndjson(&[lossy]))).await.json(200);
    admin.post(&[beat("2", "Secret", 1), json!({"playerId": "ada"})]).await.json(200);
    let kinds = ["behind 1", "clock 1", "dropping 1", "rejected 2"];
    until_listed(&admin, "", "troubles", &["kind", "instanceId"], &kinds).await;

    signed_in(&server.api, &of_one).post(&[beat("2", "Secret", 1)]).await.problem(403);
    let wrong = signed_in(&server.api, "wrong");
    Answer::to(wrong.events().header("Spoor-Instance", "3").header("Spoor-Spool-Age", 7)).await.problem(401);
    Answer::to(wrong.events().query(&[("instance", "secret")])).await.problem(401);
    wrong.post(&[beat("4", "Unread", 0)]).await.problem(401);
    let fields = ["instanceId", "state", "refused", "spoolAgeMs"];
    let rows = ["3 refused 1 7", "1 reporting 0 90000", "2 refused 2 0"];
    let all = until_listed(&admin, "", "instances", &fields, &rows).await;
    assert!(all["troubles"][0]["advice"].as_str().unwrap().contains("spoor token create"), "{all}");
    assert!(column(&all, "troubles", &["subject"]).last().unwrap().contains("names no instance"), "{all}");

    let own = until_listed(&moderator, "", "troubles", &["kind", "instanceId"], &kinds[..3]).await;
    assert_eq!(column(&own, "instances", &["name"]), ["Ours"]);
    until_listed(&moderator, "", "services", &["name"], &["null"; 5]).await;
    assert!(command(&moderator, &moderator_token, &["status", "--dismiss", "1"]).await.failure().contains("403"));
    // These could count the hidden players.
    server.api.get("/v1/status").await.problem(401);
    signed_in(&server.api, &token(&["--scope=live", "--scope=history"]).await.0).get("/v1/status").await.problem(403);

    // The mod's sender, first with a wrong token and then with the right one.
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("events.ndjson");
    fs::write(&file, "{\"type\":\"heartbeat\",\"online\":1,\"tick\":600,\"dropped\":2}\n{\"torn\n").unwrap();
    for (token, state) in [("wrong", "refused"), (admin_token.as_str(), "reporting")] {
        let mut send = spoor(&["send", "--follow", "--instance=mod", "--url", &server.api.ingest, "--token", token]);
        let _following = Process::spawn(send.arg(&file).arg("--bookmark").arg(folder.path().join("place.json")));
        let row = eventually(state, async || {
            let status = admin.get("/v1/status").await.json(200);
            let mut rows = status["instances"].as_array().unwrap().iter();
            rows.find(|row| row["instanceId"] == "mod" && row["state"] == state).cloned().ok_or(status.to_string())
        })
        .await;
        assert!(row["version"].as_str().unwrap().starts_with("spoor/") && row["spoolAgeMs"].is_u64(), "{row}");
        if state == "reporting" {
            assert_eq!([&row["dropped"], &row["rejected"]], [2, 1], "{row}");
        }
    }
}

fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

#[tokio::test]
async fn each_replica_is_listed_and_an_outage_of_any_part_is_named() {
    let flags = ["--partitions=1", "--stream-max-bytes=16KiB"];
    let mut services = Services::start(&flags).await;
    let mut second = spoor(&["ingest", "--nats-url", &services.nats.url()]);
    second.args(flags);
    let mut second = Service::start(second).await;
    let (api, state) = (services.api(), ["service", "state"]);
    api.send(&[beat("1", "Main", 1), beat("2", "Other", 1)]).await;
    Api::new(&second.url, "", "").send(&[stop("2")]).await;
    let all = ["ingest ready", "ingest ready", "fanout ready", "compactor ready", "query ready"];
    until_listed(&api, "", "services", &state, &all).await;
    until_listed(&api, "", "instances", &["name", "state"], &["Main reporting", "Other stopped"]).await;

    second.process.kill();
    services.compactor.process.terminate().await.success();
    let mut ada = Walker::new("ada", "1");
    until("a full stream", async || api.post(&ada.walk(20)).await.status == 503).await;
    let left = ["ingest ready", "ingest lost", "fanout ready", "compactor missing", "query ready"];
    let status = until_listed(&api, "", "services", &state, &left).await;
    assert_eq!(column(&status, "troubles", &["kind"]), ["service", "service", "stream", "refused"], "{status}");
    assert_eq!(column(&status, "instances", &["name", "state"]), ["Main refused", "Other stopped"]);

    services.nats.process.kill();
    let unknown = ["ingest unknown", "fanout unknown", "compactor unknown", "query notReady"];
    let status = until_listed(&api, "", "services", &state, &unknown).await;
    assert_eq!((&status["troubles"][0]["kind"], &status["partial"]), (&json!("nats"), &json!(true)), "{status}");
    assert!(column(&status, "instances", &["name"]).contains(&"Main".into()), "{status}");

    fs::remove_file(services.store.path().join("spoor.json")).unwrap();
    until("the store to be named", async || {
        column(&api.get("/v1/status").await.json(200), "troubles", &["kind"]).contains(&"store".into())
    })
    .await;
}
