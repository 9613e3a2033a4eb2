//! The public delay holds on every route in the description.
//!
//! Two servers get the same play, which crosses the limit. One also gets all that comes later, in the same sessions and
//! objects. The public must not be able to tell them apart, and no answer may have a time after the limit.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, eventually, now_ms, positions};

use super::{
    guarded,
    routes::{Call, Needs, PACKED, Subject, calls, described},
    scene::{FLAGS, MINUTE_MS, Scene, send_again, time_of},
    signed_in, token,
};

const DELAY_MS: i64 = 60 * MINUTE_MS;

const BEFORE: Scene =
    Scene { instance: "1", name: "Home", world: "first", players: &["ada", "bo", "cy"], word: "moon" };
const ACROSS: Scene = Scene { world: "second", players: &["ada", "bo", "cy", "di", "ed", "flo"], ..BEFORE };
const AFTER: Scene = Scene { world: "third", players: &["gus", "bo", "cy"], word: "planet", ..BEFORE };
const ELSEWHERE: Scene = Scene { instance: "2", name: "New home", ..AFTER };

/// Their answers are about the process, or are a stream that each server times by itself.
const UNLIKE: [&str; 2] = ["/metrics", "/v1/live"];

#[tokio::test]
async fn nothing_newer_than_the_delay_shows_on_any_route() {
    let seed = std::env::var("SPOOR_SEED").map_or(1, |seed| seed.parse().expect("a number"));
    let mut random = StdRng::seed_from_u64(seed);
    let flags = [&FLAGS[..], &["--anonymous", "live,history", "--public-delay", "1h"]].concat();
    let (older, newer) = tokio::join!(guarded(&flags), guarded(&flags));
    let ((keeper, _), (watcher, _)) = tokio::join!(token(&["--scope", "ingest,admin"]), token(&["--scope", "live"]));
    let (twins, start_ms) = ([&older.api, &newer.api], now_ms() - DELAY_MS);
    let at = |minutes: i64| start_ms + minutes * MINUTE_MS;

    let mut events = BEFORE.play(&mut random, at(-12), at(-8));
    events.push(BEFORE.event(at(-7), json!({"type": "tag", "surface": AFTER.word, "removed": true, "all": true})));
    events.extend(ACROSS.play(&mut random, at(-6), at(12)));
    events.extend([AFTER, ELSEWHERE].into_iter().flat_map(|scene| scene.play(&mut random, at(13), at(16))));
    // The limit moves on while the test runs, but not as far as this.
    let shared = &events[..events.partition_point(|event| time_of(event) <= at(5))];
    let prepare = async |api, events| {
        let admin = signed_in(api, &keeper);
        admin.send(events).await;
        send_again(&admin, events, "ada").await;
        ACROSS.settle(&admin, at(-1)).await;
    };
    tokio::join!(prepare(twins[0], shared), prepare(twins[1], &events[..]));

    let routes = described(twins[0]).await;
    let mut subject = |instance: &str, scene: Scene, minutes: [std::ops::Range<i64>; 2]| {
        let [from_ms, to_ms] = minutes.map(|range| random.random_range(at(range.start)..at(range.end)));
        Subject {
            instance: instance.into(),
            player: scene.players[0].into(),
            world: scene.world.into(),
            from_ms,
            to_ms,
        }
    };
    let across = subject("1", ACROSS, [-6..-1, 6..12]);
    let others = [
        subject("Home", BEFORE, [-13..-9, -5..0]),
        subject("1", AFTER, [6..13, 14..70]),
        subject("New home", ELSEWHERE, [-13..0, 14..16]),
    ];
    check(twins, &routes, &across, Some(&watcher)).await;

    // An admin tells the two apart wherever there is data. That also fills the caches with what the public may not see.
    let mut alike = BTreeSet::from_iter(routes.iter().map(|(route, _)| route.as_str()));
    for (route, _) in routes.iter().filter(|(_, method)| method == "GET") {
        for call in calls(route, "GET", &across) {
            let [a, b] = ask(twins, &call, Some(&keeper)).await;
            if essence(&call, &a) != essence(&call, &b) {
                alike.remove(route.as_str());
            }
        }
    }
    let of_history = ["/v1/paths", "/v1/at", "/v1/near", "/v1/players", "/v1/heatmap", "/v1/places", "/v1/instances"];
    alike.retain(|route| of_history.contains(route) || route.contains("{surface}/"));
    assert!(alike.is_empty(), "the newer data did not show on {alike:?}");
    for subject in others.iter().chain([&across]) {
        check(twins, &routes, subject, None).await;
    }

    // The public does get all up to the limit.
    let (asked_ms, paths) = (now_ms(), newer.api.paths(&format!("player=bo&from={}", at(-6))).await);
    let (last, sent) =
        (paths[0].legs.last().unwrap().last().unwrap(), events.iter().filter(|it| it["playerId"] == "bo"));
    assert!(paths[0].end_ms.is_none() && last.time_ms > asked_ms - DELAY_MS - 1000, "{last:?}");
    let samples = sent.filter(|it| (at(-6)..last.time_ms).contains(&time_of(it))).count();
    assert_eq!(paths[0].legs.concat().len(), samples + 1);
    let players = newer.api.get("/v1/players?player=bo").await.json(200);
    assert_eq!(players["players"][0]["online"], true);
    let terrain = newer.api.get("/v1/instances/1/surfaces/nauvis/terrain").await.json(200);
    assert!(terrain["worldId"] == ACROSS.world && terrain["chunks"].as_u64() > Some(8), "{terrain}");
}

