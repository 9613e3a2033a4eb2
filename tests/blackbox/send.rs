//! `spoor send`.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::process::Command;

use serde_json::json;
use spoor_tests::{Answer, Process, Sample, Serve, Walker, ndjson, spoor, until};

/// `spoor send` of a file that is put in the server's temporary folder.
fn send(server: &Serve, name: &str, content: &str) -> Command {
    let path = server.data_dir().join(name);
    fs::write(&path, content).unwrap();
    let mut command = spoor(&["send", path.to_str().unwrap(), "--url", &server.api.ingest]);
    command.env("HOME", server.data_dir());
    command
}

fn live_walk(player: &str, count: usize) -> Vec<Sample> {
    let mut walker = Walker::new(player, "7");
    walker.catch_up();
    walker.walk(count)
}

#[tokio::test]
async fn a_recorded_file_ends_with_its_sessions_and_sending_it_again_adds_nothing() {
    let mut server = Serve::start(&[]).await;
    let mut sent = Walker::walk_all(&mut [Walker::new("ada", "7"), Walker::new("bo", "7")], 200);
    let recording = ndjson(&sent);
    Process::spawn(&mut send(&server, "walk.ndjson", &recording)).finish().await.success();
    server.until_stored(2).await;
    server.api.verify_ended(&sent).await;

    server.restart().await;
    Process::spawn(&mut send(&server, "renamed.ndjson", &recording)).finish().await.success();
    // Another file, whose events follow the repeat on the same partition.
    let other = Walker::new("cy", "7").walk(20);
    Process::spawn(&mut send(&server, "walk.json", &json!(other).to_string())).finish().await.success();
    sent.extend(other);
    assert_eq!(server.api.verify_ended(&sent).await.len(), 3);
}

#[tokio::test]
async fn rows_get_their_instance_and_wall_time_from_the_flags() {
    let server = Serve::start(&[]).await;
    let mut sent = Walker::new("ada", "east").walk(40);
    let mut rows = Vec::new();
    for (sec, sample) in (0..).zip(&mut sent) {
        (sample.tick, sample.time_ms) = (sec * 60, 1_700_000_000_000 + sec as i64 * 1_000);
        rows.push(json!({"playerId": "ada", "surface": "nauvis", "x": sample.x, "y": sample.y, "sec": sec}));
    }
    let mut command = send(&server, "rows.ndjson", &ndjson(&rows));
    // A time without a zone is local, and this zone is two hours ahead.
    command.args(["--instance", "east", "--start", "2023-11-15T00:13:20"]).env("TZ", "EET-2");
    Process::spawn(&mut command).finish().await.success();
    server.api.verify_ended(&sent).await;
}

#[tokio::test]
async fn a_checked_file_stores_nothing_and_a_corrected_one_in_any_order_counts_once() {
    let server = Serve::start(&[]).await;
    let unsent = Walker::new("bo", "7").walk(20);
    let bad = ndjson(&[Sample { x: 1e9, ..unsent[0].clone() }]);
    let run = async |content: String, flags: &[&str]| {
        Process::spawn(send(&server, "walk.ndjson", &content).args(flags)).finish().await
    };
    run(ndjson(&unsent), &["--check"]).await.success();
    let checked = run(ndjson(&unsent) + &bad, &["--check"]).await;
    assert!(checked.stdout.contains("20 events would be sent, 1 rejected"), "{}", checked.stdout);
    assert!(checked.stdout.contains("Read 1 player (bo) on 1 instance (7), from 20"), "{}", checked.stdout);
    assert!(checked.failure().contains("line 21"));

    let good = Walker::new("ada", "7").walk(20);
    let newest_first = Vec::from_iter(good.iter().rev());
    let sent = run(ndjson(&newest_first) + &bad, &[]).await;
    assert!(sent.stdout.contains("(ada)") && sent.stdout.contains("New: 20 positions"), "{}", sent.stdout);
    assert_eq!(server.api.verify_ended(&good).await.len(), 1);
    let again = run(ndjson(&good), &[]).await.success();
    assert!(again.contains("New: 0 positions") && again.contains("already: 20"), "{again}");
    assert_eq!(server.api.verify_ended(&good).await.len(), 1);
}

