//! Evidence links: what a share shows, and who may make and end one.

use std::{collections::BTreeSet, io::Cursor};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rand::prelude::*;
use reqwest::Method;
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, Sample, Serve, eventually, ndjson, now_ms,
    terrain::{BLUE, GREEN, RED, chunk, dated},
    until,
};

use super::{guarded, signed_in, token};

const DAY_MS: i64 = 86_400_000;
const SECONDS: i64 = 120;
const WALKERS: [&str; 4] = ["ada", "bo", "cy", "di"];
/// Players and places that no share of instance 7's nauvis has.
const SECRETS: [&str; 7] =
    ["secret-far", "secret-8", "secret-moon", "secret-camera", "secret-shy", "secret-early", "secret-tag"];
/// The guarded routes that answer a share.
const GRANTED: [&str; 7] =
    ["/v1/access", "/v1/revisions", "/v1/evidence", "/v1/evidence/ground.png", "/v1/paths", "/v1/near", "/v1/actions"];

struct Scene {
    start_ms: i64,
    /// Those of the walkers.
    samples: Vec<Sample>,
    actions: Vec<Value>,
}

#[derive(Debug, Clone, Copy)]
struct Extent {
    x: f64,
    y: f64,
    radius: f64,
    from_ms: i64,
    to_ms: i64,
}

impl Extent {
    fn body(self) -> Value {
        let Self { x, y, radius, from_ms, to_ms } = self;
        json!({"instanceId": "7", "surface": "nauvis", "x": x, "y": y, "radius": radius, "fromMs": from_ms, "toMs": to_ms})
    }

    fn has_spot(self, x: f64, y: f64) -> bool {
        (x - self.x).hypot(y - self.y) <= self.radius
    }

    fn has_time(self, time_ms: i64) -> bool {
        (self.from_ms..=self.to_ms).contains(&time_ms)
    }

    /// Checks every time, point and area in an answer, wherever it stands.
    fn assert_holds(self, value: &Value) {
        let number = |value: &Value| value.as_f64().unwrap();
        for (name, field) in value.as_object().into_iter().flatten() {
            match (name.as_str(), field) {
                ("expiresMs" | "delayMs", _) => {}
                (name, Value::Number(time)) if name.ends_with("Ms") => {
                    assert!(self.has_time(time.as_i64().unwrap()), "{name} of {value} is outside {self:?}");
                }
                ("groundMs", Value::Array(times)) => {
                    assert!(times.iter().all(|time| self.has_time(time.as_i64().unwrap())), "{field} in {self:?}");
                }
                ("next", Value::String(cursor)) => {
                    let times = cursor.split(|it: char| !it.is_ascii_hexdigit()).filter(|part| part.len() == 13);
                    assert!(times.filter_map(|it| it.parse().ok()).all(|time_ms| self.has_time(time_ms)), "{cursor}");
                }
                ("x", x) => assert!(self.has_spot(number(x), number(&value["y"])), "{value} is outside {self:?}"),
                ("area", area) => {
                    let corners = [(0, 1), (2, 1), (0, 3), (2, 3)];
                    assert!(corners.iter().all(|&(x, y)| self.has_spot(number(&area[x]), number(&area[y]))), "{value}");
                }
                ("legs", Value::Array(legs)) => {
                    for point in legs.iter().flat_map(|leg| leg.as_array().unwrap()) {
                        self.assert_holds(&json!({"timeMs": point[0], "x": point[2], "y": point[3]}));
                    }
                }
                _ => self.assert_holds(field),
            }
        }
        value.as_array().into_iter().flatten().for_each(|item| self.assert_holds(item));
    }
}

async fn call(api: &Api, method: Method, path: &str, body: &Value) -> Answer {
    let request = api.http.request(method, format!("{}{path}", api.query));
    Answer::to(if body.is_null() { request } else { request.body(body.to_string()) }).await
}

async fn share(api: &Api, body: &Value) -> Answer {
    call(api, Method::POST, "/v1/shares", body).await
}

async fn hide(api: &Api, player: &str) {
    call(api, Method::PUT, &format!("/v1/players/{player}/privacy"), &json!({"mode": "hidden"})).await.json(200);
}

async fn caller(api: &Api, flags: &[&str]) -> Api {
    signed_in(api, &token(flags).await.0)
}

