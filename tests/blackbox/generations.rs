//! Spoor tells a sender when it needs terrain and tags again, also one that has nothing to send.

use std::fs;

use serde_json::json;
use spoor_tests::{
    Answer, Api, Services, run,
    terrain::{RED, chunk, surface},
    until,
};

async fn generation(api: &Api) -> Option<String> {
    let request = api.events().query(&[("instance", "7")]).header("Spoor-Generations", "true");
    let answer = Answer::to(request).await;
    (answer.status == 200).then(|| answer.json(200)["generations"]["7"].as_str().map(str::to_owned)).flatten()
}

async fn until_renewed(api: &Api, known: &mut Option<String>) {
    until("a new generation", async || generation(api).await.is_some_and(|now| Some(now) != *known)).await;
    *known = generation(api).await;
}

#[tokio::test]
async fn each_kind_of_loss_in_nats_and_each_repair_of_terrain_begins_a_generation() {
    let mut services = Services::start_with(&["--partitions", "1"], &[("SPOOR_TERRAIN_INTERVAL", "100ms")]).await;
    let (api, nauvis) = (services.api(), surface("7", "nauvis"));
    let mut known = generation(&api).await;
    assert_eq!(api.post(&[chunk("7", 0, 0, RED)]).await.json(200), json!({"accepted": 1, "rejected": []}));
    api.until_charted(&nauvis, 1).await;
    assert!(known.is_some() && generation(&api).await == known);

    let streams = async_nats::jetstream::new(services.nats.connect().await);
    let tag = json!({"type": "tag", "instanceId": "7", "surface": "nauvis", "tagId": "1", "x": 0, "y": 0});
    for (nth, (stream, lost)) in (1..).zip([("SPOOR_TERRAIN_0", chunk("7", 9, 0, RED)), ("SPOOR_EVENTS_0", tag)]) {
        services.compactor.process.terminate().await;
        api.send(&[lost]).await;
        streams.get_stream(stream).await.unwrap().purge().await.unwrap();
        services.compactor.restart().await;
        until_renewed(&api, &mut known).await;
        api.send(&[chunk("7", nth, 0, RED)]).await;
        api.until_color(&nauvis, nth * 32, 0, Some(RED)).await;
        known = generation(&api).await;
    }

    // Chunks are dropped while a pack is damaged, so they are needed again also if the backup has that pack.
    let (folder, store) = (tempfile::tempdir().unwrap(), services.store.path().to_str().unwrap().to_owned());
    let backup = folder.path().to_str().unwrap();
    for (flags, chunks) in [(&["--from", backup][..], 4), (&[], 1)] {
        services.compactor.process.terminate().await;
        run(&["backup", "--store", &store, "--to", backup]).await.success();
        fs::remove_dir_all(format!("{store}/terrain/0/packs")).unwrap();
        run(&[&["repair", "--store", &store], flags].concat()).await.success();
        services.compactor.restart().await;
        until_renewed(&api, &mut known).await;
        api.send(&[chunk("7", 3, 0, RED)]).await;
        api.until_charted(&nauvis, chunks).await;
        known = generation(&api).await;
    }

    services.nats.wipe();
    services.nats.restart().await;
    until_renewed(&api, &mut known).await;
}
