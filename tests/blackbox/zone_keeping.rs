//! Zones and alerts as they are put, listed and stored, and what privacy and an operator's accidents do to them.

mod commands;
mod privacy;
mod routes;
mod storing;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, eventually, now_ms};

/// Each removal on instance 7 fires it, unless `changes` say otherwise.
fn zone(changes: Value) -> Value {
    let mut zone = json!({"instanceId": "7", "surface": "nauvis", "area": [0.0, 0.0, 10.0, 10.0], "on": ["removal"], "cooldown": "0"});
    changes.as_object().unwrap().iter().for_each(|(field, value)| zone[field] = value.clone());
    zone
}

fn mined(player: &str, ago_ms: i64) -> Value {
    json!({
        "type": "action", "action": "mined", "playerId": player, "instanceId": "7", "surface": "nauvis", "x": 5, "y": 5,
        "timeMs": now_ms() - ago_ms,
    })
}

async fn put(api: &Api, name: &str, zone: &Value) -> Answer {
    Answer::to(api.http.put(format!("{}/v1/zones/{name}", api.query)).json(zone)).await
}

async fn delete(api: &Api, path: &str) -> Answer {
    Answer::to(api.http.delete(format!("{}{path}", api.query))).await
}

/// One field of each row of a list, over all its pages. The path has a `?`.
async fn listed(api: &Api, path: &str, (list, field): (&str, &str)) -> Result<Vec<String>, String> {
    let (mut all, mut cursor) = (Vec::new(), None);
    loop {
        let answer = Answer::to(api.http.get(format!("{}{path}", api.query)).query(&[("cursor", cursor)])).await;
        let page: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let rows = page[list].as_array().filter(|_| page["partial"] != true).ok_or_else(|| format!("{answer:?}"))?;
        all.extend(rows.iter().map(|row| row[field].as_str().unwrap().to_owned()));
        cursor = page["next"].as_str().map(String::from);
        if cursor.is_none() {
            return Ok(all);
        }
    }
}

async fn zone_names(api: &Api, parameters: &str) -> Vec<String> {
    let path = format!("/v1/zones?{parameters}");
    eventually("the zones", async || listed(api, &path, ("zones", "name")).await).await
}

/// Waits until the alerts are those of exactly these players, in this order.
async fn until_fired(api: &Api, parameters: &str, players: &[&str]) {
    eventually(&format!("alerts of {players:?} for {parameters:?}"), async || {
        let found = listed(api, &format!("/v1/alerts?{parameters}"), ("alerts", "playerId")).await?;
        if found == players { Ok(()) } else { Err(format!("{found:?}")) }
    })
    .await;
}
