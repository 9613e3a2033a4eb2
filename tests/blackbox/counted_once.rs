//! However play is delivered, every route and export tells the story that one delivery in order tells.

use std::{fs, ops::Range};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};
use spoor_tests::{Answer, Sample, Serve, Walker, ndjson, oracle, positions, run, until};

/// Random play of one player: a few sessions, which end in different ways.
struct Play {
    samples: Vec<Sample>,
    /// The samples and the ends, in order.
    events: Vec<Value>,
}

impl Play {
    fn new(player: &str, random: &mut StdRng) -> Self {
        let (mut walker, mut play) = (Walker::new(player, "mixed"), Self { samples: Vec::new(), events: Vec::new() });
        for left in (0..random.random_range(1..4)).rev() {
            let walk = walker.walk(random.random_range(30..200));
            play.events.extend(walk.iter().map(|sample| json!(sample)));
            play.samples.extend(walk);
            let away_s = match if left == 0 { 0 } else { random.random_range(0..3) } {
                0 => {
                    play.events.push(walker.leave());
                    random.random_range(20..90)
                }
                1 => random.random_range(61..90),
                _ => {
                    walker.at.surface = if walker.at.surface == "nauvis" { "gleba" } else { "nauvis" }.into();
                    0
                }
            };
            (walker.at.time_ms, walker.at.tick) =
                (walker.at.time_ms + away_s * 1000, walker.at.tick + away_s as u64 * 60);
        }
        play
    }

    fn on(&self, instance: &str, range: Range<usize>) -> Vec<Value> {
        let mut events = self.events[range].to_vec();
        events.iter_mut().for_each(|event| event["instanceId"] = instance.into());
        events
    }
}

#[derive(Debug, Clone)]
enum Delivery {
    Live(Range<usize>),
    File(Range<usize>),
}

/// Live posts, some missing or repeated, and files that overlap them and each other, in any order.
fn deliveries(events: &[Value], random: &mut StdRng) -> Vec<Delivery> {
    let count = events.len();
    let (mut all, mut start) = (Vec::new(), 0);
    let missing = [0.0, 0.2, 1.0][random.random_range(0..3)];
    while start < count {
        let end = count.min(start + random.random_range(8..60));
        // An end that comes out of order and without a sample of its session is not kept.
        let batch = start..end + usize::from(events.get(end).is_some_and(|next| next["type"] == "sessionEnd"));
        start = batch.end;
        if random.random_bool(missing) {
            let [before, after] = [(); 2].map(|()| random.random_range(0..3) * random.random_range(0..40));
            all.push(Delivery::File(batch.start.saturating_sub(before)..count.min(batch.end + after)));
        } else {
            all.push(Delivery::Live(batch));
        }
    }
    if random.random_bool(0.3) {
        all.push(Delivery::File(0..count));
    }
    for place in 0..all.len() {
        if random.random_bool(0.15) {
            all.push(all[place].clone());
        }
    }
    if random.random_bool(0.7) {
        all.shuffle(random);
    }
    all
}

async fn deliver(spoor: &Serve, play: &Play, delivery: Delivery, name: String, by_command: bool) {
    match delivery {
        Delivery::Live(range) => spoor.api.send(&play.on("mixed", range)).await,
        Delivery::File(range) if by_command => {
            let file = spoor.data_dir().join(name);
            fs::write(&file, ndjson(&play.on("mixed", range))).unwrap();
            run(&["send", file.to_str().unwrap(), "--url", &spoor.api.query]).await.success();
        }
        Delivery::File(range) => {
            let mut events = play.on("mixed", range);
            let last = events.last().unwrap().clone();
            events.push(json!({"type": "sessionEnd", "playerId": last["playerId"], "instanceId": "mixed", "timeMs": last["timeMs"]}));
            Answer::to(spoor.api.events().query(&[("backfill", name)]).body(ndjson(&events))).await.json(200);
        }
    }
}

