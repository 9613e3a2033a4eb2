//! Tags on the game's map: through time and worlds, under privacy, in a search, and as places in the commands.

use std::{collections::BTreeMap, fs};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Outcome, Process, Serve, eventually, ndjson, now_ms, spoor, until};

use crate::{access::token, privacy::holding};

const SECRET: &str = "the-secret-of-the-tests-of-tags-0000";
const TAGS: &str = "/v1/instances/7/surfaces/nauvis/tags";
const MINUTE_MS: i64 = 60_000;

fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

fn event(time_ms: i64, fields: Value) -> Value {
    with(json!({"type": "tag", "instanceId": "7", "surface": "nauvis", "timeMs": time_ms}), fields)
}

fn put(time_ms: i64, id: &str, text: &str, x: i64) -> Value {
    event(time_ms, json!({"tagId": id, "text": text, "x": x, "y": 0}))
}

fn removal(time_ms: i64, id: &str) -> Value {
    event(time_ms, json!({"tagId": id, "removed": true}))
}

fn clearing(time_ms: i64) -> Value {
    event(time_ms, json!({"removed": true, "all": true}))
}

fn beat(time_ms: i64, world: &str) -> Value {
    json!({"type": "heartbeat", "instanceId": "7", "instanceName": "Server 12", "worldId": world, "timeMs": time_ms})
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().into_iter().flatten().map(|row| row[field].clone()).collect()
}

/// Waits until one field of an answer's list is as expected, and gives the answer.
async fn until_listed(api: &Api, path: &str, (list, field): (&str, &str), expected: Value) -> Value {
    eventually(&format!("{expected} at {path}"), async || {
        let answer = api.get(path).await;
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        if body["partial"] == false && column(&body[list], field) == expected { Ok(body) } else { Err(answer.text()) }
    })
    .await
}

