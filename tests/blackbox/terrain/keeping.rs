//! Terrain through crashes, full streams, erasures, damage and backups.

use std::fs;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, Serve, Services, Walker, now_ms, run,
    terrain::{BLUE, GREEN, RED, chunk, dated, painted, surface},
    until,
};

use super::{QUICK, files, with};

pub async fn erase(api: &Api, path: &str) -> String {
    let answer = Answer::to(api.http.delete(format!("{}{path}", api.query))).await;
    assert_eq!(answer.status, 202, "{answer:?}");
    answer.header("location").unwrap().to_owned()
}

async fn dry_run(api: &Api, path: &str) -> Value {
    Answer::to(api.http.delete(format!("{}{path}dryRun=true", api.query))).await.json(200)
}

pub async fn until_done(api: &Api, location: &str) {
    until("the erasure to finish", async || api.get(location).await.json(200)["state"] == "done").await;
}

#[tokio::test]
async fn every_acknowledged_chunk_outlives_kills() {
    let (mut spoor, nauvis) = (Serve::start(&QUICK).await, surface("7", "nauvis"));
    for turn in 0..4 {
        spoor.api.deliver("host", turn as u64, &Vec::from_iter((0..40).map(|x| chunk("7", x, turn, RED)))).await;
        if turn % 2 == 1 {
            let is_folding = async || spoor.service.metric("spoor_terrain_written_bytes_total").await > 0.0;
            until("a pack to be written", is_folding).await;
        }
        spoor.restart().await;
    }
    spoor.api.until_charted(&nauvis, 160).await;
    assert_eq!(spoor.service.metric("spoor_compactor_stream_gaps_total").await, 0.0);
}

#[tokio::test]
async fn a_full_stream_of_terrain_refuses_chunks_and_never_positions() {
    let mut services = Services::start(&["--partitions", "1", "--stream-max-bytes", "16MiB"]).await;
    let (api, mut random) = (services.api(), StdRng::seed_from_u64(1));
    services.compactor.process.kill();
    // Noise does not compress, so these fill 16 MiB in nine requests.
    let noise = painted("7", 0, 0, |_, _| random.random());
    let filler = Vec::from_iter((0..1000).map(|nth| with(noise.clone(), json!({"x": nth % 4}))));
    let mut taken = 0;
    while api.post(&filler).await.status == 200 {
        taken += 1;
        assert!(taken < 10, "the stream has no limit");
    }

    let mut walker = Walker::new("ada", "7");
    let sent = [walker.walk(5), walker.walk(5)];
    api.send(&sent[0]).await;
    let mixed = Vec::from_iter(
        filler.into_iter().chain(sent[1].iter().map(|sample| json!(sample))).chain([chunk("7", 9, 0, BLUE)]),
    );
    let refused = Answer::to(api.marked("host", 1, &mixed)).await;
    assert!(refused.problem(503).contains("terrain") && refused.header("retry-after").is_some());

    services.compactor.restart().await;
    api.deliver("host", 1, &mixed).await;
    api.verify(&sent.concat()).await;
    api.until_color(&surface("7", "nauvis"), 9 * 32, 0, Some(BLUE)).await;
}

#[tokio::test]
async fn chunks_that_go_missing_from_their_stream_raise_the_alarm() {
    let mut services = Services::start(&["--partitions", "1"]).await;
    let (api, nauvis) = (services.api(), surface("7", "nauvis"));
    api.send(&[chunk("7", 0, 0, RED)]).await;
    api.until_charted(&nauvis, 1).await;
    services.compactor.process.kill();
    api.send(&[chunk("7", 1, 0, RED)]).await;
    let streams = async_nats::jetstream::new(services.nats.connect().await);
    streams.get_stream("SPOOR_TERRAIN_0").await.unwrap().purge().await.unwrap();
    api.send(&[chunk("7", 2, 0, BLUE)]).await;

    services.compactor.restart().await;
    api.until_color(&nauvis, 64, 0, Some(BLUE)).await;
    until("the gap to be counted", async || {
        services.compactor.metric("spoor_compactor_stream_gaps_total").await == 1.0
    })
    .await;
}

