//! The flags that say which tokens a service accepts.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use spoor_api::access::Scope;
use spoor_commands::token::secret;
use spoor_runtime::{Access, Handle, Reach, units};

/// Who may use a service. It has no `Debug`, so that no log can get its secrets.
#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessFlags {
    /// The secret that signs tokens; prefer the variable. Without it everything is open, on loopback only
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    auth_secret: Option<String>,
    /// The secret before it, whose tokens stay valid during a rotation
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    auth_secret_previous: Option<String>,
    /// Scopes that need no token, such as live for a public map
    #[arg(long, value_name = "SCOPE,…", value_delimiter = ',')]
    anonymous: Vec<String>,
    /// Show callers without a token nothing newer than this, such as 15m
    #[arg(long, value_name = "DURATION", value_parser = delay)]
    public_delay: Option<Duration>,
    /// Show callers without a token only the instances with these ids
    #[arg(long, value_name = "ID,…", value_delimiter = ',', allow_negative_numbers = true)]
    public_instances: Vec<String>,
    /// The ids of tokens to refuse. `spoor token revoke` needs no restart
    #[arg(long, value_name = "ID,…", value_delimiter = ',', hide_env_values = true)]
    revoked: Vec<String>,
}

impl AccessFlags {
    /// Checks the flags against each other.
    pub fn access(&self) -> Result<Access> {
        let listed = |items: &[String]| -> Vec<String> {
            items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
        };
        let current = secret(self.auth_secret.as_deref(), "SPOOR_AUTH_SECRET")?;
        let previous = secret(self.auth_secret_previous.as_deref(), "SPOOR_AUTH_SECRET_PREVIOUS")?;
        let (anonymous, revoked) = (listed(&self.anonymous), listed(&self.revoked));
        ensure!(
            current.is_some() || previous.is_none() && anonymous.is_empty() && revoked.is_empty(),
            "--anonymous, --revoked and --auth-secret-previous need SPOOR_AUTH_SECRET: without it every scope is open"
        );
        // It would match no id, and the token would stay valid.
        ensure!(
            !revoked.iter().any(|id| id.contains('.')),
            "--revoked takes a token's id, not the token: GET /v1/access tells it"
        );
        if let Some(id) = revoked.iter().find(|id| Handle::of(id) == Handle::MistypedId) {
            bail!("--revoked {id} is mistyped: it is no token's id. `spoor token list` shows the ids");
        }
        // Another program may have chosen the id. It is not shown, since it could be a secret in the wrong place.
        for (place, _) in (1..).zip(&revoked).filter(|(_, id)| Handle::of(id) == Handle::Name) {
            tracing::warn!("entry {place} of --revoked is no id that Spoor makes; for a name, run spoor token revoke");
        }
        let scope = |name: &String| name.parse().map_err(|rule| anyhow!("--anonymous {name}: each scope {rule}"));
        let anonymous: Vec<Scope> = anonymous.iter().map(scope).collect::<Result<_>>()?;
        let instance = |id: &String| id.parse().map_err(|rule| anyhow!("--public-instances: each id {rule}"));
        let instances: Vec<_> = listed(&self.public_instances).iter().map(instance).collect::<Result<_>>()?;
        for name in listed(&self.public_instances).iter().filter(|id| id.contains(' ')) {
            tracing::warn!(
                "--public-instances takes ids, and \"{name}\" looks like a name; spoor status shows the ids"
            );
        }
        let (public_delay, public_instances) = (self.public_delay.unwrap_or_default(), Reach::limit(&instances));
        if !public_delay.is_zero() || public_instances.is_some() {
            check_public(current.is_some(), &anonymous)?;
        }
        Ok(Access {
            secrets: current.into_iter().chain(previous).collect(),
            anonymous,
            public_delay,
            public_instances,
            revoked: revoked.into_iter().collect(),
            ..Access::default()
        })
    }
}

/// An empty variable counts as unset, since that is how deployment files leave one out.
fn delay(text: &str) -> Result<Duration, String> {
    if text.trim().is_empty() { Ok(Duration::ZERO) } else { units::duration_or_zero(text) }
}

/// Limits on the public must not be given where they would limit nobody.
fn check_public(has_secret: bool, anonymous: &[Scope]) -> Result<()> {
    const FLAGS: &str = "--public-delay and --public-instances";
    ensure!(has_secret, "{FLAGS} need SPOOR_AUTH_SECRET: without it every caller is an admin, and sees everything");
    ensure!(
        anonymous.iter().any(|scope| scope.reads()),
        "{FLAGS} limit callers without a token, who may see nothing yet: add --anonymous live, or live,history"
    );
    ensure!(
        !anonymous.iter().any(|scope| scope.includes(Scope::Moderate)),
        "{FLAGS} cannot limit a moderator or an admin: take `moderate` and `admin` out of --anonymous"
    );
    Ok(())
}
