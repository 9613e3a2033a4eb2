//! Delivering alerts to a mock webhook, and what the status says when that fails.

use std::time::Duration;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Call, Reply, Serve, Services, Webhook, eventually, run, until};

use crate::team::{guarded, signed_in, token};

/// Puts a zone round the origin of an instance.
async fn put_zone(api: &Api, name: &str, instance: &str, url: &str, format: &str) {
    let webhook = json!({"url": url, "format": format});
    let zone = json!({"instanceId": instance, "surface": "nauvis", "area": [-9, -9, 9, 9], "on": ["enter"], "webhook": webhook});
    Answer::to(api.http.put(format!("{}/v1/zones/{name}", api.query)).json(&zone)).await.json(200);
}

fn inside(player: &str, instance: &str) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": 1, "y": 2})
}

async fn trial(api: &Api, zone: &str) -> Value {
    Answer::to(api.http.post(format!("{}/v1/zones/{zone}/test", api.query))).await.json(200)
}

/// Waits until each trouble has the words that are given for it. A game that has gone quiet is none.
async fn until_troubles(api: &Api, expected: &[&str]) -> Value {
    eventually(&format!("the troubles {expected:?}"), async || {
        let status = api.get("/v1/status?silentAfter=1h").await.json(200);
        assert!(!status.to_string().contains(Webhook::SECRET), "{status}");
        let troubles = status["troubles"].as_array().unwrap();
        let has = |(trouble, words): (&Value, &&str)| {
            format!("{}: {}", trouble["subject"], trouble["problem"]).replace('"', "").contains(words)
        };
        if troubles.len() == expected.len() && troubles.iter().zip(expected).all(has) {
            Ok(status)
        } else {
            Err(status.to_string())
        }
    })
    .await
}

