//! How to call every route, and what each call needs. A route in `/openapi.json` that is missing here fails the tests.

use futures_util::{SinkExt, StreamExt};
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, PATIENCE, compact::MapViewer};
use tokio::time::timeout;
use tokio_tungstenite::{
    connect_async,
    tungstenite::{Error, Message, client::IntoClientRequest},
};

pub const PACKED: &str = "application/vnd.spoor.paths";

/// What the calls ask about. The place is round 0, 0 of `nauvis`.
#[derive(Debug, Clone)]
pub struct Subject {
    /// An id or a display name.
    pub instance: String,
    pub player: String,
    pub world: String,
    pub from_ms: i64,
    pub to_ms: i64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    AnyScope,
    Ingest,
    Live,
    LiveOrHistory,
    History,
    /// `history` from a token.
    Token,
    Moderate,
    Admin,
    Share,
}

/// One request. None of them changes what is recorded.
#[derive(Debug, Clone)]
pub struct Call {
    pub method: String,
    /// With its parameters.
    pub path: String,
    pub needs: Needs,
    /// What a caller gets who may make it.
    pub status: u16,
    /// A caller who may not see the subject's instance is refused.
    pub is_about_instance: bool,
    /// It tells of all instances, and `instance` narrows it to one.
    pub is_list: bool,
    pub accept: &'static str,
    /// On a socket, the first message.
    pub body: Option<Value>,
}

/// Every route and method in the description.
pub async fn described(api: &Api) -> Vec<(String, String)> {
    let document = api.get("/openapi.json").await.json(200);
    let methods = |(route, methods): (&String, &Value)| {
        Vec::from_iter(methods.as_object().unwrap().keys().map(|method| (route.clone(), method.to_uppercase())))
    };
    document["paths"].as_object().unwrap().iter().flat_map(methods).collect()
}

