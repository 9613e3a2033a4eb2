//! The command line, `spoor simulate`, `spoor inspect` and `spoor serve --demo`.

use std::fs;

use serde_json::Value;
use spoor_tests::{Process, Serve, Walker, eventually, now_ms, positions, run, spoor, terrain::surface, until};

#[tokio::test]
async fn simulate_plays_live_sends_a_past_and_ends_its_sessions_when_stopped() {
    let server = Serve::start(&[]).await;
    let mut viewer = server.api.watch("").await;
    let flags = ["--players", "12", "--instances", "2", "--history", "5m", "--url", &server.api.ingest];
    let mut simulation = Process::spawn(spoor(&["simulate"]).args(flags));
    viewer.until("players", |viewer| viewer.players().len() >= 6).await;
    let start: Vec<_> = viewer.positions().cloned().collect();
    viewer
        .until("a move", |v| start.iter().any(|was| v.position(&was.player_id).is_some_and(|is| is.x != was.x)))
        .await;
    until("the past", async || server.api.paths("to=-4m").await.len() >= 6).await;

    simulation.terminate().await.success();
    viewer.until("everyone has left", |viewer| viewer.players().is_empty()).await;
    assert_eq!(server.api.get("/v1/instances").await.json(200)["instances"].as_array().unwrap().len(), 2);
    assert_eq!(server.service.metric("rejected_total").await, 0.0);
}

#[tokio::test]
async fn the_demo_has_players_a_past_and_an_incident_to_solve_that_stay_apart_from_real_data() {
    let mut demo = Serve::start(&["--demo", "--terrain-interval", "2s"]).await;
    demo.api.watch("").await.until("players", |viewer| viewer.players().len() >= 10).await;
    let early = eventually("the past", async || {
        let answer = demo.api.get("/v1/paths?to=-30m&limit=1").await.json(200);
        answer["sessions"][0]["startMs"].as_i64().ok_or_else(|| answer.to_string())
    });
    assert!(early.await < now_ms() - 1_800_000);

    let (report, suspects) = solve(&mut demo).await;
    let row = |name: &str| suspects.iter().find(|row| row["playerId"] == name).expect(name);
    assert_eq!(suspects[0]["playerId"], "marlow");
    assert_eq!([&suspects[0]["removedOfOthers"], &suspects[0]["remote"]], [320, 320]);
    assert_eq!([&row("Demolisher")["removed"], &row("Demolisher")["removedOfOthers"]], [400, 0]);
    assert!(suspects.iter().filter(|row| row["removed"] == 0).count() >= 12, "{suspects:?}");
    assert!(!demo.service.process.stderr().contains("marlow"), "the answer is given away");

    let (nauvis, wrecked_ms) = (surface("1", "nauvis"), suspects[0]["lastMs"].as_i64().unwrap());
    let since = format!("from={}&to={}", wrecked_ms - 60_000, wrecked_ms + 10_000);
    eventually("the wreck on the map", async || {
        let answer = demo.api.get(&format!("{nauvis}/changes?x=36&y=36&radius=8&{since}")).await.json(200);
        if answer["changes"][0]["tiles"].as_u64() > Some(50) { Ok(()) } else { Err(answer.to_string()) }
    })
    .await;
    for (time, label) in [("-160m", "Temporary mall"), ("-1m", "Mall")] {
        let is_tagged = async || demo.api.get(&format!("{nauvis}/tags?time={time}")).await.text().contains(label);
        until(label, is_tagged).await;
    }

    demo.restart().await;
    let (same_report, suspects_again) = solve(&mut demo).await;
    assert_eq!((same_report, &suspects_again[0]["targets"]), (report, &suspects[0]["targets"]));
    demo.stop().await;

    let real = spoor_tests::Service::start(spoor(&["serve", "--data-dir", demo.data_dir().to_str().unwrap()])).await;
    assert_eq!(spoor_tests::Api::new(&real.url, &real.url, &real.url).paths("kind=all").await, []);
    assert_eq!(real.get("/v1/access").await.json(200).get("demoReport"), None);
}

/// The report that a demo prints and shows, and the rows that `spoor investigate` gives for it.
async fn solve(demo: &mut Serve) -> (String, Vec<Value>) {
    let printed = |demo: &Process| Some(demo.stderr().lines().find(|line| line.ends_with("??"))?.trim().to_owned());
    let report = demo.service.process.wait_for_output("the report", printed).await;
    assert_eq!(demo.api.get("/v1/access").await.json(200)["demoReport"], *report);
    let rows = eventually("the whole cast", async || {
        let outcome = run(&["investigate", &report, "--json", "--url", &demo.service.url]).await;
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
        let rows = answer["players"].as_array().cloned().unwrap_or_default();
        // This passer-by is the last to come.
        rows.iter().any(|row| row["playerId"] == "lotte").then_some(rows).ok_or_else(|| format!("{outcome:?}"))
    });
    let rows = rows.await;
    (report, rows)
}

#[tokio::test]
async fn inspect_prints_both_formats_as_ndjson_and_names_a_damaged_file() {
    let server = Serve::start(&[]).await;
    let mut ada = Walker::new("ada", "7");
    let sent = ada.walk(100);
    server.api.send(&sent).await;
    server.api.send(&[ada.leave()]).await;
    server.until_stored(1).await;
    let points = server.api.verify_ended(&sent).await[0].legs.concat();

    let object = server.objects("positions").remove(0);
    let records = inspect(object.to_str().unwrap()).await;
    assert_eq!(records.len(), positions::read(&fs::read(&object).unwrap())["ada"].positions.len() + 2);
    assert!(records[0].to_string().contains("ada"), "{records:?}");
    let text = Value::from(inspect(object.with_extension("track").to_str().unwrap()).await).to_string();
    assert!(text.contains("ada") && points.iter().all(|point| text.contains(&point.tick.to_string())), "{text}");

    for extension in ["positions", "track"] {
        let (bytes, torn) = (fs::read(object.with_extension(extension)).unwrap(), format!("torn.{extension}"));
        let path = server.data_dir().join(&torn);
        fs::write(&path, &bytes[..bytes.len() - 2]).unwrap();
        let error = run(&["inspect", path.to_str().unwrap()]).await.failure();
        assert!(error.contains(&torn), "{error}");
    }
}

#[tokio::test]
async fn every_flag_has_a_variable() {
    for subcommand in ["serve", "ingest", "fanout", "compactor", "query", "send", "simulate", "inspect"] {
        let help = run(&[subcommand, "--help"]).await.success();
        let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
        for flag in flags.filter(|flag| !flag.is_empty()) {
            let variable = format!("SPOOR_{}", flag.to_uppercase().replace('-', "_"));
            assert!(help.contains(&variable), "`spoor {subcommand} --{flag}` has no {variable}");
        }
        assert!(subcommand == "inspect" || help.contains("      --"), "{help}");
    }
}

async fn inspect(path: &str) -> Vec<Value> {
    run(&["inspect", path]).await.success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
