//! The audit log: what it records, what it leaves out, and what it survives.

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Nats, Serve, Viewer, Walker, eventually, now_ms, run, until};

use super::{SECRET, command, guarded, signed_in, socket, token};
use crate::{
    conformance::audit::{objects, stored},
    privacy::traces,
};

/// A name that no other bytes spell by chance.
const NAME: &str = "Rumpelstiltskin";
const QUICK: [&str; 8] =
    ["--partitions", "1", "--upkeep-interval", "200ms", "--deletion-grace", "1s", "--purge-delay", "0s"];
const JOURNEY: &str = "/v1/players/{player}/journey";
const PRIVACY: &str = "/v1/players/{player}/privacy";

async fn person(name: &str, scope: &str) -> String {
    token(&["--name", name, "--scope", scope]).await.0
}

async fn send(api: &Api, method: Method, path: &str, body: Option<Value>) -> Answer {
    let request = api.http.request(method, format!("{}{path}", api.query));
    Answer::to(if let Some(body) = body { request.json(&body) } else { request }).await
}

async fn set_mode(api: &Api, player: &str, mode: &str) -> u16 {
    send(api, Method::PUT, &format!("/v1/players/{player}/privacy"), Some(json!({"mode": mode}))).await.status
}

async fn erase(api: &Api, path: &str) {
    let answer = send(api, Method::DELETE, path, None).await;
    let status = answer.header("location").unwrap_or_else(|| panic!("{answer:?}"));
    until("the erasure to finish", async || api.get(status).await.json(200)["state"] == "done").await;
}

async fn play(api: &Api, player: &str) {
    let mut walker = Walker::new(player, "1");
    api.send(&walker.walk(20)).await;
    api.send(&[walker.leave()]).await;
}

/// The entries that a filter gives, oldest first and without those of reading the log, once there are exactly so many.
async fn entries(admin: &Api, filter: &str, count: usize) -> Vec<Value> {
    eventually(&format!("{count} entries for {filter:?}"), async || {
        let answer = admin.get(&format!("/v1/audit?{filter}")).await;
        let page: Value = serde_json::from_slice(&answer.body).unwrap();
        let all = page["entries"].as_array().ok_or_else(|| answer.text())?.iter().rev();
        let all = Vec::from_iter(all.filter(|entry| entry["route"] != "/v1/audit" || entry["status"] != 200).cloned());
        if all.len() == count && page["partial"] == false { Ok(all) } else { Err(page.to_string()) }
    })
    .await
}

fn what(entry: &Value) -> Value {
    json!([entry["method"], entry["route"], entry["parameters"], entry["status"]])
}

