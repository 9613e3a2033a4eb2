//! Named tokens: making, listing and revoking them, and what a revocation survives.

use std::{fs, path::Path};

use futures_util::StreamExt;
use serde_json::{Value, json};
use spoor_tests::{
    Answer, Api, Outcome, PATIENCE, Process, Services, Walker, eventually, run, spoor, terrain::surface, until,
};
use tempfile::TempDir;
use tokio::time::timeout;
use tokio_tungstenite::{connect_async, tungstenite::Message};

use super::{SECRET, command, guarded, signed_in, socket, token};

/// Tokens as version 0.1 made them with the team's secret, without their header, and their ids.
const HEADER: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9";
const RELEASED: [(&str, &str); 2] = [
    (
        "eyJhdWQiOiJzcG9vciIsImp0aSI6IjAxMjM0NTY3ODlhYmNkZWYiLCJzY29wZXMiOlsiaGlzdG9yeSJdfQ.9Zg4SgAla-pSOttHrNaCD-GFjv08GFrOjDWPEA09r8U",
        "0123456789abcdef",
    ),
    (
        "eyJhdWQiOiJzcG9vciIsImp0aSI6ImZlZGNiYTk4NzY1NDMyMTAiLCJzY29wZXMiOlsiaGlzdG9yeSJdfQ.XTjG5Z_kMztoaT6LoyO4fgPjQGpk6I0VAYVlOahpQRU",
        "fedcba9876543210",
    ),
];

/// `spoor token …` with the secret alone, by a user with this home folder.
async fn with_secret(url: Option<&str>, home: &Path, arguments: &[&str]) -> Outcome {
    let mut command = spoor(&[&["token"], arguments].concat());
    command.env("SPOOR_AUTH_SECRET", SECRET).env("HOME", home).envs(url.map(|url| ("SPOOR_URL", url)));
    Process::spawn(&mut command).finish().await
}

async fn status(url: &str, api: &Api, token: &str) -> u16 {
    Answer::to(api.http.get(format!("{url}/v1/access")).bearer_auth(token)).await.status
}

/// What ingest, fanout and query answer to a token.
async fn statuses(api: &Api, token: &str) -> [u16; 3] {
    [status(&api.ingest, api, token).await, status(&api.fanout, api, token).await, status(&api.query, api, token).await]
}

/// Waits until the list has the token with this id.
async fn listed(admin: &Api, id: &str) -> Value {
    eventually("the token to be listed", async || {
        let list = admin.get("/v1/tokens").await.json(200);
        list["tokens"].as_array().unwrap().iter().find(|it| it["tokenId"] == id).cloned().ok_or(list.to_string())
    })
    .await
}

fn stop_all(services: &mut Services) {
    for service in [&mut services.ingest, &mut services.fanout, &mut services.compactor, &mut services.query] {
        service.process.kill();
    }
}

async fn restart_all(services: &mut Services) {
    let Services { ingest, fanout, compactor, query, .. } = services;
    tokio::join!(ingest.restart(), fanout.restart(), compactor.restart(), query.restart());
}

