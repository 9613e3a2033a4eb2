//! `spoor zone`.

use spoor_tests::{Process, Reply, Serve, Webhook, spoor, until};

use super::*;

#[tokio::test]
async fn a_zone_is_added_changed_tested_and_removed_and_its_alerts_are_listed() {
    let flags = [&Webhook::ALLOW[..], &["--partitions", "1"]].concat();
    let (server, hook) = tokio::join!(Serve::start(&flags), Webhook::start());
    let api = &server.api;
    let start = |words: &str| Process::spawn(spoor(&["zone"]).args(words.split(' ')).env("SPOOR_URL", &api.query));
    let run = async |words: &str| start(words).finish().await;
    api.send(&[json!({"type": "heartbeat", "instanceId": "7", "instanceName": "Home"}), mined("early", 9000)]).await;
    until("the instance", async || api.get("/v1/instances").await.text().contains("nauvis")).await;

    let mut adding = start("add reactor --instance home --area -5,0,10,10 --except cy,di --cooldown 5m --webhook -");
    adding.write(&format!("{}\n", hook.url));
    let added = adding.finish().await.success();
    assert!(added.contains("watches -5,0,10,10 on nauvis of Home (id 7) for enter, camera, removal"), "{added}");
    assert!(run("add reactor --instance 7 --area 0,0,1,1").await.failure().contains("`spoor zone set` changes it"));
    assert!(run("set raector --on enter").await.failure().contains("there is no zone"));
    assert!(run("set reactor --on leave").await.failure().contains("unknown trigger"));
    for variable in ["SPOOR_INSTANCE", "SPOOR_WEBHOOK"] {
        let mut set = spoor(&["zone", "set", "reactor", "--min-count", "5", "--url", &api.query]);
        let refusal = Process::spawn(set.env(variable, &hook.url)).finish().await.failure();
        assert!(refusal.contains(&format!("{variable} is set")), "{refusal}");
    }
    let changed: Value =
        serde_json::from_str(&run("set reactor --on removal --cooldown none --json").await.success()).unwrap();
    let expected = json!({
        "name": "reactor", "instanceId": "7", "surface": "nauvis", "area": [-5.0, 0.0, 10.0, 10.0], "on": ["removal"],
        "except": ["cy", "di"], "webhook": {"format": "json"},
    });
    assert_eq!(changed, expected);
    let words = |table: String| Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace()).join(" ");
    assert_eq!(
        words(run("list --instance Home").await.success()),
        "reactor Home nauvis -5,0,10,10 removal except cy, di json"
    );

    assert!(run("test reactor").await.success().contains("was delivered"));
    hook.answer_once(Reply::status(500));
    assert!(run("test reactor").await.failure().contains("500"));
    api.send(&[mined("ada", 0)]).await;
    until_fired(api, "", &["ada"]).await;
    let row = words(run("alerts reactor --instance home").await.success());
    assert!(row.contains("reactor ada removal of 1") && row.contains(" Home nauvis 5,5 http://"), "{row}");

    let elsewhere = run("add gate --instance Hoem --area 0,0,1,1").await;
    assert!(elsewhere.stderr.contains("warning: taking \"Hoem\" for an id"), "{elsewhere:?}");
    assert!(run("set reactor --webhook none").await.success().contains("It has no webhook"));
    run("remove reactor").await.success();
    assert!(run("remove reactor").await.failure().contains("no zone of this name"));
    assert_eq!(zone_names(api, "").await, ["gate"]);
}
