//! The live socket for those who may not see everything, and the room that anonymous callers leave to others.

use futures_util::{SinkExt, StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, PATIENCE, Service, Services, Viewer, command, compact::MapViewer, eventually, now_ms, spoor,
    terrain::surface, until,
};
use tempfile::TempDir;
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Error, Message, client::IntoClientRequest},
};

use super::{SECRET, guarded, signed_in, socket, token};

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

const HOUR_MS: i64 = 3_600_000;

fn position(player: &str, instance: &str, x: f64) -> Value {
    json!({"playerId": player, "instanceId": instance, "surface": "nauvis", "x": x, "y": 0})
}

fn camera(mut position: Value) -> Value {
    position["kind"] = "camera".into();
    position
}

/// A tile a second eastwards, so that `x` tells the time of a place.
fn walk(player: &str, instance: &str, start_ms: i64, seconds: i64) -> Vec<Value> {
    let step = |second: i64| {
        let mut step = position(player, instance, second as f64);
        step["timeMs"] = (start_ms + 1000 * second).into();
        step
    };
    (0..=seconds).map(step).collect()
}

fn live(api: &Api, parameters: &str) -> String {
    format!("{}/v1/live?{parameters}", api.fanout)
}

fn anonymously(url: &str) -> String {
    url.replacen("http", "ws", 1)
}

/// The socket, or the status and the body of the refusal.
async fn open(request: impl IntoClientRequest + Unpin) -> Result<Socket, (u16, String)> {
    match connect_async(request).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(answer)) => Err((
            answer.status().as_u16(),
            String::from_utf8_lossy(answer.body().as_deref().unwrap_or_default()).into(),
        )),
        Err(error) => panic!("{error}"),
    }
}

/// Sends a message, and reads on to the next frame of a type.
async fn ask(socket: &mut Socket, message: Value, frame_type: &str) -> Value {
    socket.send(Message::text(message.to_string())).await.unwrap();
    loop {
        if let Message::Text(text) = timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap()
            && let Some(frame) = serde_json::from_str::<Value>(&text).ok().filter(|frame| frame["type"] == frame_type)
        {
            return frame;
        }
    }
}

async fn admin_of(api: &Api) -> Api {
    signed_in(api, &token(&["--scope", "admin", "ingest"]).await.0)
}

async fn hide(admin: &Api, player: &str) {
    let url = format!("{}/v1/players/{player}/privacy", admin.query);
    Answer::to(admin.http.put(url).body(json!({"mode": "hidden"}).to_string())).await.json(200);
}

/// Those of a viewer's picture, with a star for a camera.
fn picture(viewer: &Viewer) -> Vec<String> {
    let names = viewer.positions().map(|it| format!("{}{}", it.player_id, if it.kind.is_some() { "*" } else { "" }));
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}

/// A map with the roster, and instance 7 on view.
async fn open_map(api: &Api, token: Option<&str>) -> MapViewer {
    let url = live(api, "format=compact");
    let request = token.map_or_else(|| anonymously(&url).into_client_request().unwrap(), |token| socket(&url, token));
    let mut map = MapViewer::connect(request).await;
    map.watch(json!({"roster": true, "instance": "7", "surface": "nauvis"})).await.unwrap();
    map
}