async fn ask([a, b]: [&Api; 2], call: &Call, token: Option<&str>) -> [Answer; 2] {
    tokio::join!(call.send(a, token), call.send(b, token)).into()
}

/// A token with only `live` has the present to itself, and the past as the public has it.
async fn check(twins: [&Api; 2], routes: &[(String, String)], subject: &Subject, live_token: Option<&str>) {
    let mut faults = Vec::new();
    for (route, method) in routes {
        for call in calls(route, method, subject) {
            let token = live_token.filter(|_| call.needs == Needs::History);
            let is_alike = |[a, b]: &[Answer; 2]| {
                UNLIKE.contains(&route.as_str()) || call.accept == PACKED || essence(&call, a) == essence(&call, b)
            };
            let answers = eventually("two whole answers at one limit", async || {
                let (second, answers) = (now_ms() / 1000, ask(twins, &call, token).await);
                let is_whole = answers.iter().all(|it| it.status != 503 && !it.text().contains(r#""partial":true"#));
                let is_final = is_whole && (is_alike(&answers) || second == now_ms() / 1000);
                if is_final { Ok(answers) } else { Err(format!("{}: {answers:?}", call.path)) }
            })
            .await;
            if !is_alike(&answers) {
                let [a, b] = answers.each_ref().map(|answer| essence(&call, answer));
                let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count().saturating_sub(100);
                let [a, b] = [a, b].map(|text| String::from_iter(text.chars().skip(same).take(300)));
                faults.push(format!("{method} {} differs:\n  {a}\n  {b}", call.path));
            }
            let latest_ms = serde_json::from_slice(&answers[1].body).map_or(0, |body| latest_time(&body));
            if latest_ms > now_ms() - DELAY_MS && route != "/openapi.json" || answers[1].status >= 500 {
                faults.push(format!("{method} {} has {latest_ms}: {:?}", call.path, answers[1]));
            }
        }
    }
    assert!(faults.is_empty(), "{} faults about {subject:?}:\n{}", faults.len(), faults.join("\n"));
}

fn latest_time(value: &Value) -> i64 {
    match value {
        // A bucket ends where the next step begins, whatever is in it.
        Value::Object(bucket) if bucket.contains_key("playerMs") => latest_time(&bucket["fromMs"]),
        Value::Array(items) => items.iter().map(latest_time).max().unwrap_or(0),
        Value::Object(fields) => fields.values().map(latest_time).max().unwrap_or(0),
        _ => value.as_i64().unwrap_or(0),
    }
}

/// An answer without the ids that each server draws for itself, and the order that follows from those.
fn essence(call: &Call, answer: &Answer) -> String {
    let body = if answer.status == 200 && call.path.contains("/positions") {
        let players = positions::read(&answer.body).into_iter().map(|(name, mut player)| {
            player.positions.sort_unstable();
            (name, BTreeSet::from_iter(player.starts), BTreeSet::from_iter(player.ends), player.positions)
        });
        format!("{:?}", Vec::from_iter(players))
    } else if call.path.contains("/surfaces/") {
        answer.body.escape_ascii().to_string()
    } else {
        let is_id = |word: &str| word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (text, is_edge) = (answer.text(), |c: char| !c.is_ascii_alphanumeric());
        let kept =
            text.split_inclusive(is_edge).map(|it| if is_id(it.trim_end_matches(is_edge)) { &it[16..] } else { it });
        let text = kept.collect::<String>();
        let mut parts = Vec::from_iter(text.split(['{', '}', '\n']));
        parts.sort_unstable();
        parts.join("|")
    };
    format!("{} {:?} {body}", answer.status, answer.header("etag"))
}
