//! What every dataset has to stand: paths, terrain, and each one that is registered in `spoor-datasets`. Every test
//! sends all of them to one server, since they share its streams and commits. The audit log goes along in `audit`.

pub mod audit;
mod cases;
mod state;

use std::{fs, path::PathBuf};

use cases::{Case, Item, WORLDS};
use serde_json::json;
use spoor_tests::{Answer, Api, Serve, eventually, now_ms, run, until};

use crate::{access::token, privacy::holding};

const DAY_MS: i64 = 86_400_000;
const SECRET: &str = "the-secret-of-the-conformance-tests";
const QUICK: [&str; 10] = [
    "--partitions",
    "1",
    "--terrain-interval",
    "100ms",
    "--upkeep-interval",
    "200ms",
    "--deletion-grace",
    "1s",
    "--purge-delay",
    "0s",
];

/// A name that no other bytes spell by chance.
const NAME: &str = "Rumpelstiltskin";

fn item(number: i32) -> Item {
    Item { instance: "7", player: "ada", other: "bo", number, time_ms: now_ms() - 600_000 + i64::from(number) * 1000 }
}

/// Sends the items of every dataset in one request, after the heartbeats that name their instances' worlds.
async fn deliver(api: &Api, sequence: u64, items: &[Item]) {
    let beat = |item: &Item, world, days| json!({"type": "heartbeat", "instanceId": item.instance, "worldId": world, "timeMs": item.time_ms / DAY_MS * DAY_MS - days * DAY_MS});
    let recent = items.iter().filter(|item| now_ms() - item.time_ms < DAY_MS);
    let beats = recent.flat_map(|item| [beat(item, WORLDS[0], 50), beat(item, WORLDS[1], 35)]);
    let events = items.iter().flat_map(|item| Case::all().flat_map(|case| case.events(*item)));
    api.deliver("host", sequence, &beats.chain(events).collect::<Vec<_>>()).await;
}

/// Waits until each dataset shows exactly so many items of an instance, and returns the answers' text.
async fn until_shown(api: &Api, instance: &str, count: impl Fn(Case) -> usize) -> String {
    let mut all = String::new();
    for case in Case::all() {
        all += &eventually(&format!("{} items of {case:?}", count(case)), async || {
            match case.shown(api, instance).await? {
                (shown, text) if shown == count(case) => Ok(text),
                (_, text) => Err(text),
            }
        })
        .await;
    }
    all
}

/// The store has the only copy of all that was sent.
async fn until_purged(spoor: &Serve) {
    let streams = async_nats::jetstream::new(spoor.connect().await);
    for stream in ["SPOOR_EVENTS_0", "SPOOR_TERRAIN_0"] {
        until("the purge", async || streams.get_stream(stream).await.unwrap().cached_info().state.messages == 0).await;
    }
}

fn objects(spoor: &Serve, extension: &str) -> Vec<PathBuf> {
    let packs = fs::read_dir(spoor.data_dir().join("store/terrain/0/packs")).into_iter().flatten();
    let packs = packs.flatten().map(|entry| entry.path()).filter(|path| path.extension().unwrap() == extension);
    spoor.objects(extension).into_iter().filter(|path| !audit::holds_entries(path)).chain(packs).collect()
}

async fn erase(api: &Api, path: &str) {
    let answer = Answer::to(api.http.delete(format!("{}{path}", api.query))).await;
    let status = answer.header("location").unwrap_or_else(|| panic!("{answer:?}"));
    until("the erasure to finish", async || api.get(status).await.json(200)["state"] == "done").await;
}