#[tokio::test]
async fn a_revocation_reaches_every_service_ends_sockets_and_survives_a_restore_and_the_loss_of_nats() {
    let (ada, ada_id) = token(&["--name", "Ada", "--scope", "ingest,moderate"]).await;
    let (game, game_id) = token(&["--scope", "ingest"]).await;
    let (root, _) = token(&["--name", "root", "--scope", "admin"]).await;
    let mut services = Services::start(&["--auth-secret", SECRET, "--partitions", "1"]).await;
    let (api, folder) = (services.api(), TempDir::new().unwrap());
    let (admin, store) = (signed_in(&api, &root), services.store.path().to_str().unwrap().to_owned());
    let revision = admin.get("/v1/revisions").await.json(200)["directives"].take();

    // Only ingest, which has no store, ever sees this one.
    signed_in(&api, &game).send(&Walker::new("bo", "7").walk(3)).await;
    assert_eq!(listed(&admin, &game_id).await["scopes"], json!(["ingest"]));
    let mut sockets = Vec::new();
    for url in [format!("{}/v1/live", api.fanout), format!("{}{}/rail", api.query, surface("7", "nauvis"))] {
        sockets.push(connect_async(socket(&url, &ada)).await.unwrap().0);
    }
    assert_eq!(listed(&admin, &ada_id).await["name"], "Ada");
    let backup = folder.path().join("backup").to_str().unwrap().to_owned();
    run(&["backup", "--store", &store, "--to", &backup]).await.success();

    assert!(command(&api, &root, &["token", "revoke", "aDA"]).await.success().contains(&ada_id));
    assert_eq!([statuses(&api, &ada).await, statuses(&api, &game).await], [[401; 3], [200; 3]]);
    for socket in sockets {
        let mut closes = socket
            .filter_map(async |message| match message {
                Ok(Message::Close(frame)) => frame,
                _ => None,
            })
            .boxed_local();
        let frame = timeout(PATIENCE, closes.next()).await.unwrap().unwrap();
        assert_eq!((u16::from(frame.code), frame.reason.as_str()), (1008, "the token has been revoked"));
    }
    command(&api, &root, &["token", "revoke", &game_id]).await.success();
    assert!(signed_in(&api, &game).post(&Walker::new("bo", "7").walk(1)).await.problem(401).contains("revoked"));
    assert_eq!(admin.get("/v1/revisions").await.json(200)["directives"], revision);
    let (again, _) = token(&["--name", "ada", "--scope", "live"]).await;
    let hold = async |api: &Api| {
        let all = [statuses(api, &ada).await, statuses(api, &game).await, statuses(api, &again).await];
        assert_eq!(all, [[401; 3], [401; 3], [200; 3]]);
    };
    hold(&api).await;

    // The store goes back to before the revocations, and only NATS still has them.
    stop_all(&mut services);
    fs::remove_dir_all(&store).unwrap();
    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    restart_all(&mut services).await;
    hold(&services.api()).await;

    // Now only the store has them. A service that cannot learn them takes no token at all.
    stop_all(&mut services);
    services.nats.wipe();
    services.nats.restart().await;
    let address = format!("127.0.0.1:{}", spoor_tests::port::reserve());
    let flags = ["fanout", "--partitions", "1", "--nats-url", &services.nats.url(), "--listen", &address];
    let (_fanout, url) = (Process::spawn(spoor(&flags).env("SPOOR_AUTH_SECRET", SECRET)), format!("http://{address}"));
    until("fanout to listen", async || Answer::try_to(api.http.get(format!("{url}/healthz"))).await.is_ok()).await;
    assert_eq!(tokio::join!(status(&url, &api, &ada), status(&url, &api, &again)), (503, 503));
    restart_all(&mut services).await;
    hold(&services.api()).await;
    assert_eq!([status(&url, &api, &ada).await, status(&url, &api, &again).await], [401, 200]);

    // Query answers while NATS is away, and so has to obey the store.
    let api = services.api();
    services.nats.process.kill();
    let answer = Answer::to(api.http.delete(format!("{}/v1/tokens/root", api.query)).bearer_auth(&root)).await;
    assert!(answer.problem(503).contains("not yet in force everywhere"));
    until("query to refuse it", async || status(&api.query, &api, &root).await == 401).await;
    services.nats.restart().await;
    until("the others to refuse it", async || statuses(&api, &root).await == [401; 3]).await;
}

