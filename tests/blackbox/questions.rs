//! `/v1/near`, `/v1/at`, `/v1/players`, journeys, `/v1/heatmap`, worlds and the budget.

mod brute_force;

use serde_json::{Value, json};
use spoor_tests::{Sample, Serve, Walker, eventually, now_ms};

const T: i64 = 1_700_000_000_000;
const HERE: &str = "instance=7&surface=nauvis";

/// Where a player on instance 7 was, this many seconds after `T`.
fn sample(player: &str, second: i64, x: f64, y: f64) -> Sample {
    Sample { x, y, tick: 60 * second as u64, time_ms: T + 1000 * second, ..Walker::new(player, "7").at }
}

async fn ask(spoor: &Serve, path: &str) -> Value {
    eventually(path, async || {
        let answer = spoor.api.get(path).await.json(200);
        if answer["partial"] == false { Ok(answer) } else { Err(answer.to_string()) }
    })
    .await
}

async fn until_answer(spoor: &Serve, path: &str, pointer: &str, expected: Value) {
    eventually(path, async || {
        let answer = ask(spoor, path).await;
        if answer.pointer(pointer) == Some(&expected) { Ok(()) } else { Err(answer.to_string()) }
    })
    .await;
}

/// The items of every page.
async fn pages(spoor: &Serve, path: &str, field: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = ask(spoor, &format!("{path}{cursor}")).await;
        items.extend_from_slice(page[field].as_array().unwrap());
        let Some(next) = page["next"].as_str() else { return items };
        cursor = format!("&cursor={next}");
    }
}