#[tokio::test]
async fn what_is_acknowledged_shows_before_its_commit_and_once_after_kills_and_retries() {
    let mut spoor = Serve::start(&[&QUICK[..], &["--flush-interval", "1h"]].concat()).await;
    let items = [0, 1, 2].map(item);
    for count in 1..=items.len() {
        for (sequence, item) in (1..).zip(&items[..count]) {
            deliver(&spoor.api, sequence, &[*item]).await;
        }
        audit::add(&spoor.api, 1).await;
        until_shown(&spoor.api, "7", |_| count).await;
        audit::until_shown(&spoor.api, count).await;
        // The second time it commits, and the others it is killed with everything in memory.
        if count == 2 {
            spoor.stop().await;
        }
        spoor.restart().await;
        until_shown(&spoor.api, "7", |_| count).await;
        audit::until_shown(&spoor.api, count).await;
    }
    // An answer shows a record once even if it is stored twice, so only the store can tell.
    spoor.stop().await;
    let mut stored = 0;
    for object in objects(&spoor, "records") {
        stored += run(&["inspect", object.to_str().unwrap()]).await.success().lines().count();
    }
    assert_eq!(stored, items.len() * Case::all().filter(|case| case.extension() == "records").count());
    assert_eq!(audit::stored(&spoor).await.lines().count(), items.len());
}

#[tokio::test]
async fn small_objects_are_merged_and_retention_takes_only_what_is_old() {
    let spoor = Serve::start(&[&QUICK[..], &["--retention", "30d"]].concat()).await;
    deliver(&spoor.api, 1, &[item(0), Item { time_ms: now_ms() - 40 * DAY_MS, ..item(99) }]).await;
    for number in 1..12 {
        deliver(&spoor.api, 1 + number as u64, &[item(number)]).await;
        audit::add(&spoor.api, 1).await;
        until_purged(&spoor).await;
    }
    until_shown(&spoor.api, "7", |_| 12).await;
    for case in Case::all() {
        let sharing = Case::all().filter(|other| other.extension() == case.extension()).count();
        until(&format!("a merge of {case:?}"), async || objects(&spoor, case.extension()).len() <= 8 * sharing).await;
    }
    until("a merge of the audit log", async || audit::objects(&spoor).len() <= 8).await;
    audit::until_shown(&spoor.api, 11).await;
    until_shown(&spoor.api, "7", |_| 12).await;
}

#[tokio::test]
async fn a_player_who_is_hidden_untracked_or_erased_is_named_nowhere_and_others_keep_what_is_theirs() {
    let spoor = Serve::start(&[&QUICK[..], &["--auth-secret", SECRET]].concat()).await;
    let admin = holding(&token(SECRET, &["--scope", "admin,ingest"]).await.0, &spoor.api);
    let member = holding(&token(SECRET, &["--scope", "history"]).await.0, &spoor.api);
    let both = |number| [Item { player: NAME, ..item(number) }, Item { other: NAME, ..item(number + 1) }];
    let set = async |mode| {
        let request = admin.http.put(format!("{}/v1/players/{NAME}/privacy", admin.query));
        Answer::to(request.json(&json!({"mode": mode}))).await.json(200);
    };
    let without = |all, own| move |case: Case| if case.goes_with_its_player() { all - own } else { all };
    deliver(&admin, 1, &both(0)).await;
    assert!(until_shown(&member, "7", |_| 2).await.contains(NAME));

    set("hidden").await;
    assert!(!until_shown(&member, "7", without(2, 1)).await.contains(NAME));
    assert!(until_shown(&admin, "7", |_| 2).await.contains(NAME));

    set("visible").await;
    erase(&admin, &format!("/v1/players/{NAME}")).await;
    deliver(&admin, 2, &both(2)).await;
    assert!(!until_shown(&admin, "7", without(4, 2)).await.contains(NAME), "what comes late is erased too");

    set("untracked").await;
    deliver(&admin, 3, &both(4).map(|item| Item { time_ms: now_ms() + 1000, ..item })).await;
    assert!(!until_shown(&admin, "7", without(6, 3)).await.contains(NAME));
    until_purged(&spoor).await;
    let entries = audit::stored(&spoor).await;
    assert!(entries.contains("untracked") && !entries.contains(NAME), "{entries}");
    for case in Case::all().filter(|case| case.names_players()) {
        for object in objects(&spoor, case.extension()) {
            assert!(!run(&["inspect", object.to_str().unwrap()]).await.success().contains(NAME), "{object:?}");
        }
    }
}

