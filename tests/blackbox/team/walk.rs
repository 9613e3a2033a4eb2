//! Every route in the description, with every kind of caller.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use spoor_tests::{Answer, Api, now_ms, until};

use super::{
    command, guarded,
    routes::{Call, Needs, Subject, calls, described},
    scene::{FLAGS, MINUTE_MS, Scene, send_again},
    signed_in, token,
};

/// It is in every name that only the other instance has.
const TRACE: &str = "quux";
const HIDDEN: &str = "hermit";

const OWN: Scene = Scene { instance: "1", name: "Home", world: "first", players: &["ada", "bo", HIDDEN], word: "moon" };
const OTHER: Scene = Scene {
    instance: "quux-2",
    name: "Far quux",
    world: "quuxworld",
    players: &["quuxa", "ada", "quuxhidden"],
    word: "quuxmoon",
};

/// The routes that take a share. Other tests say what it gets there.
const OF_SHARES: [&str; 3] = ["/v1/paths", "/v1/near", "/v1/actions"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Nobody,
    /// A token with these scopes.
    Token(&'static str),
    /// The same, for the own instance only.
    Limited(&'static str),
    Share,
    Revoked,
    Expired,
}

const LIMITED: [Kind; 2] = [Kind::Limited("history"), Kind::Limited("moderate")];

struct Caller {
    kind: Kind,
    token: Option<String>,
    /// The server opens `live` and `history` of the own instance to everyone.
    is_public: bool,
}

impl Caller {
    fn holds(&self, scope: &str) -> bool {
        let (Kind::Token(own) | Kind::Limited(own)) = self.kind else { return false };
        let ranks = ["admin", "moderate"];
        own.contains(scope) || ranks.contains(&own) && ["live", "history", "moderate"].contains(&scope)
    }

    /// Whether its own token lets it make a call.
    fn is_entitled(&self, needs: Needs) -> bool {
        let scopes: &[&str] = match needs {
            Needs::Nothing => return true,
            Needs::Share => return self.kind == Kind::Share,
            Needs::AnyScope => &["ingest", "live", "history"],
            Needs::Ingest => &["ingest"],
            Needs::Live => &["live"],
            Needs::LiveOrHistory => &["live", "history"],
            Needs::History | Needs::Token => &["history"],
            Needs::Moderate => &["moderate"],
            Needs::Admin => &["admin"],
        };
        scopes.iter().any(|scope| self.holds(scope))
    }

    fn sees_other(&self, needs: Needs) -> bool {
        matches!(self.kind, Kind::Token(_)) && self.is_entitled(needs) && needs != Needs::Nothing
    }

    /// The statuses that are right for a call about an instance that it may see.
    fn statuses(&self, route: &str, call: &Call) -> Vec<u16> {
        let is_open = [Needs::AnyScope, Needs::Live, Needs::LiveOrHistory, Needs::History].contains(&call.needs);
        match self.kind {
            _ if self.is_entitled(call.needs) => vec![call.status],
            Kind::Revoked | Kind::Expired => vec![401],
            Kind::Share if ["/v1/access", "/v1/revisions"].contains(&route) => vec![200],
            Kind::Share if OF_SHARES.contains(&route) => vec![200, 400, 403],
            Kind::Share => vec![403],
            _ if self.is_public && is_open => vec![call.status],
            // A route takes the public, and then refuses what it asks for.
            Kind::Nobody if self.is_public && [Needs::Moderate, Needs::Share].contains(&call.needs) => vec![401, 403],
            Kind::Nobody => vec![401],
            _ => vec![403],
        }
    }
}

struct Walk {
    api: Api,
    /// The own instance by id and by name, the other likewise, and one that does not exist.
    subjects: [Subject; 5],
}

#[tokio::test]
async fn every_route_gives_every_kind_of_caller_what_it_may_see_and_nothing_else() {
    use Kind::*;
    let private = [Nobody, Token("ingest"), Token("live"), Limited("live"), Token("history"), Limited("history")];
    let private = [&private[..], &[Token("moderate"), Limited("moderate"), Token("admin"), Share, Revoked, Expired]];
    let public = [Nobody, Token("ingest"), Token("live"), Share, Revoked];
    tokio::join!(walk(false, private.concat()), walk(true, public.into()));
}

async fn walk(is_public: bool, kinds: Vec<Kind>) {
    let (keeper, revoked) = tokio::join!(token(&["--scope", "ingest,admin"]), token(&["--scope", "ingest,admin"]));
    let public = ["--anonymous", "live,history", "--public-instances", OWN.instance, "--public-delay", "1h"];
    let spoor =
        guarded(&[&FLAGS[..], &["--revoked", &revoked.1], if is_public { &public } else { &[] }].concat()).await;
    let walk = Walk::prepare(&spoor.api, &keeper.0).await;

    let caller = async |kind| {
        let token = match kind {
            Kind::Nobody => None,
            Kind::Token(scope) => Some(token(&["--scope", scope]).await.0),
            Kind::Limited(scope) => Some(token(&["--scope", scope, "--instance", OWN.instance]).await.0),
            Kind::Share => {
                let made = calls("/v1/shares", "POST", &walk.subjects[0])[0].send(&walk.api, Some(&keeper.0)).await;
                made.json(201)["token"].as_str().map(String::from)
            }
            Kind::Revoked => Some(revoked.0.clone()),
            Kind::Expired => {
                let (token, _) = token(&["--scope", "ingest,admin", "--expires", "1s"]).await;
                let api = signed_in(&walk.api, &token);
                until("the token to expire", async || api.get("/v1/access").await.status == 401).await;
                Some(token)
            }
        };
        Caller { kind, token, is_public }
    };
    let (callers, routes) = (join_all(kinds.into_iter().map(caller)).await, described(&walk.api).await);
    let (mut faults, mut told) = (Vec::new(), BTreeSet::new());
    for caller in &callers {
        walk.play_now(&keeper.0).await;
        for (route, method) in &routes {
            for fault in walk.check(caller, route, method, &mut told).await {
                faults.push(format!("{:?}, public: {is_public}: {fault}", caller.kind));
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));

    // A command suggests nothing of the other instance, and says that its answer has limits.
    let kinds = if is_public { [Kind::Token("ingest"), Kind::Token("live")] } else { LIMITED };
    for Caller { kind, token, .. } in callers.iter().filter(|caller| kinds.contains(&caller.kind)) {
        for words in [&["where", "quuxb"][..], &["near", "0,0", "--instance", "Far quuz"]] {
            let error = command(&walk.api, token.as_ref().unwrap(), words).await.failure();
            let limits = match kind {
                Kind::Token("ingest") => "shows only the instance with the id \"1\", and nothing after 2",
                Kind::Token(_) => "shows only what it shows the public",
                _ => "note: this token shows only the instance with the id \"1\"\n",
            };
            assert!(error.contains(limits) && !error.replace("quuxb", "").contains(TRACE), "{kind:?}: {error}");
        }
    }

    // Those who may see it all were told of it, so the others' answers lacked it for a reason.
    let lists = ["instances", "paths", "at", "players", "sessions", "actions", "incident", "places", "tags", "privacy"];
    for name in lists.into_iter().chain(["live", "revisions", "status", "zones", "alerts"]).filter(|_| !is_public) {
        assert!(told.contains(&(TRACE, format!("/v1/{name}"))), "{name} never told of the other instance");
    }
    assert!(is_public || [HIDDEN, "peeper"].iter().all(|name| told.contains(&(name, "/v1/paths".into()))));
}

impl Walk {
    async fn prepare(api: &Api, keeper: &str) -> Self {
        let (admin, mut random) = (signed_in(api, keeper), StdRng::seed_from_u64(1));
        let from_ms = now_ms() - 300 * MINUTE_MS;
        let to_ms = from_ms + 4 * MINUTE_MS;
        for player in [HIDDEN, "hermitage", "quuxhidden"] {
            let url = format!("{}/v1/players/{player}/privacy", api.query);
            Answer::to(admin.http.put(url).body(r#"{"mode":"hidden"}"#)).await.json(200);
        }
        let erase = format!("{}/v1/instances/quux-gone", api.query);
        Answer::to(admin.http.delete(erase)).await.json(202);
        for scene in [OWN, OTHER] {
            let events = scene.play(&mut random, from_ms, to_ms);
            admin.send(&events).await;
            send_again(&admin, &events, scene.players[0]).await;
        }
        // Each zone is far from the play, and fires for the first player and for the hidden one.
        for (scene, name) in [(OWN, "home"), (OTHER, "quuxzone")] {
            let zone = json!({
                "instanceId": scene.instance, "surface": "nauvis", "area": [900, 900, 910, 910], "on": ["removal"],
                "except": ["hermitage"],
            });
            Answer::to(admin.http.put(format!("{}/v1/zones/{name}", api.query)).json(&zone)).await.json(200);
            let mined = |player| json!({"type": "action", "action": "mined", "playerId": player, "x": 905, "y": 905});
            admin.send(&[0, 2].map(|nth| scene.event(to_ms, mined(scene.players[nth])))).await;
        }
        until("four alerts", async || admin.get("/v1/alerts").await.text().matches("alertId").count() == 4).await;
        tokio::join!(OWN.settle(&admin, to_ms), OTHER.settle(&admin, to_ms));
        let subject = |instance: &str, player: &str, world: &str| Subject {
            instance: instance.into(),
            player: player.into(),
            world: world.into(),
            from_ms,
            to_ms,
        };
        let [own, other] = [OWN, OTHER].map(|it| [it.instance, it.name].map(|id| subject(id, it.players[0], it.world)));
        let ([by_id, by_name], [other_by_id, other_by_name]) = (own, other);
        Self {
            api: api.clone(),
            subjects: [by_id, by_name, other_by_id, other_by_name, subject("ghost", "casper", "x")],
        }
    }

    /// Someone is on the other instance now, and some of its past comes late.
    async fn play_now(&self, keeper: &str) {
        let at = |time_ms, player| OTHER.event(time_ms, json!({"playerId": player, "x": 0, "y": 0}));
        signed_in(&self.api, keeper).send(&[at(now_ms() - MINUTE_MS, "quuxlate"), at(now_ms(), "quuxnow")]).await;
    }

    /// What is wrong with a route's answers to a caller. It notes which secrets the route has rightly `told`.
    async fn check(
        &self,
        caller: &Caller,
        route: &str,
        method: &str,
        told: &mut BTreeSet<(&'static str, String)>,
    ) -> Vec<String> {
        let [own, named, others @ ..] = self.subjects.each_ref().map(|subject| calls(route, method, subject));
        let send = async |call: &Call| call.send(&self.api, caller.token.as_deref()).await;
        let (mut faults, mut has_tried_names) = (Vec::new(), false);
        for (nth, call) in own.iter().enumerate() {
            let mut fault = |what: &str, call: &Call, answer: &Answer| {
                faults.push(format!("{what}: {method} {} gave {answer:?}", call.path));
            };
            let answer = send(call).await;
            if !caller.statuses(route, call).contains(&answer.status) {
                fault("wrong status", call, &answer);
            }
            let has_own_reach = caller.is_entitled(call.needs);
            // Metrics are for the operator's own network, and its proxy hides them.
            let sees_other = caller.sees_other(call.needs) || route == "/metrics";
            let secrets = [
                (TRACE, sees_other),
                (HIDDEN, caller.holds("moderate")),
                ("peeper", has_own_reach),
                // The audit log is stored as an instance of this id.
                ("spoor:audit", false),
            ];
            let whole = format!("{:?} {}", answer.headers, answer.text());
            for (secret, may_know) in secrets.into_iter().filter(|(secret, _)| whole.contains(secret)) {
                if may_know {
                    told.insert((secret, route.into()));
                } else {
                    fault(&format!("it tells of {secret}"), call, &answer);
                }
            }
            if answer.status != call.status {
                continue;
            }
            if call.is_list && !sees_other {
                let narrowed =
                    send(&Call { path: format!("{}&instance={}", call.path, OWN.instance), ..call.clone() }).await;
                if narrowed.body != answer.body {
                    fault(&format!("it counts more than {narrowed:?}"), call, &answer);
                }
            }
            if !call.is_about_instance || call.needs == Needs::Admin {
                continue;
            }
            if sees_other {
                let answer = send(&others[1][nth]).await;
                if answer.status != call.status {
                    fault("wrong status", &others[1][nth], &answer);
                }
                continue;
            }
            // Every call is tried with the other's id, and one of each route with the names too.
            let tries_names = !std::mem::replace(&mut has_tried_names, true) || call.is_compact();
            if tries_names && caller.kind != Kind::Share && !call.is_compact() {
                let by_name = send(&named[nth]).await;
                if by_name.status != call.status {
                    fault("wrong status", &named[nth], &by_name);
                }
            }
            let others = if tries_names { &others[..] } else { &others[..1] };
            let mut refusals = BTreeSet::new();
            for (calls, Subject { instance, player, .. }) in others.iter().zip(&self.subjects[2..]) {
                let answer = send(&calls[nth]).await;
                refusals.insert(answer.text().replace(instance, "").replace(player, ""));
                // The client of a socket may not have read the body of a refusal.
                refusals.remove("");
                if answer.status != 403 || refusals.len() > 1 || refusals.iter().any(|text| text.contains(TRACE)) {
                    fault("not refused like any other", &calls[nth], &answer);
                }
            }
        }
        faults
    }
}
