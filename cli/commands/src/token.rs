//! `spoor token create`: signs an access token.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use spoor_api::access::Scope;
use spoor_client::{output, units};
use spoor_model::InstanceId;
use spoor_runtime::{Claims, Secret, now_ms};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a token signed with SPOOR_AUTH_SECRET. Its id goes to standard error
    Create {
        /// What it allows: ingest, live, history or admin. Give as many as it needs
        #[arg(long, value_name = "SCOPE", value_delimiter = ',', num_args = 1.., required = true)]
        scope: Vec<Scope>,
        /// Let it post events for these instances only
        #[arg(long, value_name = "ID,…", value_delimiter = ',', allow_negative_numbers = true)]
        instance: Vec<InstanceId>,
        /// How long it lasts, such as 12h or 90d [default: until it is revoked]
        #[arg(long, value_name = "DURATION", value_parser = units::duration)]
        expires: Option<Duration>,
        /// The services' secret; prefer the variable
        #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
        auth_secret: Option<String>,
    },
}

/// Needs no server: whoever has the secret can make tokens.
pub fn run(Command::Create { scope, instance, expires, auth_secret }: Command) -> Result<()> {
    let secret = secret(auth_secret.as_deref(), "SPOOR_AUTH_SECRET")?
        .context("set SPOOR_AUTH_SECRET to the secret that the services run with")?;
    ensure!(
        instance.is_empty() || scope.iter().all(|scope| *scope == Scope::Ingest),
        "--instance limits the ingest scope only, and the other scopes would cover every instance: make two tokens"
    );
    let expires_s = expires.map(|lifetime| (now_ms() + lifetime.as_millis() as i64 + 999) / 1000);
    let claims = Claims { instances: instance, expires_s, ..claims(scope) };
    output::note(format_args!("token id: {} (to revoke it, give the services --revoked {0})", claims.id));
    output::result(secret.sign(claims));
    Ok(())
}

/// Checks a secret. A flag's parser must not, because clap prints a value that it refuses. An empty variable counts as
/// unset, since that is how deployment files leave one out.
pub fn secret(text: Option<&str>, variable: &str) -> Result<Option<Secret>> {
    let text = text.filter(|text| !text.is_empty());
    text.map(|text| Secret::new(text).map_err(|weak| anyhow!("{variable} {weak}"))).transpose()
}

/// A new token's claims, with no limits but its scopes.
pub fn claims(scopes: Vec<Scope>) -> Claims {
    Claims { id: format!("{:016x}", rand::random::<u64>()), scopes, instances: Vec::new(), expires_s: None }
}
