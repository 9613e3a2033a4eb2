//! Both routes against a plain reading of what was sent.

use std::{cmp::Reverse, collections::BTreeMap};

use rand::prelude::*;
use serde_json::{Value, json};
use spoor_tests::{Api, Serve};

use super::{at, beats, stay, until_listed, whole};

const PLAYERS: [&str; 6] = ["ada", "Bo", "bo", "cy", "Zoë", "ZOË"];
const WORDS: [&str; 6] = ["mined", "deconstructed", "destroyed", "built", "rotated", "own_word-2"];
const TARGETS: [&str; 3] = ["pipe", "Wall", "a, b"];
const PLACES: [(&str, &str); 4] = [("1", "nauvis"), ("1", "Vulcanus"), ("2", "nauvis"), ("3", "nauvis")];

/// Instance 1 runs the world `old` until then, and `new` from then on.
const RESET: i64 = 100;

type Filters = BTreeMap<&'static str, String>;

fn tiles(random: &mut StdRng) -> f64 {
    f64::from(random.random_range(-80 * 256..80 * 256)) / 256.0
}

/// As an answer lists it. There are few different times, so that pages end among equal ones.
fn action(random: &mut StdRng) -> Value {
    let (instance, surface) = PLACES.choose(random).unwrap();
    let (x, y) = (tiles(random), tiles(random));
    let mut action = json!({
        "playerId": PLAYERS.choose(random), "instanceId": instance, "surface": surface, "action": WORDS.choose(random),
        "count": random.random_range(1..30), "x": x, "y": y, "timeMs": at(random.random_range(0..50) * 4),
    });
    // The point need not lie in the area.
    let (left, top) = (x + tiles(random).round(), y - 4.0);
    let optional = [
        ("area", json!([left, top, left + tiles(random).abs(), top + tiles(random).abs()])),
        ("target", json!(TARGETS.choose(random))),
        ("owner", json!(PLAYERS.choose(random))),
        ("remote", json!(true)),
        ("tick", json!(random.random_range(0..1_000_000))),
    ];
    for (field, value) in optional.into_iter().filter(|_| random.random_bool(0.6)) {
        action[field] = value;
    }
    action
}

fn filters(random: &mut StdRng) -> Filters {
    let (instance, surface) = PLACES.choose(random).unwrap();
    let from = random.random_range(0..150);
    let mut one_of = |names: &[&str]| names.choose(random).unwrap().to_uppercase();
    let (player, owner, target) = (one_of(&PLAYERS), one_of(&PLAYERS), one_of(&TARGETS));
    let words = ["removals", "built,mined", "removals,own_word-2"].choose(random).unwrap().to_string();
    let world = ["old", "new"].choose(random).unwrap().to_string();
    let [x, y, radius, edge] = [(); 4].map(|()| tiles(random));
    let groups = [
        (0.4, vec![("instance", instance.to_string())]),
        (0.3, vec![("surface", surface.to_uppercase())]),
        (0.15, vec![("instance", "1".into()), ("world", world)]),
        (0.2, vec![("player", player)]),
        (0.15, vec![("owner", owner)]),
        (0.15, vec![("target", target)]),
        (0.3, vec![("action", words)]),
        (0.2, vec![("minCount", random.random_range(1..25).to_string())]),
        (0.3, vec![("from", at(from).to_string())]),
        (0.3, vec![("to", at(from + random.random_range(0..120)).to_string())]),
        (0.6, vec![("x", x.to_string()), ("y", y.to_string()), ("radius", (radius.abs() + 10.0).to_string())]),
        (0.15, vec![("minX", edge.to_string()), ("maxX", (edge + 50.0).to_string())]),
        (0.15, vec![("minY", (edge - 50.0).to_string()), ("maxY", edge.to_string())]),
    ];
    groups.into_iter().filter(|(chance, _)| random.random_bool(*chance)).flat_map(|(_, pairs)| pairs).collect()
}

fn lower(name: &Value) -> Option<String> {
    name.as_str().map(str::to_lowercase)
}

fn time(event: &Value) -> i64 {
    event["timeMs"].as_i64().unwrap()
}

fn number(filters: &Filters, name: &str, usual: f64) -> f64 {
    filters.get(name).map_or(usual, |text| text.parse().unwrap())
}

fn window(filters: &Filters) -> [i64; 2] {
    let (from, to) = (number(filters, "from", 0.0) as i64, number(filters, "to", 1e15) as i64);
    match filters.get("world").map(String::as_str) {
        Some("old") => [from, to.min(at(RESET) - 1)],
        Some(_) => [from.max(at(RESET)), to],
        None => [from, to],
    }
}