#[tokio::test]
async fn tokens_from_before_the_server_are_listed_and_revoked_and_what_matches_none_is_an_error() {
    let home = TempDir::new().unwrap();
    let offline = with_secret(None, home.path(), &["create", "--name", "bo", "--scope", "live"]).await.success();
    let (elsewhere, _) = token(&["--name", "cy", "--scope", "live"]).await;
    let (unused, unused_id) = token(&["--scope", "live"]).await;
    let server = guarded(&[]).await;
    let (api, url) = (&server.api, server.api.query.as_str());
    let ask = async |arguments: &[&str]| with_secret(Some(url), home.path(), arguments).await;

    let list = ask(&["list"]).await.success();
    assert!(list.lines().count() == 2 && list.contains("bo ") && !list.contains(offline.trim()), "{list}");
    ask(&["revoke", "bo"]).await.success();
    assert_eq!(status(url, api, offline.trim()).await, 401);
    // No note and no use has told of this one, so the name may be a slip.
    assert!(ask(&["revoke", "cy"]).await.failure().contains("revoked all the same"));
    assert_eq!(status(url, api, &elsewhere).await, 401);
    // Like a login of which NATS has lost the record.
    let (login, _) = token(&["--name", "dee#oidc:4", "--scope", "live"]).await;
    let outcome = ask(&["revoke", "dee#oidc:4"]).await;
    assert!(outcome.status.success() && outcome.stderr.contains("lists no such token"), "{outcome:?}");
    assert_eq!(status(url, api, &login).await, 401);

    let mistyped = format!("{}{}", &unused_id[..unused_id.len() - 1], if unused_id.ends_with('0') { 1 } else { 0 });
    assert!(ask(&["revoke", &mistyped, "--force"]).await.failure().contains("mistyped"));
    let flags = ["serve", "--listen", "127.0.0.1:0", "--auth-secret", SECRET, "--revoked", &mistyped];
    assert!(run(&flags).await.failure().contains("mistyped"));
    let refusal = ask(&["revoke", &unused]).await.failure();
    assert!(refusal.contains("not the token") && !refusal.contains(&unused), "{refusal}");
    let outcome = ask(&["revoke", &unused_id]).await;
    assert!(outcome.status.success() && outcome.stderr.contains("lists no such token"), "{outcome:?}");
    assert_eq!(status(url, api, &unused).await, 401);

    let [(used, used_id), (idle, idle_id)] = RELEASED.map(|(rest, id)| (format!("{HEADER}.{rest}"), id));
    signed_in(api, &used).get("/v1/paths").await.json(200);
    until("it to be listed", async || ask(&["list"]).await.success().contains(used_id)).await;
    ask(&["revoke", used_id]).await.success();
    assert!(ask(&["revoke", idle_id]).await.failure().contains("--force"));
    ask(&["revoke", idle_id, "--force"]).await.success();
    assert_eq!([status(url, api, &used).await, status(url, api, &idle).await], [401, 401]);

    assert!(ask(&["readmit", "dee"]).await.failure().contains("never been revoked"));
    ask(&["readmit", "BO"]).await.success();
    assert_eq!(status(url, api, offline.trim()).await, 401);
}

