//! `PUT /v1/players/{player}/privacy`, and what each mode shows to whom.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Nats, Serve, Viewer, Walker, eventually, now_ms, positions, until};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::{NAME, SECRET, holding, on, play, start, stay, traces};
use crate::access::token;

/// A guarded server, whose own client is an admin's.
struct Guarded {
    spoor: Serve,
    nats: Nats,
    admin: String,
    member: String,
}

impl Guarded {
    async fn start() -> Self {
        let (mut spoor, nats) = start(&["--auth-secret", SECRET]).await;
        let (admin, _) = token(SECRET, &["--scope", "admin,ingest"]).await;
        let (member, _) = token(SECRET, &["--scope", "live,history"]).await;
        spoor.api = holding(&admin, &spoor.api);
        Self { spoor, nats, admin, member }
    }

    async fn watch(&self, token: &str) -> Viewer {
        let url = format!("{}/v1/live?kind=all", self.spoor.api.fanout.replacen("http", "ws", 1));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        Viewer::connect(request).await
    }

    async fn set(&self, mode: &str) {
        let answer = put(&self.spoor.api, mode).await;
        assert_eq!(answer.json(200), json!({"mode": mode}));
    }

    /// Reports that these players are here now.
    async fn report(&self, players: &[&str], x: f64) {
        let at = |player| json!({"playerId": player, "instanceId": "1", "surface": "nauvis", "x": x, "y": 0});
        self.spoor.api.send(&players.iter().map(at).collect::<Vec<_>>()).await;
    }
}

pub async fn put(api: &Api, mode: &str) -> Answer {
    let request = api.http.put(format!("{}/v1/players/{NAME}/privacy", api.query));
    Answer::to(request.header("content-type", "application/json").body(json!({"mode": mode}).to_string())).await
}

/// The status and the body of each route's answer, without the present time.
async fn answers(api: &Api, routes: &[String]) -> Vec<(u16, String)> {
    let mut answers = Vec::new();
    for route in routes {
        let answer = api.get(route).await;
        let text = serde_json::from_slice(&answer.body).map_or(answer.text(), |mut json: Value| {
            json.as_object_mut().unwrap().remove("nowMs");
            json.to_string()
        });
        answers.push((answer.status, text));
    }
    answers
}

async fn until_answers(api: &Api, routes: &[String], expected: &[(u16, String)]) {
    eventually("every route to answer as before", async || {
        let found = answers(api, routes).await;
        let difference = routes.iter().zip(found).zip(expected).find(|((_, found), expected)| found != *expected);
        difference.map_or(Ok(()), |difference| Err(format!("{difference:?}")))
    })
    .await;
}

#[tokio::test]
async fn history_answers_all_but_admins_as_if_a_concealed_player_had_never_played() {
    let server = Guarded::start().await;
    let (admin, member) = (&server.spoor.api, &holding(&server.member, &server.spoor.api));
    let mut sent = play(admin, &mut Walker::new("ada", "1")).await;
    server.spoor.until_stored(1).await;
    admin.verify_ended(&sent).await;
    let (time, to) = (sent[60].time_ms, now_ms());
    let routes = [
        "/v1/instances".to_owned(),
        "/v1/paths?kind=all".to_owned(),
        format!("/v1/paths?player={NAME}"),
        "/v1/activity".to_owned(),
        "/v1/players".to_owned(),
        format!("/v1/players/{NAME}/journey"),
        format!("/v1/at?time={time}"),
        format!("/v1/near?instance=1&surface=nauvis&x=0&y=0&radius=1000&from={}&to={to}", sent[0].time_ms),
        "/v1/heatmap?instance=1&surface=nauvis".to_owned(),
        "/v1/instances/1/surfaces/nauvis/positions".to_owned(),
        "/v1/instances/1/surfaces/gleba/positions".to_owned(),
    ];
    let without = answers(member, &routes).await;

    // A session in the store that outlasts ada's, and an open one on a surface of its own.
    let mut walker = Walker::new(NAME, "1");
    walker.at.time_ms = sent[40].time_ms;
    sent.extend(play(admin, &mut walker).await);
    server.spoor.until_stored(2).await;
    sent.extend(stay(admin, &mut on("gleba", walker)).await);
    admin.verify(&sent).await;
    let with = answers(member, &routes).await;
    for ((route, with), without) in routes.iter().zip(&with).zip(&without) {
        assert!(with.0 == 200 && with != without, "{route} does not show the player: {with:?}");
    }

    let client = server.nats.connect().await;
    for mode in ["hidden", "untracked"] {
        server.set(mode).await;
        until_answers(member, &routes, &without).await;
        until_answers(admin, &routes, &with).await;
        let request = json!({"instance_id": 1, "surface": "nauvis"}).to_string();
        let reply = client.request("spoor.query.path", request.into()).await.unwrap();
        let reply: Value = serde_json::from_slice(&reply.payload).unwrap();
        let file = BASE64_STANDARD.decode(reply["positions"].as_str().unwrap()).unwrap();
        assert_eq!(positions::read(&file).keys().collect::<Vec<_>>(), ["ada"]);

        server.set("visible").await;
        until_answers(member, &routes, &with).await;
    }
    put(member, "hidden").await.problem(403);
    assert!(put(admin, "invisible").await.text().contains("untracked"));
}

