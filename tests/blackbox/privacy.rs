//! Hiding players, leaving them unrecorded, and erasing what was recorded.

mod erasure;
mod files;
mod late;
mod modes;
mod presence;
mod resending;
pub mod traces;

use reqwest::{Client, header::AUTHORIZATION};
use spoor_tests::{Api, Nats, PATIENCE, Sample, Serve, Walker};

/// A name that no other bytes spell by chance.
const NAME: &str = "Rumpelstiltskin";
const SECRET: &str = "the-secret-of-the-privacy-tests-0123";
const QUICK: [&str; 4] = ["--deletion-grace", "1s", "--partitions", "2"];

/// A server whose NATS the test can look into.
async fn start(flags: &[&str]) -> (Serve, Nats) {
    let nats = Nats::start().await;
    (Serve::start(&[&QUICK, flags, &["--nats-url", &nats.url()]].concat()).await, nats)
}

/// A client that shows this token in every HTTP request.
pub fn holding(token: &str, api: &Api) -> Api {
    let headers = [(AUTHORIZATION, format!("Bearer {token}").parse().unwrap())].into_iter().collect();
    let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).default_headers(headers);
    Api { http: client.build().unwrap(), ..api.clone() }
}

/// One whole session.
async fn play(api: &Api, walker: &mut Walker) -> Vec<Sample> {
    let sent = stay(api, walker).await;
    api.send(&[walker.leave()]).await;
    sent
}

/// Part of a session that stays open.
async fn stay(api: &Api, walker: &mut Walker) -> Vec<Sample> {
    let sent = walker.walk(80);
    api.send(&sent).await;
    sent
}

fn on(surface: &str, mut walker: Walker) -> Walker {
    walker.at.surface = surface.into();
    walker
}