#[tokio::test]
async fn erasing_a_surface_or_an_instance_hides_its_terrain_at_once_and_leaves_no_byte() {
    let mut services = Services::start(&["--partitions", "1"]).await;
    let (api, [nauvis, gleba, other]) =
        (services.api(), [("7", "nauvis"), ("7", "gleba"), ("8", "nauvis")].map(|(id, name)| surface(id, name)));
    let on_gleba = |x| with(chunk("7", x, 0, GREEN), json!({"surface": "gleba"}));
    let earlier = |event| dated(event, now_ms() - 2 * 3_600_000);
    api.send(&[earlier(chunk("7", 0, 0, RED)), earlier(on_gleba(0)), chunk("8", 0, 0, BLUE)]).await;
    api.until_charted(&gleba, 1).await;
    for (path, chunks) in [("instances/7?", 2), ("instances/7?from=-1h&", 0), ("instances/7/surfaces/gleba?", 1)] {
        assert_eq!(dry_run(&api, &format!("/v1/{path}")).await["chunks"], chunks, "{path}");
    }

    services.compactor.process.kill();
    api.send(&[on_gleba(1)]).await;
    let location = erase(&api, &gleba).await;
    assert_eq!(dry_run(&api, "/v1/instances/7?").await["chunks"], 1);
    assert_eq!(api.color_at(&gleba, 0, 0, 0).await, Ok(None));
    assert_eq!(api.get(&location).await.json(200)["state"], "pending");
    api.send(&[on_gleba(2)]).await;
    services.compactor.restart().await;
    until_done(&api, &location).await;
    assert_eq!(api.until_charted(&gleba, 1).await["bounds"]["left"], 64);

    until_done(&api, &erase(&api, "/v1/instances/7?from=-1h").await).await;
    assert_eq!(api.color_at(&nauvis, 0, 0, 0).await, Ok(Some(RED)), "it was charted before that hour");
    until_done(&api, &erase(&api, "/v1/instances/7").await).await;
    assert_eq!(files(services.store.path().join("terrain/0/packs")).len(), 1);
    for atlas in files(services.store.path().join("terrain/0/atlases")) {
        assert!(!run(&["inspect", atlas.to_str().unwrap()]).await.success().contains("gleba"));
    }
    assert_eq!(api.color_at(&nauvis, 0, 0, 0).await, Ok(None));
    assert_eq!(api.color_at(&other, 0, 0, 0).await, Ok(Some(BLUE)));
}

#[tokio::test]
async fn a_world_takes_its_terrain_along_when_it_is_erased_or_expires() {
    let flags = ["--retention", "30d", "--upkeep-interval", "200ms"];
    let (Serve { api, .. }, nauvis) = (&Serve::start(&[&QUICK[..], &flags].concat()).await, surface("7", "nauvis"));
    let (world, day_ms) = (|id: &str| format!("{nauvis}?world={id}"), 86_400_000);
    for (id, age_ms) in [("ancient", 60 * day_ms), ("old", 40 * day_ms), ("new", day_ms)] {
        let then = json!({"timeMs": now_ms() - age_ms});
        let heartbeat = json!({"type": "heartbeat", "instanceId": "7", "worldId": id});
        api.send(&[with(heartbeat, then.clone()), with(chunk("7", 0, 0, RED), then)]).await;
        api.until_color(&world(id), 0, 0, Some(RED)).await;
    }
    api.until_color(&world("ancient"), 0, 0, None).await;
    until_done(api, &erase(api, "/v1/instances/7?world=old").await).await;
    assert_eq!(api.color_at(&world("old"), 0, 0, 0).await, Ok(None));
    assert_eq!(api.color_at(&nauvis, 0, 0, 0).await, Ok(Some(RED)));
}

