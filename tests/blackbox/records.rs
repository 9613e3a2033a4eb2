//! What the shared machinery does for a dataset of records beyond the conformance suite, shown with actions.

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, eventually, ndjson, now_ms, run, until};

use crate::{access::token, privacy::holding};

const SECRET: &str = "the-secret-of-the-tests-of-records-0";
const QUICK: [&str; 8] =
    ["--partitions", "2", "--flush-interval", "0s", "--upkeep-interval", "200ms", "--deletion-grace", "1s"];

/// `count` tells it from the others.
fn action(player: &str, count: u64, time_ms: i64) -> Value {
    json!({
        "type": "action", "instanceId": "7", "surface": "nauvis", "playerId": player, "action": "mined",
        "count": count, "x": 1.5, "y": -2.25, "timeMs": time_ms,
    })
}

fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

/// Every page, if none is partial.
async fn listed(api: &Api, parameters: &str) -> Result<Vec<Value>, String> {
    let (mut actions, mut cursor) = (Vec::new(), String::new());
    loop {
        let answer = api.get(&format!("/v1/actions?{parameters}{cursor}")).await;
        if answer.status != 200 || answer.json(200)["partial"] == true {
            return Err(format!("{answer:?}"));
        }
        let mut page = answer.json(200);
        actions.append(page["actions"].as_array_mut().unwrap());
        let Some(next) = page["next"].as_str() else { return Ok(actions) };
        cursor = format!("&cursor={next}");
    }
}

async fn until_counts(api: &Api, parameters: &str, expected: &[u64]) -> Vec<Value> {
    eventually(&format!("the actions of {parameters:?}"), async || {
        let actions = listed(api, parameters).await?;
        let counts = Vec::from_iter(actions.iter().map(|action| action["count"].as_u64().unwrap()));
        if counts == expected {
            Ok(actions)
        } else {
            Err(format!("{} of them: {:?}", counts.len(), &counts[..counts.len().min(30)]))
        }
    })
    .await
}

async fn backfill(api: &Api, parameters: &str, events: &[Value]) -> Value {
    Answer::to(api.http.post(format!("{}/v1/events?{parameters}", api.ingest)).body(ndjson(events))).await.json(200)
}

async fn delete(api: &Api, path: &str, status: u16) -> Value {
    Answer::to(api.http.delete(format!("{}{path}", api.query))).await.json(status)
}

async fn inspected(spoor: &Serve) -> String {
    let mut all = String::new();
    for object in spoor.objects("records") {
        all += &run(&["inspect", object.to_str().unwrap()]).await.success();
    }
    all
}

#[tokio::test]
async fn pages_go_by_time_and_then_acceptance_through_blocks_commits_and_merges() {
    let spoor = Serve::start(&QUICK).await;
    let (api, start_ms, mut sent) = (&spoor.api, now_ms() - 3_600_000, Vec::new());
    // Each request is spread over the same half hour, and the first fills more than a block.
    for (request, size) in [4500, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9].into_iter().enumerate() {
        let event = |count: u64| {
            (start_ms + (count * 7 % 30) as i64 * 60_000, ["7", "8"][usize::from(count.is_multiple_of(50))], count)
        };
        let events = Vec::from_iter((1..=size).map(|number| event(request as u64 * 10_000 + number)));
        let posted = |(time_ms, instance, count): &(i64, &str, u64)| {
            with(action(["ada", "bo", "cy"][*count as usize % 3], *count, *time_ms), json!({"instanceId": instance}))
        };
        let before = spoor.objects("records");
        api.send(&Vec::from_iter(events.iter().map(posted))).await;
        until("a commit", async || spoor.objects("records").iter().any(|object| !before.contains(object))).await;
        sent.extend(events);
    }
    sent.sort_by_key(|(time_ms, instance, _)| (*time_ms, *instance));
    let counts = Vec::from_iter(sent.iter().map(|(.., count)| *count));
    until_counts(api, "limit=700", &counts).await;
    until("a merge", async || spoor.objects("records").len() < 10).await;
    until_counts(api, "limit=1100", &counts).await;
    let of_bo = sent.iter().filter(|(time_ms, _, count)| *time_ms == start_ms + 60_000 && count % 3 == 1);
    let moment = format!("player=BO&limit=40&from={0}&to={0}", start_ms + 60_000);
    until_counts(api, &moment, &Vec::from_iter(of_bo.map(|(.., count)| *count))).await;
}

