//! `spoor investigate` and `spoor actions`, and actions on their way through `spoor export` and `spoor send`.

use std::{fs, io::Write};

use serde_json::{Value, json};
use spoor_tests::{Outcome, Process, Serve, ndjson, now_ms, spoor, until};

const REPORT: &str = "bo: my mall is gone [gps=812,-344,vulcanus] on server12, some time in the last 3 hours";

async fn ask(server: &Serve, arguments: &[&str]) -> Outcome {
    Process::spawn(spoor(arguments).args(["--url", &server.api.query])).finish().await
}

async fn ask_json(server: &Serve, arguments: &[&str]) -> Value {
    serde_json::from_str(&ask(server, &[arguments, &["--json"]].concat()).await.success()).unwrap()
}

async fn stored(server: &Serve, instance: &str) -> Vec<Value> {
    let answer = server.api.get(&format!("/v1/actions?instance={instance}")).await;
    if answer.status == 200 { answer.json(200)["actions"].as_array().unwrap().clone() } else { Vec::new() }
}

fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Two hours ago on Server 12, thirty players walked past bo's mall, and mal took it down from remote view. Hub was
/// reporting, but recorded no actions. It gives the time at which that began.
async fn wreck(server: &Serve) -> i64 {
    let start_ms = now_ms() / 1000 * 1000 - 7_200_000;
    let at = |second: i64, fields| {
        let place = json!({"instanceId": "7", "surface": "vulcanus", "x": 812, "y": -344});
        with(with(place, json!({"timeMs": start_ms + 1000 * second, "tick": 60 * second})), fields)
    };
    let mut events = Vec::new();
    for second in (0..=300).step_by(30) {
        events.push(at(second, json!({"type": "heartbeat", "instanceName": "Server 12", "actions": true})));
        events.push(at(second, json!({"type": "heartbeat", "instanceId": "8", "instanceName": "Hub"})));
    }
    for number in 0..30 {
        let walk = |step| at(number + step, json!({"playerId": format!("walker{number}"), "x": 800 + 10 * step}));
        events.extend((0..3).map(walk));
        events.push(at(number + 2, json!({"type": "sessionEnd", "playerId": format!("walker{number}")})));
    }
    events.push(at(5, json!({"playerId": "di", "instanceId": "8", "surface": "nauvis"})));
    events.push(at(5, json!({"type": "sessionEnd", "playerId": "di", "instanceId": "8"})));
    let did = |second, player: &str, action: &str, fields| {
        with(at(second, json!({"type": "action", "playerId": player, "action": action})), fields)
    };
    let mall = json!({"owner": "bo", "remote": true, "area": [806.5, -350, 819.00390625, -338]});
    events.extend([
        did(40, "ada", "mined", json!({"target": "=belt; \u{202e}", "count": 500, "owner": "ada"})),
        did(50, "cy", "built", json!({"target": "pipe", "count": 3, "x": 812.125})),
        did(100, "mal", "deconstructed", with(mall.clone(), json!({"target": "assembler", "count": 14}))),
        did(110, "mal", "deconstructed", with(mall, json!({"target": "inserter", "count": 28}))),
        did(120, "mal", "died", json!({"x": 0, "y": 0, "tick": null})),
    ]);
    events.sort_by_key(|event| event["timeMs"].as_i64());
    server.api.send(&events).await;
    until("the play and its actions", async || {
        server.api.paths("").await.len() == 31 && stored(server, "7").await.len() == 5
    })
    .await;
    start_ms
}