fn has_names(filters: &Filters, event: &Value, names: &[(&str, &str)]) -> bool {
    names.iter().all(|(name, field)| filters.get(name).is_none_or(|it| Some(it.to_lowercase()) == lower(&event[field])))
}

const ENVELOPE: [(&str, &str); 3] = [("instance", "instanceId"), ("surface", "surface"), ("player", "playerId")];

/// Its point, and its area if it has one.
fn shapes(event: &Value) -> Vec<[f64; 4]> {
    let point = ["x", "y", "x", "y"].map(|axis| event[axis].as_f64().unwrap());
    [point].into_iter().chain(serde_json::from_value(event["area"].clone()).ok()).collect()
}

fn in_circle(filters: &Filters, event: &Value) -> bool {
    let [x, y, radius] = [("x", 0.0), ("y", 0.0), ("radius", 1e9)].map(|(name, usual)| number(filters, name, usual));
    shapes(event).iter().any(|it| (x.clamp(it[0], it[2]) - x).hypot(y.clamp(it[1], it[3]) - y) <= radius)
}

fn is_removal(action: &Value) -> bool {
    WORDS[..3].iter().any(|word| action["action"] == *word)
}

fn passes(filters: &Filters, action: &Value) -> bool {
    let edges = [("minX", -1e9), ("minY", -1e9), ("maxX", 1e9), ("maxY", 1e9)];
    let [left, top, right, bottom] = edges.map(|(name, usual)| number(filters, name, usual));
    let is_word = |word| action["action"] == word || word == "removals" && is_removal(action);
    let [from, to] = window(filters);
    has_names(filters, action, &ENVELOPE)
        && has_names(filters, action, &[("owner", "owner"), ("target", "target")])
        && filters.get("action").is_none_or(|words| words.split(',').any(is_word))
        && action["count"].as_f64().unwrap() >= number(filters, "minCount", 1.0)
        && (from..=to).contains(&time(action))
        && in_circle(filters, action)
        && shapes(action).iter().any(|it| it[0] <= right && left <= it[2] && it[1] <= bottom && top <= it[3])
}

/// The rows without `moment`'s place and `worlds`, and with names in lower case.
fn ranking(filters: &Filters, actions: &[Value], stays: &[Value]) -> Vec<Value> {
    let [from, to] = window(filters);
    let row = |player: &str| {
        let is_theirs = |event: &&Value| lower(&event["playerId"]).unwrap() == player;
        let done = Vec::from_iter(actions.iter().filter(is_theirs).filter(|action| passes(filters, action)));
        let is_visit =
            |it: &&Value| filters.contains_key("x") && has_names(filters, it, &ENVELOPE) && in_circle(filters, it);
        let visits = stays.iter().filter(is_theirs).filter(is_visit);
        let visits = visits.map(|stay| [time(stay).max(from), (time(stay) + 10_000).min(to)]);
        let visits = Vec::from_iter(visits.filter(|[enter, exit]| enter <= exit));
        let count = |action: &Value| action["count"].as_u64().unwrap();
        let sum =
            |counts: &dyn Fn(&Value) -> bool| done.iter().filter(|it| counts(it)).map(|it| count(it)).sum::<u64>();

        let mut targets = BTreeMap::<_, u64>::new();
        for it in &done {
            let key = (!is_removal(it), it["action"].as_str(), it["target"].as_str(), lower(&it["owner"]));
            *targets.entry(key).or_default() += count(it);
        }
        let mut targets = Vec::from_iter(targets);
        targets.sort_by_key(|(key, count)| (key.0, Reverse(*count)));
        let targets =
            targets.iter().take(20).map(|((_, action, target, owner), count)| json!([action, target, owner, count]));

        let times = Vec::from_iter(done.iter().map(|it| time(it)).chain(visits.concat()));
        let removals = Vec::from_iter(done.iter().filter(|it| is_removal(it)).map(|it| time(it)));
        let first = times.iter().min().copied()?;
        Some(json!({
            "playerId": player,
            "removed": sum(&is_removal),
            "removedOfOthers": sum(&|it| is_removal(it) && lower(&it["owner"]).is_some_and(|owner| owner != player)),
            "remote": sum(&|it| is_removal(it) && it["remote"] == true),
            "built": sum(&|it| it["action"] == "built"),
            "visits": visits.len(),
            "firstMs": first,
            "lastMs": times.iter().max(),
            "firstRemovalMs": removals.iter().min(),
            "lastRemovalMs": removals.iter().max(),
            "firstSeenMs": actions.iter().chain(stays).filter(is_theirs).map(time).min(),
            "targets": Vec::from_iter(targets),
            "moment": removals.iter().min().copied().or(done.iter().map(|it| time(it)).min()).unwrap_or(first),
        }))
    };
    let mut rows = Vec::from_iter(["ada", "bo", "cy", "di", "zoë"].into_iter().filter_map(row));
    rows.sort_by_key(|it| {
        Reverse((it["removedOfOthers"].as_u64(), it["removed"].as_u64(), it["targets"] != json!([])))
    });
    rows
}