/// Some fields of each item.
fn columns(items: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| fields.iter().map(|field| item[field].clone()).collect::<Value>();
    items.as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn a_train_and_a_camera_are_near_but_a_jump_is_not_and_silence_is_told() {
    let spoor = Serve::start(&[]).await;
    let camera = Sample { kind: Some("camera".into()), ..sample("spy", 200, 0.0, 1.0) };
    let train = [sample("train", 0, -50.0, 3.0), sample("train", 1, 50.0, 3.0)];
    spoor
        .api
        .send(&[&train[..], &[sample("jet", 0, -500.0, 0.0), sample("jet", 1, 500.0, 0.0), camera]].concat())
        .await;
    let path = format!("/v1/near?{HERE}&x=0&y=0&radius=5&from={}&to={}", T - 5000, T + 300_000);
    until_answer(&spoor, &path, "/visits/1/playerId", json!("spy")).await;

    let near = ask(&spoor, &path).await;
    let seen = T + 200_000;
    assert_eq!(
        columns(&near["visits"], &["playerId", "kind", "enterMs", "closestMs", "exitMs", "distance"]),
        json!([["train", "player", T + 460, T + 500, T + 540, 3.0], ["spy", "camera", seen, seen, seen, 1.0]])
    );
    let gaps = columns(&near["gaps"], &["fromMs", "toMs"]);
    assert_eq!(gaps, json!([[T - 5000, T], [T + 1000, seen], [seen, T + 300_000]]));
    assert_eq!(ask(&spoor, &format!("{path}&kind=player")).await["visits"], json!([near["visits"][0]]));
}

#[tokio::test]
async fn a_player_is_on_now_until_they_leave_and_their_journey_crosses_instances() {
    let spoor = Serve::start(&[]).await;
    let start_ms = now_ms() - 10_000;
    let first = Sample { time_ms: start_ms, ..sample("ada", 0, 1.0, 2.0) };
    let second = Sample { instance_id: "8".into(), surface: "gleba".into(), time_ms: start_ms + 2000, ..first.clone() };
    spoor.api.send(&[json!(first), first.session_end(), json!(second)]).await;
    until_answer(&spoor, "/v1/players", "/players/0/sessions", json!(2)).await;
    until_answer(&spoor, "/v1/players/ada/journey", "/sessions/0/endReason", json!("left")).await;

    let now = ask(&spoor, "/v1/at?time=now").await;
    assert_eq!(columns(&now["positions"], &["playerId", "surface", "x", "y"]), json!([["ada", "gleba", 1.0, 2.0]]));
    assert_eq!(columns(&ask(&spoor, "/v1/players").await["players"], &["online", "instanceId"]), json!([[true, "8"]]));
    let journey = pages(&spoor, "/v1/players/ada/journey?limit=1", "sessions").await;
    assert_eq!(columns(&json!(journey), &["instanceId", "endMs"]), json!([["7", start_ms], ["8", null]]));
    assert!(ask(&spoor, "/v1/near?instance=8&surface=gleba&x=0&y=0").await["gaps"] == json!([]));

    spoor.api.send(&[second.session_end()]).await;
    until_answer(&spoor, "/v1/players", "/players/0/online", json!(false)).await;
    assert_eq!(ask(&spoor, "/v1/at?time=now").await["positions"], json!([]));
}

#[tokio::test]
async fn a_player_who_moves_on_without_a_session_end_is_in_one_place_unless_both_instances_report_them() {
    let spoor = Serve::start(&[]).await;
    let start_ms = now_ms() - 20_000;
    let on = |player, instance: &str, second: i64| Sample {
        instance_id: instance.into(),
        time_ms: start_ms + 1000 * second,
        ..sample(player, second, 1.0, 2.0)
    };
    let moved = [on("ada", "7", 0), on("ada", "7", 5), on("Ada", "8", 8)];
    let on_both = [on("bo", "7", 0), on("bo", "8", 0), on("bo", "7", 5), on("bo", "8", 8)];
    spoor.api.send(&[&moved[..], &on_both].concat()).await;
    let at = |second: i64| format!("/v1/at?time={}", start_ms + 1000 * second);
    let rows = async |second| columns(&ask(&spoor, &at(second)).await["positions"], &["playerId", "instanceId"]);
    until_answer(&spoor, "/v1/players?instance=8", "/players/1/lastSeenMs", json!(start_ms + 8000)).await;
    until_answer(&spoor, "/v1/players?instance=7", "/players/1/lastSeenMs", json!(start_ms + 5000)).await;
    assert_eq!(rows(4).await, json!([["ada", "7"], ["bo", "7"], ["bo", "8"]]));
    assert_eq!(rows(10).await, json!([["Ada", "8"], ["bo", "7"], ["bo", "8"]]));
}

#[tokio::test]
async fn a_world_stands_for_its_time_on_every_route() {
    let spoor = Serve::start(&[]).await;
    let beat = |world, second: i64| json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": T + second * 1000});
    let stay = |player, second| [json!(sample(player, second, 0.0, 0.0)), json!(sample(player, second + 2, 0.0, 0.0))];
    spoor.api.send(&[stay("early", 0), [beat("old", 5), beat("new", 10)], stay("late", 10)].concat()).await;
    until_answer(&spoor, "/v1/players", "/players/1/playedMs", json!(2000)).await;

    let disjoint = format!("old&from={}", T + 10_000);
    for (world, names) in
        [("old", json!([["early"]])), ("new", json!([["late"]])), ("latest", json!([["late"]])), (&disjoint, json!([]))]
    {
        for (route, field) in [("paths?", "sessions"), ("players?", "players"), ("near?x=0&y=0&", "visits")] {
            let answer = ask(&spoor, &format!("/v1/{route}{HERE}&world={world}")).await;
            assert_eq!(columns(&answer[field], &["playerId"]), names, "{route} {world}");
        }
        let count = names.as_array().unwrap().len();
        assert_eq!(ask(&spoor, &format!("/v1/heatmap?{HERE}&world={world}")).await["totalMs"], 2000 * count);
        let instances = ask(&spoor, &format!("/v1/instances?{HERE}&world={world}")).await;
        assert_eq!(instances["instances"].as_array().unwrap().len(), count);
        let activity = ask(&spoor, &format!("/v1/activity?{HERE}&world={world}")).await;
        let played = activity["buckets"].as_array().unwrap().iter().map(|bucket| bucket["playerMs"].as_u64().unwrap());
        assert_eq!(played.sum::<u64>(), 2000 * count as u64);
    }
    assert!(spoor.api.get("/v1/paths?instance=7&world=odd").await.problem(404).contains("`old`, `new`"));
}

#[tokio::test]
async fn a_wrong_or_oversized_question_is_told_what_to_change() {
    let limits = ["--query-max-segments", "1", "--query-max-points", "100", "--query-max-cells", "5"];
    let spoor = Serve::start(&limits).await;
    let long = Walker::new("bo", "8").walk(2000);
    spoor.api.send(&[&[sample("ada", 0, 0.0, 0.0), sample("ada", 2, 160.0, 0.0)], &long[..]].concat()).await;
    until_answer(&spoor, "/v1/paths?instance=8", "/sessions/0/playerId", json!("bo")).await;
    until_answer(&spoor, &format!("/v1/heatmap?{HERE}&cell=80"), "/cells", json!([[0, 0, 1000], [80, 0, 1000]])).await;

    for (path, status, words) in [
        ("players".to_owned(), 422, "--query-max-segments is 1; narrow"),
        ("near?instance=8&surface=nauvis&x=0&y=0&radius=1e6".to_owned(), 422, "--query-max-points is 100; narrow"),
        (format!("heatmap?{HERE}&cell=1"), 422, "--query-max-points is 100; raise `cell`"),
        (format!("heatmap?{HERE}"), 422, "--query-max-cells, which is 5; raise `cell`"),
        (format!("heatmap?{HERE}&cell=0"), 400, "`cell`"),
        (format!("heatmap?{HERE}&minX=2&maxX=1"), 400, "`minX`"),
        (format!("near?{HERE}&x=NaN&y=0"), 400, "`x`"),
        (format!("near?{HERE}&x=0&y=0&radius=-1"), 400, "`radius`"),
        ("near?instance=7&x=0&y=0".to_owned(), 400, "`surface` is required"),
        ("at".to_owned(), 400, "`time` is required"),
        ("players?world=latest".to_owned(), 400, "needs `instance`"),
        ("players/a%0Ab/journey".to_owned(), 400, "control characters"),
    ] {
        let detail = spoor.api.get(&format!("/v1/{path}")).await.problem(status);
        assert!(detail.contains(words), "{path}: {detail}");
    }
    assert_eq!(ask(&spoor, "/v1/near?instance=8&surface=nauvis&x=1e6&y=0").await["visits"], json!([]));
    assert_eq!(ask(&spoor, &format!("/v1/heatmap?{HERE}&cell=1&minX=3&maxX=4&minY=0&maxY=0")).await["totalMs"], 25);
}
