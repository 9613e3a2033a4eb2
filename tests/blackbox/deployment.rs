//! The image, the Compose file, the Kubernetes manifests and the Debian package, without a container engine: the
//! real programs get the arguments, variables and configuration that those files give them, with loopback for every
//! address.

mod compose;
mod debian;
mod image;
mod kubernetes;
mod loopback;
mod project;
mod seaweedfs;

use std::path::{Path, PathBuf};
use std::process::Command;

use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use serde_json::Value;
use spoor_tests::{Answer, Api, PATIENCE, Process, Walker, eventually, now_ms, spoor};
use tokio_tungstenite::{connect_async, tungstenite::client::IntoClientRequest};

const SERVICES: [&str; 5] = ["ingest", "fanout", "compactor", "query", "alerts"];
const CREATE_TOKEN: [&str; 4] = ["token", "create", "--scope", "ingest,admin"];

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The path of the binary under test.
fn binary() -> String {
    spoor(&[]).get_program().to_str().unwrap().into()
}

/// Lets a command find `program` under a name, before anything else of that name. The link is made in `folder`.
fn put_on_path(command: &mut Command, folder: &Path, name: &str, program: impl AsRef<Path>) {
    std::os::unix::fs::symlink(program, folder.join(name)).unwrap();
    let (_, path) = command.get_envs().find(|(variable, _)| *variable == "PATH").unwrap();
    let path = format!("{}:{}", folder.display(), path.unwrap().display());
    command.env("PATH", path);
}

/// The exporter's last argument is the address of NATS's monitoring pages. Returns it with the port that it serves.
fn exporter_addresses(arguments: &Value) -> (u64, &str) {
    let port = list(arguments).find_map(|word| text(word).strip_prefix("-port=")).unwrap();
    (port.parse().unwrap(), text(list(arguments).last().unwrap()))
}

async fn output(command: &mut Command) -> String {
    Process::spawn(command).finish().await.success()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// The items of a list that may be absent.
fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

async fn wait_for_status(port: u16, path: &str, status: u16) {
    let http = Api::new("", "", "").http;
    eventually(path, async || match Answer::try_to(http.get(url(port) + path)).await {
        Ok(answer) if answer.status == status => Ok(()),
        other => Err(format!("port {port} says {other:?}")),
    })
    .await;
}

fn bearer(token: &str) -> HeaderMap {
    HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {}", token.trim()).parse().unwrap())])
}

fn sign_in(api: &mut Api, token: &str) {
    api.http = reqwest::Client::builder().no_proxy().default_headers(bearer(token)).timeout(PATIENCE).build().unwrap();
}

/// Follows a walk from ingest to a viewer and into the history, none of which may work without the token.
async fn record_a_walk(api: &mut Api, token: &str) {
    let mut ada = Walker::new("ada", "7");
    ada.at.time_ms = now_ms() - 10_000;
    let sent = ada.walk(20);
    assert_eq!(api.post(&sent).await.status, 401);
    assert_eq!(api.get("/v1/paths").await.status, 401);

    let mut request = format!("{}/v1/live", api.fanout.replacen("http", "ws", 1)).into_client_request().unwrap();
    request.headers_mut().extend(bearer(token));
    let (mut socket, _) = connect_async(request).await.unwrap();
    sign_in(api, token);

    api.deliver("walk", 1, &sent).await;
    let seen = async { while !socket.next().await.unwrap().unwrap().to_string().contains("\"ada\"") {} };
    tokio::time::timeout(PATIENCE, seen).await.expect("the player on the live socket");
    api.deliver("walk", 2, &[ada.leave()]).await;
    assert_eq!(api.verify_ended(&sent).await.len(), 1);
}
