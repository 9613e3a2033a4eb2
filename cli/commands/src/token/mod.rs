//! `spoor token`: makes, lists and revokes access tokens.

mod create;
mod ledger;
mod operator;

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use reqwest::Method;
use serde_json::Value;
use spoor_api::tokens::{PATH, Readmitted, RevokedTokens, Token, Tokens};
use spoor_client::{
    history::{History, segment},
    output::{self, count, safe},
};
use spoor_runtime::Handle;

pub use self::operator::{Operator, secret};
use crate::ask::{table::table, wording};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token. With SPOOR_AUTH_SECRET it needs no server. Its id goes to standard error
    Create(create::Args),
    /// List the tokens that a server knows
    List {
        /// Print JSON in place of a table
        #[arg(long, value_parser = BoolishValueParser::new())]
        json: bool,
        #[command(flatten)]
        operator: Operator,
    },
    /// Have every service refuse a token from now on, or all the tokens of a name
    Revoke {
        /// A token's id, or a name in any case
        #[arg(value_name = "NAME|ID")]
        given: String,
        /// Take a name, or an id from version 0.1, although no service has seen it
        #[arg(long, value_parser = BoolishValueParser::new())]
        force: bool,
        /// Print JSON in place of a table
        #[arg(long, value_parser = BoolishValueParser::new())]
        json: bool,
        #[command(flatten)]
        operator: Operator,
    },
    /// Let a name that was revoked log in again. Its old tokens stay revoked
    Readmit {
        /// The name, in any case
        name: String,
        #[command(flatten)]
        operator: Operator,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Create(args) => create::run(args).await?,
        Command::List { json, operator } => list(&connect(&operator).await?, json).await?,
        Command::Revoke { given, force, json, operator } => revoke(&operator, given.trim(), force, json).await?,
        Command::Readmit { name, operator } => {
            let (path, server) = (format!("{}/readmit", path_of(name.trim())?), History::new(&operator.server()?)?);
            let Readmitted { name } = server.call(Method::POST, &path, &[], None).await?;
            output::result(format_args!("{} can log in again. Their old tokens stay revoked.", safe(&name)));
        }
    }
    Ok(())
}

/// A client of a server that has been told of the tokens which were made on this machine.
async fn connect(operator: &Operator) -> Result<History> {
    let server = History::new(&operator.server()?)?;
    // A revocation must not fail for this. If the server is at fault, the request that follows says so.
    if let Err(error) = ledger::hand_in(&server).await {
        output::note(format_args!("warning: tokens that were made on this machine may be missing: {error:#}"));
    }
    Ok(server)
}

async fn list(server: &History, json: bool) -> Result<()> {
    let answer: Value = server.call(Method::GET, PATH, &[], None).await?;
    if json {
        return wording::json(&answer);
    }
    match serde_json::from_value::<Tokens>(answer)?.tokens.as_slice() {
        [] => output::note("No token is listed."),
        tokens => output::result(rows(tokens)),
    }
    output::note("A token that was made elsewhere with the secret is listed from its first use.");
    Ok(())
}

async fn revoke(operator: &Operator, given: &str, force: bool, json: bool) -> Result<()> {
    let (path, query) = (path_of(given)?, Vec::from_iter(force.then(|| ("force", "true".to_owned()))));
    let answer: Value = connect(operator).await?.call(Method::DELETE, &path, &query, None).await.map_err(|error| {
        // The error may repeat names that others have chosen.
        anyhow::anyhow!(safe(&format!("{error:#}")).replace("with `force`", "with --force"))
    })?;
    if json {
        return wording::json(&answer);
    }
    let RevokedTokens { revoked, kept, namesakes } = serde_json::from_value(answer)?;
    if revoked.is_empty() {
        output::result(format_args!("Revoked {}.", safe(given)));
        output::note("warning: this server lists no such token: it is unused, has expired, or is another server's");
    } else {
        output::result(format_args!("Revoked {}:\n{}", count(revoked.len() as u64, "token"), rows(&revoked)));
    }
    if !kept.is_empty() {
        output::note(format_args!("warning: these were made with what you revoked, and still count:\n{}", rows(&kept)));
    }
    if !namesakes.is_empty() {
        output::note(format_args!("warning: these may be the same person's, and still count:\n{}", rows(&namesakes)));
    }
    Ok(())
}

/// A whole token must not get into a path, which proxies log.
fn path_of(given: &str) -> Result<String> {
    ensure!(
        Handle::of(given) != Handle::Token,
        "give a token's id or name, not the token: `spoor token list` shows them"
    );
    ensure!(Handle::is_storable(given), "a token's id or name is 1 to 128 bytes of text, without control characters");
    Ok(format!("{PATH}/{}", segment(given)))
}

fn rows(tokens: &[Token]) -> String {
    let row = |token: &Token| {
        let (scopes, instances) = match &token.share {
            Some(share) => ("share".to_owned(), share.instance_id.clone()),
            None if token.instances.is_empty() => (token.scopes.iter().join(","), "all".to_owned()),
            None => (token.scopes.iter().join(","), token.instances.join(",")),
        };
        let more = if token.more_instances > 0 { format!(" and {} more", token.more_instances) } else { String::new() };
        let ends = match (token.revoked_ms, token.expires_ms) {
            (Some(revoked_ms), _) => format!("revoked {}", wording::time(revoked_ms)),
            (None, Some(expires_ms)) => wording::time(expires_ms),
            (None, None) => "never".to_owned(),
        };
        let maker = token.maker_name.clone().or_else(|| token.maker_id.clone());
        let [name, maker] = [token.name.clone(), maker].map(|text| text.unwrap_or_else(|| "-".to_owned()));
        [name, token.token_id.clone(), scopes, instances + &more, wording::time(token.issued_ms), maker, ends]
    };
    table(["NAME", "ID", "SCOPES", "INSTANCES", "MADE", "BY", "ENDS"], &[], tokens.iter().map(row))
}