/// Walkers who act as they go, among players who must stay unknown. The ground is red, green from the middle on, and
/// blue once all is over.
async fn record(admin: &Api, random: &mut impl Rng) -> Scene {
    let start_ms = now_ms() - 3_600_000;
    let sample = |player: &str, second: i64, x: f64, y: f64| Sample {
        player_id: player.into(),
        instance_id: "7".into(),
        surface: "nauvis".into(),
        kind: None,
        x,
        y,
        tick: (second + 1000) as u64 * 60,
        time_ms: start_ms + second * 1000,
    };
    let act = |at: &Sample, reach: f64| {
        let Sample { player_id, instance_id, surface, x, y, time_ms, .. } = at;
        json!({"type": "action", "playerId": player_id, "instanceId": instance_id, "surface": surface, "action": "mined",
            "x": x, "y": y, "area": [x - reach, y - reach, x + reach, y + reach], "owner": "secret-shy", "timeMs": time_ms})
    };
    let (mut samples, mut actions, mut others) = (Vec::new(), Vec::new(), Vec::new());
    let mut spots = [[0.0_f64; 2]; WALKERS.len()];
    for second in 0..=SECONDS {
        for (player, spot) in WALKERS.into_iter().zip(&mut spots) {
            *spot = spot.map(|tiles| (tiles + f64::from(random.random_range(-20..=20))).clamp(-60.0, 60.0));
            let here = sample(player, second, spot[0], spot[1]);
            if random.random_bool(0.2) {
                actions.push(act(&here, f64::from(random.random_range(1..20))));
            }
            samples.push(here);
        }
        let middle = |player| sample(player, second, 0.0, 0.0);
        others.extend([
            sample("secret-far", second, 5000.0, 0.0),
            Sample { instance_id: "8".into(), ..middle("secret-8") },
            Sample { surface: "vulcanus".into(), ..middle("secret-moon") },
            Sample { kind: Some("camera".into()), ..middle("secret-camera") },
            middle("secret-shy"),
            sample("secret-early", second - 600, 0.0, 0.0),
        ]);
    }
    let mut events = Vec::from_iter(samples.iter().chain(&others).map(|it| json!(it)).chain(actions.iter().cloned()));
    events.extend(others.iter().step_by(7).filter(|it| it.kind.is_none()).map(|it| act(it, 1.0)));
    let tag = json!({"type": "tag", "instanceId": "7", "surface": "nauvis", "tagId": "1", "x": 0, "y": 0, "text": "secret-tag"});
    events.push(dated(tag, start_ms));
    for (color, second) in [(RED, -10), (GREEN, SECONDS / 2), (BLUE, SECONDS + 10)] {
        events.extend((0..16).map(|nth| dated(chunk("7", nth % 4 - 2, nth / 4 - 2, color), start_ms + second * 1000)));
    }
    events.sort_by_key(|event| event["timeMs"].as_i64());
    let sent =
        Answer::to(admin.http.post(format!("{}/v1/events?backfill=past", admin.ingest)).body(ndjson(&events))).await;
    assert_eq!(sent.json(200)["accepted"], events.len(), "{sent:?}");
    let count = events.iter().filter(|event| event["type"] == "action").count();
    until("the actions", async || {
        admin.get("/v1/actions").await.json(200)["actions"].as_array().unwrap().len() == count
    })
    .await;
    admin.verify(&[&samples[..], &others[..]].concat()).await;
    admin.until_color("/v1/instances/7/surfaces/nauvis", 63, 63, Some(BLUE)).await;
    hide(admin, "secret-shy").await;
    Scene { start_ms, samples, actions }
}

/// Calls every described route, with paths that name the share's own place.
async fn assert_no_route_tells_more(guest: &Api, document: &Value, extent: Extent) {
    let names = [("instance", "7"), ("surface", "nauvis"), ("player", "ada")];
    for (route, methods) in document["paths"].as_object().unwrap() {
        let fill = |part: &str| match part.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, rest)) => format!("{}{rest}", names.iter().find(|it| it.0 == name).map_or("0", |it| it.1)),
            None => part.to_owned(),
        };
        let path = Vec::from_iter(route.split('/').map(fill)).join("/");
        for (method, operation) in methods.as_object().unwrap() {
            let answer = call(guest, method.to_uppercase().parse().unwrap(), &path, &Value::Null).await;
            assert!(!SECRETS.iter().any(|secret| answer.text().contains(secret)), "{method} {path}: {answer:?}");
            if GRANTED.contains(&route.as_str()) {
                assert_eq!(answer.status, 200, "{path}: {answer:?}");
                extent.assert_holds(&serde_json::from_slice(&answer.body).unwrap_or_default());
            } else if operation.get("security").is_some() {
                assert_eq!(answer.status, 403, "{method} {path}: {answer:?}");
            }
        }
    }
}

