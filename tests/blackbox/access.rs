//! Access control, from the outside: every route of every service, the live socket, and the token command.

use futures_util::StreamExt;
use reqwest::Method;
use serde_json::json;
use spoor_tests::{Answer, Api, PATIENCE, Process, Serve, Services, Walker, run, spoor};
use tokio_tungstenite::{
    connect_async,
    tungstenite::{Message, client::IntoClientRequest},
};

const SECRET: &str = "the-secret-that-must-never-be-printed";
const OLD_SECRET: &str = "the-secret-from-before-the-rotation";

/// What may be asked without a token. Any other route that is added must be guarded, or be added here on purpose.
const PUBLIC: [&str; 7] = [
    "/healthz",
    "/readyz",
    "/metrics",
    "/openapi.json",
    "/v1/logins",
    "/v1/logins/{provider}",
    "/v1/logins/{provider}/token",
];

/// A token and its id.
pub async fn token(secret: &str, flags: &[&str]) -> (String, String) {
    let mut command = spoor(&[&["token", "create"], flags].concat());
    let outcome = Process::spawn(command.env("SPOOR_AUTH_SECRET", secret)).finish().await;
    assert!(outcome.status.success(), "{}", outcome.stderr);
    (outcome.stdout.trim().into(), outcome.stderr.split(' ').nth(2).unwrap().into())
}

async fn guarded(flags: &[&str]) -> Serve {
    Serve::start_with(|command| {
        command.args(flags).env("SPOOR_AUTH_SECRET", SECRET).env("SPOOR_LOG", "trace");
    })
    .await
}

async fn ask(api: &Api, path: &str, token: &str) -> Answer {
    Answer::to(api.http.get(format!("{}{path}", api.query)).bearer_auth(token)).await
}

#[tokio::test]
async fn every_route_in_the_description_is_guarded_by_its_scope() {
    let services = Services::start(&["--auth-secret", SECRET]).await;
    let api = services.api();
    let mut tokens = Vec::new();
    for scope in ["ingest", "live", "history", "admin", "moderate"] {
        tokens.push((scope, token(SECRET, &["--scope", scope]).await.0));
    }
    let forged = token(OLD_SECRET, &["--scope", "ingest,live,history,admin"]).await.0;

    let document = api.get("/openapi.json").await.json(200);
    let routes = document["paths"].as_object().unwrap();
    assert!(routes.len() > PUBLIC.len());
    for (route, operations) in routes.iter().filter(|(route, _)| !PUBLIC.contains(&route.as_str())) {
        let base = match route.as_str() {
            "/v1/events" => &api.ingest,
            "/v1/live" => &api.fanout,
            _ => &api.query,
        };
        let url = format!("{base}{}", route.replace(['{', '}'], ""));
        for (method, operation) in operations.as_object().unwrap() {
            let request = || api.http.request(Method::from_bytes(method.to_uppercase().as_bytes()).unwrap(), &url);
            for refused in [request(), request().bearer_auth(&forged), request().query(&[("token", &tokens[3].1)])] {
                let answer = Answer::to(refused).await;
                assert_eq!(
                    (answer.status, answer.header("www-authenticate")),
                    (401, Some("Bearer")),
                    "{method} {route}"
                );
            }
            let scopes: Vec<_> =
                operation["security"].as_array().unwrap().iter().map(|needs| &needs["token"][0]).collect();
            for (scope, token) in &tokens {
                let included: &[&str] = match *scope {
                    "admin" => &["admin", "moderate", "live", "history"],
                    "moderate" => &["moderate", "live", "history"],
                    _ => &[*scope],
                };
                let is_only_for_shares = route.starts_with("/v1/evidence");
                let allowed =
                    !is_only_for_shares && scopes.iter().any(|needed| included.iter().any(|it| *needed == it));
                let status = Answer::to(request().bearer_auth(token)).await.status;
                assert!(status != 401 && (status != 403) == allowed, "{method} {route} with {scope}: {status}");
            }
        }
    }
}

#[tokio::test]
async fn a_token_for_one_instance_cannot_post_for_another_and_the_batch_can_be_sent_again() {
    let spoor = guarded(&[]).await;
    let (seven, _) = token(SECRET, &["--scope", "ingest", "--instance", "7"]).await;
    let (all, _) = token(SECRET, &["--scope", "ingest", "history"]).await;
    let (own, other) = (Walker::new("ada", "7").walk(3), Walker::new("bo", "8").walk(3));
    let both = [own.clone(), other].concat();
    let post = |producer, events, token| Answer::to(spoor.api.marked(producer, 1, events).bearer_auth(token));

    assert!(post("a", &both[..], &seven).await.problem(403).contains("instance 8"));
    assert_eq!(ask(&spoor.api, "/v1/paths", &all).await.json(200)["sessions"], json!([]));
    assert_eq!(post("b", &own, &seven).await.json(200)["accepted"], 3);
    assert_eq!(post("a", &both, &all).await.json(200)["accepted"], 6);
}

