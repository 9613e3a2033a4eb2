//! A catalog that is paged and indexed, beside a copy of the same store that is not. Both must give the same answers,
//! whatever is done to them.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::Value;
use spoor_tests::{Serve, now_ms, spoor};
use tempfile::TempDir;

use super::*;
use crate::team::{SECRET, signed_in, token};

const PLAYERS: [&str; 5] = ["Rumpelstiltskin", "ada", "ADA", "bo", "cy"];
const PLACES: [(&str, &str); 3] = [("7", "nauvis"), ("7", "gleba"), ("8", "nauvis")];

/// Two of them are sent twice, which makes one segment fewer than are merged.
const ROUNDS: i64 = 5;
const ROUND_MS: i64 = 60_000;

/// Pages of two segments and shards of a few rows.
const PAGED: [&str; 4] = ["--loose-segments", "1", "--upkeep-interval", "100ms"];

struct Server {
    service: Service,
    admin: Api,
    viewer: Api,
}

impl Server {
    async fn start(data: &str, tokens: &[String; 2], flags: &[&str]) -> Self {
        let mut command = spoor(&["serve", "--data-dir", data, "--flush-interval", "0s", "--deletion-grace", "1s"]);
        command.args(HASTY).args(flags).env("SPOOR_AUTH_SECRET", SECRET);
        let service = Service::start(command).await;
        let api = Api::new(&service.url, &service.url, &service.url);
        Self { admin: signed_in(&api, &tokens[0]), viewer: signed_in(&api, &tokens[1]), service }
    }

    async fn stop(mut self) {
        self.service.process.terminate().await.success();
    }

    async fn delete(&self, route: &str) -> Value {
        Answer::to(self.admin.http.delete(format!("{}{route}", self.admin.query))).await.json(202)["id"].clone()
    }

    /// Every page of every route, for an admin and for a viewer.
    async fn answers(&self, routes: &[String]) -> Result<Vec<(String, Value)>, String> {
        let mut answers = Vec::new();
        for (api, route) in
            [&self.admin, &self.viewer].into_iter().flat_map(|api| routes.iter().map(move |it| (api, it)))
        {
            let mut cursor = String::new();
            loop {
                let answer = api.get(&format!("{route}{cursor}")).await;
                let body: Value = serde_json::from_slice(&answer.body).unwrap();
                if answer.status != 200 || body["partial"] != false {
                    return Err(format!("{route}: {body}"));
                }
                let next = body["next"].as_str().map(|next| format!("&cursor={next}"));
                answers.push((route.clone(), body));
                let Some(next) = next else { break };
                cursor = next;
            }
        }
        Ok(answers)
    }

    /// Waits only for whole answers. The first that are whole must be right.
    async fn expect(&self, routes: &[String], expected: &[(String, Value)], when: &str) {
        let answers = eventually(when, async || self.answers(routes).await).await;
        answers.iter().zip(expected).for_each(|(answer, expected)| assert_eq!(answer, expected, "{when}"));
        assert_eq!(answers.len(), expected.len(), "{when}");
    }
}

/// One session on each surface, with an action in it.
fn play_round(random: &mut StdRng, round: i64, from_ms: i64) -> Vec<Value> {
    let mut all = Vec::new();
    for (nth, (instance, surface)) in (0..).zip(PLACES) {
        let player = PLAYERS[if round == nth + 1 { 0 } else { random.random_range(1..PLAYERS.len()) }];
        let start_ms = from_ms + nth * ROUND_MS / 3;
        let event = |kind: &str, time_ms: i64, x: i64| {
            json!({"type": kind, "playerId": player, "instanceId": instance, "surface": surface,
                   "timeMs": time_ms, "tick": time_ms / 50 * 3 % 1_000_000_000, "x": x, "y": x % 3})
        };
        let mut events =
            Vec::from_iter((0..4).map(|step| event("position", start_ms + step * 1000, random.random_range(0..9))));
        let mut action = event("action", start_ms + 1500, 4);
        (action["action"], action["owner"]) = ("mined".into(), PLAYERS[random.random_range(0..PLAYERS.len())].into());
        events.extend([action, event("sessionEnd", start_ms + 3000, 0)]);
        all.append(&mut events);
    }
    all
}

fn routes(start_ms: i64) -> Vec<String> {
    let middle = format!("from={}&to={}", start_ms + ROUND_MS + 1500, start_ms + 4 * ROUND_MS + 1500);
    let all = format!("from={start_ms}&to={}", start_ms + ROUNDS * ROUND_MS);
    let mut routes = vec![format!("/v1/at?time={}", start_ms + 2 * ROUND_MS + 1500), "/v1/paths?limit=9".into()];
    for window in [all, middle] {
        let kinds = [
            "instances?",
            "players?",
            "activity?",
            "actions?limit=15&",
            "near?instance=7&surface=gleba&x=4&y=0&",
            "incident?",
        ];
        routes.extend(kinds.map(|kind| format!("/v1/{kind}{window}")));
        for player in ["rumpelstiltskin", "ada", "bo"] {
            routes.push(format!("/v1/players/{player}/journey?{window}"));
            routes.extend(["players", "paths"].map(|kind| format!("/v1/{kind}?player={player}&{window}")));
        }
    }
    routes
}

