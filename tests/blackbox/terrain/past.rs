//! Terrain at any time.

use std::fs;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use spoor_tests::{
    Api, Serve, Services, eventually, now_ms, run,
    terrain::{BLUE, GREEN, Picture, RED, chunk, dated, painted, surface},
    until,
};

use super::{
    QUICK, files,
    keeping::{erase, until_done},
    replay::{Drawn, Replay},
};

const NAUVIS: &str = "/v1/instances/7/surfaces/nauvis";
const MINUTE_MS: i64 = 60_000;
const DAY_MS: i64 = 86_400_000;

async fn start(flags: &[&str]) -> Serve {
    Serve::start(&[&QUICK[..], &["--partitions", "1"], flags].concat()).await
}

/// Waits until query knows all that has been sent to a server with one partition, by sending one more chunk after it.
async fn settle(api: &Api) {
    let marker = surface("marker", "nauvis");
    let count = api.get(&format!("{marker}/terrain")).await.json(200)["chunks"].as_u64().unwrap();
    api.send(&[chunk("marker", count as i32, 0, RED)]).await;
    api.until_charted(&marker, count + 1).await;
}

async fn ask(api: &Api, route: &str) -> Value {
    api.get(&format!("{NAUVIS}/{route}")).await.json(200)
}

/// The row that the list of tiles has for the one at the origin.
async fn listed(api: &Api, parameters: &str) -> Value {
    ask(api, &format!("tiles?z=0&minX=0&minY=0&maxX=0&maxY=0&{parameters}")).await["tiles"][0].take()
}

/// The colours of the first three chunks east of the origin, which levels 0 and 4 must agree on.
async fn colors(api: &Api, parameters: &str) -> [Option<u16>; 3] {
    let of_level = async |z: usize| {
        let picture = Picture::of(&api.get(&format!("{NAUVIS}/tiles/{z}/0/0.png?{parameters}")).await);
        [0, 32, 64].map(|x| picture.at(x >> z, 0))
    };
    let (fine, coarse) = tokio::join!(of_level(0), of_level(4));
    assert_eq!(fine, coarse, "{parameters}");
    fine
}

/// `[fromMs, toMs, tiles]`.
async fn changes(api: &Api, parameters: &str) -> Vec<[i64; 3]> {
    let rows = ask(api, &format!("changes?{parameters}")).await["changes"].take();
    let row = |row: &Value| ["fromMs", "toMs", "tiles"].map(|field| row[field].as_i64().unwrap());
    rows.as_array().unwrap().iter().map(row).collect()
}

/// When the chunks near the origin changed.
async fn moments(api: &Api, parameters: &str) -> Vec<i64> {
    changes(api, &format!("x=0&y=0&radius=200&{parameters}")).await.into_iter().map(|[from_ms, ..]| from_ms).collect()
}

fn at(x: i32, color: u16, time_ms: i64) -> Value {
    dated(chunk("7", x, 0, color), time_ms)
}

fn heartbeat(world: &str, time_ms: i64) -> Value {
    json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": time_ms})
}

