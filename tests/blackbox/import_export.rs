//! `spoor import` and `spoor export`, with files that are written here from the format's description.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use spoor_tests::{Outcome, Process, Serve, Services, eventually, positions, run, spoor};
use tempfile::TempDir;

/// Two seconds before Unix milliseconds wrap in 32 bits.
const T_SEC: i64 = 1_769_526_523;

/// `[t_sec, sec, x, y]` of each position, by file and player.
pub type Folder = BTreeMap<String, BTreeMap<String, Vec<[i64; 4]>>>;

pub fn start(t_sec: i64, id: u16, name: &str) -> Vec<u8> {
    [&[1], &((t_sec * 1000) as u32).to_be_bytes()[..], &id.to_be_bytes(), &[name.len() as u8], name.as_bytes()].concat()
}

fn end(t_sec: i64, id: u16) -> Vec<u8> {
    [&[2], &((t_sec * 1000) as u32).to_be_bytes()[..], &id.to_be_bytes()].concat()
}

pub fn records(id: u16, rows: &[[i64; 4]]) -> Vec<u8> {
    let record = |row: &[i64; 4]| {
        let [t_sec, sec, x, y] = row.map(|value| (value as u32).to_be_bytes());
        [&[0], &t_sec[..], &sec, &x[1..], &y[1..], &id.to_be_bytes()].concat()
    };
    rows.iter().flat_map(record).collect()
}

/// A straight line, of which a simplifier would keep two points.
fn walk(t_sec: i64, steps: i64) -> Vec<[i64; 4]> {
    (0..steps).map(|step| [t_sec + step / 4, 100 + step / 4, step * 2, -7]).collect()
}

pub fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn holding(file: &str, players: &[(&str, &[[i64; 4]])]) -> Folder {
    [(file.to_owned(), players.iter().map(|(name, rows)| (name.to_string(), rows.to_vec())).collect())].into()
}

pub async fn import(server: &Serve, path: &Path) -> Outcome {
    run(&["import", path.to_str().unwrap(), "--url", &server.api.ingest]).await
}

async fn export(server: &Serve, format: &str, flags: &[&str]) -> String {
    run(&[&["export", "--format", format, "--out", "-", "--url", &server.api.query], flags].concat()).await.success()
}

fn read_folder(folder: &Path) -> Folder {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| {
        let players = positions::read(&fs::read(&path).unwrap()).into_iter();
        let players = players.map(|(name, player)| (name, player.positions)).collect();
        (path.file_name().unwrap().to_str().unwrap().to_owned(), players)
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "positions")).map(read).collect()
}

/// Waits until every session has ended, and an export with these flags holds exactly what is expected.
pub async fn exports(server: &Serve, flags: &[&str], expected: &Folder) {
    eventually("the export to hold what is expected", async || {
        let ended = server.api.paths("").await.iter().all(|session| session.end_ms.is_some());
        let out = TempDir::new().unwrap();
        let command = ["export", "--format", "positions", "--url", &server.api.query, "--out"];
        run(&[&command[..], &[out.path().to_str().unwrap()], flags].concat()).await.success();
        let found = read_folder(out.path());
        if ended && found == *expected { Ok(()) } else { Err(format!("{:.2000}", format!("{found:?}"))) }
    })
    .await;
}

#[tokio::test]
async fn every_position_comes_back_unchanged_also_from_the_store() {
    let mut server = Serve::start(&[]).await;
    let awkward = [
        vec![[T_SEC + 5, 105, 9, 9]; 30],
        vec![[T_SEC + 4, 105, 9, 9], [T_SEC + 6, 50, -8_388_608, 8_388_607], [T_SEC + 900, 51, 0, 0]],
    ];
    let ada = [walk(T_SEC, 16), awkward.concat()].concat();
    let (bo, nobody) = (walk(T_SEC + 1, 3), walk(T_SEC + 2, 2));
    let file = [end(T_SEC, 1), start(T_SEC, 1, "ada"), records(1, &ada), start(T_SEC + 1, 2, "Bø"), records(2, &bo)];
    let name = "-5_se_orbit -3.positions";
    let files =
        folder(&[(&format!("a/b/{name}"), &[file.concat(), records(9, &nobody)].concat()), ("notes.txt", b"x")]);
    assert!(import(&server, files.path()).await.success().starts_with("Imported 54 positions from 1 file."));

    let expected = holding(name, &[("ada", &ada), ("Bø", &bo), ("unknown player 9", &nobody)]);
    exports(&server, &[], &expected).await;
    server.stop().await;
    server.restart().await;
    exports(&server, &["--instance", "-5"], &expected).await;
}

