//! How an admin's command proves that it may: with a token, or with the secret alone.

use anyhow::{Result, anyhow};
use spoor_api::access::Scope;
use spoor_client::server::Server;
use spoor_runtime::{Claims, Secret, now_ms};

/// Long enough for a clock that is a little slow, and too short for the token to be listed.
const LIFETIME_S: i64 = 300;

/// A server, and a token or the secret. It has no `Debug`, so that no log can get them.
#[derive(clap::Args)]
pub struct Operator {
    #[command(flatten)]
    server: Server,
    /// The services' secret, in place of an admin's token; prefer the variable
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    auth_secret: Option<String>,
}

impl Operator {
    /// The server, with the token that was given. If that is known to be no admin's, such as a game server's in the same
    /// shell, or if there is none, the secret signs one.
    pub fn server(&self) -> Result<Server> {
        let Some(secret) = secret(self.auth_secret.as_deref(), "SPOOR_AUTH_SECRET")? else {
            return Ok(self.server.clone());
        };
        let is_lesser = |token| secret.verify(token).is_some_and(|claims| !claims.scopes.contains(&Scope::Admin));
        let own = self.server.token.as_deref().map(str::trim).filter(|token| !token.is_empty() && !is_lesser(token));
        Ok(Server { token: Some(own.map_or_else(|| admin_token(&secret), str::to_owned)), ..self.server.clone() })
    }
}

/// A token for one command. The audit log shows it as `(secret)`.
pub(super) fn admin_token(secret: &Secret) -> String {
    let (name, expires_s) = (Some("(secret)".to_owned()), Some(now_ms() / 1000 + LIFETIME_S));
    secret.sign(Claims { name, expires_s, ..Claims::new(vec![Scope::Admin]) })
}

/// Checks a secret. A flag's parser must not, because clap prints a value that it refuses. An empty variable counts as
/// unset, since that is how deployment files leave one out.
pub fn secret(text: Option<&str>, variable: &str) -> Result<Option<Secret>> {
    let text = text.filter(|text| !text.is_empty());
    text.map(|text| Secret::new(text).map_err(|weak| anyhow!("{variable} {weak}"))).transpose()
}
