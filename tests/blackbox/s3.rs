//! The store on a real S3 server.

use serde_json::json;
use spoor_tests::{
    Answer, Minio, Nats, Process, Serve, Service, Walker,
    cluster::{Proxy, Weather},
    positions, spoor,
    terrain::{BLUE, RED, chunk, surface},
    until,
};

async fn serve_on(minio: &Minio) -> Serve {
    Serve::start_with(|command| {
        command.args(["--store", &format!("s3://{}/cluster/one", Minio::BUCKET)]).envs(minio.environment());
    })
    .await
}

async fn segments(minio: &Minio, extension: &str) -> usize {
    let is_one = |key: &&String| key.starts_with("cluster/one/minimap_player_positions/") && key.ends_with(extension);
    minio.keys().await.iter().filter(is_one).count()
}

#[tokio::test]
async fn history_lies_in_the_bucket_and_another_machine_serves_it() {
    let minio = Minio::start().await;
    let mut first = serve_on(&minio).await;
    let mut walkers = Walker::crowd(9, 3);
    let sent = Walker::walk_all(&mut walkers, 200);
    first.api.send(&sent[..900]).await;
    first.restart().await;
    first.api.send(&sent[900..]).await;
    first.api.send(&Walker::leave_all(&walkers)).await;
    until("the segments", async || segments(&minio, ".track").await == 3).await;
    let served = first.api.verify_ended(&sent).await;
    first.stop().await;
    assert_eq!(segments(&minio, ".positions").await, 3);
    assert!(minio.keys().await.iter().all(|key| key.starts_with("cluster/one/")));
    assert_eq!(first.objects("track").len(), 0, "nothing goes to the local disk");

    let second = serve_on(&minio).await;
    assert_eq!(second.api.paths("").await, served);
    let download = second.api.get("/v1/instances/1/surfaces/nauvis/positions").await;
    assert_eq!(positions::read(&download.body).len(), 3);
}

#[tokio::test]
async fn events_are_accepted_during_an_outage_and_stored_after_it() {
    let mut minio = Minio::start().await;
    let spoor = serve_on(&minio).await;
    minio.process.kill();
    let mut ada = Walker::new("ada", "7");
    let sent = ada.walk(200);
    spoor.api.send(&sent).await;
    spoor.api.send(&[ada.leave()]).await;

    minio.restart().await;
    until("the segment", async || segments(&minio, ".track").await > 0).await;
    assert_eq!(spoor.api.verify_ended(&sent).await.len(), 1);
}

#[tokio::test]
async fn a_wrong_bucket_or_secret_stops_the_start_and_the_secret_is_not_shown() {
    let minio = Minio::start().await;
    for (bucket, secret) in [("missing", None), (Minio::BUCKET, Some("not-the-secret"))] {
        let store = format!("s3://{bucket}");
        let mut serve = spoor(&["serve", "--listen", "127.0.0.1:0", "--data-dir", "data", "--store", &store]);
        serve.envs(minio.environment()).envs(secret.map(|secret| ("AWS_SECRET_ACCESS_KEY", secret)));
        let error = Process::spawn(&mut serve).finish().await.failure();
        assert!(error.contains(&format!("/{bucket}/")) && !error.contains("not-the-secret"), "{error}");
    }
}

#[tokio::test]
async fn a_backup_goes_from_bucket_to_folder_to_bucket_and_is_restored_there() {
    let (minio, folder) = (Minio::start().await, tempfile::TempDir::new().unwrap());
    let run =
        async |arguments: &[&str]| Process::spawn(spoor(arguments).envs(minio.environment())).finish().await.success();
    let [store, backup, restored] = ["cluster/one", "backup", "two"].map(|key| format!("s3://{}/{key}", Minio::BUCKET));
    let folder = folder.path().to_str().unwrap();
    let mut first = serve_on(&minio).await;
    let mut walkers = Walker::crowd(3, 3);
    let sent = Walker::walk_all(&mut walkers, 100);
    first.api.send(&sent).await;
    first.api.send(&Walker::leave_all(&walkers)).await;
    until("the commits", async || run(&["verify", "--store", &store]).await.contains("3 sessions")).await;

    run(&["backup", "--store", &store, "--to", folder]).await;
    first.stop().await;
    assert!(run(&["backup", "--store", folder, "--to", &backup]).await.contains("Copied 3 segments"));
    assert!(run(&["backup", "--store", &store, "--to", &backup]).await.contains("Copied 0 segments"));
    run(&["restore", "--from", &backup, "--store", &restored]).await;
    run(&["verify", "--store", &restored]).await;
    let second = Serve::start_with(|command| {
        command.args(["--store", &restored]).envs(minio.environment());
    });
    second.await.api.verify_ended(&sent).await;
}

#[tokio::test]
async fn terrain_is_redrawn_in_the_bucket_and_another_machine_serves_it() {
    let (minio, nauvis) = (Minio::start().await, surface("7", "nauvis"));
    let mut first = serve_on(&minio).await;
    for (count, event) in [(1, chunk("7", 0, 0, RED)), (2, chunk("7", 1, 0, BLUE))] {
        first.api.send(&[event]).await;
        first.api.until_charted(&nauvis, count).await;
    }
    first.stop().await;

    let second = serve_on(&minio).await;
    second.api.until_color(&nauvis, 0, 0, Some(RED)).await;
    assert_eq!(second.api.color_at(&nauvis, 3, 32, 0).await, Ok(Some(BLUE)));
}

