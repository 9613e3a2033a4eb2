//! No slip takes a privacy directive back, and a service that cannot prove that it has them all records and shows nobody.

use spoor_tests::{Process, Serve, spoor};

use super::*;

async fn mode(api: &Api, player: &str) -> serde_json::Value {
    api.get(&format!("/v1/players/{player}/privacy")).await.json(200)["mode"].take()
}

#[tokio::test]
async fn after_nats_has_lost_its_data_ingest_waits_until_it_has_the_directives() {
    let mut services = hasty_services().await;
    set_mode(&services.api(), "eve", "untracked").await.json(200);
    for service in [&mut services.ingest, &mut services.fanout, &mut services.compactor, &mut services.query] {
        service.process.kill();
    }
    services.nats.wipe();
    services.nats.restart().await;

    let address = format!("127.0.0.1:{}", services.ingest.url.rsplit(':').next().unwrap());
    let flags = ["ingest", "--partitions", "2", "--nats-url", &services.nats.url(), "--listen", &address];
    services.ingest.process = Process::spawn(&mut spoor(&flags));
    let api = services.api();
    eventually("ingest to say what it waits for", async || {
        let answer = Answer::try_to(api.marked("early", 1, &Walker::new("eve", "7").walk(5))).await;
        let text = answer.map_err(|error| error.to_string())?.problem(503);
        if text.contains("privacy directives") { Ok(()) } else { Err(text) }
    })
    .await;

    tokio::join!(services.query.restart(), services.compactor.restart());
    let api = services.api();
    play(&api, "eve").await;
    api.verify_ended(&play(&api, "ada").await).await;
}

#[tokio::test]
async fn a_restore_from_before_a_hiding_and_an_erasure_undoes_neither() {
    for does_query_run_on in [false, true] {
        let mut services = hasty_services().await;
        let folder = tempfile::TempDir::new().unwrap();
        let (api, store, backup) = (services.api(), inside(services.store.path(), ""), inside(folder.path(), "backup"));
        let kept = play(&api, "ada").await;
        play(&api, "gone").await;
        services.compactor.process.terminate().await.success();
        run(&["backup", "--store", &store, "--to", &backup]).await.success();
        set_mode(&api, "ada", "hidden").await.json(200);
        Answer::to(api.http.delete(format!("{}/v1/players/gone", api.query))).await.json(202);

        if !does_query_run_on {
            services.query.process.kill();
        }
        fs::remove_dir_all(&store).unwrap();
        run(&["restore", "--from", &backup, "--store", &store]).await.success();
        services.compactor.restart().await;
        if !does_query_run_on {
            services.query.restart().await;
        }
        let api = services.api();
        api.verify_ended(&kept).await;
        assert_eq!(mode(&api, "ada").await, "hidden");
        set_mode(&api, "eve", "untracked").await.json(200);

        // The store alone has them all again.
        services.compactor.process.kill();
        services.query.process.kill();
        services.nats.wipe();
        services.nats.restart().await;
        services.query.restart().await;
        let api = services.api();
        assert_eq!([mode(&api, "ada").await, mode(&api, "eve").await], ["hidden", "untracked"]);
        assert!(!api.get("/v1/paths").await.text().contains("gone"));
    }
}

#[tokio::test]
async fn a_lost_or_damaged_directive_is_named_by_verify_and_takes_none_back() {
    let mut spoor = Serve::start(&HASTY).await;
    let [data, store, directives] = ["", "store", "store/orders/log"].map(|name| inside(spoor.data_dir(), name));
    let is_saved = |number: u32| Path::new(&directives).join(format!("snapshots/{number:012}.order")).exists();
    // Two snapshots in a row are whole without the entry between them, as in a restored store. The timing decides that.
    let mut count = 0;
    while count == 0 || is_saved(count - 1) {
        assert!(count < 60, "every directive gets a snapshot");
        for _ in 0..3 {
            count += 1;
            set_mode(&spoor.api, &format!("player{count}"), "hidden").await.json(200);
        }
        until("the second copy of the last directive", async || is_saved(count)).await;
    }
    spoor.stop().await;

    let name = format!("commits/{count:012}.order");
    let (last, sound) = (Path::new(&directives).join(&name), files(&directives));
    for damage in [|path: &Path| fs::remove_file(path), |path: &Path| fs::write(path, b"SPOR")] {
        damage(&last).unwrap();
        let report = run(&["verify", "--store", &store]).await;
        assert!(report.stdout.contains(&format!("orders/log/{name}")) && !report.status.success(), "{report:?}");
        spoor.restart().await;
        assert_eq!(mode(&spoor.api, &format!("player{count}")).await, "hidden");
        spoor.stop().await;
        fs::write(&last, &sound[&last]).unwrap();
    }

    fs::remove_dir_all(spoor.data_dir().join("nats")).unwrap();
    sound.keys().for_each(|path| fs::write(path, b"SPOR").unwrap());
    assert!(refusal(&["serve", "--data-dir", &data]).await.contains("orders/"));
}

#[tokio::test]
async fn more_directives_than_fit_one_message_reach_ingest() {
    let mut spoor = Serve::start(&HASTY).await;
    spoor.stop().await;
    // As version 0.1.0 stores them, which is quicker than to give each.
    let directives = spoor.data_dir().join("store/orders");
    fs::create_dir_all(&directives).unwrap();
    for number in 1..=25_000 {
        let directive =
            json!({"version": 1, "order": {"privacy": {"player": format!("{number:032x}"), "mode": "hidden"}}});
        fs::write(directives.join(format!("{number:012}.json")), directive.to_string()).unwrap();
    }
    spoor.restart().await;
    set_mode(&spoor.api, "eve", "untracked").await.json(200);
    spoor.restart().await;
    play(&spoor.api, "eve").await;
    spoor.api.verify_ended(&play(&spoor.api, "ada").await).await;
}