#[tokio::test]
async fn each_viewer_gets_its_own_instances_cameras_and_hidden_players_and_learns_nothing_of_the_rest() {
    let spoor = guarded(&["--anonymous", "live", "--public-instances", "7"]).await;
    let (api, admin) = (&spoor.api, admin_of(&spoor.api).await);
    let names = [("7", "Alpha"), ("8", "Beta"), ("9", "Alpha"), ("10", "Secret")];
    admin.send(&names.map(|(id, name)| json!({"type": "heartbeat", "instanceId": id, "instanceName": name}))).await;
    until("the names", async || admin.get("/v1/instances").await.text().matches("\"name\":\"").count() == 4).await;
    hide(&admin, "shy").await;

    let (member, _) = token(&["--scope", "live", "--instance", "7,8"]).await;
    let (moderator, moderators_id) = token(&["--scope", "moderate", "--instance", "7"]).await;
    let all = live(api, "kind=all");
    let mut viewers = [
        (Viewer::connect(anonymously(&all)).await, vec!["ada"]),
        (Viewer::connect(socket(&all, &member)).await, vec!["ada", "ada*", "bo"]),
        (Viewer::connect(socket(&all, &moderator)).await, vec!["ada", "ada*", "shy"]),
    ];
    let mut maps = [
        (open_map(api, None).await, vec!["7", "ada", "nauvis"]),
        (open_map(api, Some(&member)).await, vec!["7", "8", "ada", "bo", "nauvis"]),
        (open_map(api, Some(&moderator)).await, vec!["7", "ada", "nauvis", "shy"]),
    ];
    let leaves = json!({"type": "sessionEnd", "playerId": "cy", "instanceId": "10"});
    admin.send(&[position("cy", "10", 1.0), position("di", "9", 1.0), position("bo", "8", 1.0)]).await;
    admin
        .send(&[leaves, position("shy", "7", 1.0), camera(position("ada", "7", 1.0)), position("ada", "7", 1.0)])
        .await;
    let everyone = token(&["--scope", "admin"]).await.0;
    let mut whole = Viewer::connect(socket(&all, &everyone)).await;
    whole.until("everyone", |it| picture(it) == ["ada", "ada*", "bo", "di", "shy"]).await;
    admin.send(&[position("ada", "7", 50.0)]).await;
    for (viewer, expected) in &mut viewers {
        viewer.until("ada's move", |it| it.positions().any(|it| it.x == 50.0)).await;
        assert_eq!(picture(viewer), *expected);
        assert!(viewer.frames.iter().all(|frame| frame.left.is_empty()) && !viewer.ever_saw("cy"));
    }
    admin.send(&[camera(position("peeper", "7", 1.0)), position("ada", "7", 60.0)]).await;
    for (map, expected) in &mut maps {
        let has_all = |map: &MapViewer| expected.iter().all(|name| map.told.contains(*name));
        map.until("ada's move", |map| has_all(map) && map.spot("ada").is_some_and(|it| it.x == 60.0)).await;
        assert!(map.watch(json!({"instance": "10"})).await.is_err());
        assert_eq!(Vec::from_iter(&map.told), *expected);
    }

    // Its own "Alpha" is the only one for it, and what exists elsewhere is refused like what does not.
    assert_eq!(picture(&api.watch("instance=Alpha").await), ["ada"]);
    let mut public = open(anonymously(&all)).await.unwrap();
    let mut refusals = Vec::new();
    for other in ["10", "Secret", "Beta", "11", "Nowhere"] {
        let (status, _) = open(anonymously(&live(api, &format!("instance={other}")))).await.unwrap_err();
        let told = ask(&mut public, json!({"type": "subscribe", "instance": other}), "error").await;
        let asked = Answer::to(api.http.get(live(api, &format!("instance={other}")))).await.problem(403);
        refusals.push((status, told["message"].as_str().unwrap().replace(other, "…"), asked.replace(other, "…")));
    }
    assert!(refusals.iter().all(|refusal| refusal.0 == 403 && *refusal == refusals[0]), "{refusals:?}");
    assert_eq!(
        ask(&mut public, json!({"type": "subscribe", "kind": "camera"}), "snapshot").await["positions"],
        json!([])
    );

    // The metrics name every instance.
    let metrics = || api.http.get(format!("{}/metrics", api.query));
    Answer::to(metrics().header("x-forwarded-for", "192.0.2.1")).await.problem(403);
    assert_eq!(Answer::to(metrics()).await.status, 200);

    Answer::to(admin.http.delete(format!("{}/v1/tokens/{moderators_id}", api.query))).await.json(200);
    viewers[2].0.until_closed().await;
    assert_eq!(maps[2].0.until_closed().await, "the token has been revoked");
}