#[tokio::test]
async fn tokens_are_revoked_and_rotated_and_no_secret_is_ever_printed() {
    let (revoked, id) = token(SECRET, &["--scope", "history"]).await;
    let (old, _) = token(OLD_SECRET, &["--scope", "history"]).await;
    let mut spoor = guarded(&["--revoked", &format!("other,{id}"), "--auth-secret-previous", OLD_SECRET]).await;
    assert!(ask(&spoor.api, "/v1/paths", &revoked).await.problem(401).contains("revoked"));
    assert_eq!(ask(&spoor.api, "/v1/paths", &old).await.status, 200);

    let log = spoor.service.process.terminate().await;
    let mut printed = log.stdout + &log.stderr;
    for arguments in [&["serve", "--help"][..], &["token", "create", "--help"], &["send", "--help"], &["serve"]] {
        let mut command = spoor_tests::spoor(arguments);
        command
            .env("SPOOR_AUTH_SECRET", SECRET)
            .env("SPOOR_AUTH_SECRET_PREVIOUS", "too-short")
            .env("SPOOR_TOKEN", &old);
        command
            .env("SPOOR_URL", format!("http://user:{SECRET}@127.0.0.1:1"))
            .env("SPOOR_STORE", format!("s3://{SECRET}@b"));
        let outcome = Process::spawn(&mut command).finish().await;
        printed += &(outcome.stdout + &outcome.stderr);
    }
    assert!(printed.contains("SPOOR_AUTH_SECRET_PREVIOUS must be at least"));
    assert!(printed.contains("entry 1 of --revoked") && !printed.contains("entry 2"), "{printed}");
    assert!([SECRET, OLD_SECRET, "too-short", &revoked, &old].iter().all(|secret| !printed.contains(secret)));
}

#[tokio::test]
async fn a_browser_presents_its_token_in_a_subprotocol_and_is_dropped_when_that_expires() {
    let spoor = guarded(&[]).await;
    let (token, _) = token(SECRET, &["--scope", "live", "--expires", "4s"]).await;
    let mut request = format!("{}/v1/live", spoor.api.fanout.replacen("http", "ws", 1)).into_client_request().unwrap();
    request.headers_mut().insert("sec-websocket-protocol", format!("spoor.v1, spoor.bearer.{token}").parse().unwrap());
    let (socket, response) = connect_async(request).await.unwrap();
    assert_eq!(response.headers()["sec-websocket-protocol"], "spoor.v1");

    let socket = socket.filter(|message| std::future::ready(!matches!(message, Ok(Message::Ping(_)))));
    let messages: Vec<_> = tokio::time::timeout(PATIENCE, socket.take(2).collect()).await.unwrap();
    assert!(messages[0].as_ref().unwrap().to_text().unwrap().contains("snapshot"));
    assert!(
        matches!(&messages[1], Ok(Message::Close(Some(frame))) if frame.reason.contains("expired")),
        "{messages:?}"
    );
    assert!(ask(&spoor.api, "/v1/access", &token).await.problem(401).contains("expired"));
}

#[tokio::test]
async fn an_anonymous_scope_is_open_and_the_others_are_not() {
    let spoor = guarded(&["--anonymous", "live", "--demo"]).await;
    spoor.api.watch("").await.until("the demo's players", |viewer| !viewer.players().is_empty()).await;
    assert_eq!(spoor.api.get("/v1/access").await.json(200)["scopes"], json!(["live"]));
    spoor.api.get("/v1/paths").await.problem(401);
    spoor.api.post(&Walker::new("ada", "7").walk(1)).await.problem(401);

    let error = run(&["serve", "--listen", "127.0.0.1:0", "--anonymous", "live"]).await.failure();
    assert!(error.contains("need SPOOR_AUTH_SECRET"), "{error}");
}

#[tokio::test]
async fn without_a_secret_other_sites_pages_are_refused() {
    let spoor = Serve::start(&[]).await;
    for (method, path) in
        [(Method::POST, "/v1/events"), (Method::GET, "/v1/live"), (Method::GET, "/v1/paths"), (Method::GET, "/metrics")]
    {
        let request = || spoor.api.http.request(method.clone(), format!("{}{path}", spoor.service.url));
        assert!(Answer::to(request().header("origin", "https://site.example")).await.problem(403).contains("Origin"));
        assert!(Answer::to(request().header("host", "site.example")).await.problem(403).contains("Host"));
        assert_ne!(Answer::to(request().header("origin", &spoor.service.url)).await.status, 403);
    }
}