#[tokio::test]
async fn a_pasted_report_names_the_griefer_and_never_clears_anyone_from_missing_data() {
    let server = Serve::start(&[]).await;
    let start_ms = wreck(&server).await;

    let text = ask(&server, &["investigate", REPORT]).await.success();
    let watch = format!("/#instance=7&surface=vulcanus&x=812&y=-344&zoom=8&t={}&near=812,-344,32", start_ms + 97_000);
    assert_says(&text, &["[gps=812,-344,vulcanus] on Server 12 (id 7) since", &watch, "30 players passed by"]);
    assert_says(&text, &["1. mal removed 42 things: 42 of other players', 42 from remote view", "First seen in"]);
    assert_says(&text, &["deconstructed 28 inserter (bo's)", "2. ada removed 500", r"\u{202e} (their own)"]);
    assert_says(&text, &["1 player did other things", "built 3 pipe", "Server 12 (id 7) was not reporting"]);
    assert!(!text.contains('\u{202e}') && !text.contains("Assumed"), "{text}");

    let answer = ask_json(&server, &["investigate", "[gps=812,-344,vulcanus] two hours ago"]).await;
    let players = column(&answer["players"], "playerId");
    assert_eq!((&players[..3], players.len()), (&[json!("mal"), json!("ada"), json!("cy")][..], 33));
    assert_eq!(answer["question"]["assumed"], json!(["server"]));

    let [from, to] = [0, 300_000].map(|ms| (start_ms + ms).to_string());
    let elsewhere = async |instance| {
        let report = "[gps=5000,0] on Server 99 yesterday";
        let place = if instance == "7" { "[gps=5000,0,vulcanus]" } else { report };
        ask(&server, &["investigate", place, "--instance", instance, "--from", &from, "--to", &to]).await.success()
    };
    assert_says(&elsewhere("7").await, &["\nNobody was recorded removing"]);
    assert_says(&elsewhere("hub").await, &["has gaps. In the rest: Nobody", "Hub (id 8) was not recording actions"]);

    assert_says(&ask(&server, &["near", REPORT]).await.success(), &["30 visits", "on Server 12 (id 7)"]);
    assert_says(&ask(&server, &["near", REPORT, "--from", "-1h"]).await.success(), &["Nobody"]);
    let vague = ask(&server, &["investigate", "[gps=1,2] a while ago"]).await;
    assert_says(&vague.stderr, &["not understood as a time: \"a while ago\""]);
    assert_says(&vague.success(), &["Assumed", "every server", "nauvis", "the last hour"]);

    let listed = async |flags: &[&str]| {
        column(&ask_json(&server, &[&["actions", "--from", "-3h"], flags].concat()).await["actions"], "count")
    };
    assert_eq!(listed(&["[gps=820,-344,VULCANUS]", "--radius", "2"]).await, [14, 28]);
    assert_eq!(listed(&["--player", "MAL", "--action", "Removals,built", "--min-count", "20"]).await, [28]);
    assert_eq!(listed(&["--owner", "Bo", "--target", "assembler", "--area", "800,-400,807,0"]).await, [14]);
    let table = ask(&server, &["actions", "--instance", "server 12", "--from", &from]).await.success();
    assert_says(&table, &["5 actions", "remote view", "12.5×12", r"\u{202e}", "was not reporting"]);

    for (arguments, hint) in [
        (&["investigate", "[gps=1,2] on Server 13"][..], "which server is \"Server 13\"?"),
        (&["investigate", "[gps=1,2] on Hub or on Server 12"], "which of these servers"),
        (&["investigate", "[gps=1,2,vulcanos]"], "Did you mean vulcanus?"),
        (&["actions", "--player", "walkr1"], "Did you mean walker1"),
        (&["actions", "--owner", "walkr1"], "Did you mean walker1"),
        (&["actions", "--instance", "Sever 12"], "Did you mean Server 12"),
    ] {
        assert_says(&ask(&server, arguments).await.failure(), &[hint]);
    }
}

