//! `DELETE` of a player, an instance or a surface.

use std::{fs, path::PathBuf};

use serde_json::Value;
use spoor_tests::{Answer, Api, Nats, Sample, Serve, Services, Walker, eventually, ndjson, run, until};

use super::{NAME, SECRET, holding, on, play, start, stay, traces};
use crate::{access::token, import_export::import};

async fn delete(api: &Api, path: &str) -> Answer {
    Answer::to(api.http.delete(format!("{}{path}", api.query))).await
}

/// Asks for an erasure, and returns where its status is.
pub async fn directive(api: &Api, path: &str) -> String {
    let answer = delete(api, path).await;
    assert_eq!(answer.status, 202, "{answer:?}");
    answer.header("location").unwrap().to_owned()
}

pub async fn until_done(api: &Api, status: &str) {
    eventually("the erasure to be done", async || {
        let answer = api.get(status).await;
        if answer.json(200)["state"] == "done" { Ok(()) } else { Err(answer.text()) }
    })
    .await;
}

pub async fn erase(api: &Api, path: &str) {
    until_done(api, &directive(api, path).await).await;
}

pub fn player() -> String {
    format!("/v1/players/{NAME}")
}

fn store(spoor: &Serve) -> PathBuf {
    spoor.data_dir().join("store")
}

/// Gives two players a stored session and an open one each. Returns the samples of the other player, and of `NAME`.
async fn populate(spoor: &Serve) -> (Vec<Sample>, Vec<Sample>) {
    let api = &spoor.api;
    let mut kept = play(api, &mut Walker::new("ada", "1")).await;
    let mut doomed = play(api, &mut Walker::new(NAME, "1")).await;
    spoor.until_stored(2).await;
    kept.extend(stay(api, &mut Walker::new("ada", "2")).await);
    doomed.extend(stay(api, &mut Walker::new(NAME, "2")).await);
    api.verify(&[&kept[..], &doomed].concat()).await;
    (kept, doomed)
}

async fn assert_forgotten(spoor: &Serve, nats: &Nats, kept: &[Sample]) {
    traces::assert_none(&store(spoor), nats, NAME).await;
    spoor.api.verify(kept).await;
}

#[tokio::test]
async fn a_dry_run_counts_and_erases_nothing() {
    let (spoor, _nats) = start(&[]).await;
    let (kept, doomed) = populate(&spoor).await;
    let sessions = spoor.api.paths(&format!("player={NAME}")).await;
    let played_ms: i64 = sessions.iter().map(|it| it.legs.concat().last().unwrap().time_ms - it.start_ms).sum();
    let count = async |path: &str| delete(&spoor.api, &format!("{path}?dryRun=true")).await.json(200);
    let sizes = |count: &Value| ["sessions", "players"].map(|field| count[field].as_i64().unwrap());

    let of_player = count(&player()).await;
    assert_eq!((sizes(&of_player), &of_player["playedMs"]), ([2, 1], &played_ms.into()));
    assert_eq!(sizes(&count("/v1/instances/1").await), [2, 2]);
    assert_eq!(sizes(&count("/v1/instances/1/surfaces/gleba").await), [0, 0]);
    assert!(delete(&spoor.api, &format!("{}?dryrun=true", player())).await.problem(400).contains("dryrun"));
    spoor.api.verify(&[kept, doomed].concat()).await;
}

#[tokio::test]
async fn when_an_erasure_is_done_the_name_is_nowhere_and_the_log_names_the_token() {
    let (mut spoor, nats) = start(&["--auth-secret", SECRET]).await;
    let (admin, id) = token(SECRET, &["--scope", "admin,ingest"]).await;
    spoor.api = holding(&admin, &spoor.api);
    let (kept, _) = populate(&spoor).await;
    let found = traces::in_store(&store(&spoor), NAME).await;
    for extension in ["track", "positions"] {
        assert!(found.iter().any(|path| path.extension().unwrap() == extension), "the search is blind: {found:?}");
    }
    assert!(!traces::in_streams(&nats, NAME).await.is_empty(), "the search is blind");

    erase(&spoor.api, &player()).await;
    assert_forgotten(&spoor, &nats, &kept).await;
    let log = spoor.service.process.stderr();
    assert!(log.lines().any(|line| line.contains("eras") && line.contains(&id)), "{log}");
    assert!(!log.contains(NAME), "{log}");
}

