//! Names as people write them: players and surfaces in any case, and servers by their display names.

use std::fs;

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Outcome, Serve, Service, now_ms, run, until};
use tempfile::TempDir;

use crate::{access::token, upgrade};

const SECRET: &str = "the-secret-of-the-tests-of-names-0123";

fn at(player: &str, instance: &str, ago_s: i64) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": 1, "y": 2, "timeMs": now_ms() - 1000 * ago_s})
}

/// The values of a field in the rows of an answer.
async fn column(api: &Api, path: &str, rows: &str, field: &str) -> Vec<String> {
    let answer = api.get(path).await.json(200);
    answer[rows].as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().into()).collect()
}

async fn until_players(api: &Api, filter: &str, expected: &[&str]) {
    let path = format!("/v1/players?{filter}");
    until(&format!("{expected:?} in {path}"), async || column(api, &path, "players", "playerId").await == expected)
        .await;
}

#[tokio::test]
async fn every_route_and_command_takes_names_as_people_write_them() {
    let server = Serve::start_with(|command| {
        command.args(["--anonymous", "live,history"]).env("SPOOR_AUTH_SECRET", SECRET);
    })
    .await;
    let (api, folder) = (&server.api, TempDir::new().unwrap());
    let (admin, _) = token(SECRET, &["--scope", "admin,ingest"]).await;
    let (sender, _) = token(SECRET, &["--scope", "ingest", "--instance", "7"]).await;
    let post = async |events: Value| Answer::to(api.events().bearer_auth(&admin).json(&events)).await.json(200);
    let command = async |token: &str, words: &[&str]| -> Outcome {
        run(&[words, &["--url", &api.query, "--token", token]].concat()).await
    };

    let names = [("7", "Server 12"), ("8", "Hub"), ("9", "Hub"), ("10", "7")];
    post(names.map(|(id, name)| json!({"type": "heartbeat", "instanceId": id, "instanceName": name})).into()).await;
    post(json!([at("zoe\u{308}", "8", 9), at("Zoë", "7", 2), at("Kestrel", "7", 2), at("..", "7", 2)])).await;
    until_players(api, "", &["..", "Kestrel", "Zoë"]).await;
    until_players(api, "instance=server+12&surface=NAUVIS&player=ZO%C3%8B", &["Zoë"]).await;
    until_players(api, "instance=7&player=kestrel", &["Kestrel"]).await;
    until_players(api, "instance=Not+yet", &[]).await;
    until("both hubs", async || api.get("/v1/players?instance=Hub").await.status == 400).await;
    assert_eq!(column(api, "/v1/players/-/journey?player=..", "sessions", "instanceId").await, ["7"]);
    assert_eq!(api.get("/v1/instances/Server%2012/surfaces/Nauvis/positions").await.status, 200);
    assert_eq!(api.watch("instance=Server+12&surface=Nauvis&player=KESTREL").await.players(), ["Kestrel"]);

    let file = folder.path().join("old.csv").to_str().unwrap().to_owned();
    fs::write(&file, format!("player,surface,x,y,timeMs\nbo,Nauvis,1,2,{}\n", now_ms() - 600_000)).unwrap();
    command(&sender, &["send", &file, "--instance", "Server 12"]).await.success();
    until("bo's visit to end", async || api.paths("instance=7&player=bo").await.iter().any(|it| it.end_ms.is_some()))
        .await;
    fs::write(&file, format!("instance,player,surface,x,y,timeMs\nserver 12,BO,nauvis,1,2,{}\n", now_ms() - 900_000))
        .unwrap();
    command(&sender, &["send", &file]).await.success();
    until("bo's other visit", async || api.paths("instance=7&player=bo").await.len() == 2).await;
    assert_eq!(api.paths("player=bo&from=-11m").await[0].surface, "nauvis");
    assert_eq!(column(api, "/v1/instances", "instances", "instanceId").await, ["10", "7", "8", "9"]);

    command(&admin, &["privacy", "kestrel", "untracked"]).await.success();
    command(&admin, &["privacy", "..", "hidden"]).await.success();
    post(json!([at("Kestrel", "9", 0)])).await;
    assert_eq!(server.service.metric("spoor_ingest_events_withheld_total").await, 1.0);
    until_players(api, "", &["bo", "Zoë"]).await;

    let out = folder.path().join("out.csv").to_str().unwrap().to_owned();
    let export = ["export", "--format", "csv", "--out", &out];
    command(&admin, &[&export[..], &["--instance", "Server 12", "--surface", "Nauvis", "--player", "BO"]].concat())
        .await
        .success();
    let good = fs::read_to_string(&out).unwrap();
    for (flag, slip, words) in [
        ("--instance", "Sever 12", "Did you mean Server 12"),
        ("--surface", "nauvs", "Did you mean nauvis?"),
        ("--player", "Zoe", "Did you mean Zoë?"),
        ("--player", "Kestrel", "no player is called \"Kestrel\". On record: "),
    ] {
        let refusal = command(&sender, &[&export[..], &[flag, slip]].concat()).await;
        assert!(!refusal.status.success() && refusal.stderr.contains(words), "{}", refusal.stderr);
    }
    assert!(good.contains("bo") && fs::read_to_string(&out).unwrap() == good);

    for player in ["..", "ZOË"] {
        command(&admin, &["erase", "--player", player, "--yes"]).await.success();
    }
    for player in ["..", "KESTREL"] {
        command(&admin, &["privacy", player, "visible"]).await.success();
    }
    until_players(api, "", &["bo", "Kestrel"]).await;
}

#[tokio::test]
async fn the_modes_of_version_1_hold_in_other_spellings() {
    let (_folder, [data, store, _]) = upgrade::copy();
    let mc_kestrel = json!({"privacy": {"player": "39e69da90dff6e49cdefeeff0964fbf0", "mode": "hidden"}});
    fs::write(format!("{store}/orders/000000000004.json"), json!({"version": 1, "order": mc_kestrel}).to_string())
        .unwrap();
    let mut service = Service::start(upgrade::serve(&data)).await;
    let api = Api::new(&service.url, &service.url, &service.url);
    api.send(&[at("UnTracked", "7", 0), at("McKestrel", "7", 0)]).await;
    assert_eq!(service.metric("spoor_ingest_events_withheld_total").await, 1.0);

    // Only history can show that this spelling is meant.
    service.restart().await;
    let api = Api::new(&service.url, &service.url, &service.url);
    let mode = async |player: &str| api.get(&format!("/v1/players/{player}/privacy")).await.json(200)["mode"].clone();
    until("the mode to widen", async || mode("mckestrel").await == "hidden").await;
    for player in ["MCKESTREL", "Untracked"] {
        run(&["privacy", player, "visible", "--url", &service.url]).await.success();
    }
    assert_eq!([mode("McKestrel").await, mode("untracked").await], ["visible", "visible"]);
    service.process.terminate().await.success();
    run(&["verify", "--store", &store]).await.success();
}
