//! Chunks in, tiles out.

mod keeping;
mod past;
mod replay;

use std::{collections::HashMap, path::PathBuf};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Serve, Walker, now_ms, run,
    terrain::{BLUE, GREEN, Picture, RED, chunk, deflated, painted, surface},
};

const QUICK: [&str; 2] = ["--terrain-interval", "100ms"];

fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// Every file below a folder.
fn files(folder: PathBuf) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files(path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn a_chunk_shows_pixel_for_pixel_and_at_every_level_with_the_default_settings() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&[]).await, surface("7", "nauvis"));
    let pattern = |x: i32, y: i32| (x * 2048 + y * 33) as u16;
    api.send(&[painted("7", -1, 2, pattern), chunk("7", 300, -300, GREEN)]).await;

    let terrain = api.until_charted(&nauvis, 2).await;
    assert_eq!(terrain["bounds"], json!({"left": -32, "top": -9600, "right": 9632, "bottom": 96}));
    let picture = Picture::of(&api.get(&format!("{nauvis}/tiles/0/-1/0.png")).await);
    assert_eq!(picture.charted(), 1024);
    assert!(
        (0..1024).all(
            |tile| picture.at(224 + tile % 32, 64 + tile / 32) == Some(pattern(tile as i32 % 32, tile as i32 / 32))
        )
    );
    for z in 0..=16 {
        assert_eq!(api.color_at(&nauvis, z, 9600, -9600).await, Ok(Some(GREEN)), "level {z}");
        assert_eq!(api.color_at(&nauvis, z, -9600, -9600).await, Ok(None), "level {z}");
    }
    assert_eq!(Picture::of(&api.get(&format!("{nauvis}/tiles/2/9/-10.png")).await).charted(), 64);
    assert_eq!(api.color_at(&surface("7", "vulcanus"), 0, -1, 64).await, Ok(None));
}

#[tokio::test]
async fn rounds_of_random_changes_leave_the_latest_chunks_in_few_objects() {
    let spoor = Serve::start(&[&QUICK[..], &["--deletion-grace", "1ms"]].concat()).await;
    let (api, nauvis) = (&spoor.api, surface("7", "nauvis"));
    let (mut random, mut latest) = (StdRng::seed_from_u64(8), HashMap::new());
    for round in 1..=5 {
        let reach = 3 * round;
        let mut roll = || ((random.random_range(-reach..reach), random.random_range(-reach..reach)), random.random());
        let changes: Vec<((i32, i32), u16)> = (0..150).map(|_| roll()).chain([((0, 0), round as u16)]).collect();
        api.send(&Vec::from_iter(changes.iter().map(|((x, y), color)| chunk("7", *x, *y, *color)))).await;
        api.until_color(&nauvis, 0, 0, Some(round as u16)).await;
        latest.extend(changes);
    }

    api.until_charted(&nauvis, latest.len() as u64).await;
    for (z, tile) in [(1, (-1, -1)), (1, (0, -1)), (0, (-1, 0)), (0, (1, 1)), (4, (0, 0))] {
        let picture = Picture::of(&api.get(&format!("{nauvis}/tiles/{z}/{}/{}.png", tile.0, tile.1)).await);
        for (x, y) in (0..256 * 256).map(|pixel| (pixel % 256, pixel / 256)) {
            let place = ((tile.0 * 256 + x) << z >> 5, (tile.1 * 256 + y) << z >> 5);
            assert_eq!(picture.at(x as usize, y as usize), latest.get(&place).copied(), "{place:?} at level {z}");
        }
    }
    let objects = |extension: &str| {
        let files = files(spoor.data_dir().join("store/terrain"));
        files.iter().filter(|path| path.extension().is_some_and(|own| own == extension)).count()
    };
    spoor_tests::until("replaced objects to be swept", async || objects("tiles") <= 5).await;
    // Two snapshots, the eight atlases between them, and those since.
    assert!(objects("atlas") <= 18);
}

#[tokio::test]
async fn an_etag_changes_with_its_own_picture_and_no_other() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    let ask = async |tile: &str, tag: &str| {
        Answer::to(api.http.get(format!("{}{nauvis}/tiles/{tile}.png", api.query)).header("If-None-Match", tag)).await
    };
    let tag = async |tile| ask(tile, "\"none\"").await.header("etag").unwrap().to_owned();
    let empty = tag("0/0/0").await;
    api.send(&[chunk("7", 0, 0, RED), chunk("7", 8, 0, RED)]).await;
    api.until_charted(&nauvis, 2).await;
    assert_eq!(ask("0/0/0", &empty).await.status, 200);
    let tiles = ["0/0/0", "0/1/0", "3/0/0"];
    let before = futures_util::future::join_all(tiles.map(&tag)).await;

    api.send(&[chunk("7", 0, 0, RED), chunk("7", 8, 0, BLUE)]).await;
    api.until_color(&nauvis, 256, 0, Some(BLUE)).await;
    for ((tile, tag), status) in tiles.into_iter().zip(before).zip([304, 200, 200]) {
        let answer = ask(tile, &format!("\"other\", W/{tag}")).await;
        assert_eq!((answer.status, answer.body.is_empty()), (status, status == 304), "{tile}");
    }
}

