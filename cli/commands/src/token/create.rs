//! `spoor token create`: signs a token with the secret, or has a server make one for an admin.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use reqwest::{Method, Url};
use serde_json::json;
use spoor_api::{
    access::Scope,
    tokens::{MadeToken, NewToken, PATH},
};
use spoor_client::{
    history::History,
    output,
    server::{DEFAULT_URL, Server, http_url},
    units,
};
use spoor_model::InstanceId;
use spoor_runtime::{Claims, Secret, now_ms};
use tokio::time::timeout;

use super::{
    ledger,
    operator::{admin_token, secret},
};

/// The token works without this, so a server that is away must not hold it up.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Who is to hold it. The audit log shows the name, and `spoor token revoke` takes it
    #[arg(long)]
    name: Option<String>,
    /// What it allows: ingest, live, history, moderate or admin. Give as many as it needs
    #[arg(long, value_name = "SCOPE", value_delimiter = ',', num_args = 1.., required = true)]
    scope: Vec<Scope>,
    /// Limit it to the instances with these ids. It does not go with admin
    #[arg(long, value_name = "ID,…", value_delimiter = ',', allow_negative_numbers = true)]
    instance: Vec<InstanceId>,
    /// How long it lasts, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = units::duration)]
    expires: Option<Duration>,
    /// The services' secret; prefer the variable
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    auth_secret: Option<String>,
    /// A server to list it at once [default: none with the secret, and else http://127.0.0.1:8420]
    #[arg(long, hide_env_values = true, value_parser = http_url)]
    url: Option<Url>,
    /// An admin's token, with which the server makes the new one if you lack the secret
    #[arg(long, hide_env_values = true)]
    token: Option<String>,
}

pub async fn run(Args { name, scope, instance, expires, auth_secret, url, token }: Args) -> Result<()> {
    let expires_s = expires.map(|lifetime| (now_ms() + lifetime.as_millis() as i64 + 999) / 1000);
    let claims = Claims { name, instances: instance, expires_s, ..Claims::new(scope) };
    claims.check().map_err(|rule| anyhow!(rule))?;
    match secret(auth_secret.as_deref(), "SPOOR_AUTH_SECRET")? {
        Some(secret) => sign(&secret, claims, url).await,
        None => ask(claims, &Server { url: url.map_or_else(|| DEFAULT_URL.parse(), Ok)?, token }).await,
    }
}

async fn sign(secret: &Secret, claims: Claims, url: Option<Url>) -> Result<()> {
    print(&MadeToken { token: secret.sign(claims.clone()), token_id: claims.id.clone() });
    let note = secret.note(claims.clone());
    if let Some(url) = url {
        let server = History::new(&Server { url, token: Some(admin_token(secret)) })?;
        match timeout(LISTING_PATIENCE, ledger::send(&server, vec![note.clone()])).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => output::note(format_args!("note: it is not listed yet: {error:#}")),
            Err(_) => output::note("note: it is not listed yet, since the server does not answer"),
        }
    }
    // With no place for it, as in a container, the token is still listed at its first use.
    let _ = ledger::keep(&claims.id, &note);
    Ok(())
}

async fn ask(claims: Claims, server: &Server) -> Result<()> {
    ensure!(
        server.token.as_ref().is_some_and(|token| !token.trim().is_empty()),
        "set SPOOR_AUTH_SECRET to the secret that the services run with, or SPOOR_TOKEN to an admin's token"
    );
    let (expires_ms, instances) = (claims.expires_ms(), claims.instances.iter().map(ToString::to_string).collect());
    let wanted = json!(NewToken { name: claims.name, scopes: claims.scopes, instances, expires_ms });
    print(&History::new(server)?.call(Method::POST, PATH, &[], Some(&wanted)).await?);
    Ok(())
}

fn print(MadeToken { token, token_id }: &MadeToken) {
    output::note(format_args!("token id: {token_id} (to end it: spoor token revoke {token_id})"));
    output::result(token);
}
