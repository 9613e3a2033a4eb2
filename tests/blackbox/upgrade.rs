//! What version 0.1.0 stored opens, whole.
//!
//! `tests/golden/0.1.0` holds a data folder that it wrote with nats-server 2.10.27 and two partitions, a backup of that,
//! and the answers that it gave from each. The folder was left by a kill, so some sessions are only in the streams.
//! There are terrain, a hidden and an untracked player, an erasure, and a world whose id holds its map's seed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Map, Value};
use spoor_tests::{
    Answer, Api, Process, Service, Walker, command, eventually, run, spoor,
    terrain::{BLUE, GREEN, Picture, RED, chunk, dated, surface},
};
use tempfile::TempDir;

use crate::access::token;

const SECRET: &str = "the-secret-of-the-upgrade-tests-0123";

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("golden/0.1.0").join(name)
}

/// A copy of the data folder and of the backup.
pub fn copy() -> (TempDir, [String; 3]) {
    let folder = TempDir::new().unwrap();
    assert!(command("cp").arg("-R").arg(golden(".")).arg(folder.path()).status().unwrap().success());
    let places = ["data", "data/store", "backup"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    (folder, places)
}

pub fn serve(data: &str) -> std::process::Command {
    spoor(&[
        "serve",
        "--data-dir",
        data,
        "--partitions",
        "2",
        "--flush-interval",
        "200ms",
        "--terrain-interval",
        "200ms",
    ])
}

/// Later versions may add fields to an answer and to its rows. All else is the same.
fn has_all_of(answer: &Value, expected: &Value) -> bool {
    match (answer, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, it)| has_all_of(&answer[name], it)),
        (Value::Array(rows), Value::Array(expected)) => {
            rows.len() == expected.len() && rows.iter().zip(expected).all(|(row, it)| has_all_of(row, it))
        }
        _ => answer == expected,
    }
}

async fn assert_answers(service: &Service, name: &str) -> Api {
    let api = Api::new(&service.url, &service.url, &service.url);
    let answers: Map<String, Value> = serde_json::from_slice(&fs::read(golden(name)).unwrap()).unwrap();
    for (path, expected) in answers {
        eventually(&path, async || {
            let answer = api.get(&path).await.json(200);
            if has_all_of(&answer, &expected) { Ok(()) } else { Err(format!("{answer} is not {expected}")) }
        })
        .await;
    }
    api.until_color(&surface("7", "nauvis"), 0, 0, Some(RED)).await;
    api.until_color(&surface("7", "nauvis"), 32, 0, Some(GREEN)).await;
    api
}

#[tokio::test]
async fn its_data_folder_gives_the_same_answers_and_goes_on() {
    let (_folder, [data, store, backup]) = copy();
    run(&["verify", "--store", &store]).await.success();
    let mut service = Service::start(serve(&data)).await;
    let api = assert_answers(&service, "data.answers.json").await;
    // It recorded no actions, so all of its time is a gap in them.
    let gaps = api.get("/v1/actions?instance=7").await.json(200)["gaps"].take();
    let gaps = gaps.as_array().unwrap();
    assert!(gaps.iter().any(|gap| gap["reasons"][0] == "noActions"), "{gaps:?}");
    assert!(gaps.windows(2).all(|pair| pair[0]["toMs"] == pair[1]["fromMs"]), "{gaps:?}");

    api.send(&Walker::new("untracked", "7").walk(20)).await;
    assert_eq!(service.metric("spoor_ingest_events_withheld_total").await, 20.0);
    api.send(&[chunk("7", 2, 0, RED)]).await;
    api.until_charted(&surface("7", "nauvis"), 3).await;
    service.process.terminate().await.success();
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    for place in [&store, &backup] {
        let report = run(&["verify", "--store", place]).await.success();
        assert!(report.contains("6 sessions") && report.contains("3 chunks") && !report.contains("gap"), "{report}");
    }
    service.restart().await;
    assert_answers(&service, "data.answers.json").await;
}

