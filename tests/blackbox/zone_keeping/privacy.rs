//! Hiding and erasure cover past alerts, and the names in zones.

use std::fs;

use spoor_tests::{Serve, run, until};

use super::*;
use crate::team::{guarded, signed_in, token};

/// A name that no other bytes spell by chance.
const NAME: &str = "Rumpelstiltskin";

async fn erase(api: &Api, path: &str) {
    let status = format!("/v1/erasures/{}", delete(api, path).await.json(202)["id"]);
    until("the erasure to finish", async || api.get(&status).await.json(200)["state"] == "done").await;
}

/// Every record and every object of the zones' log, as text. An object may be merged away meanwhile.
async fn stored(spoor: &Serve) -> String {
    let folders = ["commits", "snapshots"].map(|folder| spoor.data_dir().join("store/zones").join(folder));
    let log = folders.iter().flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
    let log = log.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == "zones"));
    let mut lines = String::new();
    for object in log.chain(spoor.objects("records")) {
        let outcome = run(&["inspect", object.to_str().unwrap()]).await;
        assert!(outcome.status.success() || !object.exists(), "{outcome:?}");
        lines += &outcome.stdout;
    }
    lines
}

#[tokio::test]
async fn a_player_who_is_hidden_or_erased_is_in_no_alert_and_no_zone() {
    let quick = ["--partitions", "1", "--upkeep-interval", "200ms", "--deletion-grace", "1s", "--purge-delay", "0s"];
    let spoor = guarded(&quick).await;
    let caller = async |flags: &[&str]| signed_in(&spoor.api, &token(flags).await.0);
    let (admin, member) = (&caller(&["--scope", "admin,ingest"]).await, &caller(&["--scope", "history"]).await);
    let revision = async |api: &Api, of: &str| api.get("/v1/revisions").await.json(200)[of].clone();
    let set = async |mode| {
        let request = admin.http.put(format!("{}/v1/players/{NAME}/privacy", admin.query));
        Answer::to(request.json(&json!({"mode": mode}))).await.json(200);
    };
    let excepted = async |api: &Api| api.get("/v1/zones/far").await.json(200)["except"].clone();

    let before = revision(member, "zones").await;
    let far = zone(json!({"instanceId": "8", "except": [NAME.to_uppercase(), "bo"]}));
    for (name, zone) in [("near", &zone(json!({}))), ("far", &far), ("gone", &far)] {
        put(admin, name, zone).await.json(200);
    }
    assert_eq!(delete(admin, "/v1/zones/gone").await.status, 204);
    assert_ne!(revision(member, "zones").await, before);
    let limited = caller(&["--scope", "history", "--instance", "7"]).await;
    assert_eq!(limited.get("/v1/zones/far").await.problem(404), limited.get("/v1/zones/gone").await.problem(404));
    assert_eq!(caller(&["--scope", "live"]).await.get("/v1/revisions").await.json(200).as_object().unwrap().len(), 1);

    let before = revision(member, "alerts").await;
    admin.send(&[mined(NAME, 2000), mined("ada", 1000)]).await;
    until_fired(member, "", &[NAME, "ada"]).await;
    until("another revision of the alerts", async || revision(member, "alerts").await != before).await;

    set("hidden").await;
    admin.send(&[mined(NAME, 0)]).await;
    until_fired(admin, "", &[NAME, "ada", NAME]).await;
    for (api, parameters) in [(member, ""), (member, "order=newest&limit=1"), (admin, "hidden=false")] {
        until_fired(api, parameters, &["ada"]).await;
    }
    assert_eq!([excepted(member).await, excepted(admin).await], [json!(["bo"]), far["except"].clone()]);
    until("the alerts to be stored", async || stored(&spoor).await.matches("alertId").count() >= 3).await;

    set("visible").await;
    erase(admin, &format!("/v1/players/{NAME}")).await;
    until_fired(admin, "", &["ada"]).await;
    assert_eq!(excepted(admin).await, json!(["bo"]));
    let left = stored(&spoor).await.to_lowercase();
    assert!(left.contains(r#""except":["bo"]"#) && !left.contains(&NAME.to_lowercase()), "{left}");
    // An admin may name them again.
    assert_eq!(
        [put(admin, "far", &far).await.json(200)["except"].clone(), excepted(admin).await]
            .map(|it| it == far["except"]),
        [true; 2]
    );

    erase(admin, "/v1/instances/7").await;
    until_fired(admin, "", &[]).await;
    assert!(!stored(&spoor).await.contains("alertId"));
    assert_eq!(zone_names(admin, "").await, ["far", "near"]);
}
