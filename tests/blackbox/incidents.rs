//! `/v1/actions` and `/v1/incident`, and what the heatmap, the activity and a journey tell of actions.

mod brute_force;
mod journey;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, eventually, until};

use crate::{access::token, privacy::holding};

/// A whole minute, long ago.
const T: i64 = 1_750_000_020_000;
const SECRET: &str = "the-secret-of-the-incident-tests-01";

fn at(second: i64) -> i64 {
    T + second * 1000
}

/// An action on `nauvis` of instance 7, at the origin unless `more` says otherwise.
fn act(player: &str, action: &str, second: i64, more: Value) -> Value {
    let mut event = json!({
        "type": "action", "playerId": player, "instanceId": "7", "surface": "nauvis", "action": action,
        "x": 0.0, "y": 0.0, "timeMs": at(second),
    });
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// A whole session in which the player stands still for ten seconds.
fn stay(player: &str, (instance, surface): (&str, &str), [x, y]: [f64; 2], second: i64) -> Vec<Value> {
    let position = |second| json!({"playerId": player, "instanceId": instance, "surface": surface, "x": x, "y": y, "timeMs": at(second)});
    let end = json!({"type": "sessionEnd", "playerId": player, "instanceId": instance, "timeMs": at(second + 10)});
    vec![position(second), position(second + 10), end]
}

/// One every ten seconds, with these further fields.
fn beats(instance: &str, seconds: [i64; 2], more: &Value) -> Vec<Value> {
    let beat = |second| {
        let mut event = json!({"type": "heartbeat", "instanceId": instance, "timeMs": at(second)});
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        event
    };
    (seconds[0]..=seconds[1]).step_by(10).map(beat).collect()
}

/// An answer, once it is not partial.
async fn whole(api: &Api, path: &str) -> Value {
    eventually(path, async || {
        let answer = api.get(path).await;
        if answer.status == 503 || answer.json(200)["partial"] == true {
            return Err(format!("{answer:?}"));
        }
        Ok(answer.json(200))
    })
    .await
}

async fn until_listed(api: &Api, count: usize) {
    let listed = async || whole(api, "/v1/actions?limit=10000").await["actions"].as_array().unwrap().len();
    until(&format!("{count} actions"), async || listed().await == count).await;
}

/// Those of the first 1,000 seconds, each as `instance from-to reasons`. Both routes must agree on them.
async fn gaps(api: &Api, filters: &str) -> Vec<String> {
    let asked = format!("from={}&to={}&{filters}", at(0), at(1000));
    let gaps = whole(api, &format!("/v1/actions?{asked}")).await["gaps"].take();
    assert_eq!(whole(api, &format!("/v1/incident?{asked}")).await["gaps"], gaps);
    let in_words = |gap: &Value| {
        let [from, to] = ["fromMs", "toMs"].map(|edge| (gap[edge].as_i64().unwrap() - T) / 1000);
        format!(
            "{} {from}-{to} {}",
            gap["instanceId"].as_str().unwrap(),
            gap["reasons"][0].as_str().unwrap_or("silent")
        )
    };
    gaps.as_array().unwrap().iter().map(in_words).collect()
}

async fn hide(api: &Api, player: &str) {
    let url = format!("{}/v1/players/{player}/privacy", api.query);
    Answer::to(api.http.put(url).json(&json!({"mode": "hidden"}))).await.json(200);
}

#[tokio::test]
async fn nobody_is_never_claimed_from_missing_data_and_no_gap_tells_of_a_hidden_player() {
    let mut spoor = Serve::start(&["--partitions", "2"]).await;
    let (on, off) = (json!({"actions": true, "instanceName": "Server Seven"}), json!({"actions": false}));
    let events = [
        beats("7", [0, 200], &json!({})),
        beats("7", [210, 400], &on),
        beats("7", [410, 500], &off),
        beats("7", [700, 1000], &on),
        stay("ada", ("8", "nauvis"), [0.0; 2], 300),
        vec![act("ada", "mined", 500, json!({"instanceId": "8"}))],
        // It beats only while its one player is on.
        beats("9", [100, 200], &json!({"online": 1, "actions": true})),
        vec![act("cy", "mined", 150, json!({"instanceId": "9"})), act("cy", "mined", 800, json!({"instanceId": "8"}))],
    ];
    spoor.api.send(&events.concat()).await;
    let refused = spoor.api.post(&beats("7", [0, 0], &json!({"actions": "yes"}))).await.json(422);
    assert!(refused["rejected"][0]["reason"].as_str().unwrap().contains("true or false"), "{refused}");
    until_listed(&spoor.api, 3).await;

    let of_7 = ["7 0-210 noActions", "7 400-500 noActions", "7 500-700 silent"];
    let of_8 = ["8 0-300 silent", "8 300-310 noActions", "8 310-470 silent", "8 530-770 silent", "8 830-1000 silent"];
    let all = [&of_7[..], &of_8, &["9 0-100 silent", "9 200-1000 silent"]].concat();
    assert_eq!(gaps(&spoor.api, "").await, all);
    spoor.stop().await;
    spoor.restart().await;
    let api = &spoor.api;
    assert_eq!(gaps(api, "").await, all);
    assert_eq!(gaps(api, "instance=server+seven").await, of_7);
    assert_eq!(gaps(api, "instance=unheard").await, ["unheard 0-1000 silent"]);
    assert!(api.get("/v1/incident?from=%2B1h").await.problem(400).contains("in the future"));

    hide(api, "cy").await;
    let without_cy = ["8 0-300 silent", "8 300-310 noActions", "8 310-1000 silent"];
    assert_eq!(gaps(api, "hidden=false").await, [of_7, without_cy].concat());
    assert_eq!(gaps(api, "hidden=false&instance=9").await, ["9 0-1000 silent"]);

    // The game's own log makes up for what was not recorded live.
    let log = spoor_tests::ndjson(&beats("7", [0, 210], &on));
    Answer::to(api.events().query(&[("backfill", "log")]).body(log)).await.json(200);
    until("the log to fill the gap", async || gaps(api, "instance=7").await == of_7[1..]).await;
    // One without heartbeats may be a single player's.
    let file = spoor_tests::ndjson(&[act("ada", "mined", 500, json!({"instanceId": "90"}))]);
    Answer::to(api.events().query(&[("backfill", "file")]).body(file)).await.json(200);
    until_listed(api, 4).await;
    assert_eq!(gaps(api, "").await.last().unwrap(), "90 0-1000 silent");
}

/// Ada wrecks Bo's and Cy's things, Bo takes some of Ada's, and Di passes by.
async fn wreck(api: &Api) {
    let actions = vec![
        act("ada", "built", 101, json!({"target": "=wall", "count": 2, "x": -1.0})),
        act("ada", "mined", 102, json!({"target": "pipe", "count": 3, "owner": "Bo"})),
        act("ada", "deconstructed", 105, json!({"count": 9, "owner": "cy", "area": [0, 0, 16, 16], "remote": true})),
        act("Bo", "mined", 106, json!({"target": "pipe", "count": 5, "owner": "ADA", "x": 9.0})),
    ];
    let stays = [("ada", ("8", "nauvis"), 0), ("ada", ("7", "nauvis"), 100), ("di", ("7", "nauvis"), 200)];
    api.send(&[stays.map(|(player, place, second)| stay(player, place, [1.0; 2], second)).concat(), actions].concat())
        .await;
    until_listed(api, 4).await;
    eventually("the session on instance 8, which may be another partition's", async || {
        let journey = whole(api, "/v1/players/ada/journey").await;
        if journey["sessions"][1].is_object() { Ok(()) } else { Err(journey.to_string()) }
    })
    .await;
}

const PLACE: &str = "instance=7&surface=nauvis";

#[tokio::test]
async fn actions_show_in_the_heatmap_the_activity_a_journey_and_csv() {
    let spoor = Serve::start(&["--partitions", "2"]).await;
    let api = &spoor.api;
    wreck(api).await;

    let removals = whole(api, &format!("/v1/heatmap?{PLACE}&of=removals")).await;
    assert_eq!(removals["cells"], json!([[0, 0, 5], [8, 0, 7], [0, 8, 3], [8, 8, 2]]));
    assert_eq!(removals["totalMs"], 17);
    assert_eq!(
        whole(api, &format!("/v1/heatmap?{PLACE}&of=removals&minX=8&maxY=7")).await["cells"],
        json!([[8, 0, 7]])
    );
    assert_eq!(whole(api, &format!("/v1/heatmap?{PLACE}&of=built")).await["cells"], json!([[-8, 0, 2]]));

    let removed = async |filters: &str| {
        let activity = whole(api, &format!("/v1/activity?of=removals&step=5000&{filters}")).await;
        Vec::from_iter(activity["buckets"].as_array().unwrap().iter().map(|it| it["removed"].as_u64().unwrap()))
    };
    assert_eq!(removed(&format!("from={}&to={}", at(100), at(114))).await, [3, 14, 0]);
    // Bo has no session, so only his action gives the window its edges.
    assert_eq!(removed("player=bo").await, [5]);

    let journey = whole(api, "/v1/players/ADA/journey").await;
    let deeds = journey["sessions"].as_array().unwrap().iter().map(|it| json!([it["removed"], it["built"]]));
    assert_eq!(Vec::from_iter(deeds), [json!([0, 0]), json!([12, 2])]);

    let csv =
        async |path: &str| Answer::to(api.http.get(format!("{}{path}", api.query)).header("accept", "text/csv")).await;
    for (route, cells) in [
        ("/v1/actions?limit=3", "ada,7,nauvis,built,'=wall,,2,-1,0,"),
        ("/v1/incident?x=0&y=0&limit=2", "ada,12,12,9,2,2,"),
    ] {
        let first = csv(route).await;
        assert!(first.text().lines().nth(1).unwrap().starts_with(cells), "{first:?}");
        let second = csv(&format!("{route}&cursor={}", first.header("spoor-next").unwrap())).await;
        assert_eq!((second.text().lines().count(), second.header("spoor-rows")), (1, Some("1")), "{second:?}");
    }
    for bad in ["x=1", "radius=5", "action=Mined", "action=", "minCount=0", "minX=2&maxX=1", "cursor=x", "kind=all"] {
        api.get(&format!("/v1/actions?{bad}")).await.problem(400);
        api.get(&format!("/v1/incident?{bad}")).await.problem(400);
    }
}

#[tokio::test]
async fn an_incident_with_very_many_different_targets_still_lists_each_players_most() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let of = |player, number: i64| {
        act(player, "mined", number % 900, json!({"target": format!("t{number}"), "count": number}))
    };
    spoor.api.send(&Vec::from_iter((1..=8200).flat_map(|number| [of("ada", number), of("bo", number)]))).await;
    let rows = eventually("all of them", async || {
        let rows = whole(&spoor.api, "/v1/incident?limit=1").await["players"].take();
        if rows[0]["removed"] == 8200 * 8201 / 2 { Ok(rows) } else { Err(rows.to_string()) }
    });
    let counts: Vec<_> =
        rows.await[0]["targets"].as_array().unwrap().iter().map(|it| it["count"].as_i64().unwrap()).collect();
    assert_eq!(counts, Vec::from_iter((8181..=8200).rev()));
}