#[tokio::test]
async fn it_tells_who_looked_up_or_changed_what_and_who_was_refused_and_holds_no_secret() {
    let spoor = guarded(&QUICK).await;
    let root = person("root", "admin,ingest").await;
    let (admin, began_ms) = (signed_in(&spoor.api, &root), now_ms());
    play(&admin, "ada").await;
    let order = json!({"name": "Mo", "scopes": ["moderate"]});
    let made = send(&admin, Method::POST, "/v1/tokens", Some(order)).await.json(201);
    let (secret, id) = (made["token"].as_str().unwrap(), made["tokenId"].as_str().unwrap());
    let mo = signed_in(&spoor.api, secret);

    mo.get("/v1/players/ada/journey").await.json(200);
    mo.get("/v1/near?instance=1&surface=nauvis&x=12&y=-3&radius=5").await.json(200);
    Answer::to(mo.http.get(format!("{}/v1/paths?player=ada", mo.query)).header("accept", "text/csv")).await;
    let padded = " ".repeat(20_000) + r#"{"mode": "hidden"}"#;
    Answer::to(mo.http.put(format!("{}/v1/players/ada/privacy", mo.query)).body(padded)).await.json(200);
    assert_eq!(send(&mo, Method::DELETE, "/v1/players/ada", None).await.status, 403);
    assert_eq!(mo.get("/v1/audit").await.status, 403);
    let circle = json!({"instanceId": "1", "surface": "nauvis", "x": 0, "y": 0, "radius": 9, "fromMs": began_ms - 1000, "toMs": began_ms});
    let padded = format!("{}{circle}", " ".repeat(20_000));
    let shared = Answer::to(mo.http.post(format!("{}/v1/shares", mo.query)).body(padded)).await.json(201);
    let mut viewer = Viewer::connect(socket(&format!("{}/v1/live?player=bo", spoor.api.fanout), secret)).await;
    viewer.send(json!({"type": "subscribe", "player": "cy"})).await;
    viewer.until("the second snapshot", |viewer| viewer.frames.len() >= 2).await;
    mo.get(&format!("/v1/players/{secret}/journey?surface={SECRET}&token={root}&cursor=x")).await;
    assert_eq!(send(&admin, Method::DELETE, "/v1/tokens/mo", None).await.status, 200);
    assert_eq!(mo.get("/v1/players/dee/journey").await.status, 401);

    let own = entries(&admin, "name=mO", 11).await;
    assert!(own.iter().all(|entry| entry["name"] == "Mo" && entry["tokenId"] == id), "{own:?}");
    assert!(own.iter().all(|entry| (began_ms..=now_ms()).contains(&entry["timeMs"].as_i64().unwrap())));
    let place = json!({"instance": "1", "surface": "nauvis", "x": "12", "y": "-3", "radius": "5"});
    let expected = [
        (0, json!(["GET", JOURNEY, {"player": "ada"}, 200])),
        (1, json!(["GET", "/v1/near", place, 200])),
        (2, json!(["GET", "/v1/paths", {"player": "ada", "format": "csv"}, 200])),
        (3, json!(["PUT", PRIVACY, {"player": "ada", "mode": "hidden"}, 200])),
        (4, json!(["DELETE", "/v1/players/{player}", {"player": "ada"}, 403])),
        (5, json!(["GET", "/v1/audit", {}, 403])),
        (7, json!(["GET", "/v1/live", {"player": "bo"}, 101])),
        (8, json!(["GET", "/v1/live", {"player": "cy"}, 101])),
        (9, json!(["GET", JOURNEY, {"player": null, "surface": null, "token": null}, 400])),
        (10, json!(["GET", JOURNEY, {"player": "dee"}, 401])),
    ];
    expected.into_iter().for_each(|(number, expected)| assert_eq!(what(&own[number]), expected));
    assert_eq!([&own[6]["parameters"]["tokenId"], &own[6]["parameters"]["radius"]], [&shared["tokenId"], &json!("9")]);
    let [making, revoking] = &entries(&admin, "name=root", 2).await[..] else { unreachable!() };
    assert_eq!(what(making), json!(["POST", "/v1/tokens", {"tokenId": id, "name": "Mo", "scopes": "moderate"}, 201]));
    let with_share = format!("{},{id}", shared["tokenId"].as_str().unwrap());
    assert_eq!(what(revoking), json!(["DELETE", "/v1/tokens/{token}", {"token": "mo", "tokenId": with_share}, 200]));
    let text = admin.get("/v1/audit").await.text();
    assert!(!text.contains("eyJ") && !text.contains(SECRET), "{text}");

    assert_eq!(entries(&admin, &format!("name={id}&player=ADA"), 4).await, [0, 2, 3, 4].map(|it| own[it].clone()));
    let [from, to] = [1, 3].map(|number| own[number]["timeMs"].as_i64().unwrap());
    let within = own.iter().filter(|entry| (from..=to).contains(&entry["timeMs"].as_i64().unwrap())).count();
    entries(&admin, &format!("name=mo&from={from}&to={to}"), within).await;
    let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = admin.get(&format!("/v1/audit?name=mo&limit=3{at}")).await.json(200);
        paged.extend(page["entries"].as_array().unwrap().clone());
        cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
    }
    assert!(paged.iter().rev().eq(&own));

    admin.get("/v1/paths?player=a%E2%80%AEb+status%3D200").await;
    entries(&admin, "name=root", 3).await;
    let table = command(&spoor.api, &root, &["audit"]).await.success();
    let has_row = |words: &[&str]| table.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has_row(&["Mo", "403 Forbidden", "DELETE /v1/players/{player}", "player=ada"]), "{table}");
    assert!(has_row(&["POST /v1/shares", "fromMs=\"20", "instance=1", "radius=9"]), "{table}");
    assert!(has_row(&["root", r#"player="a\u{202e}b status=200""#]), "{table}");
    let listed = command(&spoor.api, &root, &["audit", "--name", "mo", "--limit", "2", "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap()["entries"], json!([own[10], own[9]]));
}

#[tokio::test]
async fn playback_tiles_and_a_flood_of_strangers_are_folded_and_every_request_is_counted() {
    let mut spoor = guarded(&[&QUICK[..], &["--anonymous", "history"]].concat()).await;
    let root = person("root", "admin").await;
    let (mo, began_ms) = (signed_in(&spoor.api, &person("mo", "history").await), now_ms());
    let exporter = person("ex", "history").await;
    for from in ["-2h", "-1h"] {
        command(&spoor.api, &exporter, &["export", "--format", "csv", "--out", "-", "--from", from]).await.success();
    }
    for step in 0..20 {
        let from = began_ms - 60_000 + step * 1000;
        mo.get(&format!("/v1/paths?instance=1&from={from}&to={}", from + 1000)).await.json(200);
        mo.get(&format!("/v1/instances/1/surfaces/nauvis/tiles/0/{step}/0.png")).await;
        mo.get("/v1/revisions").await.json(200);
    }
    for number in 0..150 {
        assert_eq!(spoor.api.get(&format!("/v1/actions?player=p{number}")).await.status, 401);
    }
    spoor.stop().await;
    spoor.restart().await;

    let admin = signed_in(&spoor.api, &root);
    let own = entries(&admin, "name=mo", 4).await;
    assert_eq!(json!(Vec::from_iter(own.iter().map(|entry| &entry["count"]))), json!([null, null, 19, 19]));
    let played = own.iter().find(|entry| entry["route"] == "/v1/paths" && entry["count"] == 19).unwrap();
    let [from, to] = [59_000, 40_000].map(|before_ms| (began_ms - before_ms).to_string());
    assert_eq!(played["parameters"], json!({"instance": "1", "from": from, "to": to}));
    let exports = entries(&admin, "name=ex", 2).await;
    assert!(exports.iter().all(|it| it["parameters"]["format"] == "json" && it["count"].is_null()), "{exports:?}");
    let strangers = entries(&admin, "", 6 + 102).await.into_iter().filter(|entry| entry["tokenId"].is_null());
    assert_eq!(strangers.map(|entry| entry["count"].as_u64().unwrap_or(1)).sum::<u64>(), 150);
}

#[tokio::test]
async fn erasing_a_player_takes_their_name_from_every_entry_and_byte_and_keeps_the_entries() {
    let nats = Nats::start().await;
    let mut spoor = guarded(&[&QUICK[..], &["--nats-url", &nats.url()]].concat()).await;
    let root = person("root", "admin,ingest").await;
    let (admin, mo) = (signed_in(&spoor.api, &root), signed_in(&spoor.api, &person("mo", "moderate").await));
    play(&admin, NAME).await;
    let asked = [
        format!("/v1/players/{NAME}/journey"),
        format!("/v1/players/-/privacy?player={}", NAME.to_uppercase()),
        format!("/v1/actions?player=ada&owner={NAME}"),
        format!("/v1/players?cursor={NAME}&{NAME}=1&from={NAME}"),
        format!("/v1/places?name={}", &NAME[..9]),
        format!("/v1/paths?player={NAME}"),
        // This one is still in memory when the erasure comes.
        format!("/v1/paths?player={NAME}"),
    ];
    for path in asked {
        mo.get(&path).await;
    }
    assert_eq!(set_mode(&mo, NAME, "untracked").await, 200);
    assert_eq!(entries(&admin, &format!("name=mo&player={NAME}"), 5).await[4]["parameters"]["player"], NAME);
    until("a commit", async || !objects(&spoor).is_empty()).await;

    erase(&admin, &format!("/v1/players/{NAME}")).await;
    entries(&admin, &format!("player={NAME}"), 0).await;
    mo.get(&format!("/v1/sessions?player={NAME}")).await.json(200);
    spoor.stop().await;
    spoor.restart().await;

    let admin = signed_in(&spoor.api, &root);
    let all = entries(&admin, "", 11).await;
    assert_eq!(what(&all[0]), json!(["GET", JOURNEY, {"player": null}, 200]));
    assert_eq!(what(&all[9]), json!(["DELETE", "/v1/players/{player}", {"player": null}, 202]));
    assert!(all.iter().any(|entry| entry["parameters"] == json!({"player": "ada", "owner": null})));
    assert_eq!(entries(&admin, &format!("player={NAME}"), 1).await[0]["route"], "/v1/sessions", "it came later");
    let seen = admin.get("/v1/audit").await.text();
    spoor.stop().await;
    let seen = seen + &stored(&spoor).await;
    assert!(!(seen + &spoor.service.process.stderr()).to_lowercase().contains("rumpel"));
    for spelling in [&NAME[..9], &NAME.to_uppercase()] {
        traces::assert_none(&spoor.data_dir().join("store"), &nats, spelling).await;
    }
}

#[tokio::test]
async fn no_sender_erasure_restore_or_other_route_reaches_it() {
    let mut spoor = Serve::start(&QUICK).await;
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    spoor.api.get("/v1/players/ada/journey").await.json(200);
    assert_eq!(set_mode(&spoor.api, "ada", "hidden").await, 200);
    let listed = command(&spoor.api, "", &["audit"]).await;
    assert!(listed.stderr.contains("records changes and no lookups"), "{listed:?}");
    let first = entries(&spoor.api, "", 1).await.remove(0);
    assert_eq!(what(&first), json!(["PUT", PRIVACY, {"player": "ada", "mode": "hidden"}, 200]), "and not the lookup");
    until("a commit", async || !objects(&spoor).is_empty()).await;
    spoor.stop().await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.restart().await;

    let forged = json!({"type": "audit", "instanceId": "1", "surface": "log", "method": "GET", "route": "/"});
    assert_eq!(spoor.api.post(&[forged]).await.status, 422);
    erase(&spoor.api, "/v1/instances/spoor:audit").await;
    assert_eq!(entries(&spoor.api, "", 2).await[0], first);
    erase(&spoor.api, "/v1/players/ada").await;
    let all = entries(&spoor.api, "", 3).await;
    assert_eq!(all[0]["parameters"], json!({"player": null, "mode": "hidden"}));

    let assert_unseen = async |api: &Api| {
        for path in ["/v1/instances", "/v1/revisions", "/v1/status", "/v1/activity?from=-1h", "/metrics"] {
            let answer = api.get(path).await;
            assert!(answer.status == 200 && !answer.text().contains("spoor:audit"), "{path}: {answer:?}");
        }
    };
    assert_unseen(&spoor.api).await;
    spoor.stop().await;
    // The backup has the first entry, with its name, and neither of the others.
    for _ in 0..2 {
        run(&["restore", "--from", &backup, "--store", &store]).await.success();
    }
    spoor.restart().await;
    assert_eq!(entries(&spoor.api, "", 3).await, all);
    until("the name to go again", async || !stored(&spoor).await.contains(r#""ada""#)).await;
    spoor.stop().await;
    run(&["verify", "--store", &store]).await.success();
    fs::remove_dir_all(format!("{store}/partitions")).unwrap();
    run(&["repair", "--store", &store]).await.success();
    spoor.restart().await;
    assert_eq!(entries(&spoor.api, "", 3).await, all);
    assert_unseen(&spoor.api).await;
    // This comes last, since the fleet's status tells of the sender.
    assert_eq!(spoor.api.post(&Walker::new("ada", "spoor:audit").walk(1)).await.status, 403);
}

#[tokio::test]
async fn its_retention_and_that_of_history_leave_each_other_alone() {
    let keeps_only_the_other = async |flag: &str| {
        let spoor = Serve::start(&[&QUICK[..], &[flag, "3s"]].concat()).await;
        // The one that is to stay is the older.
        for is_audit in [flag == "--retention", flag != "--retention"] {
            if is_audit {
                assert_eq!(set_mode(&spoor.api, "bo", "hidden").await, 200);
                entries(&spoor.api, "", 1).await;
            } else {
                spoor
                    .api
                    .send(&[json!({"playerId": "ada", "instanceId": "1", "surface": "nauvis", "x": 0, "y": 0})])
                    .await;
                spoor.api.send(&[json!({"type": "sessionEnd", "playerId": "ada", "instanceId": "1"})]).await;
                until("the session", async || spoor.api.paths("").await.len() == 1).await;
            }
        }
        let (entry_count, session_count) = if flag == "--retention" { (1, 0) } else { (0, 1) };
        entries(&spoor.api, "", entry_count).await;
        until("retention", async || spoor.api.paths("").await.len() == session_count).await;
        entries(&spoor.api, "", entry_count).await;
    };
    tokio::join!(keeps_only_the_other("--retention"), keeps_only_the_other("--audit-retention"));
}

#[tokio::test]
async fn while_nats_is_away_history_stays_readable_and_the_entries_are_written_afterwards() {
    let mut nats = Nats::start().await;
    let spoor = guarded(&[&QUICK[..], &["--nats-url", &nats.url()]].concat()).await;
    let admin = signed_in(&spoor.api, &person("root", "admin").await);
    entries(&admin, "", 0).await;
    nats.process.kill();
    until("the outage to be noticed", async || spoor.api.get("/readyz").await.status == 503).await;
    assert_eq!(admin.get(&format!("/v1/players/{NAME}/journey")).await.json(200)["partial"], true);
    assert!(spoor.service.metric("spoor_audit_waiting_entries").await >= 1.0);
    let log = spoor.service.process.stderr();
    assert!(log.contains("an audit entry is held up") && log.contains(JOURNEY) && !log.contains(NAME), "{log}");

    nats.restart().await;
    assert_eq!(what(&entries(&admin, "name=root", 1).await[0]), json!(["GET", JOURNEY, {"player": NAME}, 200]));
    until("the queue to empty", async || spoor.service.metric("spoor_audit_waiting_entries").await == 0.0).await;
}