fn contents(calls: &[Call]) -> String {
    calls.iter().map(|call| format!("{}\n", call.body["content"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn discord_is_asked_again_after_its_wait_names_stay_text_and_a_raid_takes_a_few_messages() {
    let (hook, slow, proxy) = (Webhook::start().await, Webhook::start().await, Webhook::start().await);
    let spoor = Serve::start_with(|command| {
        command.args(Webhook::ALLOW).args(["--map-url", "https://map.example/spoor"]);
        command.env("HTTP_PROXY", &proxy.url).env("ALL_PROXY", &proxy.url);
    })
    .await;
    slow.answer(Reply::silence());
    hook.answer_once(Reply::status(429).json(json!({"retry_after": 1.2, "global": false})));
    put_zone(&spoor.api, "reactor", "7", &format!("{}?thread_id=5", hook.url), "discord").await;
    put_zone(&spoor.api, "other", "7", &slow.url, "discord").await;

    let named = json!({"type": "heartbeat", "instanceId": "7", "instanceName": "*Home*"});
    spoor.api.send(&[named, inside("@everyone **x** <@1> http://a.example", "7")]).await;
    let calls = hook.until("a second attempt", |calls| calls.len() == 2).await;
    assert!(calls[1].at - calls[0].at >= Duration::from_millis(1200), "{calls:?}");
    assert_eq!(calls[0].body, calls[1].body);
    let said = r"\@everyone \*\*x\*\* \<\@1\> http\:\/\/a\.example entered zone reactor at 1, 2 on nauvis of \*Home\* (id 7), <t:";
    let content = contents(&calls[..1]);
    assert!(content.starts_with(said) && content.contains("(<https://map.example/spoor/#instance=7&"), "{content}");

    let raiders = Vec::from_iter((0..200).map(|number| format!("aRaiderNumber{number:03}")));
    spoor.api.send(&Vec::from_iter(raiders.iter().map(|name| inside(name, "7")))).await;
    let calls = hook.until("every raider", |calls| raiders.iter().all(|name| contents(calls).contains(name))).await;
    assert!(calls.len() <= 2 + 6, "{calls:?}");
    for call in &calls {
        assert!(call.target.ends_with("?thread_id=5&wait=true"), "{call:?}");
        assert!(call.body["content"].as_str().unwrap().chars().count() <= 2000, "{call:?}");
        assert_eq!(call.body["allowed_mentions"], json!({"parse": []}));
    }
    assert!(proxy.calls().is_empty(), "{:?}", proxy.calls());
}

#[tokio::test]
async fn a_404_is_given_up_and_shown_through_a_restart_until_a_trial_or_another_webhook() {
    let (hook, other) = (Webhook::start().await, Webhook::start().await);
    let mut spoor = Serve::start_with(|command| {
        command.args(Webhook::ALLOW).env("SPOOR_LOG", "debug");
    })
    .await;
    hook.answer(Reply::status(404).json(json!({"message": hook.url, "code": 10015})));
    put_zone(&spoor.api, "reactor", "7", &hook.url, "json").await;
    // A trial that fails gives nothing up, so the first alert is still tried.
    assert_eq!(trial(&spoor.api, "reactor").await["status"], 404);
    for (player, dropped) in [("ada", "dropped lately: 1"), ("bo", "dropped lately: 2")] {
        spoor.api.send(&[inside(player, "7")]).await;
        until_troubles(&spoor.api, &[dropped]).await;
    }
    assert_eq!(Vec::from_iter(hook.calls().iter().map(|call| call.body["playerId"].clone())), ["", "ada"]);
    let status = run(&["status", "--url", &spoor.api.query]).await;
    assert!(!status.status.success() && status.stdout.contains("Zone reactor: Its webhook is gone (404"), "{status:?}");
    let tried = run(&["zone", "test", "reactor", "--url", &spoor.api.query]).await;
    assert!(!tried.status.success() && format!("{tried:?}").contains("404 Not Found"), "{tried:?}");
    until("the metric", async || spoor.service.metric("troubles{state=\"given_up\"}").await == 1.0).await;
    assert_eq!(spoor.service.metric("dropped_alerts_total{reason=\"given_up\"}").await, 2.0);
    let told = [spoor.service.get("/metrics").await.text(), spoor.service.process.stderr(), format!("{tried:?}")];
    assert!(told.iter().all(|text| !text.contains(Webhook::SECRET)), "{told:?}");

    spoor.stop().await;
    spoor.restart().await;
    until_troubles(&spoor.api, &["given up"]).await;
    hook.answer(Reply::status(200));
    run(&["zone", "test", "reactor", "--url", &spoor.api.query]).await.success();
    until_troubles(&spoor.api, &[]).await;
    spoor.api.send(&[inside("cy", "7")]).await;
    let of = |calls: &[Call], player: &str| calls.iter().find(|call| call.body["playerId"] == player).cloned();
    let calls = hook.until("cy's alert", |calls| of(calls, "cy").is_some()).await;
    assert!(calls.iter().any(|call| call.body["trigger"] == "test" && call.status == 200), "{calls:?}");
    let listed = eventually("cy's alert in the list", async || {
        let answer = spoor.api.get("/v1/alerts?player=cy").await.json(200);
        answer["alerts"].get(0).cloned().ok_or(answer.to_string())
    })
    .await;
    let body = of(&calls, "cy").unwrap().body;
    for field in ["alertId", "zone", "trigger", "playerId", "instanceId", "surface", "x", "y", "timeMs", "link"] {
        assert!(!body[field].is_null() && body[field] == listed[field], "{field}: {body} {listed}");
    }

    hook.answer(Reply::status(404));
    spoor.api.send(&[inside("di", "7")]).await;
    until_troubles(&spoor.api, &["given up"]).await;
    put_zone(&spoor.api, "reactor", "7", &other.url, "json").await;
    until_troubles(&spoor.api, &[]).await;
    spoor.api.send(&[inside("ed", "7")]).await;
    other.until("ed's alert", |calls| of(calls, "ed").is_some()).await;
}

#[tokio::test]
async fn a_redirect_is_a_failure_that_only_the_instances_moderators_are_told_of() {
    let (hook, elsewhere) = (Webhook::start().await, Webhook::start().await);
    let server = guarded(&Webhook::ALLOW).await;
    let client = async |flags: &[&str]| signed_in(&server.api, &token(flags).await.0);
    let admin = client(&["--scope=admin", "--scope=ingest"]).await;
    hook.answer(Reply::status(307).header("location", &elsewhere.url));
    put_zone(&admin, "reactor", "7", &hook.url, "discord").await;
    let tried = trial(&admin, "reactor").await;
    assert_eq!((&tried["delivered"], &tried["status"]), (&json!(false), &json!(307)), "{tried}");

    admin.send(&[inside("ada", "7")]).await;
    let failing = [
        "Zone reactor: Its webhook answered 307 Temporary Redirect, and a redirect is not followed. Alerts that wait: 1.",
    ];
    let status = until_troubles(&client(&["--scope=moderate", "--instance=7"]).await, &failing).await;
    assert_eq!([&status["troubles"][0]["kind"], &status["troubles"][0]["instanceId"]], ["webhook", "7"]);
    until_troubles(&client(&["--scope=moderate", "--instance=8"]).await, &[]).await;
    assert!(elsewhere.calls().is_empty(), "{:?}", elsewhere.calls());

    // What waits goes to the zone's new webhook.
    put_zone(&admin, "reactor", "7", &elsewhere.url, "discord").await;
    elsewhere.until("ada's alert", |calls| contents(calls).starts_with("ada entered")).await;
    until_troubles(&admin, &[]).await;
}

#[tokio::test]
async fn zones_need_the_service_and_without_the_flag_it_connects_to_no_private_address() {
    let (hook, services) = (Webhook::start().await, Services::start(&[]).await);
    let api = services.api();
    let status = until_troubles(&api, &[]).await;
    assert_eq!(status["services"].as_array().unwrap().len(), 4, "{status}");
    // With no service to ask, query takes these.
    let hosts = [("literal", "127.0.0.1"), ("mapped", "[::ffff:127.0.0.1]"), ("named", "localhost")];
    for (zone, host) in hosts {
        put_zone(&api, zone, "7", &hook.url.replace("127.0.0.1", host), "json").await;
    }
    until_troubles(&api, &["alerts: No replica answers, so nothing watches the zones."]).await;

    let _alerts = services.start_alerts(&[]).await;
    api.send(&[inside("ada", "7")]).await;
    until_troubles(&api, &["is not at a public address, and --webhook-allow"; 3]).await;
    for (zone, _) in hosts {
        let tried = trial(&api, zone).await;
        assert!(tried["delivered"] == false && tried["detail"].as_str().unwrap().contains("public address"), "{tried}");
    }
    assert!(hook.calls().is_empty(), "{:?}", hook.calls());
}