/// What the routes say of one player on one instance: what must be equal, and lengths that may differ by rounding.
async fn story(spoor: &Serve, play: &Play, instance: &str) -> (Value, Vec<f64>) {
    let (first, middle) = (&play.samples[0], &play.samples[play.samples.len() / 2]);
    let who = format!("instance={instance}&player={}", first.player_id);
    let get = async |route: &str, more: &str| spoor.api.get(&format!("/v1/{route}?{who}&{more}")).await.json(200);
    let each = |list: &Value, fields: &[&str]| -> Vec<Vec<Value>> {
        list.as_array().unwrap().iter().map(|it| fields.iter().map(|field| it[field].clone()).collect()).collect()
    };
    let session = ["surface", "startMs", "endMs", "endReason"];
    let minutes = format!("step=30000&from={}&to={}", first.time_ms, first.time_ms + 360_000);
    let half = format!("from={}", middle.time_ms);
    let (paths, all, later) = (get("paths", "").await, get("players", "").await, get("players", &half).await);
    let (sessions, activity) = (get("sessions", &half).await, get("activity", &minutes).await);
    let at = get("at", &format!("time={}", middle.time_ms)).await;
    // A wide circle has the visits that sessions and legs make. A narrow one may be grazed, so only its time is compared.
    let circle = format!("surface={}&x={}&y={}", middle.surface, middle.x, middle.y);
    let (wide, narrow) =
        (get("near", &format!("{circle}&radius=9000")).await, get("near", &format!("{circle}&radius=30")).await);
    let stays = each(&narrow["visits"], &["enterMs", "exitMs"]);
    let near_ms: i64 = stays.iter().map(|stay| stay[1].as_i64().unwrap() - stay[0].as_i64().unwrap()).sum();
    let route = format!("/v1/players/{}/journey?instance={instance}", first.player_id);
    let (journey, heat) =
        (spoor.api.get(&route).await.json(200), get("heatmap", &format!("surface={}", middle.surface)).await);
    let exact = json!({
        "journey": each(&journey["sessions"], &session),
        "heatmap": heat["totalMs"],
        "paths": each(&paths["sessions"], &session),
        "sessions": each(&sessions["sessions"], &session),
        "players": [all["players"][0]["sessions"], all["players"][0]["playedMs"], later["players"][0]["playedMs"]],
        "activity": each(&activity["buckets"], &["fromMs", "players", "playerMs"]),
        "at": each(&at["positions"], &["surface"]),
        "visits": each(&wide["visits"], &["enterMs", "exitMs"]),
    });
    let distance = |answer: &Value| answer["players"][0]["distance"].as_f64().unwrap();
    (exact, vec![distance(&all), distance(&later), near_ms as f64 / 250.0])
}

async fn assert_same_stories(spoor: &Serve, plays: &[(Play, Vec<Delivery>)]) {
    let mut failures = Vec::new();
    for (play, deliveries) in plays {
        let ((told, lengths), (truth, true_lengths)) =
            (story(spoor, play, "mixed").await, story(spoor, play, "plain").await);
        let is_close = lengths.iter().zip(&true_lengths).all(|(a, b)| (a - b).abs() <= 3.0 + b / 100.0);
        if told != truth || !is_close {
            let player = &play.samples[0].player_id;
            let ends = Vec::from_iter((0..play.events.len()).filter(|n| !play.events[*n]["type"].is_null()));
            failures.push(format!(
                "{player}, ends at {ends:?}, {deliveries:?}\n{told} {lengths:?}\n{truth} {true_lengths:?}"
            ));
        }
    }
    assert!(failures.is_empty(), "{} differ:\n{}", failures.len(), failures.join("\n\n"));
}