#[tokio::test]
async fn verify_names_damaged_terrain_and_a_backup_brings_it_back_without_what_was_erased() {
    let mut spoor = Serve::start(&[&QUICK[..], &["--partitions", "1"]].concat()).await;
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    let verify = async |store: &str| run(&["verify", "--store", store, "--json"]).await;
    let [kept, erased] = ["7", "8"].map(|instance| surface(instance, "nauvis"));
    spoor.api.send(&[chunk("7", 0, 0, RED), chunk("7", 50, 0, RED), chunk("8", 0, 0, BLUE)]).await;
    spoor.api.until_charted(&erased, 1).await;
    let printed = run(&["backup", "--store", &store, "--to", &backup]).await.success();
    assert!(printed.contains("terrain of 2 surfaces: 3 chunks"), "{printed}");
    assert_eq!(serde_json::from_str::<Value>(&verify(&backup).await.success()).unwrap()["terrain"]["chunks"], 3);
    until_done(&spoor.api, &erase(&spoor.api, "/v1/instances/8").await).await;
    spoor.stop().await;

    let [pack] = &files(spoor.data_dir().join("store/terrain/0/packs"))[..] else { panic!("one pack should be left") };
    let mut bytes = fs::read(pack).unwrap();
    bytes[9] ^= 1;
    fs::write(pack, bytes).unwrap();
    let (outcome, name) = (verify(&store).await, pack.file_name().unwrap().to_str().unwrap());
    assert!(!outcome.status.success() && outcome.stdout.contains(name), "{}", outcome.stdout);
    let elsewhere = format!("{backup}-2");
    assert!(run(&["backup", "--store", &store, "--to", &elsewhere]).await.stderr.contains(name));
    run(&["backup", "--store", &store, "--to", &elsewhere, "--skip-damaged"]).await.success();
    verify(&elsewhere).await.success();

    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    verify(&store).await.success();
    spoor.restart().await;
    assert_eq!(spoor.api.color_at(&erased, 0, 0, 0).await, Ok(None));
    spoor.api.send(&[chunk("7", 1, 0, GREEN)]).await;
    spoor.api.until_charted(&kept, 3).await;
    assert_eq!(spoor.api.color_at(&kept, 0, 1600, 0).await, Ok(Some(RED)));
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&verify(&backup).await.success()).unwrap()["terrain"]["surfaces"], 1);
}

#[tokio::test]
async fn damage_is_not_drawn_over_and_a_restore_replaces_only_the_damaged_surface() {
    let mut spoor = Serve::start(&[&QUICK[..], &["--partitions", "1"]].concat()).await;
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    let (packs, [damaged, newer]) =
        (spoor.data_dir().join("store/terrain/0/packs"), ["7", "8"].map(|id| surface(id, "nauvis")));
    spoor.api.send(&[chunk("7", 0, 0, RED)]).await;
    spoor.api.until_charted(&damaged, 1).await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.api.send(&[chunk("7", 1, 0, RED)]).await;
    spoor.api.until_charted(&damaged, 2).await;
    files(packs).into_iter().for_each(|pack| fs::remove_file(pack).unwrap());
    assert!(spoor.api.get(&format!("{damaged}/tiles/0/0/0.png")).await.problem(500).contains(".tiles: it is missing"));

    spoor.api.send(&[chunk("7", 2, 0, BLUE), chunk("8", 0, 0, BLUE)]).await;
    spoor.api.until_color(&newer, 0, 0, Some(BLUE)).await;
    assert!(!run(&["verify", "--store", &store]).await.status.success());
    assert!(!run(&["backup", "--store", &store, "--to", &backup]).await.status.success());

    spoor.stop().await;
    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    run(&["verify", "--store", &store]).await.success();
    spoor.restart().await;
    spoor.api.until_charted(&damaged, 1).await;
    assert_eq!(spoor.api.color_at(&newer, 0, 0, 0).await, Ok(Some(BLUE)));
}

