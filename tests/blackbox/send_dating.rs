//! Files whose dates are guessed or wrong, beside what the server has already.

use std::{
    fs::{self, File},
    time::{Duration, UNIX_EPOCH},
};

use serde_json::{Value, json};
use spoor_tests::{Serve, ndjson, run, until};

/// 2026-01-05 12:00 UTC.
const NOON_MS: i64 = 1_767_614_400_000;

/// A walk east along `y`, without wall times.
fn log(instance: &str, seconds: i64, first_tick: i64, y: i64) -> Vec<Value> {
    let row = |n: i64| json!({"playerId": "ada", "instanceId": instance, "surface": "nauvis", "x": 2 * n, "y": y, "tick": first_tick + 60 * n});
    (0..=seconds).map(row).collect()
}

fn dated(mut rows: Vec<Value>, start_s: i64) -> Vec<Value> {
    (start_s..).zip(&mut rows).for_each(|(second, row)| row["timeMs"] = json!(NOON_MS + 1000 * second));
    rows
}

#[tokio::test]
async fn the_same_play_counts_once_and_other_play_is_kept_whatever_a_files_date() {
    let server = Serve::start(&[]).await;
    let path = server.data_dir().join("log");
    let send = async |text: String, written_s: i64, flags: &[&str]| {
        fs::write(&path, text).unwrap();
        let written = UNIX_EPOCH + Duration::from_millis((NOON_MS + 1000 * written_s) as u64);
        File::open(&path).unwrap().set_modified(written).unwrap();
        run(&[&["send", path.to_str().unwrap(), "--url", &server.api.query], flags].concat()).await
    };
    // The first and last second of each session.
    let has = async |instance: &str, wanted: &[[i64; 2]]| {
        let seconds = |session: &spoor_tests::Session| {
            let last = session.legs.last().unwrap().last().unwrap();
            [session.start_ms, last.time_ms].map(|time_ms| (time_ms - NOON_MS) / 1000)
        };
        let query = format!("instance={instance}");
        until(instance, async || Vec::from_iter(server.api.paths(&query).await.iter().map(seconds)) == wanted).await;
    };
    for instance in ["covered", "skewed", "unrelated"] {
        server.api.send(&dated(log(instance, 40, 6000, 0), 0)).await;
        has(instance, &[[0, 40]]).await;
    }

    let sent = send(ndjson(&log("covered", 60, 6000, 0)), 86_400, &[]).await;
    assert!(sent.stderr.contains("86340 s earlier"), "{sent:?}");
    has("covered", &[[0, 60]]).await;
    send(ndjson(&log("covered", 90, 6000, 0)).replace('\n', "\r\n"), 600, &[]).await.success();
    has("covered", &[[0, 90]]).await;

    send(ndjson(&dated(log("skewed", 60, 6000, 0), 600)), 660, &[]).await.success();
    has("skewed", &[[0, 60]]).await;

    let old = ndjson(&log("unrelated", 30, 600, 500));
    let refusal = send(old.clone(), 40, &[]).await.failure();
    assert!(refusal.contains("other play of ada") && refusal.contains("--start"), "{refusal}");
    send(old, 40, &["--start", "2026-01-05T11:00:00Z"]).await.success();
    has("unrelated", &[[-3600, -3570], [0, 40]]).await;

    for (y, written_s) in [(0, 60), (50, 600)] {
        send(ndjson(&log("corrected", 60, 6000, y)), written_s, &[]).await.success();
        has("corrected", &[[written_s - 60, written_s]]).await;
    }
    // The same save, played again.
    send(ndjson(&log("corrected", 70, 6000, 90)), 900, &[]).await.success();
    has("corrected", &[[540, 600], [830, 900]]).await;

    for (seconds, zone, line_end, start_s) in [(30, "UTC", "\n", 0), (50, "+01:00", "\r\n", -3600)] {
        let rows = (0..=seconds).map(|n| format!("ada,nauvis,{n},0,{},2026-01-05 12:00:{n:02}{line_end}", 60 * n));
        let text = format!("player,surface,x,y,tick,time{line_end}{}", String::from_iter(rows));
        send(text, 60, &["--instance", "zone", "--zone", zone]).await.success();
        has("zone", &[[start_s, start_s + seconds]]).await;
    }
}