#[tokio::test]
async fn every_route_at_any_time_is_a_replay_of_the_chunks_in_whatever_order_they_came_and_through_a_kill() {
    let (mut spoor, mut random) = (start(&[]).await, StdRng::seed_from_u64(19));
    let start_ms = now_ms() - DAY_MS;
    // Few places, times and designs, so that chunks often repeat another's time or colours.
    let mut draw = |_| Drawn {
        place: *[(0, 0), (1, 0), (7, 7), (8, 0), (-1, -1), (-1, 0), (40, 3)].choose(&mut random).unwrap(),
        time_ms: start_ms + random.random_range(0..16) * 97_001,
        design: random.random_range(0..4),
    };
    let replay = Replay((0..90).map(&mut draw).collect());
    for (round, drawn) in (1..).zip(replay.0.chunks(15)) {
        spoor.api.deliver("host", round, &Vec::from_iter(drawn.iter().map(|drawn| drawn.event()))).await;
        if round == 3 {
            spoor.restart().await;
        } else {
            settle(&spoor.api).await;
        }
    }
    let (api, all) = (&spoor.api, Vec::from_iter(replay.moments()));

    let tiles = [(0, (0, 0)), (0, (-1, -1)), (1, (0, 0)), (0, (1, 0)), (3, (0, 0)), (2, (-1, 0)), (7, (0, 0))];
    let times = all.iter().flat_map(|time_ms| [time_ms - 1, *time_ms]);
    for (time_ms, (z, (x, y))) in times.zip(tiles.into_iter().cycle()) {
        let (route, expected) = (format!("tiles/{z}/{x}/{y}.png?time={time_ms}"), replay.tile(z, (x, y), time_ms));
        let answer = api.get(&format!("{NAUVIS}/{route}")).await;
        let picture = Picture::of(&answer);
        assert_eq!(picture.charted(), expected.len(), "{route}");
        assert!(expected.iter().all(|((x, y), color)| picture.at(*x as usize, *y as usize) == Some(*color)), "{route}");

        let list = ask(api, &format!("tiles?z={z}&minX={x}&maxX={x}&minY={y}&maxY={y}&time={time_ms}")).await;
        let version = list["tiles"][0]["version"].as_str().unwrap();
        assert_eq!(version.is_empty(), expected.is_empty(), "{route}");
        assert!(version.is_empty() || answer.header("etag") == Some(&format!("\"{version}\"")), "{route}");

        let (terrain, shown) = (ask(api, &format!("terrain?time={time_ms}")).await, replay.at(time_ms));
        assert_eq!((&terrain["chunks"], &terrain["historyFromMs"]), (&json!(shown.len()), &json!(all[0])), "{time_ms}");
        assert_eq!(terrain["bounds"]["right"], json!(shown.keys().map(|(x, _)| x * 32 + 32).max()), "{time_ms}");
    }

    // A version holds for exactly as long as its picture does.
    for z in [0, 1] {
        let mut known: Vec<(_, _, Value)> = Vec::new();
        let pictures = |place| Vec::from_iter(all.iter().map(|time_ms| replay.tile(z, place, *time_ms)));
        let places = [(-1, -1), (-1, 0), (0, -1), (0, 0)].map(|place| (place, pictures(place)));
        for (nth, time_ms) in all.iter().enumerate() {
            let list = ask(api, &format!("tiles?z={z}&minX=-1&minY=-1&maxX=0&maxY=0&time={time_ms}")).await;
            let rows = list["tiles"].as_array().unwrap();
            assert_eq!(rows.len(), places.len());
            for (place, pictures) in &places {
                let row = rows.iter().find(|row| row["x"] == place.0 && row["y"] == place.1).unwrap();
                let differs = |other: &usize| pictures[*other] != pictures[nth];
                let first = (!pictures[nth].is_empty()).then_some(all[0]);
                let since_ms = (0..nth).rev().find(differs).map(|before| all[before + 1]).or(first);
                let until_ms = (nth..all.len()).find(differs).map(|next| all[next]);
                assert_eq!(
                    json!([row["sinceMs"], row["untilMs"]]),
                    json!([since_ms, until_ms]),
                    "{z}, {time_ms}: {row}"
                );
                for (_, then, version) in known.iter().filter(|(other, ..)| other == place) {
                    let is_unchanged = !(*then..nth).any(|between| differs(&between));
                    assert!(if *version == row["version"] { !differs(then) } else { !is_unchanged }, "{z}: {row}");
                }
                known.push((*place, nth, row["version"].clone()));
            }
        }
    }

    let (from_ms, to_ms) = (all[3], all[11]);
    for circle @ [x, y, radius] in [[0.0, 0.0, 32.0], [40.5, 7.25, 3.0], [256.0, 128.0, 130.0], [300.0, 0.0, 1024.0]] {
        let expected = Vec::from_iter(replay.changes(circle).into_iter().map(|(ms, tiles)| [ms, ms, tiles as i64]));
        let circle = format!("x={x}&y={y}&radius={radius}");
        assert!(!expected.is_empty());
        assert_eq!(changes(api, &circle).await, expected, "{circle}");
        let within = Vec::from_iter(expected.iter().copied().filter(|[ms, ..]| (from_ms..=to_ms).contains(ms)));
        assert_eq!(changes(api, &format!("{circle}&from={from_ms}&to={to_ms}")).await, within, "{circle}");
        let few = changes(api, &format!("{circle}&limit=2")).await;
        assert!(few.len() <= 2 && [few[0][0], few[few.len() - 1][1]] == [expected[0][0], expected.last().unwrap()[1]]);
    }
    assert_eq!(changes(api, "x=0&y=0").await, changes(api, "x=0&y=0&radius=32").await);
    assert_eq!(changes(api, "x=9000&y=0").await, [[0; 3]; 0]);

    for (route, words) in [
        ("tiles/0/0/0.png?time=soon", "`time`"),
        ("terrain?time=soon", "`time`"),
        ("tiles?z=0&minX=0&minY=0&maxX=16&maxY=15", "256"),
        ("tiles?z=0&minX=-2147483648&minY=-2147483648&maxX=2147483647&maxY=2147483647", "256"),
        ("tiles?z=17&minX=0&minY=0&maxX=0&maxY=0", "`z`"),
        ("tiles?z=0&minX=0&minY=0&maxX=0", "maxY"),
        ("changes?x=0&y=0&radius=1025", "`radius`"),
        ("changes?x=0", "`y`"),
    ] {
        let problem = api.get(&format!("{NAUVIS}/{route}")).await.problem(400);
        assert!(problem.contains(words), "{route}: {problem}");
    }
}