fn named(store: &str, extension: &str) -> Vec<PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let objects = list(Path::new(store).join("minimap_player_positions")).flat_map(list);
    objects.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// Whether any run of the index has the name, once its frames are unpacked.
fn is_indexed(store: &str, name: &str) -> bool {
    named(store, "players").into_iter().filter_map(|path| fs::read(path).ok()).any(|run| {
        memchr::memmem::find_iter(&run, &[0x28, 0xb5, 0x2f, 0xfd]).any(|start| {
            let mut rows = Vec::new();
            let mut frame = zstd::Decoder::new(&run[start..]).unwrap().single_frame();
            std::io::Read::read_to_end(&mut frame, &mut rows).is_ok()
                && memchr::memmem::find(&rows, name.as_bytes()).is_some()
        })
    })
}

#[tokio::test]
async fn pages_and_the_index_change_no_answer_through_hiding_erasure_backup_restore_damage_and_repair() {
    let seed = std::env::var("SPOOR_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(seed));
    let [plain_data, data, store, backup] =
        ["plain", "paged", "paged/store", "backup"].map(|it| inside(folder.path(), it));
    let tokens = [token(&["--scope", "admin,ingest"]).await.0, token(&["--scope", "history"]).await.0];
    let start_ms = now_ms() / ROUND_MS * ROUND_MS - 100 * ROUND_MS;
    let routes = routes(start_ms);

    let plain = Server::start(&plain_data, &tokens, &["--upkeep-interval", "1h"]).await;
    for round in 0..ROUNDS {
        let events = spoor_tests::ndjson(&play_round(&mut random, round, start_ms + round * ROUND_MS));
        for backfill in &["first", "second"][..if round % 3 == 0 { 2 } else { 1 }] {
            let stored = async || plain.service.metric("spoor_compactor_segments{").await;
            let (before, url) = (stored().await, format!("{}/v1/events?backfill={backfill}", plain.admin.ingest));
            Answer::to(plain.admin.http.post(url).body(events.clone())).await.json(200);
            until("paths and actions to be stored on each surface", async || stored().await >= before + 6.0).await;
        }
    }
    set_mode(&plain.admin, "bo", "hidden").await.json(200);
    plain.stop().await;
    copy(&plain_data, &data);
    let (plain, paged) = tokio::join!(
        Server::start(&plain_data, &tokens, &["--upkeep-interval", "1h"]),
        Server::start(&data, &tokens, &PAGED)
    );
    let expected = eventually("whole answers", async || plain.answers(&routes).await).await;
    until("pages and an index", async || named(&store, "page").len() >= 6 && is_indexed(&store, PLAYERS[0])).await;
    paged.expect(&routes, &expected, "paged").await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    paged.stop().await;

    // Restored into an empty place, and under a limit that only a question which reads no heads can keep to.
    fs::remove_dir_all(&data).unwrap();
    run(&["restore", "--store", &store, "--from", &backup]).await.success();
    let paged = Server::start(&data, &tokens, &[&PAGED[..], &["--query-max-segments", "1"]].concat()).await;
    for route in ["/v1/players?player=ada", "/v1/privacy"] {
        let body = async |server: &Server| server.admin.get(route).await.text();
        until(route, async || {
            let own = body(&paged).await;
            own.contains(r#""partial":false"#) && own == body(&plain).await
        })
        .await;
    }
    paged.admin.get("/v1/players").await.problem(422);
    paged.stop().await;

    let paged = Server::start(&data, &tokens, &PAGED).await;
    let some =
        format!("/v1/instances/7/surfaces/gleba?from={}&to={}", start_ms + ROUND_MS + 21_500, start_ms + 4 * ROUND_MS);
    let mut ids = Vec::new();
    for route in ["/v1/players/rumpelstiltskin", &some] {
        ids.extend([(&plain, plain.delete(route).await), (&paged, paged.delete(route).await)]);
    }
    let journey = paged.admin.get("/v1/players/rumpelstiltskin/journey").await.json(200);
    assert_eq!(journey["sessions"], json!([]));
    for (server, id) in ids {
        let state = async || server.admin.get(&format!("/v1/erasures/{id}")).await.json(200)["state"].clone();
        until("the erasure", async || state().await == "done").await;
    }
    assert!(!is_indexed(&store, PLAYERS[0]));
    let expected = eventually("whole answers", async || plain.answers(&routes).await).await;
    paged.expect(&routes, &expected, "erased").await;
    run(&["verify", "--store", &store]).await.success();
    let is_gleba = |page: &PathBuf| page.to_string_lossy().contains("7_gleba");
    let pages_of_gleba = || named(&store, "page").into_iter().filter(is_gleba);
    until("a page of gleba", async || pages_of_gleba().next().is_some()).await;
    paged.stop().await;

    // A damaged run costs nothing, and a damaged page only what it lists.
    pages_of_gleba().chain(named(&store, "players")).for_each(|path| fs::write(path, b"SPCP").unwrap());
    let paged = Server::start(&data, &tokens, &PAGED).await;
    let elsewhere = ["/v1/paths?instance=8".to_owned(), "/v1/players/ada/journey?instance=8".to_owned()];
    let sound = eventually("whole answers", async || plain.answers(&elsewhere).await).await;
    paged.expect(&elsewhere, &sound, "beside damage").await;
    let lacks = async |kind| paged.admin.get(&format!("/v1/{kind}?instance=7")).await.json(200)["lacks"].to_string();
    let lacks = lacks("paths").await + &lacks("actions").await;
    assert!(lacks.contains(".page"), "{lacks}");
    paged.stop().await;
    assert!(run(&["verify", "--store", &store]).await.stdout.contains(".page"));
    assert!(run(&["repair", "--store", &store]).await.success().contains("No faults are left"));
    let paged = Server::start(&data, &tokens, &PAGED).await;
    paged.expect(&routes, &expected, "repaired").await;

    // An erasure cannot get past a damaged page, and the index must not show what it has yet to cut out.
    let has_index = || PLAYERS.iter().any(|name| is_indexed(&store, name));
    let is_sound = |page: PathBuf| fs::read(page).is_ok_and(|bytes| bytes != b"SPCP");
    until("an index and a page again", async || has_index() && pages_of_gleba().any(is_sound)).await;
    paged.stop().await;
    pages_of_gleba().for_each(|path| fs::write(path, b"SPCP").unwrap());
    let paged = Server::start(&data, &tokens, &PAGED).await;
    let first = format!("from={start_ms}&to={}", start_ms + 21_500);
    let route = format!("/v1/instances/7/surfaces/gleba?{first}");
    eventually("whole answers", async || paged.answers(&elsewhere).await).await;
    paged.delete(&route).await;
    for player in PLAYERS {
        let route =
            format!("/v1/paths?instance=7&surface=gleba&player={player}&from={start_ms}&to={}", start_ms + 21_000);
        assert_eq!(paged.admin.get(&route).await.json(200)["sessions"], json!([]), "{player}");
    }
}

#[tokio::test]
async fn the_repair_of_a_page_lists_nothing_that_a_restore_has_hidden_and_leaves_nothing_beyond_retention() {
    let mut spoor = Serve::start(&[&HASTY[..], &["--upkeep-interval", "1h"]].concat()).await;
    let [data, store, backup] = ["", "store", "backup"].map(|it| inside(spoor.data_dir(), it));
    let start_ms = now_ms() - 3 * 24 * 60 * ROUND_MS;
    let record = async |spoor: &Serve, round: i64, player: &str| {
        let event = |kind: &str| {
            json!({"type": kind, "playerId": player, "instanceId": "7", "surface": "nauvis",
                   "timeMs": start_ms + round * ROUND_MS, "x": 0, "y": 0})
        };
        let url = format!("{}/v1/events?backfill={player}", spoor.api.ingest);
        let events = spoor_tests::ndjson(&[event("position"), event("sessionEnd")]);
        Answer::to(spoor.api.http.post(url).body(events)).await.json(200);
        until_purged(spoor.connect().await).await;
    };
    record(&spoor, 0, "ada").await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    record(&spoor, 1, "hidden").await;
    spoor.stop().await;
    run(&["restore", "--store", &store, "--from", &backup, "--hide-newer"]).await.success();
    spoor.restart().await;
    record(&spoor, 2, "bo").await;
    record(&spoor, 3, "cy").await;
    spoor.stop().await;

    // The page has ada and bo, so the hidden segment lies between its names.
    let flags = [&HASTY[..], &PAGED, &["--deletion-grace", "1s"]].concat();
    let (mut service, _) = serve(&data, &flags).await;
    until("a page", async || !named(&store, "page").is_empty()).await;
    service.process.terminate().await.success();
    named(&store, "page").into_iter().for_each(|page| fs::write(page, b"SPCP").unwrap());
    assert!(run(&["repair", "--store", &store]).await.success().contains("No faults are left"));
    let (mut service, api) = serve(&data, &flags).await;
    let players = Vec::from_iter(api.paths("").await.into_iter().map(|session| session.player_id.to_string()));
    assert_eq!(players, ["ada", "bo", "cy"]);
    service.process.terminate().await.success();

    let (_service, _) = serve(&data, &[&flags[..], &["--retention", "1d"]].concat()).await;
    eventually("only the two objects of the hidden segment to be left", async || {
        let left = [named(&store, "track"), named(&store, "positions")].concat();
        if left.len() == 2 { Ok(()) } else { Err(format!("{left:?}")) }
    })
    .await;
}