#[tokio::test]
async fn an_erased_player_does_not_come_back_from_a_log_without_wall_times() {
    let server = Serve::start(&[]).await;
    let row = |player, tick| json!({"playerId": player, "surface": "nauvis", "x": 0, "y": 0, "tick": tick});
    // At a single tick, the rows are dated just when the file is written, which is after the erasure.
    let log = |other| ndjson(&[row("ada", 60), row(other, 60)]);
    let players = async || Vec::from_iter(server.api.paths("").await.into_iter().map(|session| session.player_id));
    let until_seen = async |name: &str| until(name, async || players().await.iter().any(|it| it == name)).await;
    Process::spawn(&mut send(&server, "log", &log("bo"))).finish().await.success();
    until_seen("ada").await;
    let erasure = server.api.http.delete(format!("{}/v1/players/ada", server.api.query));
    assert_eq!(Answer::to(erasure).await.status, 202);

    for (other, flags) in [("bo", &[][..]), ("cy", &[]), ("di", &["--start=-0s"])] {
        let sent = Process::spawn(send(&server, "log", &log(other)).args(flags)).finish().await;
        assert!(sent.stderr.contains("erased") && sent.stderr.contains("--start"), "{}", sent.stderr);
        let report = sent.success();
        assert!(report.contains("1 event accepted") && report.contains("1 row not stored"), "{report}");
        assert!(other == "bo" || report.contains("New: 1 position."), "{report}");
    }
    let mut played = send(&server, "log", &log("bo"));
    let mut piped = Process::spawn(&mut spoor(&["send", "-", "--url", &server.api.ingest]));
    piped.write(&(log("bo") + &ndjson(&[row("ada", 6000)])));
    let mut redirected = Command::new("sh");
    redirected.args(["-c", r#""$0" send - --url "$1" < "$2""#]).arg(played.get_program()).arg(&server.api.ingest);
    let redirected = Process::spawn(redirected.arg(server.data_dir().join("log")));
    for mut sender in [Process::spawn(played.args(["--speed", "9"])), piped, redirected] {
        assert!(sender.finish().await.success().contains("not stored"));
    }
    let mut dated = Process::spawn(send(&server, "dated", &log("fay")).args(["--follow", "--start=-0s"]));
    until_seen("fay").await;
    dated.kill();
    let mut follower = Process::spawn(send(&server, "log", &log("eve")).arg("--follow"));
    until_seen("eve").await;
    let mut stored = players().await;
    stored.sort();
    stored.dedup();
    assert_eq!(stored, ["bo", "cy", "di", "eve", "fay"]);

    // What is seen being written is new play.
    let mut file = OpenOptions::new().append(true).open(server.data_dir().join("log")).unwrap();
    file.write_all(ndjson(&[row("ada", 120)]).as_bytes()).unwrap();
    until_seen("ada").await;
    follower.kill();
}

#[tokio::test]
async fn a_bad_row_is_reported_with_its_line_and_the_rest_is_kept() {
    let server = Serve::start(&[]).await;
    let good = Walker::new("ada", "7").walk(20);
    let bad = Sample { x: 1e9, ..good[0].clone() };
    let content = ndjson(&good[..16]) + &ndjson(&[bad]) + "{\"cut\n" + &ndjson(&good[16..]);
    let report = Process::spawn(&mut send(&server, "walk.ndjson", &content)).finish().await.failure();
    assert!(report.contains("line 17") && report.contains("line 18"), "{report}");
    server.api.verify_ended(&good).await;
}

#[tokio::test]
async fn speed_plays_a_recording_live() {
    let server = Serve::start(&[]).await;
    let mut viewer = server.api.watch("").await;
    let recording = Walker::new("ada", "7").walk(120);
    let mut sender = Process::spawn(send(&server, "walk.ndjson", &ndjson(&recording)).args(["--speed", "15"]));
    viewer.until("ada", |viewer| viewer.players() == ["ada"]).await;
    viewer.until("the end of the recording", |viewer| viewer.players().is_empty()).await;
    sender.finish().await.success();
    for shown in viewer.frames.iter().flat_map(|frame| &frame.positions) {
        assert!(recording.iter().any(|sample| (sample.x, sample.y) == (shown.x, shown.y)), "{shown:?}");
    }
}

#[tokio::test]
async fn standard_input_is_sent_as_it_comes() {
    let server = Serve::start(&[]).await;
    let mut viewer = server.api.watch("").await;
    let sent = live_walk("ada", 40);
    let mut sender = Process::spawn(&mut spoor(&["send", "-", "--url", &server.api.ingest]));
    sender.write(&ndjson(&sent[..20]));
    viewer.until("ada", |viewer| viewer.players() == ["ada"]).await;
    server.api.verify(&sent[..20]).await;

    sender.write(ndjson(&sent[20..]).trim_end());
    sender.finish().await.success();
    assert_eq!(server.api.verify(&sent).await.len(), 1);
}

#[tokio::test]
async fn follow_tails_a_growing_file_and_resumes_where_it_was_killed() {
    let server = Serve::start(&[]).await;
    let sent = live_walk("ada", 90);
    let mut command = send(&server, "log.ndjson", &ndjson(&sent[..30]));
    let mut sender = Process::spawn(command.arg("--follow"));
    server.api.verify(&sent[..30]).await;

    let mut file = OpenOptions::new().append(true).open(server.data_dir().join("log.ndjson")).unwrap();
    let rest = ndjson(&sent[30..]);
    // The writer is in the middle of a line.
    let (early, late) = rest.split_at(ndjson(&sent[30..60]).len() + 25);
    file.write_all(early.as_bytes()).unwrap();
    server.api.verify(&sent[..60]).await;

    sender.kill();
    file.write_all(late.as_bytes()).unwrap();
    let mut sender = Process::spawn(&mut command);
    assert_eq!(server.api.verify(&sent).await.len(), 1);
    sender.terminate().await.success();
}

#[tokio::test]
async fn a_missing_file_is_named() {
    let server = Serve::start(&[]).await;
    let error = spoor_tests::run(&["send", "nowhere.ndjson", "--url", &server.api.ingest]).await.failure();
    assert!(error.contains("nowhere.ndjson"), "{error}");
}