#[tokio::test]
async fn a_bad_chunk_is_rejected_by_itself_and_a_bad_path_is_named() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    let bad = [
        (json!({"colors": deflated(&[0; 2047])}), "colors must inflate to 2048 bytes, but gives 2047"),
        (json!({"colors": deflated(&[0; 500_000])}), "colors must inflate to 2048 bytes, but gives more"),
        (json!({"colors": "bm90IHpsaWI="}), "colors is not one whole zlib stream"),
        (json!({"colors": "?"}), "colors is not valid base64"),
        (json!({"colors": null}), "colors is missing"),
        (json!({"blocked": deflated(&[0; 129])}), "blocked must inflate to 128 bytes"),
        (json!({"x": 0.5}), "x of a chunk must be an integer"),
        (json!({"y": 262_144}), "y of a chunk must be an integer"),
        (json!({"surface": ""}), "surface must be"),
    ];
    let sent = Walker::new("ada", "7").walk(1);
    let mut events = Vec::from_iter(bad.iter().map(|(change, _)| with(chunk("7", 1, 1, RED), change.clone())));
    events.extend([with(chunk("7", -262_144, 262_143, BLUE), json!({"blocked": deflated(&[9; 128])})), json!(sent[0])]);

    let answer = api.post(&events).await.json(200);
    assert_eq!(answer["accepted"], 2);
    for (index, (_, reason)) in bad.iter().enumerate() {
        let rejection = &answer["rejected"][index];
        assert!(rejection["index"] == index && rejection["reason"].as_str().unwrap().contains(reason), "{rejection}");
    }
    api.verify(&sent).await;
    api.until_charted(&nauvis, 1).await;
    assert_eq!(api.color_at(&nauvis, 16, -8_388_608, 8_388_607).await, Ok(Some(BLUE)));

    assert_eq!(Picture::of(&api.get(&format!("{nauvis}/tiles/16/2147483647/-2147483648.png")).await).charted(), 0);
    for (path, status, words) in [
        ("17/0/0.png", 400, "`z`"),
        ("0/1e3/0.png", 400, "`x`"),
        ("0/0/0.jpg", 404, ".png"),
        ("0/0/0.png?wrld=a", 400, "unknown parameter"),
        ("0/0/0.png?world=a", 404, "no world `a`"),
    ] {
        assert!(api.get(&format!("{nauvis}/tiles/{path}")).await.problem(status).contains(words), "{path}");
    }
}

#[tokio::test]
async fn neither_a_repeated_request_nor_an_old_recording_paints_over_what_came_later() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    api.deliver("host", 1, &[chunk("7", 0, 0, RED)]).await;
    api.deliver("host", 2, &[chunk("7", 0, 0, BLUE)]).await;
    api.until_color(&nauvis, 0, 0, Some(BLUE)).await;

    api.deliver("host", 1, &[chunk("7", 0, 0, RED)]).await;
    let yesterday = json!({"timeMs": now_ms() - 86_400_000});
    api.send(&[0, 1].map(|x| with(chunk("7", x, 0, GREEN), yesterday.clone()))).await;
    api.until_color(&nauvis, 32, 0, Some(GREEN)).await;
    assert_eq!(api.color_at(&nauvis, 0, 0, 0).await, Ok(Some(BLUE)));
}

#[tokio::test]
async fn each_world_has_terrain_of_its_own_and_the_latest_is_the_default() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    let heartbeat = |world: &str| json!({"type": "heartbeat", "instanceId": "7", "worldId": world});
    api.send(&[chunk("7", 0, 0, RED)]).await;
    assert_eq!(api.until_charted(&nauvis, 1).await["worldId"], Value::Null);
    api.send(&[heartbeat("first")]).await;
    api.send(&[chunk("7", 1, 0, RED)]).await;
    api.until_charted(&nauvis, 2).await;

    api.send(&[heartbeat("second")]).await;
    assert_eq!(api.until_charted(&nauvis, 0).await["worldId"], "second");
    api.send(&[chunk("7", 0, 0, BLUE), with(chunk("7", 2, 0, GREEN), json!({"worldId": "first"}))]).await;
    api.send(&[with(chunk("7", 0, 0, GREEN), json!({"worldId": "stray"}))]).await;
    api.until_color(&format!("{nauvis}?world=stray"), 0, 0, Some(GREEN)).await;
    assert_eq!(api.until_charted(&nauvis, 1).await["worldId"], "second");
    for (world, colors) in [("first", [Some(RED), Some(RED), Some(GREEN)]), ("latest", [Some(BLUE), None, None])] {
        for (x, color) in [0, 32, 64].into_iter().zip(colors) {
            assert_eq!(api.color_at(&format!("{nauvis}?world={world}"), 0, x, 0).await, Ok(color), "{world}");
        }
    }
}

#[tokio::test]
async fn the_present_needs_the_live_or_the_history_scope_and_the_past_needs_history() {
    let secret = ["--auth-secret", "a secret that is long enough to sign tokens with"];
    let Serve { api, .. } = &Serve::start(&secret).await;
    let request = |route: &str| api.http.get(format!("{}{}/{route}", api.query, surface("7", "nauvis")));
    let present = ["tiles/0/0/0.png?", "terrain?", "tiles?z=0&minX=0&minY=0&maxX=0&maxY=0&"];
    let past = present.iter().flat_map(|route| ["time", "%74ime"].map(|name| format!("{route}{name}=-1h")));
    let past = Vec::from_iter(past.chain(["changes?x=0&y=0".to_owned()]));
    let routes = || present.iter().map(|route| (*route, 0)).chain(past.iter().map(|route| (route.as_str(), 1)));
    for (route, _) in routes() {
        assert_eq!(Answer::to(request(route)).await.status, 401, "{route}");
    }
    for (scope, statuses) in [("live", [200, 403]), ("history", [200; 2]), ("admin", [200; 2]), ("ingest", [403; 2])] {
        let token = run(&[&["token", "create", "--scope", scope][..], &secret].concat()).await.success();
        for (route, kind) in routes() {
            let answer = Answer::to(request(route).bearer_auth(token.trim())).await;
            assert_eq!(answer.status, statuses[kind], "{scope} on {route}");
        }
    }
}