#[tokio::test]
async fn an_admin_without_the_secret_makes_tokens_whose_names_stay_text() {
    const NAME: &str = "../Zoë <b>?#%2F*.>\u{202e}";
    let (root, root_id) = token(&["--name", "root", "--scope", "admin"]).await;
    let server = guarded(&[]).await;
    let (api, admin) = (&server.api, signed_in(&server.api, &root));
    let create = async |name: &str| {
        command(api, &root, &["token", "create", "--name", name, "--scope", "moderate", "--instance", "7"]).await
    };
    let (zoe, kept) = (create(NAME).await.success(), create("kept").await.success());
    let access = signed_in(api, zoe.trim()).get("/v1/access").await.json(200);
    assert_eq!((&access["name"], &access["instances"]), (&json!(NAME), &json!(["7"])));
    assert_eq!(listed(&admin, access["tokenId"].as_str().unwrap()).await["makerId"], root_id);
    assert!(command(api, &root, &["token", "list"]).await.success().contains(r"../Zoë <b>?#%2F*.>\u{202e}"));
    assert!(command(api, zoe.trim(), &["token", "revoke", "root"]).await.failure().contains("`admin`"));
    command(api, &root, &["token", "revoke", NAME]).await.success();

    for (body, reason) in [
        (json!({"scopes": []}), "at least one scope"),
        (json!({"scopes": ["admin"], "instances": ["7"]}), "cannot be limited"),
        (json!({"scopes": ["live"], "name": "a\nb"}), "a name must be"),
        (json!({"scopes": ["live"], "expiresMs": 1_800_000_000}), "has passed"),
        (json!({"scopes": ["live"], "instance": "7"}), "unknown field"),
    ] {
        let answer = Answer::to(admin.http.post(format!("{}/v1/tokens", api.query)).json(&body)).await;
        assert!(answer.problem(400).contains(reason), "{answer:?}");
    }

    create("Kept#discord:1").await.success();
    create("kept#oidc:2").await.success();
    let outcome = command(api, &root, &["token", "revoke", "kept#oidc:2"]).await;
    let named = ["kept ", "Kept#discord:1", "#oidc"].map(|name| outcome.stderr.contains(name));
    assert_eq!((outcome.status.success(), named), (true, [true, true, false]), "{outcome:?}");

    listed(&admin, &root_id).await;
    let outcome = command(api, &root, &["token", "revoke", "root"]).await;
    assert!(outcome.status.success() && outcome.stderr.contains("kept"), "{outcome:?}");
    assert!(outcome.stdout.starts_with("Revoked 1 token:"), "{outcome:?}");
    let mut found = Vec::new();
    for token in [&root, &zoe, &kept] {
        found.push(status(&api.query, api, token.trim()).await);
    }
    assert_eq!(found, [401, 401, 200]);
}

#[tokio::test]
async fn a_backup_brings_its_revocations_to_a_store_that_was_begun_anew_and_repair_mends_them() {
    let ((ada, ada_id), (root, root_id)) = (token(&["--scope", "live"]).await, token(&["--scope", "admin"]).await);
    let folder = TempDir::new().unwrap();
    let backup = folder.path().join("backup").to_str().unwrap().to_owned();
    let (mut old, mut new) = tokio::join!(guarded(&["--partitions", "1"]), guarded(&["--partitions", "1"]));
    let stores = [&old, &new].map(|server| server.data_dir().join("store"));
    let [old_store, new_store] = stores.each_ref().map(|store| store.to_str().unwrap());
    command(&old.api, &root, &["token", "revoke", &ada_id]).await.success();
    // After a disaster, Spoor starts on an empty disk, and lists the tokens that keep coming.
    listed(&signed_in(&new.api, &root), &root_id).await;
    tokio::join!(old.stop(), new.stop());
    run(&["backup", "--store", old_store, "--to", &backup]).await.success();
    run(&["restore", "--from", &backup, "--store", new_store, "--hide-newer"]).await.success();

    let folders = ["commits", "snapshots"].map(|folder| stores[0].join("orders/log").join(folder));
    let objects = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    objects.for_each(|object| fs::write(object.unwrap().path(), "damage").unwrap());
    assert!(!run(&["verify", "--store", old_store]).await.status.success());
    run(&["repair", "--store", old_store, "--from", &backup]).await.success();

    tokio::join!(old.restart(), new.restart());
    for api in [&old.api, &new.api] {
        assert_eq!([status(&api.query, api, &ada).await, status(&api.query, api, &root).await], [401, 200]);
    }
}

#[tokio::test]
async fn limits_that_would_limit_nobody_are_refused() {
    let serve = async |flags: &[&str]| run(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat()).await.failure();
    assert!(serve(&["--public-delay", "5m"]).await.contains("need SPOOR_AUTH_SECRET"));
    assert!(serve(&["--auth-secret", SECRET, "--public-instances", "7"]).await.contains("add --anonymous"));
    let flags = ["--auth-secret", SECRET, "--anonymous", "moderate", "--public-delay", "5m"];
    assert!(serve(&flags).await.contains("cannot limit"));
    let flags = ["token", "create", "--auth-secret", SECRET, "--scope", "admin", "--instance", "7"];
    assert!(run(&flags).await.failure().contains("cannot be limited"));
}