pub fn calls(route: &str, method: &str, subject: &Subject) -> Vec<Call> {
    use Needs::*;
    let Subject { player, world, from_ms, to_ms, .. } = subject;
    let instance = subject.instance.replace(' ', "%20");
    let names = [("{instance}", &*instance), ("{surface}", "nauvis"), ("{player}", player), ("{provider}", "oidc")];
    let numbers = [("{z}", "0"), ("{x}", "0"), ("{y}", "0"), ("{id}", "999"), ("{key}", "00000000000000ff")];
    let path = names.into_iter().chain(numbers).fold(route.to_owned(), |path, (name, text)| path.replace(name, text));
    let path = path.replace("{token}", "nobody").replace("{zone}", if method == "DELETE" { "none" } else { "home" });
    let call = |needs, parameters: &str| Call {
        method: method.into(),
        path: format!("{path}?{parameters}"),
        needs,
        status: 200,
        is_about_instance: route.contains("{instance}") || parameters.contains("instance="),
        is_list: false,
        accept: "*/*",
        body: None,
    };
    let list = |needs, parameters: &str| {
        vec![
            Call { is_list: true, ..call(needs, parameters) },
            call(needs, &format!("{parameters}&instance={instance}")),
        ]
    };
    let (time, window) = (format!("time={to_ms}"), format!("from={from_ms}&to={to_ms}"));
    let (place, circle) = (format!("instance={instance}&surface=nauvis"), "x=0&y=0&radius=60");
    let in_world = format!("instance={instance}&world={world}");
    let now_and_then = |parameters: &str| {
        let named = format!("{parameters}&world={world}");
        vec![
            call(LiveOrHistory, parameters),
            call(LiveOrHistory, &named),
            call(History, &format!("{parameters}&{time}")),
        ]
    };
    let line = "from=-20,1,e&pieces=16&bits=AAA=";

    match (method, route.strip_prefix("/v1/instances/{instance}/surfaces/{surface}/").unwrap_or(route)) {
        ("GET", "/healthz" | "/readyz" | "/metrics" | "/openapi.json" | "/v1/logins") => vec![call(Nothing, "")],
        ("POST", "/v1/logins/{provider}") => vec![call(Nothing, "").gives(404)],
        ("POST", "/v1/logins/{provider}/token") => {
            vec![call(Nothing, "").sends(json!({"ticket": "a", "code": "b", "state": "c"})).gives(404)]
        }
        ("GET", "/v1/access") => vec![call(AnyScope, "")],
        ("POST", "/v1/events") => vec![call(Ingest, "").sends(json!([]))],
        ("GET", "/v1/live") => {
            let mut calls = Vec::from(["kind=all", &place].map(|parameters| call(Live, parameters).gives(101)));
            let compact = |watch| call(Live, "format=compact").sends(watch).gives(101);
            calls.push(compact(json!({"roster": true})));
            calls.push(compact(json!({"instance": subject.instance, "surface": "nauvis"})).about_instance());
            calls
        }

        ("GET", "/v1/instances") => [list(History, "erased=true"), vec![call(History, &in_world)]].concat(),
        ("GET", "/v1/paths") => {
            let mut calls = [list(History, &format!("{window}&kind=all")), list(History, "limit=2")].concat();
            calls.extend([call(History, &in_world), call(History, &format!("{place}&{window}&cut=true&tolerance=9"))]);
            calls.extend(["text/csv", PACKED].map(|accept| Call { accept, ..call(History, "kind=all") }));
            calls.push(call(Moderate, "hidden=true"));
            calls
        }
        ("GET", "/v1/sessions" | "/v1/players/{player}/journey") => {
            [list(History, "kind=all"), list(History, &format!("{window}&limit=2"))].concat()
        }
        ("GET", "/v1/players") => [list(History, ""), list(History, &format!("{window}&limit=2"))].concat(),
        ("GET", "/v1/at") => [list(History, &format!("{time}&kind=all")), vec![call(History, "time=now")]].concat(),
        ("GET", "/v1/activity") => {
            [list(History, "step=60000"), list(History, &window), list(Token, "of=removals")].concat()
        }
        ("GET", "/v1/near") => {
            let near = call(History, &format!("{place}&{circle}&{window}"));
            vec![Call { accept: "text/csv", ..near.clone() }, near, call(History, &format!("{place}&{circle}"))]
        }
        ("GET", "/v1/heatmap") => vec![call(History, &place), call(Token, &format!("{place}&of=removals"))],
        ("GET", "positions") => vec![call(History, ""), call(History, &format!("world={world}"))],
        ("GET", "/v1/actions" | "/v1/incident") => {
            [list(Token, &window), list(Token, &format!("{window}&{circle}&limit=1"))].concat()
        }
        ("GET", "/v1/revisions") => vec![call(LiveOrHistory, "")],

        ("GET", "terrain" | "tags" | "tiles/{z}/{x}/{y}.png") => now_and_then(""),
        ("GET", "tiles") => now_and_then("z=0&minX=-1&minY=-1&maxX=1&maxY=0"),
        ("GET", "changes") => vec![call(History, circle), call(History, &format!("{circle}&{window}&world={world}"))],
        ("GET", "/v1/places") => {
            [list(LiveOrHistory, "name=mall"), list(History, &format!("name=mall&from={from_ms}"))].concat()
        }
        ("GET", "/v1/tags") => list(Token, ""),
        ("GET", "rail") => {
            let end = |x: i32| json!({"x": x, "y": 1, "direction": "e"});
            vec![call(LiveOrHistory, "").sends(json!({"from": end(-50), "to": end(50)})).gives(101)]
        }
        ("GET", "rail/check") => vec![call(LiveOrHistory, line)],
        ("GET", "/v1/rail/line") => vec![call(LiveOrHistory, line)],
        ("GET", "/v1/rail/geometries") => vec![call(LiveOrHistory, "")],

        ("GET", "/v1/zones") => [list(Token, ""), list(Token, "surface=nauvis&limit=1")].concat(),
        ("GET", "/v1/zones/{zone}") => vec![call(Token, "")],
        ("PUT", "/v1/zones/{zone}") => vec![call(Admin, "").sends(json!({})).gives(400)],
        ("DELETE", "/v1/zones/{zone}") => vec![call(Admin, "").gives(404)],
        ("POST", "/v1/zones/{zone}/test") => vec![call(Admin, "").gives(409)],
        ("POST", "/v1/zone-previews") => {
            let zone =
                json!({"instanceId": subject.instance, "surface": "nauvis", "area": [0, 0, 9, 9], "on": ["enter"]});
            vec![call(Admin, &window).sends(zone)]
        }
        ("GET", "/v1/alerts") => {
            [list(Token, &window), list(Token, "order=newest&limit=1"), vec![call(Token, &in_world)]].concat()
        }

        ("GET", "/v1/privacy") => list(Moderate, ""),
        ("GET", "/v1/players/{player}/privacy") => vec![call(Moderate, "").about_instance()],
        ("PUT", "/v1/players/{player}/privacy") => {
            vec![call(Moderate, "").sends(json!({"mode": "visible"})).about_instance()]
        }
        ("GET", "/v1/status") => vec![call(Moderate, "")],

        ("POST", "/v1/shares") => {
            let share = json!({
                "instanceId": subject.instance, "surface": "nauvis", "x": 0, "y": 0, "radius": 60,
                "fromMs": from_ms, "toMs": to_ms,
            });
            vec![call(Token, "").sends(share).gives(201).about_instance()]
        }
        ("GET", "/v1/shares") => vec![call(Token, "")],
        ("DELETE", "/v1/shares/{token}") => vec![call(Token, "").gives(404)],
        ("GET", "/v1/evidence" | "/v1/evidence/ground.png") => vec![call(Share, "")],

        ("DELETE", "/v1/players/{player}" | "/v1/instances/{instance}")
        | ("DELETE", "/v1/instances/{instance}/surfaces/{surface}") => vec![call(Admin, "dryRun=true")],
        ("GET", "/v1/backfills" | "/v1/erasures" | "/v1/audit" | "/v1/tokens") => vec![call(Admin, "")],
        ("GET", "/v1/erasures/{id}") | ("DELETE", "/v1/backfills/{key}" | "/v1/tokens/{token}") => {
            vec![call(Admin, "").gives(404)]
        }
        ("DELETE", "/v1/status/instances/{instance}") => {
            vec![Call { path: "/v1/status/instances/nowhere?".into(), ..call(Admin, "").gives(404) }]
        }
        ("POST", "/v1/tokens") => vec![call(Admin, "").sends(json!({"name": "new", "scopes": ["live"]})).gives(201)],
        ("PATCH", "/v1/tokens") => vec![call(Admin, "").sends(json!({"notes": []}))],
        ("POST", "/v1/tokens/{token}/readmit") => vec![call(Admin, "")],
        _ => panic!("say in tests/blackbox/team/routes.rs how to call {method} {route}, and who may"),
    }
}