#[tokio::test]
async fn an_action_counts_once_however_it_comes_and_goes_with_its_file_or_world() {
    let spoor = Serve::start(&QUICK).await;
    let (api, start_ms) = (&spoor.api, now_ms() - 3_600_000);
    let at = |count: u64, late_ms: i64| {
        with(action("ada", count, start_ms + count as i64 * 60_000 + late_ms), json!({"tick": count * 3600}))
    };
    let beat = |world: &str, time_ms: i64| json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": time_ms});
    api.send(&[beat("a", start_ms), beat("b", start_ms + 150_000), beat("a", start_ms + 210_000)]).await;
    let undated = with(at(9, 0), json!({"timeMs": null}));
    for _ in 0..2 {
        api.send(&[at(1, 0), at(2, 0), at(2, 0)]).await;
        api.send(&[&undated]).await;
    }
    // The first file is dated a little differently, and the second overlaps it.
    backfill(api, "backfill=first", &[at(2, 4000), at(2, 4000), at(3, 4000), at(4, 4000)]).await;
    backfill(api, "backfill=second", &[at(4, 0), at(5, 0)]).await;
    let all = until_counts(api, "", &[1, 2, 2, 3, 4, 5, 9]).await;
    assert_eq!(all[1]["timeMs"], start_ms + 120_000, "live play wins");
    until_counts(api, &format!("from={}", start_ms + 121_000), &[3, 4, 5, 9]).await;
    until_counts(api, "instance=7&world=a", &[1, 2, 2, 4, 5, 9]).await;
    until_counts(api, "instance=7&world=b", &[3]).await;

    let files = api.get("/v1/backfills").await.json(200);
    let first = files["backfills"].as_array().unwrap().iter().find(|file| file["backfillId"] == "first").unwrap();
    delete(api, &format!("/v1/backfills/{}", first["key"].as_str().unwrap()), 200).await;
    until_counts(api, "", &[1, 2, 2, 4, 5, 9]).await;

    // A bad action costs only itself, and a good one opens no session and is not live.
    let bad =
        [json!({"playerId": null}), json!({"count": 0}), json!({"area": [1, 1, 0, 0]}), json!({"target": "a\nb"})];
    let events = bad.map(|fields| with(at(6, 0), fields)).into_iter().chain([at(6, 0)]);
    let answer = api.post(&Vec::from_iter(events)).await.json(200);
    let reasons =
        answer["rejected"].as_array().unwrap().iter().map(|it| it["reason"].as_str().unwrap().split(' ').next());
    assert_eq!(Vec::from_iter(reasons.flatten()), ["playerId", "count", "area", "target"]);
    until_counts(api, "", &[1, 2, 2, 4, 5, 6, 9]).await;
    assert_eq!(api.paths("kind=all").await.len(), 0);
    let mut viewer = api.watch("").await;
    let walker = json!({"playerId": "cy", "instanceId": "7", "surface": "nauvis", "x": 0, "y": 0});
    api.send(&[action("ada", 10, now_ms()), walker]).await;
    viewer.until("the position after it", |viewer| viewer.ever_saw("cy")).await;
    assert!(!viewer.ever_saw("ada"));

    // A sender that states its clock has its actions corrected.
    until("the sender's word to be taken", async || {
        let slow_ms = now_ms() - 600_000;
        let event = with(action("bo", 7, slow_ms), json!({"instanceId": "slow"}));
        Answer::to(api.events().header("Spoor-Clock", slow_ms).body(ndjson(&[event]))).await.json(200);
        listed(api, "instance=slow&from=-2m").await.is_ok_and(|actions| !actions.is_empty())
    })
    .await;
}

