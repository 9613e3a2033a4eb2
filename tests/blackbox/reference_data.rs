//! Checks on data that is not part of the project. `.ci/run` selects them, and names the data's folder in
//! `SPOOR_REFERENCE_DIR`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use spoor_paths::positions::{self, Record};
use spoor_tests::terrain::{Picture, surface};
use spoor_tests::{Process, Sample, Serve, eventually, now_ms, oracle, run, spoor};

use crate::import_export::{Folder, exports, import};
use crate::import_map::{QUICK, settled, texts};

const START_MS: i64 = 1_700_000_000_000;
const TRACKS: [&str; 2] = ["bus", "fortnite"];

fn reference(path: &str) -> PathBuf {
    let folder = env::var_os("SPOOR_REFERENCE_DIR")
        .expect("SPOOR_REFERENCE_DIR must name the reference data. Without it, pass `--skip reference_data::`");
    Path::new(&folder).join(path).canonicalize().unwrap_or_else(|error| panic!("{path} in {folder:?}: {error}"))
}

fn track_file(name: &str) -> String {
    reference(&format!("data/tracks/{name}.ndjson")).to_str().unwrap().to_owned()
}

/// The rows of a track, which have one sample a second at most, with what `--instance` and `--start` add.
fn track(name: &str) -> Vec<Sample> {
    let complete = |line: &str| {
        let mut row: Value = serde_json::from_str(line).unwrap();
        let sec = row["sec"].as_i64().unwrap();
        (row["instanceId"], row["tick"], row["timeMs"]) = (name.into(), json!(sec * 60), json!(START_MS + sec * 1_000));
        serde_json::from_value(row).unwrap()
    };
    fs::read_to_string(track_file(name)).unwrap().lines().map(complete).collect()
}

#[tokio::test]
async fn real_tracks_are_stored_and_served_within_epsilon_also_after_a_restart() {
    let mut server = Serve::start(&[]).await;
    for name in TRACKS {
        let flags = ["--instance", name, "--start", &START_MS.to_string(), "--url", &server.api.ingest];
        run(&[&["send", &track_file(name)][..], &flags].concat()).await.success();
    }
    let sent = TRACKS.map(track).concat();
    let served = server.api.verify_ended(&sent).await;
    server.until_stored(served.len()).await;

    server.stop().await;
    // With the streams gone, only the objects can answer.
    fs::remove_dir_all(server.data_dir().join("nats")).unwrap();
    server.restart().await;
    let restored = server.api.paths("").await;
    let fit = oracle::check(&sent, &restored).unwrap();
    assert_eq!(restored.len(), served.len());
    assert!(fit.points < sent.len());
    println!("real tracks: {} samples in {} sessions, {fit:?}", sent.len(), restored.len());
}

#[tokio::test]
async fn real_tracks_show_live_with_speed() {
    let server = Serve::start(&[]).await;
    for name in TRACKS {
        let rows = track(name);
        let mut viewer = server.api.watch(&format!("instance={name}")).await;
        let flags = ["--instance", name, "--speed", "1000", "--url", &server.api.ingest];
        let mut sender = Process::spawn(spoor(&["send", &track_file(name)]).args(flags));
        viewer.until("a player", |viewer| !viewer.players().is_empty()).await;
        sender.finish().await.success();
        viewer.until("everyone has left", |viewer| viewer.players().is_empty()).await;
        for shown in viewer.frames.iter().flat_map(|frame| &frame.positions) {
            assert!(rows.iter().any(|row| (&row.player_id, row.x, row.y) == (&shown.player_id, shown.x, shown.y)));
        }
    }
}