#[tokio::test]
async fn a_map_that_is_sent_again_stores_no_pixels_and_changes_no_version_but_outlasts_a_late_chunk() {
    let (spoor, mut random) = (start(&["--deletion-grace", "1ms"]).await, StdRng::seed_from_u64(1));
    let (api, start_ms) = (&spoor.api, now_ms() - DAY_MS);
    let mut noise = |x: i32, y: i32| if x.max(y) < 16 { GREEN } else { random.random() };
    let map = Vec::from_iter((0..16).map(|x| painted("7", x, 0, &mut noise)));
    let send = async |minutes: i64| {
        api.send(&Vec::from_iter(map.iter().map(|chunk| dated(chunk.clone(), start_ms + minutes * MINUTE_MS)))).await;
        let streams = async_nats::jetstream::new(spoor.connect().await);
        let messages = async || streams.get_stream("SPOOR_TERRAIN_0").await.unwrap().cached_info().state.messages;
        until("the round", async || messages().await == 0).await;
    };
    let stored = || -> u64 {
        let packs = files(spoor.data_dir().join("store/terrain/0/packs"));
        packs.iter().filter_map(|pack| Some(fs::metadata(pack).ok()?.len())).sum()
    };
    send(0).await;
    let terrain = api.until_charted(NAUVIS, 16).await;
    let (row, first, bytes) = (listed(api, "").await, colors(api, "").await, stored());
    let written = spoor.service.metric("spoor_terrain_written_bytes_total").await;
    send(0).await;
    assert_eq!(spoor.service.metric("spoor_terrain_written_bytes_total").await, written, "the very same events");

    for minutes in [10, 20, 30, 40] {
        send(minutes).await;
    }
    // One chunk's noise is 1,536 bytes.
    eventually("the sweep", async || {
        if stored() < bytes + 1024 { Ok(()) } else { Err(format!("{bytes} bytes have become {}", stored())) }
    })
    .await;
    settle(api).await;
    assert_eq!((ask(api, "terrain").await, listed(api, "").await), (terrain.clone(), row.clone()));
    assert_eq!(moments(api, "").await, [0; 0]);

    api.send(&[at(1, BLUE, start_ms + 35 * MINUTE_MS)]).await;
    settle(api).await;
    let then = format!("time={}", start_ms + 40 * MINUTE_MS - 1);
    assert_eq!([colors(api, &then).await, colors(api, "").await], [[first[0], Some(BLUE), first[2]], first]);
    assert_eq!(moments(api, "").await, [35, 40].map(|minutes| start_ms + minutes * MINUTE_MS));
    let rewritten = ask(api, "terrain").await;
    assert_ne!(rewritten["historyVersion"], terrain["historyVersion"]);

    let time_ms = now_ms();
    api.send(&[at(0, RED, time_ms - 1500), at(1, RED, time_ms)]).await;
    settle(api).await;
    let present = ask(api, "terrain").await;
    assert!(present["historyVersion"] == rewritten["historyVersion"] && present["version"] != rewritten["version"]);
    assert_eq!(changes(api, "x=0&y=0&radius=200&from=-1h").await[0][..2], [time_ms - 1500, time_ms]);
    assert_eq!(colors(api, "time=-1h").await, first);
}