#[tokio::test]
async fn the_public_watches_an_hour_ago_over_restarts_and_loses_whoever_is_hidden_or_erased_meanwhile() {
    let settings = [("SPOOR_AUTH_SECRET", SECRET), ("SPOOR_ANONYMOUS", "live"), ("SPOOR_PUBLIC_DELAY", "1h")];
    let mut spoor = Services::start_with(&[], &settings).await;
    let admin = admin_of(&spoor.api()).await;
    let start_ms = now_ms() - HOUR_MS - 10_000;
    for player in ["ada", "bo", "cy"] {
        admin.send(&walk(player, "7", start_ms, 600)).await;
    }
    admin.send(&Vec::from_iter(walk("di", "7", start_ms, 600).into_iter().map(camera))).await;
    admin.send(&walk("later", "7", start_ms + 600_000, 10)).await;
    admin.send(&[position("now", "7", 1.0)]).await;
    let walked = format!("/v1/at?time={}", start_ms + 605_000);
    until("history", async || admin.get(&walked).await.text().contains("later")).await;

    // A new fanout has nothing in its streams to go by.
    spoor.fanout.restart().await;
    let mut viewer = spoor.api().watch("kind=all").await;
    assert_eq!(picture(&viewer), ["ada", "bo", "cy"]);
    let mut map = open_map(&spoor.api(), None).await;
    assert_eq!((map.players(), map.roster().len()), (vec!["ada", "bo", "cy"], 3));
    let first_x = viewer.position("ada").unwrap().x;
    viewer.until("two tiles", |it| it.position("ada").unwrap().x > first_x + 2.0).await;

    hide(&admin, "bo").await;
    viewer.until("bo to go", |it| picture(it) == ["ada", "cy"]).await;
    let erased = Answer::to(admin.http.delete(format!("{}/v1/players/cy", admin.query))).await;
    assert!((200..300).contains(&erased.status), "{erased:?}");
    viewer.until("cy to go", |it| picture(it) == ["ada"]).await;
    map.until("both to go", |map| map.players() == ["ada"] && map.roster() == ["7/nauvis/ada"]).await;
    assert!(map.now_ms.max(map.spot("ada").unwrap().time_ms) <= now_ms() - HOUR_MS);
    assert_eq!(Vec::from_iter(&map.told), ["7", "ada", "bo", "cy", "nauvis"]);
    let gone = viewer.frames.len();
    viewer.until("five more frames", |it| it.frames.len() >= gone + 5).await;
    assert!(viewer.frames[gone..].iter().flat_map(|frame| &frame.positions).all(|it| it.player_id == "ada"));

    let limit_ms = now_ms() - HOUR_MS;
    for position in viewer.frames.iter().flat_map(|frame| &frame.positions) {
        assert!(position.time_ms <= limit_ms && ["ada", "bo", "cy"].contains(&&*position.player_id), "{position:?}");
        assert!((position.x - (position.time_ms - start_ms) as f64 / 1000.0).abs() < 0.2, "{position:?}");
    }
    let between_samples = viewer.frames.iter().flat_map(|frame| &frame.positions).any(|it| it.x.fract() != 0.0);
    assert!(between_samples);
    let mut public = open(anonymously(&live(&spoor.api(), ""))).await.unwrap();
    assert!(ask(&mut public, json!({"type": "ping"}), "pong").await["nowMs"].as_i64().unwrap() <= now_ms() - HOUR_MS);

    let (member, _) = token(&["--scope", "live"]).await;
    let mut present = Viewer::connect(socket(&live(&spoor.api(), ""), &member)).await;
    present.until("the present", |it| picture(it) == ["now"]).await;

    // Without query there is no past to play, and the present does not stand in for it.
    spoor.query.process.kill();
    spoor.fanout.restart().await;
    let (status, _) = open(anonymously(&live(&spoor.api(), ""))).await.unwrap_err();
    assert_eq!(status, 503);
}

#[tokio::test]
async fn under_a_short_delay_live_play_comes_out_late_and_leaves_again() {
    let spoor = guarded(&["--anonymous", "live", "--public-delay", "2s"]).await;
    let (admin, mut viewer) = (admin_of(&spoor.api).await, spoor.api.watch("").await);
    for x in [1.0, 9.0] {
        let sent_ms = now_ms();
        admin.send(&[position("ada", "7", x)]).await;
        viewer.until("ada", |it| it.position("ada").is_some_and(|it| it.x == x)).await;
        assert!(now_ms() >= sent_ms + 2000);
    }
    admin.send(&[json!({"type": "sessionEnd", "playerId": "ada", "instanceId": "7"})]).await;
    viewer.until("ada to leave", |it| it.players().is_empty()).await;
    assert_eq!(viewer.frames.last().unwrap().left[0]["playerId"], "ada");
}

/// Asks until it is refused, and returns the refusal. `forwarded` gives each request's `X-Forwarded-For`.
async fn until_refused(api: &Api, forwarded: impl Fn(usize) -> String) -> Option<Answer> {
    for count in 0..100 {
        let request = api.http.get(format!("{}/v1/revisions", api.query)).header("x-forwarded-for", forwarded(count));
        let answer = Answer::to(request).await;
        if answer.status != 200 {
            return Some(answer);
        }
    }
    None
}