#[tokio::test]
async fn its_terrain_is_the_first_state_and_stands_for_all_earlier_time_unless_that_is_imported() {
    const CHARTED_MS: i64 = 1_790_000_005_000;
    const HOUR_MS: i64 = 3_600_000;
    let (_folder, [data, store, _]) = copy();
    let mut service = Service::start(serve(&data)).await;
    let (mut api, nauvis) = (Api::new(&service.url, &service.url, &service.url), surface("7", "nauvis"));
    let colors = async |api: &Api, z: usize, hours: i64| {
        let answer = api.get(&format!("{nauvis}/tiles/{z}/0/0.png?time={}", CHARTED_MS + hours * HOUR_MS)).await;
        let picture = Picture::of(&answer);
        [0, 32, 64].map(|x| picture.at(x >> z, 0))
    };
    let changes = async |api: &Api| {
        let rows = api.get(&format!("{nauvis}/changes?x=0&y=0&radius=200")).await.json(200)["changes"].take();
        Vec::from_iter(
            rows.as_array().unwrap().iter().map(|row| (row["fromMs"].as_i64().unwrap() - CHARTED_MS) / HOUR_MS),
        )
    };
    let [red, green, blue] = [RED, GREEN, BLUE].map(Some);
    for (z, hours) in [(0, -1000), (3, -1000), (0, 1000)] {
        assert_eq!(colors(&api, z, hours).await, [red, green, None], "level {z} after {hours} hours");
    }
    assert_eq!(changes(&api).await, [0; 0]);
    let terrain = api.get(&format!("{nauvis}/terrain")).await.json(200);
    assert_eq!(terrain["historyFromMs"], terrain["updatedMs"]);

    // The first is sent again as it was and then changes, the second gets an earlier past, and the third is new.
    let chunks = [(0, RED, 1), (0, BLUE, 2), (1, BLUE, -2), (2, RED, 3)];
    api.send(&chunks.map(|(x, color, hours)| dated(chunk("7", x, 0, color), CHARTED_MS + hours * HOUR_MS))).await;
    api.until_charted(&nauvis, 3).await;
    service.restart().await;
    api = Api::new(&service.url, &service.url, &service.url);
    for (z, hours, shown) in [
        (0, -3, [red, None, None]),
        (3, -1, [red, blue, None]),
        (0, 1, [red, green, None]),
        (3, 2, [blue, green, None]),
        (0, 3, [blue, green, red]),
    ] {
        assert_eq!(colors(&api, z, hours).await, shown, "level {z} after {hours} hours");
    }
    assert_eq!(changes(&api).await, [0, 2]);
    run(&["verify", "--store", &store]).await.success();
}

#[tokio::test]
async fn its_backup_is_restored_with_the_same_answers() {
    let (folder, [.., backup]) = copy();
    let data = folder.path().join("new").to_str().unwrap().to_owned();
    run(&["verify", "--store", &backup]).await.success();
    run(&["restore", "--from", &backup, "--store", &format!("{data}/store")]).await.success();
    assert_answers(&Service::start(serve(&data)).await, "backup.answers.json").await;
}

#[tokio::test]
async fn a_first_start_that_is_killed_at_each_step_of_the_migration_loses_nothing() {
    for written in ["orders/000000000004.json", "orders/log/commits", "orders/log/snapshots"] {
        let (_folder, [data, store, _]) = copy();
        let mut first = Process::spawn(serve(&data).args(["--listen", "127.0.0.1:0"]));
        // Polled closely, so that the kill falls before the next step as often as it can.
        let reached = async {
            while !Path::new(&store).join(written).exists() {
                tokio::time::sleep(Duration::from_micros(200)).await;
            }
        };
        tokio::time::timeout(spoor_tests::PATIENCE, reached).await.expect(written);
        first.kill();
        assert_answers(&Service::start(serve(&data)).await, "data.answers.json").await;
        run(&["verify", "--store", &store]).await.success();
    }
}

#[tokio::test]
async fn its_nats_refuses_an_empty_store_although_it_never_recorded_one() {
    let (folder, [data, ..]) = copy();
    let mistyped = folder.path().join("stoer");
    let mut start = serve(&data);
    let error =
        Process::spawn(start.args(["--listen", "127.0.0.1:0", "--store"]).arg(&mistyped)).finish().await.failure();
    assert!(error.contains("is empty") && !mistyped.exists(), "{error}");
    assert_answers(&Service::start(serve(&data)).await, "data.answers.json").await;
}

#[tokio::test]
async fn the_seed_in_the_id_of_its_world_is_shown_to_admins_alone() {
    const ID: &str = "3735928559-60";
    let (_folder, [data, ..]) = copy();
    let mut start = serve(&data);
    start.args(["--auth-secret", SECRET, "--anonymous", "live,history"]);
    let mut service = Service::start(start).await;
    let (admin, _) = token(SECRET, &["--scope", "admin"]).await;
    let as_admin = async |service: &Service, path: &str| {
        Answer::to(spoor_tests::http_client().get(format!("{}{path}", service.url)).bearer_auth(&admin)).await
    };
    let terrain = format!("{}/terrain", surface("7", "nauvis"));

    let public = service.get(&terrain).await.json(200)["worldId"].as_str().unwrap().to_owned();
    let world = &as_admin(&service, "/v1/instances?instance=7").await.json(200)["instances"][0]["worlds"][0];
    assert_eq!((&world["worldId"], &world["publicId"]), (&ID.into(), &public.as_str().into()));
    assert_eq!(as_admin(&service, &terrain).await.json(200)["worldId"], ID);

    service.restart().await;
    let tile = format!("{}/tiles/0/0/0.png?", surface("7", "nauvis"));
    for route in [&format!("{terrain}?"), &tile, "/v1/instances?instance=7&", "/v1/paths?instance=7&"] {
        for (world, status) in [(&*public, 200), ("latest", 200), ("other", 404), ("3735928559-61", 404), (ID, 404)] {
            let answer = service.get(&format!("{route}world={world}")).await;
            assert_eq!(answer.status, status, "{route} {world}: {answer:?}");
            assert!(!answer.text().replace(world, "").contains("3735928559"), "{route} {world}: {answer:?}");
        }
        for world in [&public, ID] {
            assert_eq!(as_admin(&service, &format!("{route}world={world}")).await.status, 200, "{route} {world}");
        }
    }
}
