//! An operator's ordinary slips: the wrong store, an empty one, a copy, a backup, a second deployment, a lost NATS.

mod copied_nats;
mod damage;
mod directives;
mod erasures;
mod paging;
mod repair;
pub mod resting;
mod stores;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use spoor_tests::{Answer, Api, Sample, Service, Services, Walker, command, eventually, run, until};

/// Stores and purges at once, so that the store has the only copy of what was played.
const HASTY: [&str; 4] = ["--partitions", "2", "--purge-delay", "0s"];

async fn hasty_services() -> Services {
    Services::start_with(&HASTY[..2], &[("SPOOR_PURGE_DELAY", "0s")]).await
}

fn inside(folder: &Path, name: &str) -> String {
    folder.join(name).to_str().unwrap().to_owned()
}

/// One whole session.
async fn play(api: &Api, player: &str) -> Vec<Sample> {
    let mut walker = Walker::new(player, "7");
    let sent = walker.walk(40);
    api.deliver(player, 1, &sent).await;
    api.deliver(player, 2, &[walker.leave()]).await;
    sent
}

async fn until_purged(nats: async_nats::Client) {
    let jetstream = async_nats::jetstream::new(nats);
    for stream in ["SPOOR_EVENTS_0", "SPOOR_EVENTS_1"] {
        until("the purge", async || jetstream.get_stream(stream).await.unwrap().cached_info().state.messages == 0)
            .await;
    }
}

async fn set_mode(api: &Api, player: &str, mode: &str) -> Answer {
    Answer::to(api.http.put(format!("{}/v1/players/{player}/privacy", api.query)).json(&json!({"mode": mode}))).await
}

/// Why a service does not start.
async fn refusal(arguments: &[&str]) -> String {
    run(&[arguments, &["--listen", "127.0.0.1:0", "--partitions", "2"]].concat()).await.failure()
}

/// Waits until a running service is not ready for this reason.
async fn until_refusing(service: &Service, reason: &str) -> String {
    eventually(reason, async || {
        let text = service.get("/readyz").await.text();
        if text.contains(reason) { Ok(text) } else { Err(text) }
    })
    .await
}

async fn until_ready(service: &Service) {
    eventually("readiness", async || match service.get("/readyz").await {
        answer if answer.status == 200 => Ok(()),
        answer => Err(answer.text()),
    })
    .await;
}

/// The code that a refusal gives for `--accept-store`.
fn code(refusal: &str) -> &str {
    &refusal.split_once("--accept-store ").expect(refusal).1[..14]
}

/// `spoor serve` on a data folder that a test has prepared.
async fn serve(data: &str, flags: &[&str]) -> (Service, Api) {
    let arguments = [&["serve", "--data-dir", data, "--flush-interval", "200ms"], flags].concat();
    let service = Service::start(spoor_tests::spoor(&arguments)).await;
    let api = Api::new(&service.url, &service.url, &service.url);
    (service, api)
}

fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) {
    assert!(command("cp").arg("-a").arg(from.as_ref()).arg(to.as_ref()).status().unwrap().success());
}

/// Every file below a folder.
fn files(folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(&path).unwrap())].into() })
        .collect()
}
