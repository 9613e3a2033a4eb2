//! Planning over the terrain that a game has sent.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, PATIENCE, Serve, eventually, run,
    terrain::{BLUE, GREEN, RED, chunk, deflated, surface},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Message, client::IntoClientRequest},
};

use super::plan;

const QUICK: [&str; 2] = ["--terrain-interval", "100ms"];

struct Tool(WebSocketStream<MaybeTlsStream<TcpStream>>);

fn url(api: &Api) -> String {
    format!("{}{}/rail", api.query.replacen("http", "ws", 1), surface("7", "nauvis"))
}

impl Tool {
    async fn open(api: &Api) -> Self {
        Self(connect_async(url(api)).await.unwrap().0)
    }

    async fn send(&mut self, request: &Value) {
        self.0.send(Message::text(request.to_string())).await.unwrap();
    }

    async fn next(&mut self) -> Message {
        timeout(PATIENCE, self.0.next()).await.unwrap().unwrap().unwrap()
    }

    async fn answer(&mut self) -> Value {
        serde_json::from_str(self.next().await.to_text().unwrap()).unwrap()
    }

    async fn ask(&mut self, request: &Value) -> Value {
        self.send(request).await;
        self.answer().await
    }
}

/// From (-120, 1) eastwards.
fn to(x: i32, y: i32, more: Value) -> Value {
    let mut request = json!({"from": {"x": -120, "y": 1, "direction": "e"}, "to": {"x": x, "y": y, "direction": "e"}});
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

fn water(x: i32, y: i32) -> Value {
    let mut water = chunk("7", x, y, BLUE);
    water["blocked"] = deflated(&[255; 128]).into();
    water
}

/// Grass from (-128, -64) to (127, 63), which lies on four of the terrain's tiles.
async fn chart_grass(api: &Api) {
    api.send(&Vec::from_iter((-4..4).flat_map(|x| (-2..2).map(move |y| chunk("7", x, y, GREEN))))).await;
    api.until_charted(&surface("7", "nauvis"), 32).await;
}

#[tokio::test]
async fn a_line_goes_round_a_new_lake_and_only_that_costs_a_fresh_search() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    chart_grass(api).await;
    let mut tool = Tool::open(api).await;
    let straight = tool.ask(&to(120, 1, json!({"id": 7}))).await;
    assert_eq!([&straight["type"], &straight["id"], &straight["pieces"]], [&json!("plan"), &json!(7), &json!(120)]);
    assert_eq!([&straight["bits"], &straight["snapped"]], [&json!("A".repeat(20)), &json!(false)]);

    api.send(&[water(0, 0), water(0, -1)]).await;
    api.until_color(&nauvis, 0, 0, Some(BLUE)).await;
    let round = tool.ask(&to(120, 1, json!({}))).await;
    assert!(round["length"].as_f64().unwrap() > 248.0, "{round}");

    api.send(&[chunk("7", 3, 1, RED)]).await;
    api.until_color(&nauvis, 96, 32, Some(RED)).await;
    assert_eq!(tool.ask(&to(120, 1, json!({}))).await["nodes"], 0);
    let nudged = to(119, 3, json!({}));
    let (moved, afresh) = (tool.ask(&nudged).await, Tool::open(api).await.ask(&nudged).await);
    assert_eq!([&moved["length"], &moved["snapped"]], [&afresh["length"], &json!(true)]);
    assert!(moved["nodes"].as_u64() < afresh["nodes"].as_u64(), "{moved} against {afresh}");

    assert_eq!(tool.ask(&to(16, 1, json!({}))).await["reason"], "goalBlocked");
    api.send(&[water(0, 1), water(0, -2)]).await;
    api.until_color(&nauvis, 0, -64, Some(BLUE)).await;
    assert_eq!(tool.ask(&to(120, 1, json!({}))).await["reason"], "unreachable");
    assert_eq!(tool.ask(&to(120, 1, json!({"allowUncharted": true}))).await["type"], "plan");
}