fn as_in_ranking(mut row: Value) -> Value {
    let target = |it: &Value| json!([it["action"], it["target"], lower(&it["owner"]), it["count"]]);
    row["targets"] = row["targets"].as_array().unwrap().iter().map(target).collect();
    row["playerId"] = json!(lower(&row["playerId"]));
    let moment = row["moment"].take();
    let world = (moment["instanceId"] == "1").then(|| if time(&moment) < at(RESET) { "old" } else { "new" });
    let worlds = row.as_object_mut().unwrap().remove("worlds").unwrap();
    assert_eq!(moment["worldId"].as_str(), world);
    assert!(world.is_none_or(|world| worlds.as_array().unwrap().contains(&json!(world))), "{worlds}");
    row["moment"] = json!(time(&moment));
    for field in ["firstRemovalMs", "lastRemovalMs"] {
        row.as_object_mut().unwrap().entry(field).or_insert(Value::Null);
    }
    row
}

async fn pages(api: &Api, route: &str, field: &str, filters: &Filters, limit: usize) -> Vec<Value> {
    let (mut items, mut filters) = (Vec::new(), filters.clone());
    filters.insert("limit", limit.to_string());
    loop {
        let url = reqwest::Url::parse_with_params(&api.query, &filters).unwrap();
        let page = whole(api, &format!("{route}?{}", url.query().unwrap())).await;
        let found = page[field].as_array().unwrap();
        items.extend(found.iter().cloned());
        let Some(next) = page["next"].as_str() else { return items };
        assert_eq!(found.len(), limit, "{filters:?}");
        filters.insert("cursor", next.into());
    }
}

async fn check(api: &Api, sent: &[Value], stays: &[Value], random: &mut StdRng) {
    until_listed(api, sent.len()).await;
    let mut actions = sent.to_vec();
    actions.sort_by_key(|it| (time(it), it["instanceId"].to_string(), it["surface"].to_string()));
    for round in 0..12 {
        let filters = if round == 0 { Filters::new() } else { filters(random) };
        let expected = Vec::from_iter(actions.iter().filter(|action| passes(&filters, action)).cloned());
        let limit = expected.len() / random.random_range(1..5) + 1;
        assert_eq!(pages(api, "/v1/actions", "actions", &filters, limit).await, expected, "{filters:?}");
        let rows = pages(api, "/v1/incident", "players", &filters, random.random_range(2..6)).await;
        let rows = Vec::from_iter(rows.into_iter().map(as_in_ranking));
        assert_eq!(rows, ranking(&filters, &actions, stays), "{filters:?}");
    }
}

#[tokio::test]
async fn both_routes_equal_brute_force_through_a_kill_and_a_retry() {
    let seed = std::env::var("SPOOR_SEED").map_or(18, |seed| seed.parse().unwrap());
    let random = &mut StdRng::seed_from_u64(seed);
    let mut spoor = Serve::start(&["--partitions", "2", "--flush-interval", "1h"]).await;

    let worlds =
        [beats("1", [0, RESET - 10], &json!({"worldId": "old"})), beats("1", [RESET, 200], &json!({"worldId": "new"}))];
    // None of them spans the reset, which would make two visits of one.
    let stays =
        [-39, 1, 41, 81, 121, 161].into_iter().flat_map(|second| ["bo", "cy", "di"].map(|player| (player, second)));
    let stays = stays.map(|(player, second)| {
        stay(player, *PLACES.choose(random).unwrap(), [tiles(random).round(), tiles(random).round()], second)
    });
    let stays = Vec::from_iter(stays);
    spoor.api.deliver("host", 1, &[worlds.concat(), stays.concat()].concat()).await;
    let stays = Vec::from_iter(stays.into_iter().map(|events| events[0].clone()));

    let mut sent = Vec::new();
    for sequence in 2..5 {
        let mut actions = Vec::from_iter((0..100).map(|_| action(random)));
        // Two equal actions in one delivery are two.
        actions.push(actions[0].clone());
        let mut events = actions.clone();
        events.iter_mut().for_each(|event| event["type"] = json!("action"));
        spoor.api.deliver("host", sequence, &events).await;
        sent.extend(actions);
        // The first delivery is committed, the second is killed in memory, and the third stays there.
        if sequence == 2 {
            spoor.stop().await;
        }
        if sequence < 4 {
            spoor.restart().await;
        }
        spoor.api.deliver("host", sequence, &events).await;
        check(&spoor.api, &sent, &stays, random).await;
    }
}