#[tokio::test]
async fn an_anonymous_address_is_limited_in_rate_and_only_a_trusted_proxy_can_name_another() {
    let flags = ["--anonymous", "live", "--anonymous-rate", "1", "--trusted-proxies", "127.0.0.0/8"];
    let (direct, proxied) = tokio::join!(guarded(&flags[..4]), guarded(&flags));
    let many = |count| format!("192.0.2.{count}");

    let refusal = until_refused(&direct.api, many).await.expect("a limit");
    assert!(refusal.problem(429).contains("sign in") && refusal.header("retry-after") == Some("1"));
    let member = signed_in(&direct.api, &token(&["--scope", "live"]).await.0);
    assert!(until_refused(&member, many).await.is_none());
    for path in ["/", "/map/main.js", "/v1/access", "/readyz"].repeat(5) {
        assert_eq!(direct.api.get(path).await.status, 200, "{path}");
    }
    until("the allowance to come back", async || direct.api.get("/v1/revisions").await.status == 200).await;
    assert!(direct.service.metric(r#"spoor_http_refused_anonymous_total{reason="rate"}"#).await >= 1.0);

    assert!(until_refused(&proxied.api, many).await.is_none());
    until_refused(&proxied.api, |count| format!("{}, 198.51.100.1", many(count))).await.expect("a limit").problem(429);
}

/// Opens sockets until one gets 503.
async fn fill(url: &str) -> Vec<Socket> {
    let mut sockets = Vec::new();
    loop {
        match open(anonymously(url)).await {
            Ok(socket) => sockets.push(socket),
            Err((503, _)) => return sockets,
            Err(other) => panic!("{other:?}"),
        }
    }
}

#[tokio::test]
async fn anonymous_callers_leave_viewers_and_planners_to_those_who_sign_in() {
    let spoor = guarded(&["--anonymous", "live", "--max-viewers", "4", "--rail-plans", "1"]).await;
    let (api, (member, _)) = (&spoor.api, token(&["--scope", "live"]).await);
    let mut viewers = fill(&live(api, "")).await;
    assert_eq!(viewers.len(), 3);
    let _seated = open(socket(&live(api, ""), &member)).await.unwrap();
    viewers.pop();
    eventually("a place that was left", async || open(anonymously(&live(api, ""))).await.map_err(|it| it.1)).await;

    // A planner that has a place answers a bad request with its reason.
    let rail = format!("{}{}/rail", api.query, surface("7", "nauvis"));
    let (mut planners, mut busy) = (Vec::new(), Vec::new());
    for token in [None, None, Some(&member)] {
        let request = token.map_or_else(|| anonymously(&rail).into_client_request().unwrap(), |it| socket(&rail, it));
        let mut planner = open(request).await.unwrap();
        planner.send(Message::text("{}")).await.unwrap();
        let answer = timeout(PATIENCE, planner.next()).await.unwrap().unwrap().unwrap();
        busy.push(answer.to_text().unwrap().contains("rail planners"));
        planners.push(planner);
    }
    assert_eq!(busy, [false, true, false]);
}

#[tokio::test]
async fn anonymous_callers_leave_connections_to_those_who_sign_in() {
    let (data, mut serve) = (TempDir::new().unwrap(), command("sh"));
    serve.args(["-c", r#"ulimit -n 256 && exec "$0" "$@""#]).arg(spoor(&[]).get_program());
    serve
        .args(["serve", "--anonymous", "live,history", "--data-dir"])
        .arg(data.path())
        .env("SPOOR_AUTH_SECRET", SECRET);
    let service = Service::start(serve).await;
    let api = Api::new(&service.url, &service.url, &service.url);
    let (member, _) = token(&["--scope", "live", "history"]).await;

    // Of 160 connections, 120 may be sockets.
    let sockets = fill(&live(&api, "")).await;
    assert_eq!(sockets.len(), 90);
    let _seated = open(socket(&live(&api, ""), &member)).await.unwrap();

    // An answer that has been sent gives its turn back, though its connection stays open.
    let callers = Vec::from_iter((0..40).map(|_| Api::new(&service.url, &service.url, &service.url)));
    for caller in &callers {
        caller.get("/v1/instances").await.json(200);
    }
}

#[tokio::test]
async fn a_question_with_a_token_does_not_wait_behind_anonymous_ones() {
    let settings = [("SPOOR_AUTH_SECRET", SECRET), ("SPOOR_ANONYMOUS", "history"), ("SPOOR_QUERY_CONCURRENCY", "1")];
    let mut spoor = Services::start_with(&[], &settings).await;
    let (api, (member, _)) = (spoor.api(), token(&["--scope", "history"]).await);
    // Each question now holds its turn until query gives up on the compactor, so the line is longer than any may wait.
    spoor.compactor.process.pause();
    let mut waiting = FuturesUnordered::from_iter((0..20).map(|_| api.get("/v1/paths")));
    waiting.next().await.unwrap().json(200);
    signed_in(&api, &member).get("/v1/paths").await.json(200);
    spoor.compactor.process.resume();
}
