//! Nothing is lost and nothing comes twice when a process is killed.

use std::{collections::BTreeSet, fs, path::PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use spoor_tests::{Answer, Serve, Services, Session, Walker, run, until};

fn ids(sessions: &[Session]) -> BTreeSet<&str> {
    sessions.iter().map(|session| session.session_id.as_str()).collect()
}

#[tokio::test]
async fn open_sessions_survive_sigkill_and_no_nats_server_is_left() {
    let mut spoor = Serve::start(&[]).await;
    let mut walkers = Walker::crowd(8, 3);
    let mut sent = Walker::walk_all(&mut walkers, 100);
    spoor.api.send(&sent).await;
    // The commit of these ends lands while the other sessions still need the stream.
    let gone = walkers.split_off(5);
    spoor.api.send(&Walker::leave_all(&gone)).await;
    spoor.until_stored(3).await;
    let before = spoor.api.verify(&sent).await;

    let last_words = Walker::walk_all(&mut walkers, 20);
    assert_eq!(spoor.nats_servers().len(), 1);
    spoor.api.send(&last_words).await;
    spoor.service.process.kill();
    sent.extend(last_words);
    until("nats-server to go too", async || spoor.nats_servers().is_empty()).await;

    spoor.restart().await;
    let after = spoor.api.verify(&sent).await;
    assert_eq!(ids(&after), ids(&before));
    assert_eq!(after.iter().filter(|session| session.end_ms.is_none()).count(), 5);

    let more = Walker::walk_all(&mut walkers, 50);
    spoor.api.send(&more).await;
    spoor.api.send(&Walker::leave_all(&walkers)).await;
    sent.extend(more);
    spoor.until_stored(8).await;
    assert_eq!(ids(&spoor.api.verify_ended(&sent).await), ids(&before));
}

/// Waits until so many sessions are committed in the one partition, and finds the commit of the last.
async fn commit_of(spoor: &Serve, sessions: usize) -> PathBuf {
    spoor.until_stored(sessions).await;
    let newest = spoor.objects("track").pop().unwrap();
    let number = newest.file_name().unwrap().to_str().unwrap().split('-').nth(1).unwrap().trim_start_matches('c');
    let commit = spoor.data_dir().join(format!("store/partitions/0/commits/{number}.commit"));
    until("the commit", async || commit.exists()).await;
    commit
}

#[tokio::test]
async fn a_crowd_is_committed_as_changes_and_survives_sigkill_and_the_loss_of_one_of_them() {
    let mut spoor = Serve::start(&["--partitions", "1"]).await;
    let mut walkers = Walker::crowd(300, 1);
    let (mut sent, mut commits) = (Walker::walk_all(&mut walkers, 3), Vec::new());
    spoor.api.send(&sent).await;
    for round in 1..=3 {
        walkers.push(Walker::new(&format!("newcomer{round}"), "1"));
        let more = Walker::walk_all(&mut walkers, 2);
        spoor.api.send(&more).await;
        sent.extend(more);
        spoor.api.send(&[walkers.remove(0).leave()]).await;
        commits.push(commit_of(&spoor, round).await);
    }
    let bytes = |commit: &PathBuf| fs::metadata(commit).unwrap().len();
    assert!(bytes(&commits[2]) < 1500, "{} bytes", bytes(&commits[2]));
    let before = spoor.api.verify(&sent).await;
    spoor.restart().await;
    assert_eq!(spoor.api.verify(&sent).await, before);

    // Only this commit has the second newcomer's session, and the end of another.
    spoor.service.process.kill();
    until("nats-server to go too", async || spoor.nats_servers().is_empty()).await;
    fs::write(&commits[1], b"torn").unwrap();
    run(&["repair", "--store", spoor.data_dir().join("store").to_str().unwrap()]).await.success();
    spoor.restart().await;
    assert_eq!(spoor.api.verify(&sent).await.len(), before.len());
    spoor.api.send(&Walker::leave_all(&walkers)).await;
    assert_eq!(spoor.api.verify_ended(&sent).await.len(), before.len());
}

#[tokio::test]
async fn sessions_in_pieces_survive_repeated_sigkill_in_mid_request() {
    let mut spoor = Serve::start(&["--piece-after", "200ms"]).await;
    let mut walkers = Walker::crowd(6, 3);
    let mut sent = Walker::walk_all(&mut walkers, 50);
    spoor.api.deliver("game", 1, &sent).await;
    let first = spoor.api.verify(&sent).await;

    for sequence in [2, 4, 6] {
        let pieces = spoor.objects("track").len();
        let (acknowledged, in_doubt) = (Walker::walk_all(&mut walkers, 50), Walker::walk_all(&mut walkers, 300));
        spoor.api.deliver("game", sequence, &acknowledged).await;
        // The kill comes as a piece appears, so that it often falls between a segment and its commit.
        until("another piece", async || spoor.objects("track").len() > pieces).await;
        let request = tokio::spawn(Answer::try_to(spoor.api.marked("game", sequence + 1, &in_doubt)));
        spoor.service.get("/healthz").await;
        spoor.restart().await;
        request.abort();
        spoor.api.deliver("game", sequence + 1, &in_doubt).await;
        sent.extend(acknowledged.into_iter().chain(in_doubt));
        assert_eq!(ids(&spoor.api.verify(&sent).await), ids(&first));
    }

    spoor.api.deliver("game", 8, &Walker::leave_all(&walkers)).await;
    spoor.until_stored(6).await;
    let sessions = spoor.api.verify_ended(&sent).await;
    assert_eq!(ids(&sessions), ids(&first));
    assert!(sessions.iter().all(|session| session.legs.len() == 1));
}

#[tokio::test]
async fn a_clean_stop_keeps_sessions_open() {
    let mut spoor = Serve::start(&[]).await;
    let mut ada = Walker::new("ada", "7");
    let sent = ada.walk(100);
    spoor.api.send(&sent[..50]).await;
    let before = spoor.api.verify(&sent[..50]).await;
    spoor.stop().await;
    spoor.restart().await;

    spoor.api.send(&sent[50..]).await;
    let after = spoor.api.verify(&sent).await;
    assert_eq!((ids(&after), after[0].end_ms), (ids(&before), None));
}

#[tokio::test]
async fn serve_restarts_a_nats_server_that_dies() {
    let spoor = Serve::start(&[]).await;
    let sent = Walker::new("ada", "7").walk(100);
    spoor.api.deliver("game", 1, &sent[..50]).await;

    let child = spoor.nats_servers()[0];
    kill_process(Pid::from_raw(child).unwrap(), Signal::KILL).unwrap();
    until("a new nats-server", async || spoor.nats_servers().iter().any(|&id| id != child)).await;

    spoor.api.deliver("game", 2, &sent[50..]).await;
    assert_eq!(spoor.api.verify(&sent).await.len(), 1);
}

#[tokio::test]
async fn answers_are_partial_while_the_compactor_is_away_and_whole_when_it_is_back() {
    let mut services = Services::start(&[]).await;
    let api = services.api();
    let mut ada = Walker::new("ada", "7");
    let mut sent = ada.walk(60);
    api.send(&sent).await;
    api.send(&[ada.leave()]).await;
    api.verify_ended(&sent).await;
    services.compactor.process.terminate().await.success();

    let meanwhile = Walker::new("bo", "7").walk(60);
    api.send(&meanwhile).await;
    let answer = api.get("/v1/paths").await.json(200);
    assert_eq!(answer["partial"], true);
    assert_eq!(answer["sessions"][0]["playerId"], "ada", "what is stored is still served");
    assert_eq!(api.get("/v1/instances").await.json(200)["partial"], true);
    let download = api.get("/v1/instances/7/surfaces/nauvis/positions").await;
    assert_eq!((download.status, download.header("spoor-partial").is_some()), (200, true));

    services.compactor.restart().await;
    sent.extend(meanwhile);
    api.verify(&sent).await;
}