/// Every kind of object is created in this weather, and each ends up in the store once.
async fn create_everything_while(weather: Weather) {
    let (minio, store) = (Minio::start().await, format!("s3://{}", Minio::BUCKET));
    let proxy = Proxy::before(&minio).await;
    let mut first = Serve::start_with(|command| {
        command.args(["--store", &store, "--partitions", "1", "--terrain-interval", "100ms"]);
        command.envs(minio.environment()).env("AWS_ENDPOINT", proxy.url());
    })
    .await;
    proxy.set(weather);
    let (api, nauvis, mut ada) = (&first.api, surface("7", "nauvis"), Walker::new("ada", "7"));
    let sent = ada.walk(100);
    api.send(&sent).await;
    api.send(&[ada.leave(), chunk("7", 0, 0, RED)]).await;
    api.until_charted(&nauvis, 1).await;
    for id in 1..=2 {
        let directive = Answer::to(api.http.delete(format!("{}/v1/players/p{id}", api.query))).await;
        assert_eq!(directive.json(202)["id"], id, "a directive was stored twice");
    }
    first.stop().await;

    let verified = Process::spawn(spoor(&["verify", "--store", &store]).envs(minio.environment())).finish().await;
    assert!(verified.success().contains("1 session"));
    let second = Serve::start_with(|command| {
        command.args(["--store", &store, "--partitions", "1"]).envs(minio.environment());
    })
    .await;
    assert_eq!(second.api.verify_ended(&sent).await.len(), 1);
    second.api.until_color(&nauvis, 0, 0, Some(RED)).await;
    assert_eq!(second.api.get("/v1/erasures/3").await.status, 404);
    for extension in ["track", "positions", "commit", "atlas", "tiles", "order"] {
        assert!(proxy.has_hit_a(extension), "no create of a .{extension} was hit");
    }
}

#[tokio::test]
async fn a_create_that_gets_409_is_repeated() {
    create_everything_while(Weather::Conflicting).await;
}

#[tokio::test]
async fn a_create_that_landed_and_got_500_counts_once() {
    create_everything_while(Weather::FailingOnceCreated).await;
}

#[tokio::test]
async fn a_query_with_a_mistyped_bucket_or_prefix_exits_and_leaves_the_directives_in_nats_alone() {
    let (minio, nats) = (Minio::start().await, Nats::start().await);
    let service = |name, store: &str| {
        let mut command = spoor(&[name, "--nats-url", &nats.url(), "--partitions", "1", "--store", store]);
        command.envs(minio.environment());
        command
    };
    let mut right = Service::start(service("serve", "s3://spoor/one")).await;
    let put = spoor_tests::http_client().put(format!("{}/v1/players/eve/privacy", right.url));
    Answer::to(put.json(&json!({"mode": "untracked"}))).await.json(200);
    right.process.terminate().await.success();

    for (store, named) in [("s3://sporo/one", "sporo"), ("s3://spoor/oen", "oen")] {
        let error = Process::spawn(service("query", store).args(["--listen", "127.0.0.1:0"])).finish().await.failure();
        assert!(error.contains(named), "{error}");
    }
    // An ingest knows the directives from NATS alone.
    let ingest = Service::start(spoor(&["ingest", "--nats-url", &nats.url(), "--partitions", "1"])).await;
    let api = spoor_tests::Api::new(&ingest.url, &ingest.url, &ingest.url);
    api.deliver("eve", 1, &Walker::new("eve", "7").walk(5)).await;
    assert_eq!(ingest.metric(r#"withheld_total{reason="untracked"}"#).await, 5.0);
}

#[tokio::test]
async fn no_event_is_taken_while_a_holder_at_rest_may_still_answer() {
    let (minio, store) = (Minio::start().await, format!("s3://{}", Minio::BUCKET));
    let flags = ["--partitions", "1", "--store", &store];
    let mut first = Serve::start_with(|command| _ = command.args(flags).envs(minio.environment())).await;
    tokio::time::sleep(crate::slips::resting::AWAKE_FOR).await;
    until("the sign of rest", async || minio.keys().await.iter().any(|key| key.ends_with(".rest"))).await;
    // To a newcomer, it is the same as one that has yet to look.
    first.service.process.kill();

    let (data, url) = (tempfile::TempDir::new().unwrap(), format!("http://127.0.0.1:{}", spoor_tests::port::reserve()));
    let mut second =
        spoor(&["serve", "--listen", &url["http://".len()..], "--data-dir", data.path().to_str().unwrap()]);
    let mut second = Process::spawn(second.args(flags).envs(minio.environment()));
    let api = spoor_tests::Api::new(&url, &url, &url);
    let sent = Walker::new("ada", "7").walk(5);
    second.wait_for_output("the long wait", |it| it.stderr().contains("three minutes").then_some(())).await;
    for _ in 0..20 {
        Answer::to(api.marked("game", 1, &sent)).await.problem(503);
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!(api.get("/healthz").await.status, 200);
    assert!(api.get("/readyz").await.problem(503).contains("another NATS wrote"));
    api.get("/v1/paths").await.problem(503);
}
