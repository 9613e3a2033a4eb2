//! What the routes take and refuse.

use spoor_tests::{Reply, Serve, Webhook, until};

use super::*;
use crate::team::{SECRET, command, signed_in, token};

#[tokio::test]
async fn a_bad_zone_is_refused_with_the_cause_and_so_is_one_past_the_limit() {
    let (spoor, hook) = tokio::join!(Serve::start(&["--partitions", "1", "--max-zones", "2"]), Webhook::start());
    let api = &spoor.api;
    for (changes, cause) in [
        (json!({"area": [10, 0, 0, 10]}), "`area` is inverted"),
        (json!({"area": [0, 0, 10]}), "`area` must be four numbers"),
        (json!({"area": null}), "`area` is missing"),
        (json!({"on": ["enter", "leave"]}), r#"unknown trigger \"leave\""#),
        (json!({"on": []}), "`on` must list"),
        (json!({"minCount": 0}), "`minCount` must be"),
        (json!({"cooldown": 300}), "`cooldown` must be a string with a number and a unit"),
        (json!({"playedUnder": "soon"}), "`playedUnder`"),
        (json!({"except": "ada"}), "`except` must be a list"),
        (json!({"cooldwon": "5m"}), "unknown field `cooldwon`"),
        (json!({"webhook": {"url": hook.url.replace("http", "ftp")}}), "`webhook.url` must start with http"),
        (json!({"webhook": {"url": "nonsense"}}), "`webhook.url` must be a URL"),
        (json!({"webhook": {"format": "json"}}), "`webhook.url` is missing"),
        (json!({"webhook": {"url": hook.url, "format": "xml"}}), "`webhook.format` must be discord or json"),
    ] {
        let refusal = put(api, "a", &zone(changes)).await.problem(400);
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    assert!(put(api, &"a".repeat(65), &zone(json!({}))).await.problem(400).contains("64 bytes"));
    assert_eq!(zone_names(api, "").await, [""; 0]);
    // The zone is taken if the alerts service is too slow to answer.
    let private = zone(json!({"webhook": {"url": hook.url}}));
    until("the refusal of the address", async || put(api, "a", &private).await.text().contains("--webhook-allow"))
        .await;

    let mut expected = zone(json!({"except": ["Ada"], "minCount": 3, "playedUnder": "1h30m"}));
    let answer = put(api, "a%2F%C3%A9", &expected).await.json(200);
    expected["name"] = "a/é".into();
    assert_eq!([answer, api.get("/v1/zones/a%2F%C3%A9").await.json(200)], [expected.clone(), expected]);
    put(api, "a", &zone(json!({}))).await.json(200);
    assert!(put(api, "b", &zone(json!({}))).await.problem(409).contains("at most 2 zones"));
    put(api, "a", &zone(json!({"instanceId": "8"}))).await.json(200);
    let again = api.http.put(format!("{}/v1/zones/a", api.query)).header("If-None-Match", "*");
    Answer::to(again.json(&zone(json!({})))).await.problem(412);
    assert_eq!(zone_names(api, "limit=1").await, ["a", "a/é"]);
    assert_eq!(zone_names(api, "instance=8&surface=NAUVIS").await, ["a"]);
    assert_eq!([delete(api, "/v1/zones/a").await.status, delete(api, "/v1/zones/a").await.status], [204, 404]);
    put(api, "b", &zone(json!({}))).await.json(200);

    let forged = json!({"type": "alerts", "instanceId": "7", "surface": "nauvis", "playerId": "ada", "x": 0, "y": 0});
    assert_eq!(api.post(&[forged]).await.status, 422);
    assert!(hook.calls().is_empty() && !api.get("/v1/instances").await.text().contains("instanceId"));
}

#[tokio::test]
async fn a_webhooks_url_is_kept_and_used_and_shows_nowhere() {
    let flags = [&Webhook::ALLOW[..], &["--partitions", "1", "--auth-secret", SECRET]].concat();
    let mut spoor = Serve::start_with(|command| {
        command.args(&flags).env("SPOOR_LOG", "trace");
    })
    .await;
    let (hook, (keeper, _)) = tokio::join!(Webhook::start(), token(&["--scope", "admin,ingest"]));
    let (api, url, mut seen) = (&signed_in(&spoor.api, &keeper), &hook.url, String::new());
    let mut note = |answer: Answer, status| {
        assert_eq!(answer.status, status, "{answer:?}");
        seen += &format!("{:?} {}\n", answer.headers, answer.text());
    };
    for field in ["instanceId", "surface", "area", "on", "minCount", "except", "cooldown", "webhook", "url", url] {
        for value in [json!(url), json!([url]), json!({"format": url}), json!({"url": format!("{url} {url}")})] {
            note(put(api, "reactor", &zone(json!({field: value}))).await, 400);
        }
    }
    note(put(api, "reactor", &json!(url)).await, 400);
    note(put(api, "reactor", &zone(json!({"webhook": {"url": url, "format": "discord"}}))).await, 200);
    let changed = put(api, "reactor", &zone(json!({"webhook": {"format": "json"}}))).await;
    assert_eq!(changed.json(200)["webhook"], json!({"format": "json"}));

    hook.answer(Reply::status(500).json(json!({"message": format!("cannot post to {url}")})));
    note(Answer::to(api.http.post(format!("{}/v1/zones/reactor/test", api.query))).await, 200);
    api.send(&[mined("ada", 0)]).await;
    hook.until("an alert", |calls| calls.iter().any(|call| call.body["playerId"] == "ada")).await;
    hook.answer(Reply::status(404));
    until("the status to tell", async || api.get("/v1/status").await.text().contains("reactor")).await;
    let entry = r#""method":"PUT","route":"/v1/zones/{zone}","parameters":{"area":"0.0,0.0,10.0,10.0","#;
    until("the audit entries", async || api.get("/v1/audit").await.text().contains("/v1/zones/{zone}/test")).await;
    assert!(api.get("/v1/audit").await.text().contains(entry));
    for path in ["/v1/zones", "/v1/zones/reactor", "/v1/alerts", "/v1/status", "/v1/audit", "/metrics"] {
        note(api.get(path).await, 200);
    }
    let entry = spoor.data_dir().join("store/zones/commits/000000000001.zones");
    for words in [&["zone", "list"][..], &["zone", "test", "reactor"], &["inspect", entry.to_str().unwrap()]] {
        seen += &format!("{:?}\n", command(api, &keeper, words).await);
    }
    seen += &spoor.service.process.terminate().await.stderr;
    let telling = Vec::from_iter(seen.lines().filter(|line| line.contains(Webhook::SECRET)).take(5));
    assert!(telling.is_empty(), "{telling:#?}");
}

#[tokio::test]
async fn alerts_are_paged_both_ways_and_retention_takes_the_old_ones() {
    let spoor = Serve::start(&["--partitions", "1", "--retention", "10d", "--upkeep-interval", "200ms"]).await;
    let api = &spoor.api;
    put(api, "a", &zone(json!({}))).await.json(200);
    put(api, "b", &zone(json!({"except": ["ada", "cy", "old"]}))).await.json(200);
    let hours = [("old", 500), ("ada", 200), ("bo", 30), ("cy", 2), ("di", 0)];
    api.send(&hours.map(|(player, hours)| mined(player, hours * 3_600_000))).await;
    until("all to fire", async || spoor.service.metric("spoor_alerts_fired_total").await >= 7.0).await;

    let mut players = ["ada", "bo", "bo", "cy", "di", "di"];
    until_fired(api, "", &players).await;
    let ids = async |parameters: &str| {
        let path = format!("/v1/alerts?{parameters}");
        eventually("a whole list", async || listed(api, &path, ("alerts", "alertId")).await).await
    };
    let mut all = ids("").await;
    assert_eq!(ids("limit=1").await, all);
    all.reverse();
    players.reverse();
    assert_eq!([ids("order=newest&limit=1").await, ids("order=newest&limit=4").await], [all.clone(), all]);
    until_fired(api, "order=newest&from=-3h", &players[..3]).await;
    until_fired(api, "order=newest&zone=b&limit=1", &["di", "bo"]).await;
    until_fired(api, "player=BO&instance=7&surface=nauvis&to=-1h", &["bo", "bo"]).await;

    let alert = &api.get("/v1/alerts?player=cy").await.json(200)["alerts"][0];
    let link =
        format!("{}/#instance=7&surface=nauvis&x=5&y=5&t={}&alert=removal&player=cy", api.query, alert["timeMs"]);
    assert!(alert["link"] == link && alert["count"] == 1 && alert["lateMs"].as_i64() > Some(7_000_000), "{alert}");
}
