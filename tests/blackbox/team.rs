//! A server that a team runs: people and their tokens, what each may see, and what the public does.

mod audit;
mod delay;
mod fleet;
mod moderation;
mod public;
mod routes;
mod scene;
mod shares;
mod tokens;
mod walk;

use reqwest::header::{AUTHORIZATION, HeaderMap};
use spoor_tests::{Api, Outcome, PATIENCE, Process, Serve, spoor};
use tokio_tungstenite::tungstenite::{client::IntoClientRequest, handshake::client::Request};

pub const SECRET: &str = "the-secret-that-the-team-shares";

/// `spoor serve` with the secret.
pub async fn guarded(flags: &[&str]) -> Serve {
    Serve::start_with(|command| {
        command.args(flags).env("SPOOR_AUTH_SECRET", SECRET);
    })
    .await
}

/// A token and its id, from `spoor token create` with these flags and no server.
pub async fn token(flags: &[&str]) -> (String, String) {
    crate::access::token(SECRET, flags).await
}

/// A client that sends this token with every HTTP request.
pub fn signed_in(api: &Api, token: &str) -> Api {
    let headers = HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").parse().unwrap())]);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
    Api { http: client.default_headers(headers).build().unwrap(), ..api.clone() }
}

/// The handshake of a WebSocket at an `http://` address, with a token.
pub fn socket(url: &str, token: &str) -> Request {
    let mut request = url.replacen("http", "ws", 1).into_client_request().unwrap();
    request.headers_mut().insert(AUTHORIZATION, format!("Bearer {token}").parse().unwrap());
    request
}

/// Runs a command against query, with a token.
pub async fn command(api: &Api, token: &str, arguments: &[&str]) -> Outcome {
    Process::spawn(spoor(arguments).env("SPOOR_URL", &api.query).env("SPOOR_TOKEN", token)).finish().await
}