#[tokio::test]
async fn a_time_shows_the_world_that_ran_then_and_erasing_a_world_takes_all_of_its_runs() {
    let Serve { api, .. } = &start(&[]).await;
    let start_ms = now_ms() - DAY_MS;
    let ms = |minutes: i64| start_ms + minutes * MINUTE_MS;
    let time = |minutes| format!("time={}", ms(minutes));
    for (world, minutes) in [("a", 0), ("b", 10), ("a", 20), ("c", 30)] {
        api.send(&[heartbeat(world, ms(minutes))]).await;
    }
    let chunks = [(0, RED, 1), (0, GREEN, 2), (0, BLUE, 11), (0, RED, 12), (1, BLUE, 21), (0, BLUE, 22), (2, RED, 31)];
    api.send(&chunks.map(|(x, color, minutes)| at(x, color, ms(minutes)))).await;
    settle(api).await;

    let [red, green, blue] = [RED, GREEN, BLUE].map(Some);
    for (minutes, world, shown) in [
        (1, "a", [red, None, None]),
        (10, "b", [None; 3]),
        (11, "b", [blue, None, None]),
        (20, "a", [green, None, None]),
        (29, "a", [blue, blue, None]),
        (31, "c", [None, None, red]),
    ] {
        assert_eq!(colors(api, &time(minutes)).await, shown, "{minutes}");
        assert_eq!(ask(api, &format!("terrain?{}", time(minutes))).await["worldId"], world);
    }
    assert_eq!(colors(api, &format!("{}&world=a", time(15))).await, [green, None, None]);
    for (minutes, since, until) in [(5, 2, 10), (15, 12, 20), (20, 20, 21)] {
        let row = listed(api, &time(minutes)).await;
        assert_eq!([&row["sinceMs"], &row["untilMs"]], [ms(since), ms(until)], "{minutes}");
    }
    assert_eq!(listed(api, &time(5)).await["version"], listed(api, &time(20)).await["version"]);
    assert_eq!(moments(api, "").await, [2, 12, 22].map(ms));
    assert_eq!(moments(api, "world=a").await, [2, 22].map(ms));

    let location = erase(api, "/v1/instances/7?world=a").await;
    for is_done in [false, true] {
        if is_done {
            until_done(api, &location).await;
        }
        for minutes in [2, 29] {
            assert_eq!(colors(api, &time(minutes)).await, [None; 3], "{minutes}, {is_done}");
        }
        assert_eq!(moments(api, "").await, [ms(12)]);
    }
    assert_eq!([colors(api, &time(11)).await, colors(api, "").await], [[blue, None, None], [None, None, red]]);
}

