//! `spoor send` of files as people, spreadsheets and the game save them.

use std::fs;

use spoor_tests::{Outcome, Process, Sample, Serve, Session, Walker, spoor};

/// Sends `content` from a place that is two hours ahead of UTC.
async fn send(server: &Serve, content: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let path = server.data_dir().join("saved");
    fs::write(&path, content).unwrap();
    let mut command = spoor(&["send", path.to_str().unwrap(), "--url", &server.api.ingest, "--instance", "7"]);
    Process::spawn(command.args(flags).env("TZ", "EET-2")).finish().await
}

/// A sample a second from 2026-02-01 00:00 in that place.
fn walk(player: &str) -> Vec<Sample> {
    let mut samples = Walker::new(player, "7").walk(30);
    for (sec, sample) in (0..).zip(&mut samples) {
        (sample.tick, sample.time_ms) = (sec * 60, 1_769_896_800_000 + sec as i64 * 1_000);
    }
    samples
}

fn rows(samples: &[Sample], date: &str) -> String {
    let row = |Sample { player_id, surface, x, y, tick, .. }: &Sample| {
        let place = format!("{y:.8};{x:.8}").replace('.', ",");
        format!("{date} 00:00:{:02};{place};{player_id};{surface};{tick}\r\n", tick / 60)
    };
    format!("Our walk\r\n\r\nTime;Y;X;Player Name;Surface;Tick\r\n{}", samples.iter().map(row).collect::<String>())
}

#[tokio::test]
async fn a_spreadsheets_file_is_stored_like_a_clean_one_and_its_bad_row_is_reported() {
    let server = Serve::start(&[]).await;
    let sent = walk("Zoë");
    let text = format!("\u{feff}{};;;;;\r\n;n/a;0;Zoë;nauvis;0\r\n", rows(&sent, "01.02.2026"));
    let outcome = send(&server, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), &[]).await;
    assert!(outcome.stdout.contains("30 events accepted, 1 rejected"), "{}", outcome.stdout);
    let report = outcome.failure();
    assert!(report.contains("line 35: Y \"n/a\" is not a number"), "{report}");
    server.api.verify_ended(&sent).await;
}

#[tokio::test]
async fn an_ambiguous_file_sends_nothing_until_a_flag_settles_it() {
    let server = Serve::start(&[]).await;
    let sent = walk("ada");
    let text = rows(&sent[..10], "2026-02-01") + rows(&sent[10..], "1/2/2026").trim_start_matches("Our walk");
    let report = send(&server, &text, &[]).await.failure();
    assert!(report.contains("line 17") && report.contains("--date-order"), "{report}");
    send(&server, &text, &["--date-order", "dmy"]).await.success();
    assert_eq!(server.api.verify_ended(&sent).await.len(), 1);
}

#[tokio::test]
async fn a_foreign_file_loads_with_the_flags_that_it_is_told_and_the_right_zone_replaces_the_wrong_one() {
    let server = Serve::start(&[]).await;
    let sent = walk("ada");
    let row = |Sample { x, y, tick, .. }: &Sample| format!("3,ada,{x},{y},{tick},2026-02-01 00:00:{:02}\n", tick / 60);
    let text = format!("player_id,name,east,north,tick,created_at\n{}", String::from_iter(sent.iter().rev().map(row)));
    let flags = "--surface nauvis --column x=east --column y=north --column time=created_at";
    let report = send(&server, &text, &[]).await.failure();
    assert!(report.contains(flags), "{report}");

    let flags = Vec::from_iter(flags.split(' '));
    send(&server, &text, &[&flags[..], &["--zone", "UTC"]].concat()).await.success();
    server.until_stored(1).await;
    send(&server, &text, &flags).await.success();
    assert_eq!(server.api.verify_ended(&sent).await.len(), 1);
}

#[tokio::test]
async fn the_minimap_plugins_lines_are_picked_out_of_the_games_output() {
    let server = Serve::start(&[]).await;
    let sent = walk("ada");
    let mut output = String::from("Hosting game\n");
    for Sample { surface, x, y, tick, .. } in &sent {
        let json = serde_json::json!({"player_name": "ada", "surface": surface, "x": x, "y": y, "sec": tick / 60});
        output += &format!("\x0c$ipc:minimap:player_position?j{json}\n2026-02-01 00:00:00 [CHAT] ada: hello\n");
    }
    output += "\x0c$ipc:minimap:player_session_end?j{\"player_name\":\"ada\",\"surface\":\"nauvis\"}\n";
    let outcome = send(&server, output, &["--start", "2026-02-01T00:00:00"]).await;
    assert_eq!(outcome.stderr, "");
    assert!(outcome.success().contains("31 events accepted"));
    server.api.verify_ended(&sent).await;
}

#[tokio::test]
async fn an_exported_table_is_read_back_with_its_names_sessions_and_legs_unchanged() {
    let (first, second) = (Serve::start(&[]).await, Serve::start(&[]).await);
    let mut sent = ["=1+1", " @ada ", "a;\"b\",c", "#1", "-5"].map(walk).concat();
    // A straight walk, a jump and a long stop leave minutes between two points.
    let first_step = walk("dov").remove(0);
    sent.extend((0..300).map(|sec| Sample {
        x: if sec < 90 { 2.0 * sec as f64 } else { 5000.0 },
        tick: sec * 60,
        time_ms: first_step.time_ms + sec as i64 * 1000,
        ..first_step.clone()
    }));
    send(&first, spoor_tests::ndjson(&sent), &[]).await.success();
    let stored = first.api.verify_ended(&sent).await;

    let table = first.data_dir().join("export.csv");
    let flags = ["export", "--format", "csv", "--out", table.to_str().unwrap(), "--url", &first.api.query];
    spoor_tests::run(&flags).await.success();
    send(&second, fs::read(table).unwrap(), &[]).await.success();
    let outline = |sessions: Vec<Session>| {
        let mut outline =
            Vec::from_iter(sessions.into_iter().map(|it| (it.player_id, it.start_ms, it.end_ms, it.legs.len())));
        outline.sort();
        outline
    };
    assert_eq!(outline(second.api.verify_ended(&sent).await), outline(stored));
}
