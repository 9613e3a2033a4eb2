//! Services that have had no work for half a minute leave the store alone, and still notice what happens to it.

use std::time::Duration;

use spoor_tests::terrain::{BLUE, RED, chunk, surface};
use tokio::time::sleep;

use super::*;
use crate::team::{guarded, signed_in, token};

/// No service rests sooner, so the patience of a wait for that starts here.
pub const AWAKE_FOR: Duration = Duration::from_secs(30);
/// One that is awake reads the store every 2 s, and fanout asks for its delayed viewers every 5 s.
const QUIET: Duration = Duration::from_secs(6);

#[tokio::test]
async fn heartbeats_retention_probes_and_a_public_delay_leave_the_store_alone_and_its_loss_shows_without_a_question() {
    let upkeep = ["--retention", "90d", "--upkeep-interval", "1s", "--deletion-grace", "1s"];
    let spoor = guarded(&[&HASTY[..], &upkeep, &["--anonymous", "live", "--public-delay", "1h"]].concat()).await;
    let [store, disk] = ["store", "disk"].map(|name| inside(spoor.data_dir(), name));
    let (api, nauvis) = (&signed_in(&spoor.api, &token(&["--scope", "ingest,admin"]).await.0), surface("7", "nauvis"));
    let mut sent = play(api, "ada").await;
    play(api, "gone").await;
    api.send(&[chunk("7", 0, 0, RED)]).await;
    let erasure = Answer::to(api.http.delete(format!("{}/v1/players/gone", api.query))).await.json(202);
    let status = format!("/v1/erasures/{}", erasure["id"]);
    until("the erasure", async || api.get(&status).await.text().contains(r#""done""#)).await;

    sleep(AWAKE_FOR).await;
    until("the store to be left alone", async || {
        let before = spoor.service.metric("spoor_store_requests_total").await;
        api.send(&[json!({"type": "heartbeat", "instanceId": "7"})]).await;
        api.get("/v1/revisions").await.json(200);
        until_ready(&spoor.service).await;
        sleep(QUIET).await;
        spoor.service.metric("spoor_store_requests_total").await == before
    })
    .await;
    run(&["verify", "--store", &store]).await.success();

    fs::rename(&store, &disk).unwrap();
    until_refusing(&spoor.service, "is empty").await;
    fs::rename(&disk, &store).unwrap();
    until_ready(&spoor.service).await;
    sent.append(&mut play(api, "bo").await);
    api.send(&[chunk("7", 1, 0, BLUE)]).await;
    api.verify_ended(&sent).await;
    api.until_color(&nauvis, 32, 0, Some(BLUE)).await;
}
