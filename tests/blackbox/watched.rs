//! "Nobody" is said only of times that were watched, and an erasure takes what was meant.

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Outcome, Process, Serve, eventually, ndjson, now_ms, spoor, until};

use crate::access::token;

const SECRET: &str = "the-secret-of-the-tests-of-gaps-and-erasure";

/// 2026-09-21T14:13:20Z.
const T: i64 = 1_790_000_000_000;

/// Heartbeats of an empty server, over ten minutes.
fn beats(instance: &str, dropped: impl Fn(i64) -> u64) -> Vec<Value> {
    let beat = |s| json!({"type": "heartbeat", "instanceId": instance, "worldId": "a", "timeMs": T + s * 1000, "dropped": dropped(s)});
    (0..=600).step_by(10).map(beat).collect()
}

/// A tile a second, far from the place that is asked about.
fn walk(player: &str, instance: &str, seconds: impl Iterator<Item = i64>) -> Vec<Value> {
    let step = |s: i64| json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": s, "y": 500, "tick": s * 60, "timeMs": T + s * 1000});
    seconds.map(step).collect()
}

async fn backfill(api: &Api, id: &str, events: &[Value]) {
    Answer::to(api.events().query(&[("backfill", id)]).body(ndjson(events))).await.json(200);
}

/// Each gap is its seconds and its reasons.
async fn until_gaps(api: &Api, instance: &str, expected: Value) {
    let route = format!("/v1/near?instance={instance}&surface=nauvis&x=0&y=0&from={T}&to={}", T + 600_000);
    let row = |gap: &Value| {
        let [from, to] = ["fromMs", "toMs"].map(|edge| (gap[edge].as_i64().unwrap() - T) / 1000);
        json!([from, to, gap["reasons"]])
    };
    eventually("the gaps", async || {
        let answer = api.get(&route).await;
        if answer.status != 200 {
            return Err(answer.text());
        }
        let found: Value = answer.json(200)["gaps"].as_array().unwrap().iter().map(row).collect();
        if found == expected { Ok(()) } else { Err(format!("{found} is not {expected}")) }
    })
    .await;
}

async fn command(api: &Api, token: &str, arguments: &[&str]) -> Outcome {
    let mut command = spoor(arguments);
    Process::spawn(command.envs([("SPOOR_URL", &*api.query), ("SPOOR_TOKEN", token), ("TZ", "UTC")])).finish().await
}

#[tokio::test]
async fn gaps_tell_of_holes_drops_and_erasures_but_not_of_a_hidden_player() {
    let server = Serve::start(&["--auth-secret", SECRET]).await;
    let key = token(SECRET, &["--scope", "admin,ingest"]).await.0;
    let admin = &crate::privacy::holding(&key, &server.api);
    let member = &crate::privacy::holding(&token(SECRET, &["--scope", "history"]).await.0, &server.api);
    let ask = async |arguments: &[&str]| command(admin, &key, arguments).await;

    admin.send(&beats("7", |s| if s < 410 { 0 } else { 25 })).await;
    admin.send(&walk("ada", "7", (0..=10).chain(55..=60))).await;
    admin.send(&walk("bo", "7", (100..=110).chain(200..=210))).await;
    let (ada, bo, dropped) = (json!([10, 55, ["hole"]]), json!([110, 200, ["hole"]]), json!([400, 410, ["dropped"]]));
    until_gaps(member, "7", json!([ada, bo, dropped])).await;

    ask(&["privacy", "bo", "hidden"]).await.success();
    until_gaps(member, "7", json!([ada, dropped])).await;
    backfill(admin, "ada's", &walk("ada", "7", 0..=60)).await;
    until_gaps(admin, "7", json!([bo, dropped])).await;

    ask(&["erase", "--yes", "--instance", "7", "--from", "<t:1790000500>", "--to", "<t:1790000520:R>"]).await.success();
    until_gaps(member, "7", json!([dropped, [500, 520, ["erased"]]])).await;

    // One player's track is no sign that the server was watched. The game's log is, unless it is withdrawn.
    backfill(admin, "track", &walk("ada", "8", 0..=600)).await;
    until_gaps(admin, "8", json!([[0, 600, null]])).await;
    let reading = |flags| format!("file-{}-{flags:08x} log", "0".repeat(32));
    backfill(admin, &reading(1), &beats("8", |_| 0)).await;
    until_gaps(admin, "8", json!([])).await;
    backfill(admin, &reading(2), &beats("8", |_| 0)[30..]).await;
    until_gaps(admin, "8", json!([[0, 300, null]])).await;

    let day = ["--from", "21.09.2026", "--to", "2026-09-21"];
    let found = ask(&[&["near", "[gps=5,500] or [gps=1,2]"][..], &day].concat()).await;
    assert!(found.stderr.contains("2 tags") && found.stderr.contains("first, [gps=5,500,nauvis]"), "{found:?}");
    let table = found.success();
    let rows = table.lines().filter(|line| line.starts_with("ada"));
    assert_eq!(Vec::from_iter(rows.filter_map(|row| row.split_whitespace().nth(1))), ["7", "8"], "{table}");
    for words in ["instance 7 was not", "instance 8 was not", "a hole in", "dropped events", "erased"] {
        assert!(table.contains(words), "{table}");
    }
    assert!(admin.get("/v1/near?instance=7&surface=nauvis&x=0&y=0&from=%2B1h").await.problem(400).contains("future"));
    for question in [&["near", "0,0", "--from", "+1h", "--to", "+2h"][..], &["where", "--time", "+1h"]] {
        assert!(ask(question).await.failure().contains("is in the future"));
    }
}

