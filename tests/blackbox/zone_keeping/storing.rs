//! Zones outlast a lost NATS, a lost store and damage, and several replicas of query can change them at once.

use std::fs;

use spoor_tests::{Serve, Service, Services, Webhook, run, spoor, until};

use super::*;

async fn until_told_of(hook: &Webhook, player: &str) {
    hook.until(&format!("a message about {player}"), |calls| calls.iter().any(|it| it.body["playerId"] == player))
        .await;
}

#[tokio::test]
async fn two_replicas_lose_none_of_each_others_changes_and_a_lost_nats_loses_no_zone() {
    let (mut services, hook) = tokio::join!(Services::start(&["--partitions", "1"]), Webhook::start());
    let (store, nats_url) = (services.store.path().to_str().unwrap().to_owned(), services.nats.url());
    let second = spoor(&["query", "--partitions", "1", "--store", &store, "--nats-url", &nats_url]);
    let flags = [&Webhook::ALLOW[..], &["--partitions", "1"]].concat();
    let (second, _alerts) = tokio::join!(Service::start(second), services.start_alerts(&flags));
    let replicas = [services.api(), Api { query: second.url.clone(), ..services.api() }];

    // Each is tried on both, so exactly one makes it. There are enough for a snapshot.
    let names = Vec::from_iter((0..70).map(|number| format!("z{number:02}")));
    for name in &names {
        let make = async |api: &Api| {
            let request = api.http.put(format!("{}/v1/zones/{name}", api.query)).header("If-None-Match", "*");
            Answer::to(request.json(&zone(json!({"instanceId": "8"})))).await
        };
        let answers = <[Answer; 2]>::from(tokio::join!(make(&replicas[0]), make(&replicas[1])));
        assert!([[200, 412], [412, 200]].contains(&answers.each_ref().map(|it| it.status)), "{answers:?}");
    }
    put(&replicas[1], "z69", &zone(json!({"webhook": {"url": hook.url}}))).await.json(200);
    assert_eq!(replicas[0].get("/v1/zones/z69").await.json(200)["instanceId"], "7");
    assert_eq!(
        [zone_names(&replicas[0], "").await, zone_names(&replicas[1], "").await],
        [names.clone(), names.clone()]
    );
    replicas[0].send(&[mined("ada", 0)]).await;
    until_told_of(&hook, "ada").await;
    until("the alert to be stored", async || {
        let objects = fs::read_dir(format!("{store}/minimap_player_positions/7_nauvis")).into_iter().flatten();
        let is_of_alerts = |bytes: Vec<u8>| bytes.windows(6).any(|text| text == b"alerts");
        objects.flatten().any(|object| fs::read(object.path()).is_ok_and(is_of_alerts))
    })
    .await;

    services.nats.wipe();
    services.nats.restart().await;
    replicas[0].deliver("host", 1, &[mined("bo", 0)]).await;
    until_told_of(&hook, "bo").await;
    until_fired(&replicas[1], "", &["ada", "bo"]).await;
    assert_eq!(zone_names(&replicas[0], "").await, names);
    assert!(run(&["verify", "--store", &store]).await.success().contains("70 zones"));
}

#[tokio::test]
async fn a_backup_brings_back_zones_and_alerts_and_a_store_that_has_lost_zones_is_refused() {
    let flags = [&Webhook::ALLOW[..], &["--partitions", "1"]].concat();
    let (mut spoor, hook) = tokio::join!(Serve::start(&flags), Webhook::start());
    let [data, store, backup] =
        ["", "store", "backup"].map(|it| spoor.data_dir().join(it).to_str().unwrap().to_owned());
    let back_up = async || run(&["backup", "--store", &store, "--to", &backup]).await;
    let repair = async || run(&["repair", "--store", &store, "--from", &backup]).await.success();
    put(&spoor.api, "gate", &zone(json!({"instanceId": "8"}))).await.json(200);
    back_up().await.success();
    put(&spoor.api, "reactor", &zone(json!({"webhook": {"url": hook.url}}))).await.json(200);
    spoor.api.send(&[mined("ada", 1000)]).await;
    until_fired(&spoor.api, "", &["ada"]).await;
    spoor.stop().await;
    back_up().await.success();
    assert_eq!(fs::read_dir(format!("{backup}/zones/snapshots")).unwrap().count(), 1);

    fs::remove_dir_all(format!("{store}/zones")).unwrap();
    let refusal = run(&["serve", "--data-dir", &data, "--partitions", "1", "--listen", "127.0.0.1:0"]).await.failure();
    assert!(refusal.contains("has lost the end of the log of zones"), "{refusal}");
    assert!(back_up().await.failure().contains("the store has lost zones"));
    repair().await;
    back_up().await.success();

    fs::remove_dir_all(&store).unwrap();
    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    spoor.restart().await;
    spoor.api.send(&[mined("bo", 0)]).await;
    until_told_of(&hook, "bo").await;
    until_fired(&spoor.api, "", &["ada", "bo"]).await;

    // Damage stops only the zones, and a repair beside the running server mends it.
    put(&spoor.api, "mall", &zone(json!({"instanceId": "8"}))).await.json(200);
    back_up().await.success();
    assert_eq!(delete(&spoor.api, "/v1/zones/gate").await.status, 204);
    spoor.stop().await;
    let mut entries =
        Vec::from_iter(fs::read_dir(format!("{store}/zones/commits")).unwrap().map(|it| it.unwrap().path()));
    entries.sort();
    let damaged = &entries[entries.len() - 2];
    fs::write(damaged, "damaged").unwrap();
    let name = damaged.file_name().unwrap().to_str().unwrap();
    let verdict = run(&["verify", "--store", &store]).await;
    assert!(verdict.stdout.contains(name) && !verdict.status.success(), "{verdict:?}");
    spoor.restart().await;
    assert!(spoor.api.get("/v1/zones").await.problem(500).contains(name));
    until_fired(&spoor.api, "", &["ada", "bo"]).await;
    assert!(repair().await.contains("Mended 1 object."));
    assert_eq!(zone_names(&spoor.api, "").await, ["mall", "reactor"]);
    until("a change to be taken", async || put(&spoor.api, "new", &zone(json!({}))).await.status == 200).await;
    run(&["verify", "--store", &store]).await.success();
}