#[tokio::test]
async fn files_as_people_have_them_give_their_known_answers() {
    let server = Serve::start(&[]).await;
    let file = |name: &str| reference(&format!("data/send/{name}")).to_str().unwrap().to_owned();
    let live = fs::read_to_string(file("overlap-live.ndjson")).unwrap();
    server.api.send(&Vec::from_iter(live.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))).await;
    // The live play ends twice, and the log fills the hole between.
    for (name, flags, filter, seconds, tiles) in [
        ("whole-second-times.csv", "--instance seconds", "instance=seconds", 59.75, 526.0),
        ("clocks-go-back.csv", "--instance clocks --zone Europe/Berlin", "instance=clocks", 10_770.0, 0.0),
        ("overlap-log.ndjson", "", "player=sable", 60.0, 120.0),
        ("own-export.csv", "", "player=dov", 300.0, 180.0),
    ] {
        let mut command = spoor(&["send", &file(name), "--url", &server.api.ingest]);
        Process::spawn(command.args(flags.split_whitespace())).finish().await.success();
        eventually(name, async || {
            let answer = server.api.get(&format!("/v1/sessions?{filter}")).await.json(200);
            let sessions = answer["sessions"].as_array().unwrap();
            let sum = |key: &str| sessions.iter().map(|it| it[key].as_f64().unwrap()).sum::<f64>();
            let adds_up = sum("playedMs") == seconds * 1000.0 && (sum("distance") - tiles).abs() < 0.5;
            if adds_up && sessions.len() == 1 { Ok(()) } else { Err(answer.to_string()) }
        })
        .await;
    }
    let near = server.api.get("/v1/near?instance=1&surface=nauvis&x=10&y=0&radius=2&player=sable").await.json(200);
    assert_eq!(near["visits"].as_array().unwrap().len(), 1, "{near}");
}

/// A record as Clusterio's own parser gives it.
fn as_clusterio_parses(record: &Record) -> Value {
    match *record {
        Record::Position { t_sec, sec, x, y, player_id } => {
            json!({"type": 0, "playerId": player_id, "tSec": t_sec, "sec": sec, "xTiles": x, "yTiles": y})
        }
        Record::SessionStart { t_ms, player_id, name } => {
            json!({"type": 1, "playerId": player_id, "tMs": t_ms, "playerName": name})
        }
        Record::SessionEnd { t_ms, player_id } => json!({"type": 2, "playerId": player_id, "tMs": t_ms}),
    }
}

#[test]
fn clusterios_sound_files_decode_as_it_does_and_encode_back_unchanged() {
    let mut files = 0;
    for case in fs::read_dir(reference("data/clusterio")).unwrap().map(|entry| entry.unwrap().path()) {
        if case.ends_with("torn_tail") || case.ends_with("bad_300_byte_name") {
            continue;
        }
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        for (name, parsed) in expected.as_object().unwrap() {
            let path = case.join(name);
            let bytes = fs::read(&path).unwrap();
            let records = positions::decode(&bytes)
                .collect::<Result<Vec<_>, _>>()
                .unwrap_or_else(|error| panic!("{path:?}: {error}"));
            assert_eq!(records.iter().map(as_clusterio_parses).collect::<Value>(), parsed["positions"], "{path:?}");
            assert_eq!(positions::encode(records), bytes, "{path:?}");
            files += 1;
        }
    }
    assert!(files > 0, "there are no files to check");
    println!("Clusterio: {files} files");
}

/// The positions that Clusterio's own parser finds.
fn positions_parsed(case: &Path) -> Folder {
    let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
    let mut folder = Folder::new();
    for (file, parsed) in expected.as_object().unwrap() {
        let of_type = |kind: u8| parsed["positions"].as_array().unwrap().iter().filter(move |it| it["type"] == kind);
        for position in of_type(0) {
            let start = of_type(1).find(|start| start["playerId"] == position["playerId"]);
            let row = ["tSec", "sec", "xTiles", "yTiles"].map(|field| position[field].as_i64().unwrap());
            let name = match start {
                Some(start) => start["playerName"].as_str().unwrap().to_owned(),
                None => format!("unknown player {}", position["playerId"]),
            };
            folder.entry(file.clone()).or_default().entry(name).or_default().push(row);
        }
    }
    folder
}

/// The positions that Clusterio was given, for the cases whose files it cannot read itself.
fn positions_given(case: &Path) -> Folder {
    let mut folder = Folder::new();
    for line in fs::read_to_string(case.join("input.ndjson")).unwrap().lines() {
        let step: Value = serde_json::from_str(line).unwrap();
        if let Some(torn) = step["truncate"]["file"].as_str() {
            let players = folder.get_mut(torn).unwrap().values_mut();
            players.max_by_key(|rows| rows.last().copied()).unwrap().pop();
        } else if step["op"] == "position" {
            let file = format!("{}_{}.positions", step["instance_id"], step["surface"].as_str().unwrap());
            let name = step["player_name"].as_str().unwrap();
            let [x, y] = ["x", "y"].map(|axis| (step[axis].as_f64().unwrap() + 0.5).floor() as i64);
            let row = [step["wall_ms"].as_i64().unwrap() / 1000, step["sec"].as_i64().unwrap(), x, y];
            folder.entry(file).or_default().entry(name[..name.len().min(255)].to_owned()).or_default().push(row);
        }
    }
    folder
}