#[tokio::test]
async fn near_looks_across_surfaces_namesakes_and_erased_places_but_not_ahead() {
    let server = Serve::start(&[]).await;
    let api = &server.api;
    let ask = async |arguments: &[&str]| command(api, "none", arguments).await;
    let near = async |place: &str, more: &[&str]| {
        ask(&[&["near", place, "--from", "<t:1790000000>", "--to", "<t:1790000600>"], more].concat()).await.success()
    };
    let with = |field: &str, value: Value, mut events: Vec<Value>| {
        events.iter_mut().for_each(|event| event[field] = value.clone());
        events
    };
    let on = |surface: &str, events| with("surface", json!(surface), events);
    let events = [
        with("instanceName", json!("Server 40"), beats("40", |_| 0)),
        walk("ada", "40", 0..=10),
        on("vulcanus", walk("ada", "40", 55..=60)),
        walk("ada", "40", 61..=70),
        on("Floor", walk("ada", "40", 200..=210)),
        on("FLOOR", walk("bo", "40", 0..=10)),
        walk("early", "Server 40", 0..=10),
        walk("gone", "B", 0..=10),
        with("timeMs", json!(now_ms() + 1_200_000), walk("spike", "C", 5..=5)),
    ];
    api.send(&events.concat()).await;
    until("every session", async || api.paths("").await.len() == 8).await;
    until_gaps(api, "40", json!([[10, 55, ["hole"]], [70, 200, ["hole"]]])).await;
    let there = near("[gps=0,0,vulcanus]", &["--instance", "40"]).await;
    assert!(there.matches("a hole in").count() == 1 && there.contains("(45s)"), "{there}");

    assert!(ask(&["near", "5,500"]).await.success().contains("Nobody"));
    assert!(ask(&["where", "spike", "--journey"]).await.success().contains("was not recorded"));

    let both = ["--instance", " Server 40 "];
    for answer in [near("5,500", &both).await, ask(&[&["where", "--all"][..], &both].concat()).await.success()] {
        assert!(answer.contains("\nada") && answer.contains("\nearly") && !answer.contains("gone"), "{answer}");
    }
    let export = ["export", "--format", "csv", "--out", "-"];
    for one in [&["erase", "--yes"][..], &export] {
        assert!(ask(&[one, &both].concat()).await.failure().contains("'id:40' or --instance 'id:Server 40'"));
    }
    let rows = ask(&[&export[..], &["--instance", "id:Server 40"]].concat()).await.success();
    assert!(rows.contains("early") && !rows.contains("ada"), "{rows}");

    let told = ask(&["erase", "--yes", "--instance", "40", "--surface", "Floor"]).await.stderr;
    assert!(told.contains("Floor (also spelled FLOOR)") && told.contains("2 sessions of 2 players"), "{told}");
    ask(&["erase", "--yes", "--instance", "B"]).await.success();
    until("both erasures", async || api.paths("").await.len() == 5).await;
    for (place, more) in [
        ("5,500", &[][..]),
        ("5,500", &["--instance", "B"]),
        ("[gps=5,500,floor]", &[]),
        ("[gps=5,500,floor]", &["--instance", "40"]),
    ] {
        let answer = near(place, more).await;
        assert!(answer.contains("erased"), "{place} {more:?}: {answer}");
    }
    assert!(!api.get("/v1/instances?erased=true").await.text().contains("Floor"));
}

#[tokio::test]
async fn a_time_beyond_retention_is_a_gap() {
    let server = Serve::start(&["--retention", "1d"]).await;
    server.api.send(&beats("7", |_| 0)).await;
    until_gaps(&server.api, "7", json!([[0, 600, ["expired"]]])).await;
}

#[tokio::test]
async fn an_erasure_keeps_to_its_instance_world_and_day_and_says_when_it_matches_nothing() {
    let server = Serve::start(&[]).await;
    let (api, erase) = (&server.api, ["erase", "--yes", "--player", "ada", "--instance", "7"]);
    let erase = async |more: &[&str]| command(api, "none", &[&erase, more].concat()).await.success();
    let until_sessions = async |expected: &[(&str, &str, i64)]| {
        eventually("the sessions", async || {
            let sessions = api.paths("").await;
            let mut found =
                Vec::from_iter(sessions.iter().map(|it| (&*it.player_id, &*it.instance_id, (it.start_ms - T) / 1000)));
            found.sort_unstable();
            if found == expected { Ok(()) } else { Err(format!("{found:?}")) }
        })
        .await;
    };
    api.send(&beats("7", |_| 0)).await;
    api.send(&[json!({"type": "heartbeat", "instanceId": "7", "worldId": "b", "timeMs": T + 700_000})]).await;
    api.send(&[walk("ada", "7", (0..9).chain(800..809)), walk("ada", "8", 0..9), walk("bo", "7", 0..9)].concat()).await;
    until_sessions(&[("ada", "7", 0), ("ada", "7", 800), ("ada", "8", 0), ("bo", "7", 0)]).await;

    let nothing = erase(&["--from", "2026-09-20", "--to", "2026-09-20"]).await;
    assert!(nothing.contains("matched nothing") && !nothing.contains("last byte"), "{nothing}");
    let status: Value = serde_json::from_str(&erase(&["--world", "a", "--json"]).await).unwrap();
    assert_eq!(status["matched"]["sessions"], 1);
    until_sessions(&[("ada", "7", 800), ("ada", "8", 0), ("bo", "7", 0)]).await;
    erase(&["--from", "2026-09-21", "--to", "2026-09-21"]).await;
    until_sessions(&[("ada", "8", 0), ("bo", "7", 0)]).await;

    backfill(api, "late", &[walk("ada", "7", 300..309), walk("ada", "8", 300..309)].concat()).await;
    until_sessions(&[("ada", "8", 0), ("ada", "8", 300), ("bo", "7", 0)]).await;
}