#[tokio::test]
async fn an_erased_instance_leaves_no_object_and_an_erased_window_takes_only_what_is_in_it() {
    let spoor = Serve::start(&QUICK).await;
    let [first, middle, last] = [0, 10, 20].map(|number| Item { instance: "8", ..item(number) });
    deliver(&spoor.api, 1, &[item(0), first, middle, last]).await;
    until_purged(&spoor).await;
    let before: Vec<_> = Case::all().map(|case| objects(&spoor, case.extension()).len()).collect();
    erase(&spoor.api, "/v1/instances/7").await;
    for (case, before) in Case::all().zip(before) {
        assert_eq!(case.shown(&spoor.api, "7").await.unwrap().0, 0, "{case:?}");
        assert_eq!(objects(&spoor, case.extension()).len() * 2, before, "{case:?}");
    }
    until_shown(&spoor.api, "8", |_| 3).await;

    erase(&spoor.api, &format!("/v1/instances/8?from={}&to={}", first.time_ms + 2000, middle.time_ms + 2000)).await;
    for case in Case::all() {
        assert_eq!(case.shown(&spoor.api, "8").await.unwrap().0, 2, "{case:?}");
    }
    audit::until_shown(&spoor.api, 2).await;
}

#[tokio::test]
async fn a_backup_brings_it_back_after_the_loss_of_the_store_and_after_damage() {
    let mut spoor = Serve::start(&QUICK).await;
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    deliver(&spoor.api, 1, &[item(0), item(1)]).await;
    audit::add(&spoor.api, 2).await;
    until_purged(&spoor).await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.stop().await;
    fs::remove_dir_all(&store).unwrap();
    run(&["restore", "--from", &backup, "--store", &store]).await.success();

    for object in Case::all().flat_map(|case| objects(&spoor, case.extension())).chain(audit::objects(&spoor)) {
        let bytes = fs::read(&object).unwrap();
        fs::write(&object, &bytes[..bytes.len() - 1]).unwrap();
        let verdict = run(&["verify", "--store", &store]).await;
        assert!(verdict.stdout.contains(object.file_name().unwrap().to_str().unwrap()), "{}", verdict.stdout);
        verdict.failure();
        assert!(run(&["repair", "--store", &store, "--from", &backup]).await.success().contains("Mended 1 object."));
    }
    spoor.restart().await;
    until_shown(&spoor.api, "7", |_| 2).await;
    audit::until_shown(&spoor.api, 2).await;
}

#[tokio::test]
async fn after_the_loss_of_the_logs_a_repair_finds_it_again_and_what_the_stream_still_has_counts_once() {
    let mut spoor = Serve::start(&["--partitions", "1", "--terrain-interval", "100ms", "--purge-delay", "1h"]).await;
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    deliver(&spoor.api, 1, &[item(0), item(1)]).await;
    audit::add(&spoor.api, 2).await;
    until_shown(&spoor.api, "7", |_| 2).await;
    audit::until_shown(&spoor.api, 2).await;
    spoor.stop().await;
    // Terrain's stream is purged at once, so only a backup can bring its atlas back.
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    fs::remove_dir_all(format!("{store}/partitions")).unwrap();
    run(&["repair", "--store", &store]).await.success();
    fs::remove_dir_all(format!("{store}/terrain/0/atlases")).unwrap();
    run(&["repair", "--store", &store, "--from", &backup]).await.success();

    spoor.restart().await;
    deliver(&spoor.api, 2, &[item(2)]).await;
    until_shown(&spoor.api, "7", |_| 3).await;
    audit::until_shown(&spoor.api, 2).await;
}