#[tokio::test]
async fn importing_again_adds_only_what_a_file_has_gained() {
    let server = Serve::start(&[]).await;
    let rows = walk(T_SEC, 9000);
    let file = [start(T_SEC, 1, "ada"), records(1, &rows)].concat();
    for (whole, stump) in [(10, 0), (10, 0), (11, 9), (5000, 0), (20, 0), (9000, 0)] {
        let copy = folder(&[("1_nauvis.positions", &file[..11 + whole * 17 + stump])]);
        import(&server, copy.path()).await.success();
    }
    exports(&server, &[], &holding("1_nauvis.positions", &[("ada", &rows)])).await;
}

#[tokio::test]
async fn files_that_begin_alike_are_all_stored_and_an_import_tells_what_was_new() {
    let server = Serve::start(&[]).await;
    let (ada, bo, cy) = (walk(T_SEC, 40), walk(T_SEC + 1, 8), walk(T_SEC + 2, 8));
    let aside: Vec<_> = ada.iter().map(|&[t_sec, sec, x, y]| [t_sec, sec, x, y + (x - 40).max(0)]).collect();
    let (first, second) = ([("ada", &ada[..]), ("bo", &bo[..])], [("ada", &aside[..]), ("cy", &cy[..])]);
    for (players, new) in [(first, 48), (second, 8), (second, 0)] {
        let file = (1..).zip(players).flat_map(|(id, (name, rows))| [start(rows[0][0], id, name), records(id, rows)]);
        let files = folder(&[("1_nauvis.positions", &file.collect::<Vec<_>>().concat())]);
        let report = import(&server, files.path()).await.success();
        let news = format!("New: {new} positions. In times that the server had already: {}.", 48 - new);
        assert!(report.contains(&news) && report.contains("on 1 instance (1), from 2026-01-2"), "{report}");
        let all = [&players[..], &[("bo", &bo[..])]].concat();
        exports(&server, &[], &holding("1_nauvis.positions", &all)).await;
    }
}