#[tokio::test]
async fn uncharted_land_is_blocked_unless_allowed_and_a_path_code_gives_its_blueprint() {
    let Serve { api, .. } = &Serve::start(&[]).await;
    let mut tool = Tool::open(api).await;
    assert_eq!(tool.ask(&to(0, 41, json!({}))).await["reason"], "startBlocked");
    for geometry in ["2.0", "legacy"] {
        let planned = tool.ask(&to(0, 41, json!({"allowUncharted": true, "geometry": geometry}))).await;
        let code = format!(
            "geometry={geometry}&from=-120,1,e&pieces={}&bits={}",
            planned["pieces"],
            planned["bits"].as_str().unwrap()
        );
        let mut line = api.get(&format!("/v1/rail/line?{code}")).await.json(200);
        line["snapped"] = false.into();
        assert_eq!(line, plan(&format!("--from -120,1,e --to 0,41,e --geometry {geometry}")).await);
    }
    let by_hand = to(0, 0, json!({"allowUncharted": true, "manual": true, "to": {"x": 0, "y": 1}}));
    assert_eq!(tool.ask(&by_hand).await["to"], json!({"x": -110, "y": 1, "direction": "e"}));

    let geometries = api.get("/v1/rail/geometries").await.json(200);
    assert_eq!([0, 1].map(|nth| geometries["geometries"][nth]["pieces"].as_array().unwrap().len()), [48, 28]);
    for (code, cause) in [
        ("from=1,0,n&pieces=9&bits=AA==", "9 pieces"),
        ("from=0,0,n&pieces=0", "0,0,n"),
        ("from=1,0,n&pieces=99999", "at most"),
    ] {
        assert!(api.get(&format!("/v1/rail/line?{code}")).await.problem(400).contains(cause));
    }
}