#[tokio::test]
async fn every_case_of_clusterios_is_imported_once_and_exported_unchanged() {
    let cases: Vec<_> = fs::read_dir(reference("data/clusterio")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty(), "there are no cases to check");
    for case in cases {
        let (expected, skipped) = match case.file_name().unwrap().to_str().unwrap() {
            "torn_tail" => (positions_given(&case), Some("12 bytes skipped")),
            "bad_300_byte_name" => (positions_given(&case), Some("45 bytes skipped")),
            _ => (positions_parsed(&case), None),
        };
        // The cases share names and times, so each needs a server of its own.
        let server = Serve::start(&[]).await;
        for _ in 0..2 {
            let summary = import(&server, &case).await.success();
            assert_eq!(summary.contains(skipped.unwrap_or("skipped")), skipped.is_some(), "{case:?}: {summary}");
        }
        println!("{case:?}");
        exports(&server, &[], &expected).await;
    }
}

/// The CRC-32 of a tile's pixels as little-endian RGB565, with 0 where nothing is charted.
fn checksum(picture: &Picture) -> u32 {
    let pixels = (0..256 * 256).flat_map(|pixel| picture.at(pixel % 256, pixel / 256).unwrap_or(0).to_le_bytes());
    let mut crc = flate2::Crc::new();
    crc.update(&Vec::from_iter(pixels));
    crc.sum()
}

#[tokio::test]
async fn the_minimap_database_has_its_known_tiles_and_tags_at_every_time_also_after_a_second_import() {
    let (server, database) = (Serve::start(&QUICK).await, reference("data/minimap-database"));
    let expected: Value = serde_json::from_slice(&fs::read(database.join("expected.json")).unwrap()).unwrap();
    let [tiles, tags] = ["tiles", "tags"].map(|key| expected[key].as_array().unwrap());
    assert!(!tiles.is_empty() && !tags.is_empty(), "there is nothing to check");
    let mut states = Vec::new();
    for _ in 0..2 {
        let summary = import(&server, &database).await.success();
        assert!(!summary.contains("skipped") && summary.contains("Passed over 1 file."), "{summary}");
        states.push(settled(&server.api, "7", &["nauvis", "my_surface_2"]).await);
        for tile in tiles {
            let (place, [x, y, time]) =
                (surface("7", tile["surface"].as_str().unwrap()), ["x", "y", "timeMs"].map(|key| &tile[key]));
            let picture = Picture::of(&server.api.get(&format!("{place}/tiles/0/{x}/{y}.png?time={time}")).await);
            assert_eq!(checksum(&picture), tile["crc32"], "{tile}");
        }
        for moment in tags {
            let found = texts(&server.api, &surface("7", "nauvis"), moment["timeMs"].as_i64().unwrap()).await;
            assert_eq!(json!(found), moment["texts"], "{moment}");
        }
    }
    assert_eq!(states[0], states[1]);
    println!("minimap database: {} tiles, and tags at {} times", tiles.len(), tags.len());
}

#[tokio::test]
async fn the_workload_meets_the_storage_targets_within_epsilon() {
    const PLAYERS: usize = 100;
    // The targets hold for the default settings.
    let server = Serve::start_with(|command| {
        command.env_remove("SPOOR_FLUSH_INTERVAL");
    })
    .await;
    let file = server.data_dir().join("workload.ndjson");
    let mut generator = Command::new("python3");
    generator.arg(reference("tools/workload.py")).args(["--start-ms", &(now_ms() - 7_200_000).to_string()]);
    assert!(generator.stdout(fs::File::create(&file).unwrap()).status().expect("python3").success());
    run(&["send", file.to_str().unwrap(), "--url", &server.api.ingest]).await.success();
    server.until_stored(PLAYERS).await;

    let events = fs::read_to_string(&file).unwrap();
    let positions = events.lines().filter(|line| !line.contains("sessionEnd"));
    let sent: Vec<Sample> = positions.map(|line| serde_json::from_str(line).unwrap()).collect();
    let fit = oracle::check(&sent, &server.api.paths("").await).unwrap();
    let [track, positions] = ["track", "positions"].map(|extension| {
        let bytes: u64 = server.objects(extension).iter().map(|path| path.metadata().unwrap().len()).sum();
        bytes as f64 / sent.len() as f64
    });
    println!("workload: {} samples, {fit:?}", sent.len());
    println!("bytes per sample: .track {track:.3} (at most 0.85), .positions {positions:.3} (at most 5.6)");
    assert!(track <= 0.85 && positions <= 5.6);
}