/// Every page of an answer, each checked.
async fn pages(guest: &Api, route: &str, parameters: &str, list: &str, extent: Extent) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let request = guest.http.get(format!("{}{route}?{parameters}", guest.query)).query(&[("cursor", &cursor)]);
        let answer = Answer::to(request).await;
        assert!(!answer.text().contains("secret"), "{answer:?}");
        let page = answer.json(200);
        extent.assert_holds(&page);
        items.extend(page[list].as_array().unwrap().iter().cloned());
        cursor = page["next"].as_str().map(String::from);
        if cursor.is_none() {
            return items;
        }
    }
}

/// The picture as RGBA, and its width.
async fn ground(guest: &Api, time_ms: i64) -> (Vec<u8>, u32) {
    let answer = guest.get(&format!("/v1/evidence/ground.png?time={time_ms}")).await;
    let mut reader = png::Decoder::new(Cursor::new(&answer.body)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width;
    (pixels, width)
}

/// Each pixel has the ground of its time if it is wholly in the circle, and otherwise nothing.
async fn assert_ground(guest: &Api, scene: &Scene, extent: Extent, time_ms: i64) {
    let area = guest.get("/v1/evidence").await.json(200)["ground"].clone();
    let [left, top, right] = ["left", "top", "right"].map(|edge| area[edge].as_f64().unwrap());
    let (pixels, width) = ground(guest, time_ms).await;
    let side = (right - left) / f64::from(width);
    let channel = usize::from(time_ms >= scene.start_ms + SECONDS * 500);
    for (nth, pixel) in (0..).zip(pixels.as_chunks::<4>().0) {
        let (x, y) = (left + f64::from(nth % width) * side, top + f64::from(nth / width) * side);
        let is_inside =
            [(0.0, 0.0), (side, 0.0), (0.0, side), (side, side)].iter().all(|by| extent.has_spot(x + by.0, y + by.1));
        let is_charted = [x, y].iter().all(|tiles| (-64.0..64.0).contains(tiles));
        let is_right = if is_inside && is_charted { pixel[channel] > 240 && pixel[2] == 0 } else { *pixel == [0; 4] };
        assert!(is_right, "{pixel:?} at {x}, {y} of {extent:?}");
    }
}

#[tokio::test]
async fn a_share_shows_all_of_its_circle_and_window_and_nothing_else_on_any_route() {
    // What is open to everyone must not widen a share.
    let serve = guarded(&["--anonymous", "live,history", "--terrain-interval", "200ms"]).await;
    let admin = caller(&serve.api, &["--scope", "admin", "--scope", "ingest"]).await;
    let random = &mut rand::rngs::StdRng::seed_from_u64(20);
    let scene = record(&admin, random).await;
    let document = serve.api.get("/openapi.json").await.json(200);
    let (mut points, mut left_out) = (0, 0);

    for round in 0..8 {
        let from_ms = scene.start_ms + random.random_range(0..SECONDS * 500);
        let [x, y] = [(); 2].map(|()| random.random_range(-40.0..40.0));
        let radius = if round == 0 { 300.0 } else { random.random_range(5.0..50.0) };
        let extent = Extent { x, y, radius, from_ms, to_ms: from_ms + random.random_range(1000..SECONDS * 500) };
        let made = share(&admin, &extent.body()).await.json(201);
        let guest = signed_in(&serve.api, made["token"].as_str().unwrap());
        assert_no_route_tells_more(&guest, &document, extent).await;
        for time_ms in [extent.from_ms, extent.to_ms] {
            assert_ground(&guest, &scene, extent, time_ms).await;
        }

        let sessions = pages(&guest, "/v1/paths", "from=0&kind=all&cut=false&limit=3", "sessions", extent).await;
        // A stored path may be a little off, so samples on the very edge are not asked for.
        let inner = Extent { radius: radius - 0.5, ..extent };
        for sample in scene.samples.iter().filter(|it| inner.has_spot(it.x, it.y) && inner.has_time(it.time_ms)) {
            let has =
                |stay: &Value| (stay["startMs"].as_i64()..=stay["endMs"].as_i64()).contains(&Some(sample.time_ms));
            assert!(
                sessions.iter().any(|stay| stay["playerId"] == *sample.player_id && has(stay)),
                "{sample:?} in {extent:?}"
            );
            points += 1;
        }
        let everywhere = "instance=7&surface=nauvis&x=0&y=0&radius=100000&limit=3";
        assert_eq!(pages(&guest, "/v1/near", everywhere, "visits", extent).await.len(), sessions.len());

        let key = |action: &Value| (action["timeMs"].as_i64().unwrap(), action["playerId"].to_string());
        let is_inside = |it: &&Value| {
            extent.has_time(key(it).0) && extent.has_spot(it["x"].as_f64().unwrap(), it["y"].as_f64().unwrap())
        };
        let actions = pages(&guest, "/v1/actions", everywhere, "actions", extent).await;
        assert_eq!(
            BTreeSet::from_iter(actions.iter().map(key)),
            scene.actions.iter().filter(is_inside).map(key).collect()
        );
        assert_eq!(made["actions"], actions.len());
        left_out += made["actionsLeftOut"].as_u64().unwrap();

        let (before, after) = (extent.from_ms - 1, extent.to_ms + 1);
        for route in ["/v1/paths", "/v1/near", "/v1/actions"] {
            for elsewhere in
                ["instance=8", "instance=none", "surface=vulcanus", &format!("to={before}"), &format!("from={after}")]
            {
                guest.get(&format!("{route}?{elsewhere}")).await.problem(403);
            }
            let csv = Answer::to(guest.http.get(format!("{}{route}", guest.query)).header("accept", "text/csv")).await;
            assert!(csv.header("spoor-rows").is_some() && !csv.text().contains("secret"), "{csv:?}");
        }
        for path in [
            "paths?kind=camera",
            "near?x=5000&y=0",
            &format!("evidence/ground.png?time={before}"),
            &format!("evidence/ground.png?time={after}"),
        ] {
            guest.get(&format!("/v1/{path}")).await.problem(403);
        }
        guest.get("/v1/paths?hidden=true").await.problem(400);

        if round == 0 {
            assert_eq!(made["players"], WALKERS.len());
            let privacy = "/v1/players/ada/privacy";
            hide(&admin, "ada").await;
            for route in ["/v1/paths", "/v1/near", "/v1/actions"] {
                assert!(!guest.get(route).await.json(200).to_string().contains("\"ada\""), "{route}");
            }
            call(&admin, Method::PUT, privacy, &json!({"mode": "visible"})).await.json(200);
        }
    }
    assert!(points > 200 && left_out > 0, "the shares are too small to tell: {points} and {left_out}");
}

#[tokio::test]
async fn a_share_is_made_within_its_makers_token_and_ends_with_it() {
    let serve = guarded(&["--anonymous", "history"]).await;
    let (api, now_ms) = (&serve.api, now_ms());
    let admin = caller(api, &["--scope", "admin", "--scope", "ingest"]).await;
    admin
        .send(
            &["7", "8"]
                .map(|id| json!({"type": "heartbeat", "instanceId": id, "instanceName": format!("Server {id}")})),
        )
        .await;
    until("the instances", async || admin.get("/v1/instances").await.json(200)["instances"][1].is_object()).await;
    let mia = caller(api, &["--scope", "moderate", "--name", "mia", "--instance", "7"]).await;
    let noa = caller(api, &["--scope", "moderate", "--name", "noa", "--expires", "1h"]).await;
    let good = Extent { x: 0.0, y: 0.0, radius: 10.0, from_ms: now_ms - 60_000, to_ms: now_ms + DAY_MS }.body();
    let with = |field: &str, value: Value| {
        let mut body = good.clone();
        body[field] = value;
        body
    };
    let guest = |made: &Value| signed_in(api, made["token"].as_str().unwrap());
    let ends = async |made: &Value, why: &str| {
        let refused = async || {
            Some(guest(made).get("/v1/paths").await).filter(|it| it.status == 401).ok_or("it works".to_owned())
        };
        assert!(eventually("the share to end", refused).await.problem(401).contains(why));
    };

    share(api, &good).await.problem(401);
    share(&caller(api, &["--scope", "live"]).await, &good).await.problem(403);
    for (field, value, status, hint) in [
        ("instanceId", json!("8"), 403, "8"),
        ("radius", json!(0), 400, "radius"),
        ("radius", json!(1025), 400, "radius"),
        ("x", json!(1e300), 400, "`x`"),
        ("fromMs", json!(i64::MIN), 400, "31 days"),
        ("fromMs", json!(now_ms + 3_600_000), 400, "future"),
        ("toMs", json!(0), 400, "after"),
        ("expiresMs", json!(now_ms), 400, "30 days"),
        ("expiresMs", json!(now_ms + 31 * DAY_MS), 400, "30 days"),
        ("surface", Value::Null, 400, "surface"),
        ("hidden", json!(true), 400, "hidden"),
    ] {
        assert!(share(&mia, &with(field, value)).await.problem(status).contains(hint), "{field}");
    }
    share(&admin, &with("instanceId", json!("9"))).await.problem(404);
    admin.get("/v1/evidence").await.problem(403);

    let first = share(&mia, &with("instanceId", json!("Server 7"))).await.json(201);
    let (second, noas) = (share(&mia, &good).await.json(201), share(&noa, &good).await.json(201));
    let brief = share(&noa, &with("expiresMs", json!(spoor_tests::now_ms() + 2000))).await.json(201);
    assert_eq!(first["link"], format!("{}/map/evidence.html#share={}", api.query, first["token"].as_str().unwrap()));
    assert!(first["toMs"].as_i64() <= Some(spoor_tests::now_ms()));
    assert_eq!((first["expiresMs"].as_i64().unwrap() - now_ms) / DAY_MS, 7);
    assert_eq!(noas["expiresMs"], noa.get("/v1/access").await.json(200)["expiresMs"]);
    assert_eq!(guest(&first).get("/v1/evidence").await.json(200)["instanceName"], "Server 7");
    share(&guest(&first), &good).await.problem(403);
    // Whoever gets a link can read its token, and must not learn which moderator made it.
    let claims = URL_SAFE_NO_PAD.decode(first["token"].as_str().unwrap().split('.').nth(1).unwrap()).unwrap();
    for told in [String::from_utf8(claims).unwrap(), guest(&first).get("/v1/access").await.text().to_string()] {
        assert!(told.contains("tok_") && !told.contains("\"mia\""), "{told}");
    }

    let id = first["tokenId"].as_str().unwrap();
    let listed = async |api: &Api| api.get("/v1/shares").await.json(200)["shares"].as_array().unwrap().len();
    let revoke =
        async |api: &Api, id: &str| call(api, Method::DELETE, &format!("/v1/shares/{id}"), &Value::Null).await.status;
    assert!(admin.get("/v1/tokens").await.text().contains(id));
    assert_eq!(listed(&mia).await, 2);
    let noas_own = noa.get("/v1/access").await.json(200);
    assert_eq!([revoke(&noa, id).await, revoke(&admin, noas_own["tokenId"].as_str().unwrap()).await], [404, 404]);
    assert_eq!([revoke(&mia, id).await, revoke(&mia, id).await], [204, 204]);
    ends(&first, "revoked").await;
    assert_eq!(listed(&mia).await, 1);

    guest(&second).get("/v1/paths").await.json(200);
    call(&admin, Method::DELETE, "/v1/tokens/mia", &Value::Null).await.json(200);
    ends(&second, "revoked").await;
    ends(&brief, "expired").await;
    guest(&noas).get("/v1/paths").await.json(200);
    assert_eq!(listed(&admin).await, 1);
}

#[tokio::test]
async fn later_ground_that_retention_has_made_stand_for_the_window_is_not_shown() {
    let serve = guarded(&["--retention", "30d", "--upkeep-interval", "200ms", "--terrain-interval", "200ms"]).await;
    let (admin, now_ms) = (caller(&serve.api, &["--scope", "admin", "--scope", "ingest"]).await, now_ms());
    let ago = |days: i64| now_ms - days * DAY_MS;
    admin
        .send(&[(RED, 90), (GREEN, 60), (BLUE, 10)].map(|(color, days)| dated(chunk("7", 0, 0, color), ago(days))))
        .await;
    admin.send(&[json!({"type": "heartbeat", "instanceId": "7"})]).await;
    admin.until_color(&format!("/v1/instances/7/surfaces/nauvis?time={}", ago(75)), 0, 0, Some(GREEN)).await;
    until("the instance", async || admin.get("/v1/instances").await.text().contains("\"7\"")).await;

    for (days, is_shown) in [(75, false), (20, true)] {
        let extent = Extent { x: 16.0, y: 16.0, radius: 10.0, from_ms: ago(days + 1), to_ms: ago(days) };
        let made = share(&admin, &extent.body()).await.json(201);
        let (pixels, _) = ground(&signed_in(&serve.api, made["token"].as_str().unwrap()), extent.to_ms).await;
        assert_eq!(pixels.iter().any(|channel| *channel != 0), is_shown, "{days} days ago");
    }
}

#[tokio::test]
async fn an_open_server_says_that_shares_need_a_secret() {
    let serve = Serve::start(&[]).await;
    let body = Extent { x: 0.0, y: 0.0, radius: 10.0, from_ms: now_ms() - 1000, to_ms: now_ms() }.body();
    assert!(share(&serve.api, &body).await.problem(409).contains("SPOOR_AUTH_SECRET"));
}