#[tokio::test]
async fn a_window_is_cut_out_of_stored_and_open_sessions_and_the_rest_keeps_its_precision() {
    let (spoor, _nats) = start(&[]).await;
    let (kept, mut doomed) = populate(&spoor).await;
    // Both sessions began within moments of each other, so this lies in the middle of each.
    let (from, to) = (doomed[30].time_ms - 100, doomed[50].time_ms + 100);
    erase(&spoor.api, &format!("{}?from={from}&to={to}", player())).await;

    let sessions = spoor.api.paths(&format!("player={NAME}")).await;
    for leg in sessions.iter().flat_map(|session| &session.legs) {
        assert!(leg.last().unwrap().time_ms < from || leg[0].time_ms > to, "{leg:?} reaches into {from}..{to}");
    }
    // Wall time is kept to within 250 ms, so a sample that close to an edge may fall on either side.
    doomed.retain(|sample| !(from - 250..=to + 250).contains(&sample.time_ms));
    for sample in &doomed {
        let legs = sessions.iter().filter(|it| it.instance_id == sample.instance_id).flat_map(|it| &it.legs);
        let mut spans = legs.flat_map(|leg| leg.windows(2));
        let span = spans.find(|span| (span[0].tick..=span[1].tick).contains(&sample.tick));
        let [a, b] = span.unwrap_or_else(|| panic!("{sample:?} is lost")) else { unreachable!() };
        let share = (sample.tick - a.tick) as f64 / (b.tick - a.tick).max(1) as f64;
        let error = (a.x + (b.x - a.x) * share - sample.x).hypot(a.y + (b.y - a.y) * share - sample.y);
        assert!(error <= spoor_tests::oracle::EPSILON + 1e-9, "{sample:?} is {error} tiles off");
    }
    spoor_tests::oracle::check(&kept, &spoor.api.paths("player=ada").await).unwrap();
    run(&["verify", "--store", store(&spoor).to_str().unwrap()]).await.success();
}

#[tokio::test]
async fn a_surface_and_an_instance_are_erased_and_what_is_posted_next_is_kept() {
    let (spoor, nats) = start(&[]).await;
    let api = &spoor.api;
    let elsewhere = play(api, &mut on("gleba", Walker::new("ada", "2"))).await;
    let beside = play(api, &mut Walker::new("bo", "1")).await;
    play(api, &mut on("gleba", Walker::new(NAME, "1"))).await;
    spoor.until_stored(3).await;

    let status = directive(api, "/v1/instances/1/surfaces/gleba").await;
    let after = stay(api, &mut on("gleba", Walker::new("cy", "1"))).await;
    until_done(api, &status).await;
    assert_forgotten(&spoor, &nats, &[&elsewhere[..], &beside, &after].concat()).await;

    let status = directive(api, "/v1/instances/1").await;
    let after = play(api, &mut Walker::new("di", "1")).await;
    until_done(api, &status).await;
    assert_forgotten(&spoor, &nats, &[elsewhere, after].concat()).await;
}

#[tokio::test]
async fn an_erased_player_leaves_the_live_map_and_is_recorded_again_when_they_play_on() {
    let (spoor, _nats) = start(&[]).await;
    let mut walker = Walker::new(NAME, "1");
    walker.catch_up();
    spoor.api.send(&[&walker.at]).await;
    let mut viewer = spoor.api.watch("").await;
    viewer.until("the player to appear", |viewer| viewer.players() == [NAME]).await;
    let status = directive(&spoor.api, &player()).await;
    viewer.until("the player to go", |viewer| viewer.players().is_empty()).await;

    walker.catch_up();
    let after = stay(&spoor.api, &mut walker).await;
    viewer.until("the player to be back", |viewer| viewer.players() == [NAME]).await;
    until_done(&spoor.api, &status).await;
    spoor.api.verify(&after).await;
}

#[tokio::test]
async fn answers_leave_the_data_out_at_once_while_no_compactor_runs() {
    let mut services = Services::start(&[]).await;
    let api = services.api();
    let kept = play(&api, &mut Walker::new("ada", "1")).await;
    let doomed = play(&api, &mut Walker::new(NAME, "1")).await;
    api.verify_ended(&[&kept[..], &doomed].concat()).await;
    services.compactor.process.terminate().await.success();

    let status = directive(&api, &player()).await;
    for route in ["/v1/paths", "/v1/players"] {
        let answer = api.get(route).await.json(200).to_string();
        assert!(answer.contains("\"ada\"") && !answer.contains(NAME), "{route}: {answer}");
    }
    let file = spoor_tests::positions::read(&api.get("/v1/instances/1/surfaces/nauvis/positions").await.body);
    assert_eq!(Vec::from_iter(file.keys()), ["ada"]);
    assert_eq!(api.get(&status).await.json(200)["state"], "pending");
}

#[tokio::test]
async fn an_erasure_holds_through_a_kill() {
    let (mut spoor, nats) = start(&[]).await;
    let (kept, _) = populate(&spoor).await;
    let status = directive(&spoor.api, &player()).await;
    spoor.restart().await;
    spoor.api.verify(&kept).await;
    until_done(&spoor.api, &status).await;
    spoor.restart().await;
    assert_forgotten(&spoor, &nats, &kept).await;
}

