//! The flags that say which tokens a service accepts.

use anyhow::{Result, anyhow, ensure};
use spoor_commands::token::secret;
use spoor_runtime::Access;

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
    /// The ids of tokens to refuse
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
        let scope = |name: &String| name.parse().map_err(|rule| anyhow!("--anonymous {name}: each scope {rule}"));
        Ok(Access {
            secrets: current.into_iter().chain(previous).collect(),
            anonymous: anonymous.iter().map(scope).collect::<Result<_>>()?,
            revoked: revoked.into_iter().collect(),
            demo_report: None,
        })
    }
}