/// `SPOOR_SEEDS=0..500` tries more.
#[tokio::test]
async fn any_mix_of_posts_files_repeats_and_orders_tells_one_story() {
    let seeds = std::env::var("SPOOR_SEEDS").unwrap_or("0..24".into());
    let (first, beyond) = seeds.split_once("..").unwrap();
    let mut spoor = Serve::start(&["--partitions", "1"]).await;
    let mut plays = Vec::new();
    for seed in first.parse().unwrap()..beyond.parse().unwrap() {
        let random = &mut StdRng::seed_from_u64(seed);
        let play = Play::new(&format!("seed{seed}"), random);
        let deliveries = deliveries(&play.events, random);
        spoor.api.send(&play.on("plain", 0..play.events.len())).await;
        for (number, delivery) in deliveries.iter().enumerate() {
            deliver(&spoor, &play, delivery.clone(), format!("{seed}-{number}.ndjson"), seed < 3).await;
        }
        plays.push((play, deliveries));
    }
    let last = Walker::new("last", "other").walk(1);
    spoor.api.send(&last).await;
    until("the last event", async || !spoor.api.paths("player=last").await.is_empty()).await;

    assert_same_stories(&spoor, &plays).await;
    spoor.restart().await;
    assert_same_stories(&spoor, &plays).await;

    let samples: Vec<_> = plays.iter().flat_map(|(play, _)| play.samples.clone()).collect();
    oracle::check(&samples, &spoor.api.paths("instance=mixed").await).unwrap();
    assert_eq!(exported(&spoor, "mixed").await, exported(&spoor, "plain").await);
}

/// Each session's player and first and last moment, as the download and every format of export tell them.
async fn exported(spoor: &Serve, instance: &str) -> Vec<Vec<(String, i64, i64)>> {
    let export = async |name: &str, flags: &[&str]| {
        let out = spoor.data_dir().join(format!("{instance}.{name}"));
        let command = ["export", "--instance", instance, "--out", out.to_str().unwrap(), "--url", &spoor.api.query];
        run(&[&command[..], flags].concat()).await.success();
        out
    };
    let text = async |name, flags| fs::read_to_string(export(name, flags).await).unwrap();
    let span = |player: &Value, from: &Value, to: &Value| {
        (player.as_str().unwrap().to_owned(), from.as_i64().unwrap(), to.as_i64().unwrap())
    };
    let lines = |text: String| Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));

    let sessions = lines(text("sessions", &["--what", "sessions", "--format", "ndjson"]).await);
    let sessions = sessions.iter().map(|it| span(&it["playerId"], &it["startMs"], &it["endMs"])).collect();
    let events = lines(text("ndjson", &["--format", "ndjson"]).await);
    let ends = events.iter().filter(|it| it["type"] == "sessionEnd");
    let ends = ends.map(|it| span(&it["playerId"], &it["timeMs"], &it["timeMs"])).collect();
    let csv = text("csv", &["--format", "csv"]).await;
    let rows = Vec::from_iter(csv.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    let time = |row: &Vec<&str>| row[7].parse().unwrap();
    let legs = rows.chunk_by(|a, b| a[4..6] == b[4..6]);
    let legs = legs.map(|leg| (leg[0][0].to_owned(), time(&leg[0]), time(&leg[leg.len() - 1]))).collect();
    let map: Value = serde_json::from_str(&text("geojson", &["--format", "geojson"]).await).unwrap();
    let shapes = map["features"].as_array().unwrap().iter().map(|it| &it["properties"]);
    let shapes =
        shapes.map(|it| span(&it["playerId"], &it["timesMs"][0], it["timesMs"].as_array().unwrap().last().unwrap()));

    let (mut all, folder) =
        (vec![sessions, ends, legs, shapes.collect()], export("files", &["--format", "positions"]).await);
    for surface in ["nauvis", "gleba"] {
        let download = spoor.api.get(&format!("/v1/instances/{instance}/surfaces/{surface}/positions")).await.body;
        for file in [download, fs::read(folder.join(format!("{instance}_{surface}.positions"))).unwrap()] {
            let mut stays = Vec::new();
            for (name, player) in positions::read(&file) {
                assert_eq!(player.starts.len(), player.ends.len(), "{name}");
                stays.extend(
                    player.starts.iter().zip(player.ends).map(|(from, to)| (name.clone(), (*from).into(), to.into())),
                );
            }
            all.push(stays);
        }
    }
    all.iter_mut().for_each(|spans| spans.sort());
    assert!(all.iter().all(|spans| !spans.is_empty()));
    all
}