#[tokio::test]
async fn an_erased_window_is_replayed_without_its_chunks_also_before_the_compactor_has_come_to_it() {
    let mut services = Services::start_with(&["--partitions", "1"], &[("SPOOR_TERRAIN_INTERVAL", "100ms")]).await;
    let (api, start_ms) = (&services.api(), now_ms() - DAY_MS);
    let ms = |minutes: i64| start_ms + minutes * MINUTE_MS;
    let time = |minutes| format!("time={}", ms(minutes));
    // The first changes again after the window, the second is last charted in it, and the third only in it.
    let chunks = [(0, RED, 0), (0, GREEN, 10), (0, BLUE, 30), (1, RED, 0), (1, GREEN, 20), (2, GREEN, 15)];
    api.send(&chunks.map(|(x, color, minutes)| at(x, color, ms(minutes)))).await;
    let before = api.until_charted(NAUVIS, 3).await;
    let [red, green, blue] = [RED, GREEN, BLUE].map(Some);
    let version = listed(api, "").await["version"].take();

    let of_player = erase(api, "/v1/players/ada").await;
    assert_eq!(colors(api, &time(20)).await, [green; 3]);
    services.compactor.process.kill();
    api.send(&[at(2, BLUE, ms(16))]).await;
    let location = erase(api, &format!("/v1/instances/7?from={}&to={}", ms(10), ms(20))).await;
    for is_done in [false, true] {
        if is_done {
            services.compactor.restart().await;
            until_done(api, &of_player).await;
            until_done(api, &location).await;
        }
        assert_eq!([colors(api, &time(20)).await, colors(api, "").await], [[red, red, None], [blue, red, None]]);
        assert_eq!(changes(api, "x=0&y=0&radius=200").await, [[ms(30), ms(30), 1024]], "{is_done}");
        let (terrain, row) = (ask(api, "terrain").await, listed(api, &time(20)).await);
        assert_eq!([&terrain["chunks"], &terrain["bounds"]["right"]], [2, 64], "{is_done}");
        assert!(terrain["historyVersion"] != before["historyVersion"] && terrain["version"] != before["version"]);
        assert_eq!([&row["sinceMs"], &row["untilMs"]], [ms(0), ms(30)], "{is_done}");
        assert_eq!(row["version"], listed(api, &time(0)).await["version"], "{is_done}");
        assert_ne!(listed(api, "").await["version"], version, "{is_done}");
    }
    run(&["verify", "--store", services.store.path().to_str().unwrap()]).await.success();

    // What is sent after the erasure is stored, whatever its time.
    api.send(&[at(2, RED, ms(15))]).await;
    api.until_charted(NAUVIS, 3).await;
    assert_eq!([colors(api, &time(14)).await, colors(api, &time(15)).await], [[red, red, None], [red; 3]]);
}

#[tokio::test]
async fn retention_folds_the_old_past_into_a_first_state_and_keeps_the_present() {
    let Serve { api, .. } = &start(&["--retention", "30d", "--upkeep-interval", "200ms"]).await;
    let now = now_ms();
    let ago = |days: i64| now - days * DAY_MS;
    let chunks = [(0, RED, 90), (0, GREEN, 60), (0, BLUE, 10), (1, BLUE, 80), (1, RED, 70), (2, GREEN, 20)];
    api.send(&chunks.map(|(x, color, days)| at(x, color, ago(days)))).await;
    api.until_charted(NAUVIS, 3).await;
    until("the old changes to go", async || moments(api, "").await == [ago(10)]).await;

    let [red, green, blue] = [RED, GREEN, BLUE].map(Some);
    for (days, shown) in
        [(999, [green, red, None]), (75, [green, red, None]), (20, [green, red, green]), (0, [blue, red, green])]
    {
        assert_eq!(colors(api, &format!("time={}", ago(days))).await, shown, "{days} days ago");
    }
    assert_eq!(listed(api, &format!("time={}", ago(75))).await["sinceMs"], Value::Null);

    // A chunk that is older than the one in the first state does not take its place.
    api.send(&[at(1, GREEN, ago(85)), at(0, RED, ago(5))]).await;
    settle(api).await;
    assert_eq!(colors(api, "").await, [red, red, green]);
}
