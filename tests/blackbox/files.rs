//! Listing the files that were loaded, and undoing one.

use std::fs;

use serde_json::{Value, json};
use spoor_tests::{Answer, Serve, http_client, run, until};

async fn states(spoor: &Serve) -> Vec<Value> {
    let answer = spoor.api.get("/v1/backfills?instance=7").await.json(200);
    answer["backfills"].as_array().unwrap().iter().map(|backfill| backfill["state"].clone()).collect()
}

/// The hour of the day in which each session begins.
async fn hours(spoor: &Serve) -> Vec<i64> {
    spoor.api.paths("").await.iter().map(|session| session.start_ms / 3_600_000 % 24).collect()
}

#[tokio::test]
async fn a_file_is_listed_and_undone_on_all_its_instances_until_it_is_sent_again() {
    let mut spoor = Serve::start(&[]).await;
    let [path, store, backup] =
        ["monday.csv", "store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    let rows = (0..20).map(|n| format!("ada,{},nauvis,{n},0,2026-01-05 12:00:{n:02}\n", 7 + n / 10));
    fs::write(&path, format!("player,instance,surface,x,y,time\n{}", String::from_iter(rows))).unwrap();
    let command = async |spoor: &Serve, words: &[&str]| run(&[words, &["--url", &spoor.api.query]].concat()).await;

    for (zone, hour) in [("+02:00", 10), ("+01:00", 11)] {
        command(&spoor, &["send", &path, "--zone", zone]).await.success();
        until("that reading", async || hours(&spoor).await == [hour; 2]).await;
    }
    assert_eq!(states(&spoor).await, ["replaced", "counts"]);
    let listed = spoor.api.get("/v1/backfills?instance=8").await.json(200)["backfills"][1].clone();
    assert_eq!([&listed["fileName"], &listed["fromMs"]], [&json!("monday.csv"), &json!(1_767_610_810_000_i64)]);
    let (all, mut paged) = (spoor.api.get("/v1/backfills").await.json(200), Vec::new());
    let mut cursor = Some(String::new());
    while let Some(at) = cursor {
        let page = spoor.api.get(&format!("/v1/backfills?limit=1{at}")).await.json(200);
        paged.push(page["backfills"].clone());
        cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
    }
    assert_eq!(paged, [0, 1, 2, 3].map(|nth| json!([all["backfills"][nth]])));
    spoor.api.get("/v1/backfills?cursor=7").await.problem(400);
    let table = command(&spoor, &["files"]).await.success();
    assert!(table.lines().count() == 3 && table.contains("monday.csv  7, 8"), "{table}");

    for wanted in ["monday.csv", "tuesday.csv"] {
        let refusal = command(&spoor, &["files", "undo", wanted]).await.failure();
        assert!(refusal.contains("replaced") && refusal.contains("counts"), "{refusal}");
    }
    for (key, status) in [("0123456789abcdef", 404), ("monday.csv", 400)] {
        Answer::to(http_client().delete(format!("{}/v1/backfills/{key}", spoor.api.query))).await.problem(status);
    }
    spoor.stop().await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.restart().await;

    command(&spoor, &["files", "undo", listed["key"].as_str().unwrap()]).await.success();
    assert_eq!((hours(&spoor).await, states(&spoor).await), (vec![10; 2], vec![json!("counts"), json!("undone")]));
    command(&spoor, &["files", "undo", "monday.csv"]).await.success();
    assert!(hours(&spoor).await.is_empty());

    spoor.stop().await;
    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    spoor.restart().await;
    assert_eq!((hours(&spoor).await, states(&spoor).await), (vec![], vec![json!("undone"); 2]));
    command(&spoor, &["send", &path, "--zone", "+02:00"]).await.success();
    until("it to count again", async || hours(&spoor).await == [10; 2]).await;
    assert_eq!(states(&spoor).await, ["undone", "counts"]);
}
