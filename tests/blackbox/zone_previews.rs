//! "What would this have caught last week?" gives what the zone would have fired.

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, eventually, ndjson, now_ms};

const HOUR_MS: i64 = 3_600_000;

/// Players stand on whole tiles and the edges lie between those, so simplifying a path moves nobody across one.
fn zone(changes: Value) -> Value {
    let on = ["enter", "camera", "removal"];
    let mut zone = json!({"instanceId": "7", "surface": "nauvis", "area": [0.5, -9.5, 6.5, 9.5], "on": on});
    changes.as_object().unwrap().iter().for_each(|(field, value)| zone[field] = value.clone());
    zone
}

fn position(player: &str, start_ms: i64, quarter: i64, x: i64) -> Value {
    json!({
        "playerId": player, "instanceId": "7", "surface": "nauvis", "x": x, "y": 0,
        "timeMs": start_ms + quarter * 250, "tick": 600 + quarter * 15,
    })
}

/// Walks, trains, teleports, holes, trips to another planet, logouts and mining, to and fro along one line.
fn play(rng: &mut SmallRng, (player, kind): (&str, &str), start_ms: i64) -> Vec<Value> {
    let (mut events, mut quarter, mut x, mut surface) = (Vec::new(), 0, -20_i64, "nauvis");
    for _ in 0..300 {
        let mut stride = 2;
        match rng.random_range(0..40) {
            0..6 => stride = 20,
            6 => (x, stride) = (if x < 0 { x + 70 } else { x - 70 }, 0),
            7 => quarter += 80,
            8 => surface = "gleba",
            9..16 => surface = "nauvis",
            16 => events.push(json!({
                "type": "sessionEnd", "playerId": player, "instanceId": "7", "kind": kind,
                "timeMs": start_ms + quarter * 250,
            })),
            _ => {}
        }
        quarter += 1;
        x += if x.abs() > 15 { -x.signum() * stride } else { rng.random_range(-stride..=stride) };
        let mut event = position(player, start_ms, quarter, x);
        event["surface"] = surface.into();
        if rng.random_bool(0.3) {
            let mut action = event.clone();
            (action["type"], action["action"]) = ("action".into(), "mined".into());
            action["count"] = rng.random_range(1..5).into();
            events.push(action);
        }
        event["kind"] = kind.into();
        events.push(event);
    }
    events
}

async fn preview(api: &Api, parameters: &str, zone: &Value) -> Answer {
    Answer::to(api.http.post(format!("{}/v1/zone-previews?{parameters}", api.query)).json(zone)).await
}

/// Each alert's player, trigger, count and time, in order.
fn listed(answer: &Answer) -> Vec<(String, String, Option<i64>, i64)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let brief = |it: &Value| {
        (text(&it["playerId"]), text(&it["trigger"]), it["count"].as_i64(), it["timeMs"].as_i64().unwrap())
    };
    let mut all = Vec::from_iter(answer.json(200)["alerts"].as_array().unwrap().iter().map(brief));
    all.sort();
    all
}

#[tokio::test]
async fn a_preview_agrees_with_what_fired_live() {
    let serve = Serve::start(&[]).await;
    let (api, start_ms) = (&serve.api, now_ms() - 2 * HOUR_MS);
    let zones = [
        ("gate", zone(json!({"cooldown": "0s", "minCount": 6}))),
        ("hall", zone(json!({"cooldown": "1h", "except": ["BO"], "playedUnder": "2h"}))),
    ];
    for (name, zone) in &zones {
        Answer::to(api.http.put(format!("{}/v1/zones/{name}", api.query)).json(zone)).await.json(200);
    }
    let rng = &mut SmallRng::seed_from_u64(1);
    let movers = [("ada", "player"), ("bo", "player"), ("cy", "camera")];
    let mut events = movers.map(|mover| play(rng, mover, start_ms)).concat();
    events.sort_by_key(|event| event["timeMs"].as_i64());
    events.push(position("zed", start_ms, 4000, 3));
    api.send(&events).await;

    for ((name, zone), least) in zones.iter().zip([30, 5]) {
        let agreed = eventually("the preview to be what fired", async || {
            let (live, past) = (api.get(&format!("/v1/alerts?zone={name}")).await, preview(api, "", zone).await);
            let (live, past) = (listed(&live), listed(&past));
            let is_alike =
                live.iter().zip(&past).all(|(a, b)| (&a.0, &a.1, a.2) == (&b.0, &b.1, b.2) && (a.3 - b.3).abs() <= 250);
            let is_whole = live.len() == past.len() && live.last().is_some_and(|last| last.0 == "zed");
            if is_alike && is_whole {
                Ok(past)
            } else {
                Err(format!("{name} fired {live:?}, and its preview has {past:?}"))
            }
        })
        .await;
        let has = |trigger: &str| agreed.iter().any(|alert| alert.1 == trigger);
        assert!(agreed.len() >= least && has("enter") && has("camera") && has("removal"), "{name}: {agreed:?}");
    }
}

#[tokio::test]
async fn a_preview_reads_imported_play_in_its_window_and_counts_the_time_played_until_then() {
    let serve = Serve::start(&[]).await;
    let (api, now_ms) = (&serve.api, now_ms());
    // Each visit takes 40 s, and is inside from its 10th second to its 35th.
    let starts = [now_ms - 200 * HOUR_MS, now_ms - 50 * HOUR_MS, now_ms - 20 * HOUR_MS];
    let visit = |start_ms: i64| {
        [(0, -9), (39, -9), (41, 3), (90, 3), (140, 3), (141, 20), (160, 20)]
            .map(|(quarter, x)| position("ada", start_ms, quarter, x))
    };
    let file = api.events().query(&[("backfill", "log")]).body(ndjson(&starts.map(visit).concat()));
    Answer::to(file).await.json(200);
    serve.until_stored(2).await;

    let plain = zone(json!({}));
    let visits = async |parameters: &str, zone: &Value, expected: &[usize]| {
        eventually("the preview to have the visits", async || {
            let answer = preview(api, parameters, zone).await;
            let number =
                |time_ms: i64| starts.iter().position(|start_ms| (9750..=10_250).contains(&(time_ms - start_ms)));
            let found = Vec::from_iter(listed(&answer).iter().map(|alert| number(alert.3)));
            let is_right = found.iter().copied().eq(expected.iter().copied().map(Some));
            if is_right { Ok(answer.json(200)) } else { Err(format!("{parameters} of {zone}: {answer:?}")) }
        })
        .await
    };
    visits("from=0", &plain, &[0, 1, 2]).await;
    visits("", &plain, &[1, 2]).await;
    visits(&format!("from={}", starts[1] + 20_000), &plain, &[2]).await;
    visits(&format!("to={}", starts[1] + 9000), &plain, &[0]).await;
    visits("", &zone(json!({"playedUnder": "55s"})), &[1]).await;
    visits("from=0", &zone(json!({"playedUnder": "45s"})), &[0]).await;
    let newest = visits("limit=1", &plain, &[2]).await;
    assert_eq!(newest["count"], 2, "{newest}");

    let hiding = api.http.put(format!("{}/v1/players/ada/privacy", api.query)).json(&json!({"mode": "hidden"}));
    Answer::to(hiding).await.json(200);
    visits("hidden=false", &plain, &[]).await;
    visits("hidden=true", &plain, &[1, 2]).await;

    let refusal = preview(api, "", &zone(json!({"area": [9, 0, 0, 9]}))).await.problem(400);
    assert!(refusal.contains("inverted"), "{refusal}");
    assert_eq!(api.get("/v1/alerts").await.json(200)["alerts"], json!([]));
}