#[tokio::test]
async fn what_a_crash_left_of_segments_and_commits_is_erased_too() {
    let (spoor, nats) = start(&[]).await;
    let (kept, _) = populate(&spoor).await;
    let found = traces::in_store(&store(&spoor), NAME).await;
    // No commit lists anything in this folder, so the usual sweep does not look there.
    let folder = store(&spoor).join("minimap_player_positions/5_nauvis");
    fs::create_dir(&folder).unwrap();
    for (name, extension) in
        [("0.track", "track"), ("0.positions", "positions"), ("1.positions", "positions"), ("1.track#1", "track")]
    {
        let original = found.iter().find(|path| path.extension().unwrap() == extension).unwrap();
        fs::copy(original, folder.join(format!("p0-c000000000001-00000000000001-{name}"))).unwrap();
    }
    let commits = store(&spoor).join("partitions/0/commits");
    fs::create_dir_all(&commits).unwrap();
    fs::write(commits.join("000000000001.commit#7"), NAME).unwrap();

    erase(&spoor.api, &player()).await;
    assert_forgotten(&spoor, &nats, &kept).await;
}

#[tokio::test]
async fn a_spool_that_drains_late_and_a_repeated_import_bring_nothing_back() {
    let (spoor, nats) = start(&[]).await;
    let api = &spoor.api;
    let (mut kept, _) = populate(&spoor).await;
    // Both players' files, as Clusterio would have them.
    let folder = tempfile::TempDir::new().unwrap();
    let file = api.get("/v1/instances/1/surfaces/nauvis/positions").await.body;
    fs::write(folder.path().join("9_nauvis.positions"), &file).unwrap();
    import(&spoor, folder.path()).await.success();
    until("the import", async || api.paths("instance=9").await.iter().filter(|it| it.end_ms.is_some()).count() == 2)
        .await;
    erase(api, &player()).await;

    let mut walkers = [Walker::new(NAME, "3"), Walker::new("bo", "3")];
    let spool = Walker::walk_all(&mut walkers, 40);
    api.deliver("spool", 1, &spool).await;
    api.deliver("spool", 2, &Walker::leave_all(&walkers)).await;
    let backfill = api.events().query(&[("backfill", "file")]).body(ndjson(&Walker::new(NAME, "4").walk(9)));
    let answer = Answer::to(backfill).await.json(200);
    assert_eq!([&answer["accepted"], &answer["erased"]], [0, 9]);
    // Under a new name it is a new import, which no mark can stop.
    fs::write(folder.path().join("10_nauvis.positions"), &file).unwrap();
    import(&spoor, folder.path()).await.success();
    kept.extend(spool.into_iter().filter(|sample| sample.player_id == "bo"));

    let sessions = eventually("the others' late data", async || {
        let sessions = api.paths("").await;
        let ended = |instance: &str| sessions.iter().any(|it| it.instance_id == instance && it.end_ms.is_some());
        if ended("3") && ended("10") { Ok(sessions) } else { Err(format!("{} sessions", sessions.len())) }
    })
    .await;
    assert!(sessions.iter().all(|session| session.player_id != NAME));
    let played: Vec<_> = sessions.into_iter().filter(|it| !["9", "10"].contains(&&*it.instance_id)).collect();
    spoor_tests::oracle::check(&kept, &played).unwrap();
    traces::assert_none(&store(&spoor), &nats, NAME).await;
    assert!(spoor.service.metric(r#"spoor_ingest_events_withheld_total{reason="erased"}"#).await >= 50.0);
}

/// Erases the player, and restores a backup from before that. Returns where the status is.
pub async fn erase_and_restore_older(spoor: &mut Serve) -> String {
    let [store, backup] = ["store", "backup"].map(|name| spoor.data_dir().join(name).to_str().unwrap().to_owned());
    spoor.stop().await;
    run(&["backup", "--store", &store, "--to", &backup]).await.success();
    spoor.restart().await;
    let status = directive(&spoor.api, &player()).await;
    until_done(&spoor.api, &status).await;

    spoor.stop().await;
    run(&["restore", "--from", &backup, "--store", &store]).await.success();
    spoor.restart().await;
    status
}

#[tokio::test]
async fn a_restore_of_an_older_backup_is_erased_again() {
    let (mut spoor, nats) = start(&[]).await;
    let (kept, _) = populate(&spoor).await;
    let status = erase_and_restore_older(&mut spoor).await;
    assert!(!spoor.api.get("/v1/paths").await.text().contains(NAME));
    until_done(&spoor.api, &status).await;
    assert_forgotten(&spoor, &nats, &kept).await;
}

#[tokio::test]
async fn an_old_world_is_erased_even_if_its_segment_is_damaged() {
    let (spoor, _nats) = start(&[]).await;
    let old = play(&spoor.api, &mut Walker::new(NAME, "7")).await;
    spoor.until_stored(1).await;
    std::fs::write(&spoor.objects("track")[0], b"damaged").unwrap();
    let mut bo = Walker::new("bo", "7");
    bo.at.time_ms = old[old.len() - 1].time_ms + 10_000;
    let heartbeat = |world, time_ms| serde_json::json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": time_ms});
    spoor.api.send(&[heartbeat("old", old[0].time_ms), heartbeat("new", bo.at.time_ms - 5_000)]).await;
    let kept = play(&spoor.api, &mut bo).await;
    spoor.until_stored(2).await;

    erase(&spoor.api, "/v1/instances/7?world=old").await;
    assert_eq!(spoor.api.verify_ended(&kept).await.len(), 1);
}