#[tokio::test]
async fn a_store_that_has_lost_its_atlases_is_at_fault_and_cannot_empty_its_backup() {
    let (mut spoor, nauvis) =
        (Serve::start(&[&QUICK[..], &["--partitions", "1"]].concat()).await, surface("7", "nauvis"));
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    let chart = async |spoor: &Serve, count: i32| {
        for x in 0..count {
            spoor.api.send(&[chunk("7", x, 0, RED)]).await;
            spoor.api.until_charted(&nauvis, x as u64 + 1).await;
        }
    };
    chart(&spoor, 2).await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.stop().await;
    fs::remove_dir_all(spoor.data_dir().join("store/terrain/0/atlases")).unwrap();
    assert!(run(&["verify", "--store", &store]).await.stdout.contains(".atlas: it is missing"));

    let data = spoor.data_dir().to_str().unwrap();
    let refusal = run(&["serve", "--listen", "127.0.0.1:0", "--partitions", "1", "--data-dir", data]).await.failure();
    assert!(refusal.contains("has lost the end of the atlases"), "{refusal}");

    // Without NATS to notice, its numbers catch up with the backup's.
    fs::remove_dir_all(spoor.data_dir().join("nats")).unwrap();
    spoor.restart().await;
    chart(&spoor, 3).await;
    let refused = run(&["backup", "--store", &store, "--to", &backup]).await;
    assert!(!refused.status.success() && refused.stderr.contains("has lost the terrain"), "{}", refused.stderr);
    run(&["backup", "--store", &store, "--to", &backup, "--skip-damaged"]).await.success();
    assert!(run(&["verify", "--store", &backup]).await.success().contains("2 chunks"));
}

#[tokio::test]
async fn a_surface_that_nobody_stood_on_can_be_erased_and_a_first_chunk_reopens_no_erasure() {
    let mut services = Services::start(&["--partitions", "1"]).await;
    let (api, nauvis) = (services.api(), surface("7", "nauvis"));
    let earlier = erase(&api, "/v1/instances/7").await;
    until_done(&api, &earlier).await;
    services.compactor.process.kill();
    api.send(&[chunk("7", 0, 0, RED)]).await;
    assert_eq!(api.get(&earlier).await.json(200)["state"], "done");
    services.compactor.restart().await;
    api.until_charted(&nauvis, 1).await;

    let erase = async |more: &[&str]| run(&[&["erase", "--url", &api.query, "--instance", "7"], more].concat()).await;
    assert!(erase(&["--surface", "gleba", "--yes"]).await.failure().contains("no surface of instance 7"));
    assert!(erase(&["--dry-run"]).await.success().ends_with("of play, and 1 chunk of terrain.\n"));
    assert!(erase(&["--dry-run", "--from", "-1h"]).await.success().ends_with("of play, and 1 chunk of terrain.\n"));
    assert!(!erase(&["--dry-run", "--to", "-1h"]).await.success().contains("terrain"));
    erase(&["--surface", "nauvis", "--yes"]).await.success();
    api.until_color(&nauvis, 0, 0, None).await;
}

#[tokio::test]
async fn a_damaged_atlas_makes_a_dry_run_partial_and_stops_no_erasure() {
    let mut spoor = Serve::start(&[&QUICK[..], &["--partitions", "1"]].concat()).await;
    spoor.api.send(&[chunk("7", 0, 0, RED)]).await;
    spoor.api.until_charted(&surface("7", "nauvis"), 1).await;
    spoor.stop().await;
    let atlases = files(spoor.data_dir().join("store/terrain/0/atlases"));
    atlases.into_iter().for_each(|atlas| fs::write(atlas, "not an atlas").unwrap());
    spoor.restart().await;

    let counts = dry_run(&spoor.api, "/v1/instances/7?").await;
    assert_eq!((&counts["chunks"], &counts["partial"]), (&json!(0), &json!(true)));
    erase(&spoor.api, "/v1/instances/7").await;
}