impl Call {
    fn gives(self, status: u16) -> Self {
        Self { status, ..self }
    }

    fn sends(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    fn about_instance(self) -> Self {
        Self { is_about_instance: true, ..self }
    }

    /// The map's socket, which knows instances only by their ids.
    pub fn is_compact(&self) -> bool {
        self.path.contains("format=compact")
    }

    /// The body of a socket's answer is its first message, or all that a `watch` brings. A refused `watch` gives 403.
    pub async fn send(&self, api: &Api, token: Option<&str>) -> Answer {
        let base = match self.path.split('?').next() {
            Some("/v1/events") => &api.ingest,
            Some("/v1/live") => &api.fanout,
            _ => &api.query,
        };
        let url = format!("{base}{}", self.path);
        if self.status == 101 {
            return timeout(PATIENCE, self.open(&url, token)).await.expect("a first message");
        }
        let mut request = api.http.request(Method::from_bytes(self.method.as_bytes()).unwrap(), url);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = &self.body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        Answer::to(request.header("accept", self.accept)).await
    }

    async fn open(&self, url: &str, token: Option<&str>) -> Answer {
        let anonymous = || url.replacen("http", "ws", 1).into_client_request().unwrap();
        let mut socket = match connect_async(token.map_or_else(anonymous, |token| super::socket(url, token))).await {
            Ok((socket, _)) => socket,
            Err(Error::Http(refusal)) => {
                let (head, body) = refusal.into_parts();
                return Answer { status: head.status.as_u16(), headers: head.headers, body: body.unwrap_or_default() };
            }
            Err(error) => panic!("{url}: {error}"),
        };
        if self.is_compact() {
            let mut map = MapViewer::on(socket);
            let (status, body) = match map.watch(self.body.clone().unwrap()).await {
                Ok(()) => (101, json!({"nowMs": map.now_ms, "told": map.told, "positions": map.positions}).to_string()),
                Err(refusal) => (403, refusal),
            };
            return Answer { status, headers: HeaderMap::new(), body: body.into() };
        }
        if let Some(body) = &self.body {
            socket.send(Message::text(body.to_string())).await.unwrap();
        }
        loop {
            if let Message::Text(text) = socket.next().await.expect("an open socket").unwrap() {
                return Answer { status: 101, headers: HeaderMap::new(), body: text.as_bytes().into() };
            }
        }
    }
}