#[tokio::test]
async fn a_wrong_request_is_named_and_a_newer_one_replaces_a_long_search() {
    let Serve { api, .. } = &Serve::start(&["--rail-nodes", "100000000", "--rail-bytes", "1GiB"]).await;
    let (mut tool, anywhere) = (Tool::open(api).await, json!({"allowUncharted": true}));
    for (request, cause) in [
        (json!("north"), "expected"),
        (to(0, 0, json!({"colour": 1})), "unknown field `colour`"),
        (to(0, 0, json!({"from": {"x": 0, "y": 0}})), "`from` needs a `direction`"),
        (to(i32::MAX, 0, json!({})), "within ±1000000"),
    ] {
        let answer = tool.ask(&request).await;
        assert!(answer["reason"] == "invalid" && answer["detail"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert!(api.get(&format!("{}/rail", surface("7", "nauvis"))).await.problem(426).contains("WebSocket"));

    tool.send(&to(-900_000, 400_000, anywhere.clone())).await;
    assert_eq!(Tool::open(api).await.ask(&to(0, 1, anywhere.clone())).await["pieces"], 60);
    api.get("/v1/players").await.json(200);
    assert_eq!(tool.ask(&to(0, 1, anywhere)).await["pieces"], 60);
}

#[tokio::test]
async fn plans_nodes_and_memory_are_limited() {
    let spoor = Serve::start(&["--rail-plans", "1", "--rail-nodes", "500", "--rail-bytes", "200KiB"]).await;
    let (api, anywhere) = (&spoor.api, json!({"allowUncharted": true}));
    let mut tool = Tool::open(api).await;
    let far = tool.ask(&to(-300, 101, anywhere.clone())).await;
    assert!(far["reason"] == "limit" && far["detail"].as_str().unwrap().contains("time"), "{far}");
    assert_eq!(tool.ask(&to(0, 1, anywhere.clone())).await["pieces"], 60);

    let mut second = Tool::open(api).await;
    assert_eq!(second.ask(&to(0, 1, anywhere.clone())).await["reason"], "busy");
    assert!(second.next().await.is_close());
    drop(tool);
    eventually("the seat to be free", async || {
        let answer = Tool::open(api).await.ask(&to(0, 1, anywhere.clone())).await;
        if answer["type"] == "plan" { Ok(()) } else { Err(answer.to_string()) }
    })
    .await;

    let Serve { api, .. } = &Serve::start(&["--rail-bytes", "200KiB"]).await;
    let far = Tool::open(api).await.ask(&to(-3000, 1001, anywhere)).await;
    assert!(far["reason"] == "limit" && far["detail"].as_str().unwrap().contains("memory"), "{far}");
}

#[tokio::test]
async fn planning_needs_the_scopes_of_terrain_and_ends_with_its_token() {
    let secret = ["--auth-secret", "a secret that is long enough to sign tokens with"];
    let Serve { api, .. } = &Serve::start(&secret).await;
    let connect = async |flags: &[&str]| {
        let token = run(&[&["token", "create"][..], flags, &secret].concat()).await.success();
        let mut request = url(api).into_client_request().unwrap();
        let protocols = format!("spoor.v1, spoor.bearer.{}", token.trim());
        request.headers_mut().insert("sec-websocket-protocol", protocols.parse().unwrap());
        connect_async(request).await.map(|(socket, _)| Tool(socket)).map_err(|error| error.to_string())
    };
    assert!(connect_async(url(api)).await.is_err_and(|error| error.to_string().contains("401")));
    assert_eq!(Answer::to(api.http.get(format!("{}/v1/rail/geometries", api.query))).await.status, 401);
    assert!(connect(&["--scope", "ingest"]).await.is_err_and(|error| error.contains("403")));
    let mut tool = connect(&["--scope", "history"]).await.unwrap();
    assert_eq!(tool.ask(&to(0, 1, json!({}))).await["reason"], "startBlocked");
    let mut brief = connect(&["--scope", "live", "--expires", "5s"]).await.unwrap();
    assert_eq!(brief.next().await.to_text().unwrap(), "the token has expired");
}

#[tokio::test]
async fn a_laid_line_is_checked_and_steered_round_and_a_refusal_says_what_helps() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    chart_grass(api).await;
    let check = format!("{nauvis}/rail/check?from=100,1,e&pieces=16&bits=AAA=");
    assert_eq!(api.get(&check).await.json(200), json!({"blocked": [], "uncharted": [14, 15]}));
    api.send(&[water(3, 0)]).await;
    api.until_color(&nauvis, 96, 0, Some(BLUE)).await;
    assert_eq!(api.get(&check).await.json(200), json!({"blocked": Vec::from_iter(0..14), "uncharted": [14, 15]}));

    let mut tool = Tool::open(api).await;
    let end = |x: i32, y: i32, direction: &str| json!({"x": x, "y": y, "direction": direction});
    for (request, reason, hints) in [
        (to(112, 17, json!({})), "goalBlocked", Value::Null),
        (to(200, 1, json!({})), "goalBlocked", json!(["allowUncharted"])),
        (to(0, 0, json!({"to": end(90, 17, "w")})), "goalBlocked", json!(["turnEnd"])),
        (to(0, 1, json!({"from": end(90, 17, "e")})), "startBlocked", json!(["turnStart"])),
        (to(0, 1, json!({"from": end(112, 17, "e")})), "startBlocked", Value::Null),
    ] {
        let answer = tool.ask(&request).await;
        assert_eq!((&answer["reason"], &answer["hints"]), (&json!(reason), &hints), "{request}");
    }

    let laid = json!({"from": end(-60, 1, "e"), "pieces": 8, "bits": "AA=="});
    let round = tool.ask(&to(0, 1, json!({"laid": laid}))).await;
    assert!(round["length"].as_f64().unwrap() > 120.0, "{round}");
    assert_eq!(tool.ask(&to(0, 1, json!({}))).await["length"], 120.0);
}

#[tokio::test]
async fn a_chunk_without_a_mask_keeps_the_known_obstacles_and_one_of_zeros_clears_them() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    let check = format!("{nauvis}/rail/check?from=100,1,e&pieces=8&bits=AA==");
    let mut cleared = chunk("7", 3, 0, GREEN);
    cleared["blocked"] = deflated(&[0; 128]).into();
    for (event, color, pieces) in [(water(3, 0), BLUE, 8), (chunk("7", 3, 0, RED), RED, 8), (cleared, GREEN, 0)] {
        api.send(&[event]).await;
        api.until_color(&nauvis, 96, 0, Some(color)).await;
        assert_eq!(api.get(&check).await.json(200)["blocked"], json!(Vec::from_iter(0..pieces)), "{color:04x}");
    }
}

#[tokio::test]
async fn a_mask_that_changes_under_the_same_colours_is_noticed() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("7", "nauvis"));
    chart_grass(api).await;
    let mut tool = Tool::open(api).await;
    assert_eq!(tool.ask(&to(16, 1, json!({}))).await["type"], "plan");

    let mut walled = chunk("7", 0, 0, GREEN);
    walled["blocked"] = water(0, 0)["blocked"].take();
    // The second lies on a tile that the search has not read, and shows when the first is stored.
    api.send(&[walled, chunk("7", 100, 100, RED)]).await;
    api.until_charted(&nauvis, 33).await;
    assert_eq!(tool.ask(&to(16, 1, json!({}))).await["reason"], "goalBlocked");
}
