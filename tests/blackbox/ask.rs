//! `spoor where`, `near`, `erase`, `privacy` and `completions`, as a moderator uses them.

use serde_json::{Value, json};
use spoor_tests::{Outcome, Process, Sample, Serve, now_ms, run, spoor, until};

const WRECK: &str = "[gps=812,-344,vulcanus]";

/// Ten minutes ago on Server 12, ada walked over the wreck, bo looked at it from afar, and cy was elsewhere.
struct Scene {
    server: Serve,
    start_ms: i64,
}

impl Scene {
    async fn new() -> Self {
        let server = Serve::start(&[]).await;
        let start_ms = now_ms() / 1000 * 1000 - 600_000;
        let walk = |player: &str, surface: &str, kind: Option<&str>| -> Vec<Sample> {
            let step = |second: i64| Sample {
                player_id: player.into(),
                instance_id: "7".into(),
                surface: surface.into(),
                kind: kind.map(Into::into),
                x: 712.0 + 10.0 * second as f64,
                y: -344.0,
                tick: 60 * second as u64,
                time_ms: start_ms + 1000 * second,
            };
            (0..=20).map(step).collect()
        };
        let heartbeat = |id, name| json!({"type": "heartbeat", "instanceId": id, "instanceName": name, "worldId": "a", "timeMs": start_ms});
        server.api.send(&[heartbeat("7", "Server 12"), heartbeat("8", "Hub")]).await;
        let walks =
            [walk("ada", "vulcanus", None), walk("bo", "vulcanus", Some("camera")), walk("cy\u{202e}", "nauvis", None)];
        for samples in &walks {
            server.api.send(samples).await;
            server.api.send(&[samples[20].session_end()]).await;
        }
        server.api.verify_ended(&walks.concat()).await;
        Self { server, start_ms }
    }

    async fn ask(&self, arguments: &[&str]) -> Outcome {
        self.ask_with(arguments, &[]).await
    }

    async fn ask_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        let mut command = spoor(arguments);
        command.args(["--url", &self.server.api.query]).envs(variables.iter().copied());
        Process::spawn(&mut command).finish().await
    }

    async fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ask(&[arguments, &["--json"]].concat()).await.success()).unwrap()
    }

    async fn sessions(&self) -> usize {
        self.server.api.paths("kind=all").await.len()
    }
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[tokio::test]
async fn one_command_names_who_was_at_a_tag_and_links_to_the_replay() {
    let scene = Scene::new().await;
    let near = ["near", WRECK, "--instance", "Server 12", "--radius", "20"];
    let table = scene.ask(&[&near[..], &["--from", "-1h"]].concat()).await.success();
    let row = |player| table.lines().find(|line| line.starts_with(player)).unwrap_or_default();
    let place = format!("{}/#instance=7&surface=vulcanus&x=812&y=-344&zoom=8", scene.server.api.query);
    let link = format!("{place}&t={}", scene.start_ms + 8000);
    assert_says(row("ada"), &["in person", " 4s ", &link]);
    assert_says(row("bo"), &["remote view", "&near=812,-344,20&period=", "&camera=bo"]);
    assert_says(&table, &["2 visits", "Server 12 (id 7) was not reporting"]);

    let answer = scene.json(&near).await;
    assert_eq!((&answer["visits"][0]["link"], &answer["partial"]), (&json!(link), &json!(false)));
    assert_says(&scene.ask(&["near", "-812,-344", "--instance", "7"]).await.success(), &["Nobody", "nauvis"]);
    assert_says(&scene.ask(&[&near[..], &["--from", "-1m"]].concat()).await.success(), &["Nobody"]);
}

#[tokio::test]
async fn a_tag_finds_a_space_platform_under_each_name_that_it_has_had() {
    let scene = Scene::new().await;
    let stays =
        [("di", "Aurora (platform-3)", 0), ("eve", "[WIP] B (platform-3)", 9000), ("fay", "B (platform-30)", 0)];
    for (player, surface, after_ms) in stays {
        let sample = Sample {
            player_id: player.into(),
            instance_id: "7".into(),
            surface: surface.into(),
            kind: None,
            x: 1.0,
            y: 2.0,
            tick: 0,
            time_ms: scene.start_ms + 30_000 + after_ms,
        };
        scene.server.api.send(std::slice::from_ref(&sample)).await;
        scene.server.api.send(&[sample.session_end()]).await;
    }
    until("the stays to be in history", async || scene.sessions().await == 6).await;
    let answer = scene.json(&["near", "[gps=1,2,platform-3]", "--instance", "7"]).await;
    let players: Vec<_> = answer["visits"].as_array().unwrap().iter().map(|visit| &visit["playerId"]).collect();
    assert_eq!(players, ["di", "eve"]);
    assert_says(answer["visits"][0]["link"].as_str().unwrap(), &["surface=Aurora"]);
    assert_says(&scene.ask(&["where", "eve"]).await.success(), &["[gps=1,2,platform-3] ([WIP] B)"]);
}

