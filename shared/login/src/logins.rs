//! The providers that are set up, and the two halves of a login.

use std::time::Duration;

use openidconnect::DiscoveryError;
use spoor_api::{
    access::Scope,
    logins::{Login, LoginBegun, LoginReturn},
};
use spoor_model::InstanceId;
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    discord::Discord,
    failure::Failure,
    oidc::{Oidc, undiscovered},
    roles::{Role, rights_of},
    ticket::Ticket,
};

/// Anyone can begin a login, so this bounds what they can have a replica ask of a provider at once.
const MAX_AT_ONCE: usize = 8;
/// For one half of a login, its wait included.
const TIMEOUT: Duration = Duration::from_secs(25);
/// How long the start waits for a provider.
const START_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Logins {
    pub(crate) providers: Vec<Provider>,
    pub(crate) map_url: String,
    pub(crate) lifetime: Duration,
}

pub(crate) struct Provider {
    label: String,
    protocol: Protocol,
    roles: Vec<Role>,
    turns: Semaphore,
}

pub(crate) enum Protocol {
    Oidc(Box<Oidc>),
    Discord(Box<Discord>),
}

/// What the token of someone who has logged in is to say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admitted {
    pub name: String,
    pub scopes: Vec<Scope>,
    /// None for all.
    pub instances: Vec<InstanceId>,
    pub lifetime: Duration,
}

impl Logins {
    /// The address at which people open the map, with a slash at its end. It is known only if there are logins.
    pub fn map_url(&self) -> Option<&str> {
        Some(self.map_url.as_str()).filter(|url| !url.is_empty())
    }

    pub fn list(&self) -> Vec<Login> {
        self.providers.iter().map(|it| Login { id: it.id().into(), label: it.label.clone() }).collect()
    }

    /// Fails if a provider contradicts the settings. One that gives no usable answer may only be down.
    pub(crate) async fn check(&self) -> Result<(), String> {
        for provider in &self.providers {
            let Protocol::Oidc(oidc) = &provider.protocol else { continue };
            let cause = match timeout(START_TIMEOUT, oidc.discover()).await {
                Ok(Ok(_)) => continue,
                Ok(Err(DiscoveryError::Validation(cause))) => {
                    return Err(format!("--oidc-issuer must be exactly what the provider calls itself: {cause}"));
                }
                Ok(Err(error)) => undiscovered(error).to_string(),
                Err(_) => "it is slow to answer".into(),
            };
            tracing::warn!(cause, "nobody can log in through --oidc-issuer for now; tokens work as usual");
        }
        Ok(())
    }

    pub async fn begin(&self, provider: &str) -> Result<LoginBegun, Failure> {
        let provider = self.provider(provider)?;
        let ticket = Ticket::new(provider.id());
        let url = match &provider.protocol {
            Protocol::Oidc(oidc) => provider.ask(oidc.begin(&ticket)).await?,
            Protocol::Discord(discord) => discord.begin(&ticket),
        };
        Ok(LoginBegun { url: url.into(), ticket: ticket.secret, map_url: self.map_url.clone() })
    }

    pub async fn finish(&self, provider: &str, returned: LoginReturn) -> Result<Admitted, Failure> {
        let provider = self.provider(provider)?;
        let LoginReturn { ticket, code, state, issuer } = returned;
        let ticket = Ticket::returned(provider.id(), ticket, &state)?;
        let person = match &provider.protocol {
            Protocol::Oidc(oidc) => provider.ask(oidc.finish(&ticket, code, issuer.as_deref())).await?,
            Protocol::Discord(discord) => provider.ask(discord.finish(&ticket, code, issuer.as_deref())).await?,
        };
        let name = person.name(provider.id());
        let unmatched = || "none of your groups or roles has access to this map".to_owned();
        match person.groups.and_then(|groups| rights_of(&groups, &provider.roles).ok_or_else(unmatched)) {
            Ok(rights) => {
                let instances = rights.instances.into_iter().flatten().collect();
                Ok(Admitted { name, scopes: rights.scopes, instances, lifetime: self.lifetime })
            }
            Err(reason) => Err(Failure::NotAdmitted { name, reason }),
        }
    }

    fn provider(&self, id: &str) -> Result<&Provider, Failure> {
        self.providers.iter().find(|provider| provider.id() == id).ok_or(Failure::NoProvider)
    }
}

impl Provider {
    pub(crate) fn new(label: &str, protocol: Protocol, roles: Vec<Role>) -> Self {
        Self { label: label.into(), protocol, roles, turns: Semaphore::new(MAX_AT_ONCE) }
    }

    fn id(&self) -> &'static str {
        match self.protocol {
            Protocol::Oidc(_) => "oidc",
            Protocol::Discord(_) => "discord",
        }
    }

    /// Runs requests to the provider when it is their turn, and logs a fault of the provider for the operator.
    async fn ask<T>(&self, requests: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let in_turn = async {
            let _turn = self.turns.acquire().await;
            requests.await
        };
        match timeout(TIMEOUT, in_turn).await.unwrap_or_else(|_| Err(Failure::provider("it is slow to answer"))) {
            Err(Failure::Provider(cause)) => {
                tracing::warn!(provider = self.id(), cause, "a login failed");
                Err(Failure::Provider(format!("logging in with {} does not work now: {cause}", self.label)))
            }
            result => result,
        }
    }
}