async fn ask(server: &Serve, arguments: &[&str]) -> Outcome {
    Process::spawn(spoor(arguments).args(["--url", &server.api.query])).finish().await
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[tokio::test]
async fn the_tags_at_any_time_are_those_of_a_replay_as_events_arrive_in_any_order_and_are_merged() {
    let spoor = Serve::start(&["--partitions", "1", "--flush-interval", "0s", "--upkeep-interval", "200ms"]).await;
    let (api, start_ms, mut random) = (&spoor.api, now_ms() - 24 * 60 * MINUTE_MS, StdRng::seed_from_u64(19));
    let at = |minute: i64| start_ms + minute * MINUTE_MS;
    let world = |minute: i64| if (10..20).contains(&minute) { "b" } else { "a" };
    api.send(&[beat(at(3), "a"), beat(at(10), "b"), beat(at(20), "a")]).await;
    let mut sent = Vec::<(i64, Value)>::new();
    for round in 0..12 {
        let before = sent.len();
        for number in before..before + 8 {
            // Most are near the present, so that states which are cached have to be built on, and some are late.
            let minute =
                if number % 24 == 0 { random.random_range(0..30) } else { 2 * round + random.random_range(0..4) };
            let id = random.random_range(0..5).to_string();
            let made = match random.random_range(0..12) {
                0 => clearing(at(minute)),
                1..4 => removal(at(minute), &id),
                _ => put(at(minute), &id, ["one", "two"][random.random_range(0..2)], 0),
            };
            sent.push((minute, made));
        }
        let marker = with(put(at(0), "marker", &round.to_string(), 0), json!({"surface": "gleba"}));
        api.send(&Vec::from_iter(sent[before..].iter().map(|(_, event)| event).chain([&marker]))).await;
        let marked = "/v1/instances/7/surfaces/GLEBA/tags";
        until_listed(api, marked, ("tags", "text"), json!([round.to_string()])).await;

        sent.sort_by_key(|(minute, _)| *minute);
        let replay = |minute: i64, own: &str| {
            let mut tags = BTreeMap::new();
            for (_, event) in sent.iter().filter(|(then, _)| *then <= minute && world(*then) == own) {
                match (event["tagId"].as_str(), event["text"].as_str()) {
                    (Some(id), Some(text)) => _ = tags.insert(id, text),
                    (Some(id), None) => _ = tags.remove(id),
                    (None, _) => tags.clear(),
                }
            }
            json!([Vec::from_iter(tags.keys()), Vec::from_iter(tags.values()), own])
        };
        let shown = |it: &Value| json!([column(&it["tags"], "tagId"), column(&it["tags"], "text"), it["worldId"]]);
        assert_eq!(shown(&api.get(TAGS).await.json(200)), replay(30, "a"), "round {round}");
        assert_eq!(shown(&api.get(&format!("{TAGS}?world=b")).await.json(200)), replay(30, "b"), "round {round}");
        for minute in (round % 3..30).step_by(3) {
            let answer = api.get(&format!("{TAGS}?time={}", at(minute))).await.json(200);
            let (since_ms, until_ms) = (answer["sinceMs"].as_i64(), answer["untilMs"].as_i64());
            let holds = |own: &i64| since_ms.is_none_or(|ms| ms <= at(*own)) && until_ms.is_none_or(|ms| at(*own) < ms);
            assert!(holds(&minute), "{answer}");
            for own in (0..30).filter(holds) {
                assert_eq!(shown(&answer), replay(own, world(own)), "round {round}, minute {minute} for {own}");
            }
        }
    }

    // The present is answered again without reading a block.
    let blocks_read = async || {
        let metrics = api.get("/metrics").await.text();
        Vec::from_iter(metrics.lines().filter(|line| line.contains(r#"cache="block""#)).map(String::from))
    };
    until("an answer from the cache alone", async || {
        let before = blocks_read().await;
        api.get(TAGS).await.json(200);
        before.len() == 2 && blocks_read().await == before
    })
    .await;
    api.get(&format!("{TAGS}?world=c")).await.problem(404);
    assert_eq!(api.get("/v1/instances/9/surfaces/moon/tags").await.json(200), json!({"tags": [], "partial": false}));
}

#[tokio::test]
async fn a_tag_outlives_its_authors_name_and_its_past_needs_the_scope_for_history() {
    let spoor = Serve::start(&["--partitions", "1", "--auth-secret", SECRET, "--anonymous", "live"]).await;
    let admin = holding(&token(SECRET, &["--scope", "admin,ingest"]).await.0, &spoor.api);
    let member = holding(&token(SECRET, &["--scope", "history"]).await.0, &spoor.api);
    let start_ms = now_ms() - 60 * MINUTE_MS;
    let by = |player: &str, event| with(event, json!({"playerId": player}));
    let mall = with(put(start_ms, "a", "[item=iron-plate] Mall", 10), json!({"icon": "item/rail"}));
    let icon = with(put(start_ms, "b", "", 5), json!({"icon": "fluid/crude-oil"}));
    admin.send(&[by("ada", mall.clone()), by("bo", icon.clone())]).await;
    // The game sends all of its tags again, and has none on its other surface.
    let again = [clearing(0), mall, icon, with(clearing(0), json!({"surface": "gleba"}))];
    admin.send(&again.map(|event| with(event, json!({"timeMs": start_ms + 1000})))).await;
    until_listed(&member, "/v1/tags?surface=gleba", ("records", "all"), json!([true])).await;
    let expected = json!({
        "tagId": "a", "x": 10.0, "y": 0.0, "text": "[item=iron-plate] Mall", "label": "iron plate Mall",
        "icon": "item/rail", "playerId": "ada", "timeMs": start_ms,
    });
    assert_eq!(member.get(TAGS).await.json(200)["tags"][0], expected);
    let instances = member.get("/v1/instances").await.json(200);
    assert_eq!(column(&instances["instances"][0]["surfaces"], "surface"), json!(["nauvis"]));

    let (authors, search) = (("tags", "playerId"), "/v1/places?name=OIL");
    until_listed(&spoor.api, TAGS, authors, json!([null, null])).await;
    let found = until_listed(&spoor.api, search, ("places", "label"), json!(["crude oil"])).await;
    assert!(found["places"][0].get("playerId").is_none());
    for past in [&format!("{TAGS}?time=-1m"), &format!("{search}&time=-1m"), &format!("{search}&from=0"), "/v1/tags"] {
        spoor.api.get(past).await.problem(401);
        member.get(past).await.json(200);
    }

    let (of_ada, ids) = ("/v1/tags?player=ADA", ("records", "tagId"));
    until_listed(&member, of_ada, ids, json!(["a"])).await;
    let set = async |mode: &str| {
        let request = admin.http.put(format!("{}/v1/players/ada/privacy", admin.query));
        Answer::to(request.json(&json!({"mode": mode}))).await.json(200);
    };
    set("hidden").await;
    until_listed(&admin, TAGS, authors, json!(["ada", "bo"])).await;
    until_listed(&member, TAGS, authors, json!([null, "bo"])).await;
    until_listed(&member, of_ada, ids, json!([])).await;
    set("visible").await;
    until_listed(&member, TAGS, authors, json!(["ada", "bo"])).await;

    let erase = async |path: &str| Answer::to(admin.http.delete(format!("{}{path}", admin.query))).await;
    assert_eq!(erase("/v1/players/ada?dryRun=true").await.json(200)["tags"], 1);
    erase("/v1/players/ada").await.json(202);
    assert_eq!(column(&admin.get(TAGS).await.json(200)["tags"], "playerId"), json!([null, "bo"]));
    until_listed(&admin, of_ada, ids, json!([])).await;

    // On one tick, and each dated as it arrives.
    for event in [put(0, "c", "Back", 0), removal(0, "c"), put(0, "c", "Back", 0), removal(0, "b")] {
        admin.send(&[with(event, json!({"timeMs": null, "tick": 60}))]).await;
    }
    until_listed(&member, TAGS, ("tags", "tagId"), json!(["a", "c"])).await;
    erase(&format!("/v1/instances/7?from={}", start_ms + 2000)).await.json(202);
    assert_eq!(column(&member.get(TAGS).await.json(200)["tags"], "tagId"), json!(["a", "b"]));
}

#[tokio::test]
async fn the_commands_take_a_tag_as_a_place_as_it_was_then_and_never_guess() {
    let server = Serve::start(&["--partitions", "1"]).await;
    let now_ms = now_ms();
    let ago = |minutes: i64| now_ms - minutes * MINUTE_MS;
    let ada =
        |fields| with(json!({"playerId": "ada", "instanceId": "7", "surface": "nauvis", "x": 500, "y": 0}), fields);
    let events = [
        beat(ago(900), "old"),
        put(ago(800), "1", "Castle", 0),
        beat(ago(600), "new"),
        put(ago(500), "1", "[item=iron-plate] Mall", 100),
        put(ago(500), "2", "Small ore", 900),
        put(ago(500), "3", "Depot", 500),
        removal(ago(400), "3"),
        put(ago(200), "1", "[item=iron-plate] Mall", 500),
        put(ago(200), "4", "Outpost \u{202e}north\u{1b}[2J", 1000),
        put(ago(200), "5", "Outpost south", 2000),
        ada(json!({"timeMs": ago(30)})),
        ada(json!({"timeMs": ago(30), "type": "action", "action": "mined", "count": 7})),
        ada(json!({"timeMs": ago(30), "type": "sessionEnd"})),
        removal(ago(20), "1"),
    ];
    server.api.send(&events).await;
    until_listed(&server.api, "/v1/places?name=mall&from=-1h", ("places", "untilMs"), json!([ago(20), null])).await;
    until_listed(&server.api, "/v1/places?name=mall", ("places", "match"), json!(["part"])).await;

    let near = ask(&server, &["near", "Mall"]).await;
    assert_says(&near.stderr, &["\"iron plate Mall\" at [gps=500,0,nauvis] on Server 12", "until", "\"Small ore\""]);
    assert_says(
        &near.success(),
        &["1 visit within 32 tiles of the tag \"iron plate Mall\" at [gps=500,0,nauvis]", "ada"],
    );
    let earlier = ask(&server, &["near", "mall", "--to", "-5h", "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&earlier).unwrap()["tag"]["x"], 100.0);
    let report = ask(&server, &["investigate", "my mall is gone on server12, last 2 hours"]).await.success();
    assert_says(&report, &["the tag \"iron plate Mall\"", "1. ada removed 7"]);
    let actions = ask(&server, &["actions", "depot"]).await;
    assert_says(&actions.stderr, &["\"Depot\"", "which was there until"]);
    assert_says(&actions.success(), &["1 action"]);
    assert_says(&ask(&server, &["near", "Castle", "--world", "old"]).await.success(), &["Nobody", "[gps=0,0,nauvis]"]);

    let several = ask(&server, &["near", "Outpost"]).await.failure();
    assert_says(&several, &["which tag", r"Outpost \u{202e}north [2J", "[gps=2000,0,nauvis]"]);
    assert!(!several.contains(['\u{202e}', '\u{1b}']));
    assert_says(&ask(&server, &["near", "Castle"]).await.failure(), &["--world", "old"]);
    assert_says(&ask(&server, &["actions", "Moat"]).await.failure(), &["no tag on the map is called \"Moat\""]);
}

#[tokio::test]
async fn tags_in_a_file_are_sent_as_tags_in_their_order_and_go_when_it_is_undone() {
    let server = Serve::start(&["--partitions", "1"]).await;
    let ticked = |tick: u64, event| with(event, json!({"timeMs": null, "tick": tick}));
    let walk =
        |tick: u64| json!({"playerId": "ada", "instanceId": "7", "surface": "nauvis", "x": 0, "y": 0, "tick": tick});
    // The second tag is lost when the save is loaded again. The last is as a search lists it, without a type.
    let log = [
        walk(60),
        ticked(600, put(0, "1", "Mall", 1)),
        ticked(60_000, put(0, "2", "Lost", 2)),
        ticked(1200, clearing(0)),
        ticked(1200, put(0, "1", "Mall", 1)),
        walk(1260),
        ticked(1300, with(put(0, "3", "Bare", 3), json!({"type": null, "playerId": "bo"}))),
    ];
    let table = "type,instance,surface,time,tag_id,x,y,text,removed\n\
                 Tag,7,gleba,2026-01-02T10:00:00Z,1,5,6,\"Farm, east\",\n\
                 tag,7,gleba,2026-01-02T10:00:00Z,2,5,6,Gone,\n\
                 tag,7,gleba,2026-01-02T11:00:00Z,2,,,,true\n";
    for (name, text) in [("log.ndjson", ndjson(&log)), ("tags.csv", table.into())] {
        let file = server.data_dir().join(name);
        fs::write(&file, text).unwrap();
        let sent = ask(&server, &["send", file.to_str().unwrap()]).await;
        assert!(!sent.stderr.contains("ignored"), "{sent:?}");
        sent.success();
    }
    let (texts, gleba) = (("tags", "text"), "/v1/instances/7/surfaces/gleba/tags");
    until_listed(&server.api, gleba, texts, json!(["Farm, east"])).await;
    until_listed(&server.api, TAGS, texts, json!(["Mall", "Bare"])).await;
    assert!(server.api.paths("").await.iter().all(|session| session.player_id == "ada"));
    ask(&server, &["files", "undo", "tags.csv"]).await.success();
    until_listed(&server.api, gleba, texts, json!([])).await;
}

#[tokio::test]
async fn a_poll_with_an_etag_reads_nothing_while_nothing_changes_and_sees_a_new_tag_and_an_erasure() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let (api, time_ms) = (&spoor.api, now_ms() - MINUTE_MS);
    let poll = async |etag: &str| {
        let response = api.http.get(format!("{}{TAGS}", api.query)).header("if-none-match", etag).send().await.unwrap();
        let etag = response.headers()["etag"].to_str().unwrap().to_owned();
        (response.status().as_u16(), etag, response.text().await.unwrap())
    };
    api.send(&[with(put(time_ms, "1", "Mall", 0), json!({"playerId": "ada"}))]).await;
    until_listed(api, TAGS, ("tags", "text"), json!(["Mall"])).await;
    let views = async || spoor.service.metric("spoor_query_answers_total").await;
    let etag = eventually("a poll that opens no view", async || {
        let (etag, before) = (poll("\"\"").await.1, views().await);
        let seen = (poll(&etag).await.0, views().await - before);
        if before > 0.0 && seen == (304, 0.0) { Ok(etag) } else { Err(format!("{seen:?} after {before}")) }
    })
    .await;

    api.send(&[put(time_ms, "2", "Smelter", 0)]).await;
    until("the new tag", async || poll(&etag).await.2.contains("Smelter")).await;
    assert!(poll(&etag).await.2.contains("ada"));
    Answer::to(api.http.delete(format!("{}/v1/players/ada", api.query))).await.json(202);
    let (_, _, text) = poll("\"\"").await;
    assert!(text.contains("Mall") && !text.contains("ada"), "{text}");
}