#[tokio::test]
async fn where_tells_the_last_place_the_place_at_a_time_and_the_journey() {
    let scene = Scene::new().await;
    assert_says(&scene.ask(&["where"]).await.success(), &["Nobody is online"]);
    assert_says(&scene.ask(&["where", "ADA"]).await.success(), &["ada", "Server 12", "[gps=912,-344,vulcanus]"]);
    assert_says(&scene.ask(&["where", "--all"]).await.success(), &["ada", r"cy\u{202e}"]);
    assert_says(&scene.ask(&["where", "ada", "--journey"]).await.success(), &["vulcanus", " 20s ", "&follow=ada"]);

    let time = (scene.start_ms + 10_000).to_string();
    let table = scene.ask_with(&["where", "ada", "--time", &time], &[("TZ", "JST-9")]).await.success();
    let minutes = (scene.start_ms + 10_000) / 60_000 + 9 * 60;
    let clock = format!(" {:02}:{:02}:", minutes / 60 % 24, minutes % 60);
    assert_says(&table, &[WRECK, &clock, &format!("&t={time}")]);
}

#[tokio::test]
async fn an_unknown_name_gets_suggestions() {
    let scene = Scene::new().await;
    for (arguments, hint) in [
        (&["near", WRECK, "--instance", "Sever 12"][..], "Did you mean Server 12 (id 7)?"),
        (&["near", "[gps=1,2,vulcanos]", "--instance", "7"], "Did you mean vulcanus?"),
        (&["near", "[gps=1,2,vulcanos]"], "Did you mean vulcanus?"),
        (&["where", "adda"], "Did you mean ada?"),
    ] {
        assert_says(&scene.ask(arguments).await.failure(), &[hint]);
    }
}

#[tokio::test]
async fn erase_needs_an_exact_target_and_consent_on_the_command_line() {
    let scene = Scene::new().await;
    for (arguments, variables, hint) in [
        (&["--player", "ada"][..], &[][..], "Add --yes"),
        (&["--player", "ada"], &[("SPOOR_YES", "1")], "SPOOR_YES is ignored"),
        (&["--yes"], &[("SPOOR_INSTANCE", "7")], "SPOOR_INSTANCE is set"),
        (&["--yes", "--instance", "7"], &[("SPOOR_PLAYER", "ada")], "SPOOR_PLAYER is set"),
        (&["--yes", "--player", "ada"], &[("SPOOR_SURFACE", "nauvis")], "comes from SPOOR_SURFACE"),
        (&["--yes", "--player", "ada", "--instance", "Sever 12"], &[], "Did you mean Server 12"),
        (&["--yes", "--player", "adda"], &[], "Did you mean ada?"),
        (&["--yes", "--instance", "server 12"], &[], "Did you mean Server 12"),
        (&["--yes", "--instance", "7", "--surface", "Nauvis"], &[], "Did you mean nauvis?"),
    ] {
        assert_says(&scene.ask_with(&[&["erase"], arguments].concat(), variables).await.failure(), &[hint]);
    }
    let counts = scene.ask(&["erase", "--instance", "Server 12", "--from", "-1h", "--dry-run", "--yes"]).await;
    assert_says(&counts.success(), &["Would erase every surface of Server 12", "3 sessions of 3 players"]);
    scene.server.api.get("/v1/erasures/1").await.problem(404);
    assert_eq!(scene.sessions().await, 3);

    let erased = scene.ask(&["erase", "--player", "ada", "--yes"]).await;
    assert_says(&erased.stderr, &["player ada", "1 session of 1 player, 20s of play"]);
    assert_says(&erased.success(), &["Erasure 1 "]);
    until("ada to be left out", async || scene.sessions().await == 2).await;
}

#[tokio::test]
async fn privacy_sets_the_mode_and_warns_of_an_unknown_name() {
    let scene = Scene::new().await;
    assert_says(&scene.ask(&["privacy", "ada", "hidden"]).await.success(), &["ada is now hidden", "from nobody"]);
    let answer = scene.json(&["privacy", "ada", "hidden"]).await;
    assert_says(answer["warning"].as_str().unwrap(), &["from nobody", "SPOOR_AUTH_SECRET"]);
    assert_eq!(scene.server.api.get("/v1/players/ada/privacy").await.json(200), json!({"mode": "hidden"}));
    let slip = scene.ask(&["privacy", "adda", "untracked"]).await;
    assert_says(&slip.stderr, &["warning", "Did you mean ada?"]);
    slip.success();
}

#[tokio::test]
async fn export_keeps_to_one_world() {
    let scene = Scene::new().await;
    scene.server.api.send(&[json!({"type": "heartbeat", "instanceId": "7", "worldId": "b"})]).await;
    let rows = async |world| {
        let flags = ["export", "--format", "csv", "--out", "-", "--instance", "7", "--world", world];
        scene.ask(&flags).await.success().lines().count() - 1
    };
    until("the new world to be the latest", async || rows("latest").await == 0).await;
    assert_eq!(rows("a").await, 4);
}

#[tokio::test]
async fn completions_offer_the_public_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&["completions", shell]).await.success();
        assert_says(&script, &["near", "radius", "dry-run"]);
        assert!(!script.contains("keep-nats"), "{shell}");
    }
}