#[tokio::test]
async fn exported_actions_load_again_as_they_were_and_keep_names_private() {
    let server = Serve::start(&[]).await;
    wreck(&server).await;
    let original = stored(&server, "7").await;
    let export = async |format: &str, flags: &[&str]| {
        let command = ["export", "--what", "actions", "--out", "-", "--instance", "7", "--format", format];
        ask(&server, &[&command, flags].concat()).await
    };
    for (format, own_id) in [("csv", ",7,"), ("ndjson", "\"7\"")] {
        let text = export(format, &[]).await.success();
        let file = server.data_dir().join(format);
        fs::write(&file, text.replace(own_id, &own_id.replace('7', format))).unwrap();
        let sent = ask(&server, &["send", file.to_str().unwrap()]).await;
        assert!(!sent.stderr.contains("ignored"), "{sent:?}");
        assert_says(&sent.success(), &["5 events (with 5 actions) accepted", "Read actions of 3 players"]);
        until("the copy", async || stored(&server, format).await.len() == 5).await;
        let copy = stored(&server, format).await.into_iter().map(|it| with(it, json!({"instanceId": "7"})));
        assert_eq!(copy.collect::<Vec<_>>(), original);
    }
    assert_eq!(server.api.paths("").await.len(), 31);
    assert_says(&export("geojson", &[]).await.failure(), &["hold only paths"]);

    let masked = export("ndjson", &["--pseudonyms"]).await.success();
    let masked: Vec<Value> = masked.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(masked[0]["playerId"], masked[0]["owner"]);
    assert!(
        ["playerId", "owner"].iter().all(|it| masked[2][it].as_str().unwrap().starts_with("player-")),
        "{masked:?}"
    );

    for player in ["bo", "ada"] {
        let hidden = ask(&server, &["privacy", player, "hidden"]).await;
        assert!(!hidden.stderr.contains("no player is called"), "{hidden:?}");
        hidden.success();
    }
    let shown = export("csv", &[]).await.success();
    assert!(shown.contains("mal") && !shown.contains(",bo,") && !shown.contains("ada"), "{shown}");
    assert_says(&export("csv", &["--include-hidden"]).await.success(), &[",bo,", "ada"]);

    // They take more than one request, and come in runs of equal ones.
    let first = with(original[2].clone(), json!({"type": "action", "instanceId": "runs", "target": "p".repeat(200)}));
    let run = |number: i64| with(first.clone(), json!({"count": 1, "timeMs": 1_700_000_000_000 + number / 97}));
    let file = server.data_dir().join("runs");
    fs::write(&file, ndjson(&Vec::from_iter((0..3000).map(run)))).unwrap();
    ask(&server, &["send", file.to_str().unwrap()]).await.success();
    let ranking = async || server.api.get("/v1/incident?instance=runs").await.json(200);
    until("every one of them", async || ranking().await["players"][0]["removed"] == 3000).await;
}

#[tokio::test]
async fn a_caller_who_may_not_see_actions_is_told_so_whatever_name_they_ask_for() {
    let server =
        Serve::start(&["--auth-secret", "the-secret-of-the-tests-of-actions-0", "--anonymous", "history"]).await;
    for flag in ["--player", "--owner"] {
        assert_says(&ask(&server, &["actions", flag, "mal"]).await.failure(), &["this needs a token"]);
    }
}

#[tokio::test]
async fn the_actions_in_the_mods_log_are_dated_with_its_positions() {
    let server = Serve::start(&[]).await;
    let row = |tick: u64| json!({"playerId": "ada", "surface": "nauvis", "x": tick / 60, "y": 0, "tick": tick});
    let action = |tick| with(row(tick), json!({"type": "action", "action": "mined", "y": 50}));
    let beat = |tick| json!({"type": "heartbeat", "actions": true, "tick": tick});
    let log = [beat(6000), row(6000), row(6060), action(6030), row(6600), action(6300), beat(6600)];
    let file = server.data_dir().join("events.ndjson");
    fs::write(&file, ndjson(&log)).unwrap();
    let send = |instance: &str| {
        let mut command = spoor(&["send", file.to_str().unwrap(), "--url", &server.api.ingest, "--instance", instance]);
        command.env("XDG_STATE_HOME", server.data_dir());
        command
    };

    let checked = Process::spawn(send("file").arg("--check")).finish().await.success();
    assert_says(&checked, &["7 events (with 2 actions) would be sent", "Read actions of 1 player (ada)"]);
    assert_says(&Process::spawn(&mut send("file")).finish().await.success(), &["(with 2 actions)", "New: 3 positions"]);
    let mut follower = Process::spawn(send("live").arg("--follow"));
    for instance in ["file", "live"] {
        let paths = async || server.api.paths(&format!("instance={instance}")).await;
        until("the log", async || stored(&server, instance).await.len() == 2 && !paths().await.is_empty()).await;
        let session = paths().await.remove(0);
        assert!(session.legs.iter().flatten().all(|point| point.y == 0.0));
        let (from, to) = (session.start_ms, session.start_ms + 10_000);
        let answer = server.api.get(&format!("/v1/actions?instance={instance}&from={from}&to={to}")).await.json(200);
        assert_eq!(column(&answer["actions"], "timeMs"), [from + 500, from + 5000]);
        assert_eq!(answer["gaps"], json!([]), "{instance}");
    }
    fs::File::options().append(true).open(&file).unwrap().write_all(ndjson(&[action(6600)]).as_bytes()).unwrap();
    until("the added action", async || stored(&server, "live").await.len() == 3).await;
    assert_says(&follower.terminate().await.success(), &["8 events (with 3 actions) accepted"]);
}
