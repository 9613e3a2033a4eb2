//! What `spoor export` writes tells the same story as the server, in every format.

use std::path::Path;

use serde_json::{Value, json};
use spoor_tests::{Answer, Serve, eventually, run, until};
use tempfile::TempDir;

const T_MS: i64 = 1_769_526_523_300;

/// Four samples a second from `from` to `to`, which are in quarters of a second.
fn play(player: &str, surface: &str, from: i64, to: i64, place: impl Fn(i64) -> [f64; 2]) -> Vec<Value> {
    let sample = |n: i64| {
        let [x, y] = place(n - from);
        json!({"playerId": player, "instanceId": "7", "surface": surface, "x": x, "y": y,
            "tick": 6000 + n * 15, "timeMs": T_MS + n * 250})
    };
    (from..=to).map(sample).collect()
}

fn leave(player: &str, n: i64) -> Vec<Value> {
    vec![json!({"type": "sessionEnd", "playerId": player, "instanceId": "7", "timeMs": T_MS + n * 250})]
}

async fn server_with_an_evening() -> Serve {
    let server = Serve::start(&[]).await;
    let mut camera = play("ada", "gleba", 1550, 1700, |n| [n as f64, 0.0]);
    camera.iter_mut().for_each(|sample| sample["kind"] = "camera".into());
    let events = [
        vec![json!({"type": "heartbeat", "instanceId": "7", "instanceName": "=Hub", "worldId": "a", "timeMs": T_MS})],
        // A straight walk and a long stand, a short teleport, a hole of 45 s, and a fast ride with a sharp turn.
        play("ada", "nauvis", 0, 1199, |n| [n.min(360) as f64 / 2.0, 0.0]),
        play("ada", "nauvis", 1200, 1220, |_| [280.0, 0.0]),
        play("ada", "nauvis", 1400, 1441, |n| [400.0 + n.min(3) as f64 * 22.0, (n - 3).max(0) as f64 * 22.0]),
        leave("ada", 1441),
        play("ada", "nauvis", 1460, 1600, |n| [0.0, n as f64]),
        camera,
        play("ada", "vulcanus", 1601, 1702, |n| [n as f64, 5.0]),
        leave("ada", 1702),
        play("bo", "nauvis", 0, 800, |_| [3.0, 4.0]),
        leave("bo", 800),
        play("ghost", "nauvis", 0, 8, |_| [9.0, 9.0]),
        leave("ghost", 8),
    ];
    server.api.send(&events.concat()).await;
    let hide = server.api.http.put(format!("{}/v1/players/ghost/privacy", server.api.query));
    Answer::to(hide.header("content-type", "application/json").body(r#"{"mode":"hidden"}"#)).await.json(200);
    until("all sessions", async || sessions(&server, "kind=all").await.len() == 6).await;
    server
}

/// The sessions that have ended, as `who where when`, and their distances.
async fn sessions(server: &Serve, query: &str) -> Vec<(String, f64)> {
    let answer = server.api.get(&format!("/v1/sessions?{query}")).await.json(200);
    let row = |it: &Value| {
        let told = ["playerId", "kind", "surface", "firstSeenMs", "playedMs"].map(|field| it[field].to_string());
        (told.join(" "), it["distance"].as_f64().unwrap())
    };
    let ended = answer["sessions"].as_array().unwrap().iter().filter(|it| !it["endMs"].is_null());
    let mut rows: Vec<_> = ended.map(row).collect();
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows
}

async fn export(server: &Serve, format: &str, out: &Path, flags: &[&str]) -> String {
    let command = ["export", "--format", format, "--out", out.to_str().unwrap(), "--url", &server.api.query];
    run(&[&command, flags].concat()).await.success()
}

#[tokio::test]
async fn each_format_gives_an_empty_server_the_same_sessions_time_and_distance() {
    let (first, folder) = (server_with_an_evening().await, TempDir::new().unwrap());
    let from = (T_MS + 10_100).to_string();
    let round_trip = async |name: &str, command: &str, kind: &str, rounding: f64| {
        let (second, out) = (Serve::start(&[]).await, folder.path().join(name));
        // The download has no window, and an admin's has hidden players too.
        let is_download = name == "download";
        let query =
            format!("kind={kind}&{}", if is_download { "from=0".into() } else { format!("from={from}&hidden=false") });
        if name == "map.csv" {
            let request = first.api.http.get(format!("{}/v1/paths?{query}", first.api.query));
            std::fs::write(&out, Answer::to(request.header("accept", "text/csv")).await.body).unwrap();
        } else if is_download {
            std::fs::create_dir(&out).unwrap();
            for surface in ["nauvis", "vulcanus"] {
                let file = first.api.get(&format!("/v1/instances/7/surfaces/{surface}/positions")).await.body;
                std::fs::write(out.join(format!("7_{surface}.positions")), file).unwrap();
            }
        } else {
            export(&first, name, &out, &["--kind", kind, "--from", &from]).await;
        }
        run(&[command, out.to_str().unwrap(), "--url", &second.api.ingest]).await.success();
        let expected = sessions(&first, &query).await;
        eventually(name, async || {
            let found = sessions(&second, "kind=all").await;
            let agree = found.iter().zip(&expected).all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() <= rounding);
            if agree && found.len() == expected.len() { Ok(()) } else { Err(format!("{found:#?} for {expected:#?}")) }
        })
        .await;
    };
    tokio::join!(
        round_trip("csv", "send", "all", 0.15),
        round_trip("map.csv", "send", "all", 0.15),
        round_trip("ndjson", "send", "all", 0.15),
        round_trip("positions", "import", "player", 1.0),
        round_trip("download", "import", "player", 1.0),
    );
}

#[tokio::test]
async fn a_window_cuts_paths_and_totals_and_hidden_players_have_to_be_asked_for() {
    let server = server_with_an_evening().await;
    let text = async |format, flags: &[&str]| export(&server, format, Path::new("-"), flags).await;
    let [from, to] = [20_000, 30_000].map(|ms| (T_MS + ms).to_string());
    let window = ["--from", &from, "--to", &to];

    let csv = text("csv", &window).await;
    let ada: Vec<_> = csv.lines().filter(|row| row.starts_with("ada")).collect();
    assert!(ada.len() == 2 && ada[0].ends_with(",7200,40,0") && ada[1].ends_with(",7800,60,0"), "{csv}");
    let map: Value =
        serde_json::from_str(&text("geojson", &[&window[..], &["--player", "bo"]].concat()).await).unwrap();
    assert_eq!(map["features"][0]["geometry"], json!({"type": "Point", "coordinates": [3.0, 4.0]}));
    assert_eq!(map["features"][0]["properties"]["timesMs"], json!([T_MS + 20_000, T_MS + 30_000]));

    let totals = text("csv", &[&window[..], &["--what", "sessions", "--player", "ada"]].concat()).await;
    let row = totals.lines().nth(1).unwrap();
    assert!(row.starts_with("ada,7,'=Hub,a,nauvis,player,"), "{totals}");
    assert!(row.ends_with(&format!("Z,{from},{to},10000,20,left,true")), "{totals}");

    for what in ["paths", "sessions"] {
        for (flags, shown) in [(&[][..], false), (&["--include-hidden"], true), (&["--player", "ghost"], true)] {
            assert_eq!(text("ndjson", &[&["--what", what], flags].concat()).await.contains("ghost"), shown);
        }
        let masked = text("ndjson", &["--what", what, "--include-hidden", "--pseudonyms"]).await;
        let player = |line| serde_json::from_str::<Value>(line).unwrap()["playerId"].as_str().unwrap().to_owned();
        let players: std::collections::BTreeSet<_> = masked.lines().map(player).collect();
        assert!(players.len() == 3 && players.iter().all(|name| name.starts_with("player-")), "{players:?}");
    }

    // Nothing good is replaced by an empty export, and nothing old passes for a part of a new one.
    let folder = TempDir::new().unwrap();
    let refusal = async |format, out: &Path, flags: &[&str]| {
        let command = ["export", "--format", format, "--out", out.to_str().unwrap(), "--url", &server.api.query];
        run(&[&command, flags].concat()).await.failure()
    };
    let good = folder.path().join("good.csv");
    std::fs::write(&good, "good").unwrap();
    for what in ["paths", "sessions"] {
        let flags = ["--what", what, "--player", "bo", "--surface", "vulcanus"];
        assert!(refusal("csv", &good, &flags).await.contains("nothing to export"));
    }
    assert_eq!(std::fs::read_to_string(&good).unwrap(), "good");
    export(&server, "positions", folder.path(), &[]).await;
    assert!(refusal("positions", folder.path(), &["--player", "bo"]).await.contains("7_vulcanus.positions"));
    std::fs::write(folder.path().join("8_nauvis.positions"), "").unwrap();
    export(&server, "positions", folder.path(), &["--instance", "=Hub", "--surface", "Nauvis"]).await;

    // A file that fills the hole in ada's path is new, but not what it has of an untracked player.
    let untrack = server.api.http.put(format!("{}/v1/players/shy/privacy", server.api.query));
    Answer::to(untrack.header("content-type", "application/json").body(r#"{"mode":"untracked"}"#)).await.json(200);
    let rows = ["ada", "shy"].map(|player| play(player, "nauvis", 1211, 1410, |_| [280.0, 0.0])).concat();
    std::fs::write(&good, json!(rows).to_string()).unwrap();
    let report = run(&["send", good.to_str().unwrap(), "--url", &server.api.ingest]).await.success();
    assert!(report.contains("New: 179 positions") && report.contains("200 positions of 1 untracked"), "{report}");
}