#[tokio::test]
async fn every_name_in_an_action_is_counted_hidden_and_erased_and_a_surface_shows_only_by_those_who_do() {
    let mut spoor = Serve::start(&[&QUICK[..], &["--auth-secret", SECRET]].concat()).await;
    let admin = holding(&token(SECRET, &["--scope", "admin,ingest"]).await.0, &spoor.api);
    let member = holding(&token(SECRET, &["--scope", "history"]).await.0, &spoor.api);
    let start_ms = now_ms() - 3_600_000;
    let set = async |player: &str, mode: &str| {
        let request = admin.http.put(format!("{}/v1/players/{player}/privacy", admin.query));
        Answer::to(request.json(&json!({"mode": mode}))).await.json(200);
    };
    let of = |owner: &str, count: u64| with(action("ada", count, start_ms + count as i64), json!({"owner": owner}));
    let surfaces = async |api: &Api| api.get("/v1/instances").await.json(200)["instances"][0]["surfaces"].clone();
    let span = |surface: &str, from: i64, to: i64| json!({"surface": surface, "fromMs": start_ms + from, "toMs": start_ms + to});

    set("Nemo", "untracked").await;
    set("Mallory", "hidden").await;
    let hidden =
        [action("Mallory", 4, start_ms + 4), with(action("Mallory", 5, start_ms + 5), json!({"surface": "gleba"}))];
    admin
        .send(&[&[of("Rumpel", 1), of("RUMPEL", 2), of("nemo", 3), action("NEMO", 9, start_ms)], &hidden[..]].concat())
        .await;
    until_counts(&admin, "", &[1, 2, 3, 4, 5]).await;
    until_counts(&member, "", &[1, 2, 3]).await;
    assert_eq!(surfaces(&admin).await, json!([span("gleba", 5, 5), span("nauvis", 1, 4)]));
    assert_eq!(surfaces(&member).await, json!([span("nauvis", 1, 3)]));
    assert!(member.get("/v1/revisions").await.json(200)["history"].is_object());
    until("late actions to revise the past", async || {
        admin.get("/v1/revisions").await.json(200)["history"]["older"]["7"].is_string() || {
            // A directive starts the counts again, perhaps after these were read.
            admin.send(&[of("Rumpel", 1)]).await;
            false
        }
    })
    .await;

    let counts = |it: &Value| ["records", "mentions", "players", "sessions"].map(|field| it[field].as_u64().unwrap());
    assert_eq!(counts(&delete(&admin, "/v1/instances/7?dryRun=true", 200).await), [5, 0, 2, 0]);
    assert_eq!(counts(&delete(&admin, "/v1/players/mallory?dryRun=true", 200).await), [2, 0, 1, 0]);
    assert_eq!(counts(&delete(&admin, "/v1/players/rumpel?dryRun=true", 200).await), [0, 2, 0, 0]);

    // Rumpel has only ever been an owner. A log whose times are estimates cannot bring the name back.
    let erasure = delete(&admin, "/v1/players/rumpel", 202).await;
    assert!(erasure["matched"].is_null() || counts(&erasure["matched"]) == [0, 2, 0, 0], "{erasure}");
    let later = [with(of("Rumpel", 6), json!({"timeMs": now_ms() + 5000})), action("Rumpel", 9, now_ms() + 5000)];
    assert_eq!(backfill(&admin, "backfill=log&estimated=true", &later).await["accepted"], 1);
    assert!(until_counts(&admin, "", &[1, 2, 3, 4, 5, 6]).await.iter().all(|action| action.get("owner").is_none()));
    let status = format!("/v1/erasures/{}", erasure["id"]);
    until("the erasure to finish", async || admin.get(&status).await.json(200)["state"] == "done").await;
    spoor.stop().await;
    let stored = inspected(&spoor).await.to_lowercase();
    assert!(
        stored.contains(r#""playerid":"mallory""#) && !stored.contains("rumpel") && !stored.contains("nemo"),
        "{stored}"
    );
}
