//! The server that a command calls, and the HTTP client that reaches it.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, RequestBuilder, StatusCode, Url, redirect};
use serde::Deserialize;
use spoor_runtime::is_loopback;

pub const DEFAULT_URL: &str = "http://127.0.0.1:8420";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A download may take as long as it likes, as long as it moves.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// The server that a command calls.
#[derive(Debug, Clone, clap::Args)]
pub struct Server {
    /// Where Spoor listens
    #[arg(long, hide_env_values = true, default_value = DEFAULT_URL, value_parser = http_url)]
    pub url: Url,
    /// An access token, if the server asks for one
    #[arg(long, hide_env_values = true)]
    pub token: Option<String>,
}

impl Server {
    /// A client that follows no redirect, since a sign-in page must not pass for an answer.
    pub fn client(&self) -> Result<Client> {
        let mut client = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .redirect(redirect::Policy::none());
        if is_loopback(self.url.host_str()) {
            client = client.no_proxy();
        }
        if self.url.scheme() == "http" {
            // Plain HTTP then works on a machine that has no root certificates.
            client = client.tls_certs_only([]);
        }
        client.build().context("cannot set up an HTTP client")
    }

    /// The address of a route, below whatever path a proxy puts Spoor at.
    pub fn endpoint(&self, path: &str) -> Url {
        let mut endpoint = self.url.clone();
        endpoint.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        endpoint
    }

    pub fn authorize(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
    }

    /// Its name in messages, without any password that the address has.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

/// A failing status, with the cause if the body is a problem document.
pub fn describe_failure(status: StatusCode, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }

    serde_json::from_slice(body).map_or_else(|_| status.to_string(), |it: Problem| format!("{status}: {}", it.detail))
}

pub fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected an address that starts with http:// or https://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_recognised_in_every_spelling() {
        for url in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:8420"] {
            assert!(is_loopback(http_url(url).unwrap().host_str()), "{url}");
        }
        assert!(!is_loopback(http_url("http://localhost.example").unwrap().host_str()));
        assert!(http_url("localhost:8420").is_err());
    }
}
