//! Posts to a webhook: only at a permitted address, directly, and with bounds on time and on the answer.

use std::{error::Error, io, iter, net::IpAddr, sync::Arc, time::Duration};

use ipnet::IpNet;
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use serde_json::Value;
use spoor_runtime::now_ms;
use spoor_zones::{Format, Webhook};
use tokio::{net::lookup_host, sync::OnceCell, task::spawn_blocking};
use url::{Host, Url};

use super::{
    address,
    answer::{Answer, Outcome},
};

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// The form that Discord asks for.
const USER_AGENT: &str = concat!("DiscordBot (spoor, ", env!("CARGO_PKG_VERSION"), ")");

pub struct Http {
    gate: Gate,
    /// Made when first needed, and apart, so that plain HTTP works on a machine that has no root certificates.
    plain: OnceCell<Client>,
    encrypted: OnceCell<Client>,
}

/// The client's resolver. It connects to just the addresses that this gives, so a name cannot change after its check.
#[derive(Clone)]
struct Gate(Arc<[IpNet]>);

#[derive(Debug, thiserror::Error)]
#[error("the webhook {0}")]
struct Stopped(Outcome);

impl Resolve for Gate {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0.clone();
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await.map_err(|_| Stopped(Outcome::Unresolved))?;
            let permitted = Vec::from_iter(found.filter(|found| address::permits(found.ip(), &allowed)));
            if permitted.is_empty() {
                return Err(Stopped(Outcome::Forbidden).into());
            }
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
}

impl Http {
    pub fn new(allowed: Arc<[IpNet]>) -> Self {
        Self { gate: Gate(allowed), plain: OnceCell::new(), encrypted: OnceCell::new() }
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        address::permits(address, &self.gate.0)
    }

    pub async fn post(&self, webhook: &Webhook, body: &Value) -> Outcome {
        self.try_post(webhook, body).await.map_or_else(|failure| failure, Outcome::Answered)
    }

    async fn try_post(&self, webhook: &Webhook, body: &Value) -> Result<Answer, Outcome> {
        let url = target(webhook).ok_or(Outcome::Unresolved)?;
        // An address in the URL never reaches the resolver.
        match url.host() {
            Some(Host::Ipv4(address)) if !self.permits(address.into()) => return Err(Outcome::Forbidden),
            Some(Host::Ipv6(address)) if !self.permits(address.into()) => return Err(Outcome::Forbidden),
            _ => {}
        }
        let client = self.client(url.scheme() == "https").await?;
        let mut response = client.post(url).json(body).send().await.map_err(|error| failure(&error))?;
        // The status holds, whatever becomes of the rest.
        let mut body = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await
            && body.len() + chunk.len() <= MAX_ANSWER_BYTES
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Answer::read(response.status(), response.headers(), &body, now_ms()))
    }

    async fn client(&self, is_encrypted: bool) -> Result<&Client, Outcome> {
        let gate = self.gate.clone();
        let build = move || {
            let client = Client::builder().no_proxy().redirect(redirect::Policy::none()).dns_resolver(gate);
            let client = client.timeout(PATIENCE).user_agent(USER_AGENT).pool_max_idle_per_host(4);
            let client = if is_encrypted { client } else { client.tls_certs_only([]) };
            client.build().ok()
        };
        let cell = if is_encrypted { &self.encrypted } else { &self.plain };
        cell.get_or_try_init(|| async { spawn_blocking(build).await.ok().flatten().ok_or(Outcome::NoRoots) }).await
    }
}

/// Without `wait=true`, Discord does not tell of a message that it has not saved.
fn target(webhook: &Webhook) -> Option<Url> {
    let mut url = Url::parse(webhook.url()).ok()?;
    if webhook.format() == Format::Discord {
        let others = Vec::from_iter(url.query_pairs().into_owned().filter(|(name, _)| name != "wait"));
        url.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
    }
    Some(url)
}

/// The errors' own words name the URL or its host, so only their kinds are kept.
fn failure(error: &reqwest::Error) -> Outcome {
    let causes = || iter::successors(error.source(), |&cause: &&(dyn Error + 'static)| cause.source());
    if let Some(Stopped(outcome)) = causes().find_map(|cause| cause.downcast_ref()) {
        return *outcome;
    }
    match causes().find_map(|cause| cause.downcast_ref().map(io::Error::kind)) {
        _ if error.is_timeout() => Outcome::TimedOut,
        Some(io::ErrorKind::Other | io::ErrorKind::InvalidData) if error.is_connect() => Outcome::Insecure,
        Some(kind) if error.is_connect() => Outcome::Unreachable(kind),
        _ => Outcome::Broken,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discord_is_told_to_wait_and_keeps_its_thread() {
        let query = |format| target(&Webhook::new("http://127.0.0.1/a?wait=false&thread_id=5", Some(format)).unwrap());
        assert_eq!(query("discord").unwrap().query(), Some("thread_id=5&wait=true"));
        assert_eq!(query("json").unwrap().query(), Some("wait=false&thread_id=5"));
    }
}