#[tokio::test]
async fn a_hidden_player_is_live_to_admins_alone_also_after_a_restart() {
    let mut server = Guarded::start().await;
    server.report(&["ada", NAME], 0.0).await;
    let (mut admin, mut member) = (server.watch(&server.admin).await, server.watch(&server.member).await);
    member.until("both players", |viewer| viewer.players() == [NAME, "ada"]).await;
    server.set("hidden").await;
    member.until("the hidden player to go", |viewer| viewer.players() == ["ada"]).await;

    member.frames.clear();
    server.report(&[NAME], 10.0).await;
    admin.until("the hidden player to move", |viewer| viewer.position(NAME).is_some_and(|at| at.x == 10.0)).await;
    server.spoor.api.send(&[json!({"type": "sessionEnd", "playerId": NAME, "instanceId": "1"})]).await;
    admin.until("the hidden player to leave", |viewer| viewer.players() == ["ada"]).await;
    server.report(&[NAME, "ada"], 20.0).await;
    member.until("ada to move", |viewer| viewer.position("ada").unwrap().x == 20.0).await;
    assert_eq!(member.frames.len(), 1, "not even an empty frame tells of the player: {:?}", member.frames);
    assert!(!format!("{:?}", member.frames).contains(NAME), "{:?}", member.frames);

    server.spoor.restart().await;
    server.spoor.api = holding(&server.admin, &server.spoor.api);
    assert_eq!(server.watch(&server.admin).await.players(), [NAME, "ada"]);
    let mut member = server.watch(&server.member).await;
    assert_eq!(member.players(), ["ada"]);
    server.set("visible").await;
    member.until("the player to be back", |viewer| viewer.position(NAME).is_some_and(|at| at.x == 20.0)).await;
}

#[tokio::test]
async fn an_untracked_players_events_are_accepted_and_go_nowhere() {
    let server = Guarded::start().await;
    let (spoor, api) = (&server.spoor, &server.spoor.api);
    let withheld = async || spoor.service.metric(r#"spoor_ingest_events_withheld_total{reason="untracked"}"#).await;
    server.set("untracked").await;
    // The end of a session that does not exist changes nothing, and shows when ingest has the directive.
    until("ingest to know", async || {
        api.send(&[json!({"type": "sessionEnd", "playerId": NAME, "instanceId": "1"})]).await;
        withheld().await > 0.0
    })
    .await;
    let before = traces::in_streams(&server.nats, NAME).await;

    let mut walkers = [Walker::new(NAME, "1"), Walker::new("ada", "1")];
    walkers.iter_mut().for_each(Walker::catch_up);
    let mut viewer = server.watch(&server.admin).await;
    let mut sent = Walker::walk_all(&mut walkers, 30);
    api.deliver("game", 1, &sent).await;
    viewer.until("ada", |viewer| viewer.players() == ["ada"]).await;
    api.deliver("game", 2, &Walker::leave_all(&walkers)).await;
    sent.retain(|sample| sample.player_id == "ada");
    api.verify_ended(&sent).await;
    spoor.until_stored(1).await;
    assert_eq!((withheld().await, viewer.ever_saw(NAME)), (32.0, false));
    assert!(traces::in_streams(&server.nats, NAME).await.iter().all(|message| before.contains(message)));
    assert!(traces::in_store(&spoor.data_dir().join("store"), NAME).await.is_empty());

    server.set("visible").await;
    until("the player to be recorded again", async || {
        server.report(&[NAME], 0.0).await;
        !api.paths(&format!("player={NAME}")).await.is_empty()
    })
    .await;
}