#[tokio::test]
async fn no_answer_tells_of_a_hidden_or_erased_actor_or_owner_and_none_goes_to_a_caller_without_a_token() {
    let spoor = Serve::start(&["--partitions", "2", "--auth-secret", SECRET, "--anonymous", "history"]).await;
    let holder = async |scopes| holding(&token(SECRET, &["--scope", scopes]).await.0, &spoor.api);
    let (admin, moderator, viewer) = (holder("admin,ingest").await, holder("history").await, holder("live").await);
    wreck(&admin).await;

    let (heatmap, activity) = (format!("/v1/heatmap?{PLACE}&of=removals"), "/v1/activity?of=removals&step=1000000");
    for (api, status) in [(&spoor.api, 401), (&viewer, 403)] {
        for path in ["/v1/actions", "/v1/incident", &heatmap, activity] {
            api.get(path).await.problem(status);
        }
        assert!(whole(api, "/v1/players/ada/journey").await["sessions"][1].get("removed").is_none());
        assert_eq!(api.get("/v1/access").await.json(200)["actions"], false);
    }
    assert_eq!(moderator.get("/v1/access").await.json(200)["actions"], true);

    hide(&admin, "bo").await;
    assert_eq!(Answer::to(admin.http.delete(format!("{}/v1/players/cy", admin.query))).await.status, 202);
    for path in ["/v1/actions", "/v1/incident?x=0&y=0"] {
        let text = whole(&moderator, path).await.to_string().to_lowercase();
        assert!(text.contains("\"ada\"") && !text.contains("\"bo\"") && !text.contains("owner"), "{text}");
    }
    for filter in ["owner=bo", "owner=cy", "owner=ada", "player=bo"] {
        assert_eq!(whole(&moderator, &format!("/v1/actions?{filter}")).await["actions"], json!([]), "{filter}");
        assert_eq!(whole(&moderator, &format!("/v1/incident?{filter}")).await["players"], json!([]), "{filter}");
    }
    let ranking = async |api| {
        let incident = whole(api, "/v1/incident").await;
        let row = |it: &Value| json!([it["playerId"], it["removed"], it["removedOfOthers"]]);
        Value::from_iter(incident["players"].as_array().unwrap().iter().map(row))
    };
    assert_eq!(ranking(&moderator).await, json!([["ada", 12, 0]]));
    assert_eq!(ranking(&admin).await, json!([["Bo", 5, 5], ["ada", 12, 3]]));
    assert_eq!(whole(&moderator, &heatmap).await["totalMs"], 12);
    assert_eq!(whole(&moderator, activity).await["buckets"][0]["removed"], 12);
    assert_eq!(whole(&moderator, &format!("{activity}&player=bo")).await["buckets"], json!([]));
}