#[tokio::test]
async fn legs_break_at_jumps_and_not_at_gaps_of_under_a_minute() {
    let server = Serve::start(&[]).await;
    let rows = [[T_SEC, 0, 0, 0], [T_SEC + 50, 50, 40, 0], [T_SEC + 51, 51, 9000, 0]];
    let files = folder(&[("1_nauvis.positions", &[start(T_SEC, 1, "ada"), records(1, &rows)].concat())]);
    import(&server, files.path()).await.success();
    exports(&server, &[], &holding("1_nauvis.positions", &[("ada", &rows)])).await;
    assert_eq!(server.api.paths("").await[0].legs.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
}

#[tokio::test]
async fn damage_is_reported_and_a_bad_file_stops_no_other() {
    let server = Serve::start(&[]).await;
    let (before, after, long) = (walk(T_SEC, 4), walk(T_SEC + 100, 4), "m".repeat(300));
    let torn = [start(T_SEC, 1, "ada"), records(1, &before)[..63].to_vec(), start(T_SEC + 100, 2, "bo")];
    let file = [torn.concat(), records(2, &after), start(T_SEC + 100, 3, &long), records(3, &after)].concat();
    let files = folder(&[("0_text.positions", b"hello"), ("1_nauvis.positions", &file), ("nameless.positions", &file)]);

    let outcome = import(&server, files.path()).await;
    assert!(
        outcome.stdout.contains("11 positions from 1 file; 57 bytes skipped; 2 files failed"),
        "{}",
        outcome.stdout
    );
    let remarks = outcome.failure();
    for words in ["skipped 12 damaged bytes at byte 62", "no sound record", "<instance>_<surface>.positions"] {
        assert!(remarks.contains(words), "{remarks}");
    }
    let players = [("ada", &before[..3]), ("bo", &after[..]), (&long[..255], &after[..])];
    exports(&server, &[], &holding("1_nauvis.positions", &players)).await;
}

#[tokio::test]
async fn an_export_is_filtered_by_player_and_local_time() {
    let server = Serve::start(&[]).await;
    let rows = walk(T_SEC, 40);
    let file = [start(T_SEC, 1, "ada"), records(1, &rows), start(T_SEC, 2, "bo"), records(2, &rows)].concat();
    import(&server, folder(&[("1_nauvis.positions", &file), ("1_gleba.positions", &file)]).path()).await.success();

    let to = ((T_SEC + 4) * 1000 - 1).to_string();
    let flags = ["--surface", "gleba", "--player", "bo", "--to", &to, "--from"];
    // The walk is cut a millisecond before its next position.
    let cut = [&rows[8..16], &[[T_SEC + 3, 104, 32, -7]]].concat();
    let expected = holding("1_gleba.positions", &[("bo", &cut)]);
    exports(&server, &[&flags[..], &["2026-01-27T15:08:45Z"]].concat(), &expected).await;

    let mut local = spoor(&["export", "--format", "csv", "--out", "-", "--url", &server.api.query]);
    let csv = Process::spawn(local.args(flags).arg("2026-01-27 17:08:45").env("TZ", "EET-2")).finish().await.success();
    assert_eq!(csv.lines().count(), 1 + 9, "{csv}");
}

#[tokio::test]
async fn every_page_is_exported() {
    let server = Serve::start(&[]).await;
    let visit = |n: i64| [start(T_SEC + n, 1, "ada"), records(1, &walk(T_SEC + n, 1))].concat();
    let file: Vec<_> = (0..1500).flat_map(visit).collect();
    import(&server, folder(&[("1_nauvis.positions", &file)]).path()).await.success();
    let rows: Vec<_> = (0..1500).flat_map(|n| walk(T_SEC + n, 1)).collect();
    exports(&server, &["--player", "ada"], &holding("1_nauvis.positions", &[("ada", &rows)])).await;
}

/// Two minutes each of walking in a line and of standing, and then a jump, under awkward names.
async fn server_with_a_journey() -> Serve {
    let server = Serve::start(&[]).await;
    let at = |sec: i64, x: i64| {
        json!({"playerId": "=1+1", "instanceId": -5, "surface": "../up", "x": x, "y": -2.5,
            "tick": sec * 60, "timeMs": (T_SEC + sec) * 1000})
    };
    let mut events: Vec<_> = (0..=240).map(|sec| at(sec, -sec.min(120))).collect();
    events.extend([at(241, 5000), json!({"type": "sessionEnd", "playerId": "=1+1", "instanceId": -5})]);
    server.api.send(&events).await;
    server.until_stored(1).await;
    server
}

#[tokio::test]
async fn names_stay_text_in_a_spreadsheet_and_in_a_folder() {
    let server = server_with_a_journey().await;
    let csv = export(&server, "csv", &[]).await;
    let row = csv.lines().nth(2).unwrap();
    assert!(row.starts_with("'=1+1,-5,../up,player,") && row.ends_with(",7200,-120,-2.5"), "{csv}");

    let path = (0..=6).map(|step| (step * 40, (step * -40).max(-120))).chain([(241, 5000)]);
    let rows: Vec<_> = path.map(|(sec, x)| [T_SEC + sec, sec, x, -2]).collect();
    exports(&server, &[], &holding("-5_..%2Fup.positions", &[("=1+1", &rows)])).await;
}

#[tokio::test]
async fn geojson_has_a_feature_for_each_leg_cut_to_the_window() {
    let server = server_with_a_journey().await;
    let from = ((T_SEC + 60) * 1000).to_string();
    let map: Value = serde_json::from_str(&export(&server, "geojson", &["--from", &from]).await).unwrap();
    let [line, point] = &map["features"].as_array().unwrap()[..] else { panic!("{map}") };
    let coordinates = json!([[-60.0, -2.5], [-120.0, -2.5], [-120.0, -2.5]]);
    assert_eq!(line["geometry"], json!({"type": "LineString", "coordinates": coordinates}));
    assert_eq!(point["geometry"], json!({"type": "Point", "coordinates": [5000.0, -2.5]}));
    assert_eq!((&line["type"], &line["properties"]["playerId"]), (&json!("Feature"), &json!("=1+1")));
}

#[tokio::test]
async fn ndjson_gives_another_server_the_same_legs() {
    let (first, second) = (server_with_a_journey().await, Serve::start(&[]).await);
    let file = first.data_dir().join("all.ndjson");
    let file = file.to_str().unwrap();
    run(&["export", "--format", "ndjson", "--out", file, "--url", &first.api.query]).await.success();
    run(&["send", file, "--url", &second.api.ingest]).await.success();
    second.until_stored(1).await;
    let legs = async |server: &Serve| server.api.paths("").await.into_iter().map(|it| it.legs).collect::<Vec<_>>();
    assert_eq!(legs(&second).await, legs(&first).await);
}

#[tokio::test]
async fn a_partial_answer_fails_and_leaves_the_old_file() {
    let mut services = Services::start(&[]).await;
    services.compactor.process.kill();
    let out = folder(&[("all.csv", b"old")]);
    let file = out.path().join("all.csv");
    let outcome =
        run(&["export", "--format", "csv", "--out", file.to_str().unwrap(), "--url", &services.query.url]).await;
    assert!(outcome.failure().contains("partial"));
    assert_eq!((fs::read(file).unwrap(), fs::read_dir(out.path()).unwrap().count()), (b"old".to_vec(), 1));
}
