//! Revokes tokens by their id or their name.

use std::time::Duration;

use axum::http::StatusCode;
use spoor_api::tokens::RevokedTokens;
use spoor_privacy::{Directive, NameHash, TokenDirective, TokenRecord, Tokens};
use spoor_runtime::{Access, Handle, Problem, now_ms};
use tokio::time::sleep;

use super::{directives::Admin, tokens::shown};

/// Long enough for the report of a token that has only just been used for the first time.
const FIRST_USE_WAIT: Duration = Duration::from_secs(1);
const SUGGESTIONS: usize = 5;

impl Admin {
    /// Revokes what `given` names, and returns once every service refuses it.
    pub async fn revoke(&self, access: &Access, given: &str, is_forced: bool) -> Result<RevokedTokens, Problem> {
        let (handle, key) = (Handle::of(checked(given)?), Tokens::key(given));
        let is_named = |name: Option<&str>| name.is_some_and(|name| Tokens::key(name) == key);
        let has_id = |tokens: &Tokens| tokens.record(given).is_some() || tokens.revoked_ms(given, None, None).is_some();
        let has_name = |tokens: &Tokens| tokens.listed().any(|record| is_named(record.name.as_deref()));

        let mut known = self.known_tokens().await?.0;
        let may_be_new = matches!(handle, Handle::Name | Handle::UncheckedId) && !is_forced;
        if may_be_new && !has_id(&known) && !has_name(&known) {
            sleep(FIRST_USE_WAIT).await;
            known = self.known_tokens().await?.0;
        }
        let is_known_name = has_name(&known);
        // Another program may have given its tokens ids that look like names.
        let is_forced_id = is_forced && handle != Handle::MistypedId && !is_known_name;
        let is_id = handle == Handle::Id || has_id(&known) || is_forced_id;
        if is_id {
            self.give_revocation_of(given).await?;
        }
        if is_known_name || handle == Handle::Name && known.record(given).is_none() {
            let revoked_ms = now_ms().max(known.name_revoked_ms(given).map_or(0, |earlier_ms| earlier_ms + 1));
            self.give(|_| Directive::Token(TokenDirective::RevokeName { name: key, revoked_ms })).await?;
            // Those that were made on a machine whose clock is ahead claim to be later than this revocation.
            let named = known.listed().filter(|record| is_named(record.name.as_deref()));
            let later = Vec::from_iter(named.filter(|it| it.issued_ms > Some(revoked_ms)).map(|it| it.id.clone()));
            for id in later {
                self.give_revocation_of(&id).await?;
            }
        }
        self.share().await?;
        // NATS may have lost the list of logins, so an account that is not in it is no sign of a slip.
        if !(is_id || is_known_name || handle == Handle::Name && Tokens::is_account(given)) {
            return Err(unknown(given, handle, &known));
        }

        let known = self.known_tokens().await?.0;
        let is_meant = |record: &TokenRecord| record.id == given || is_named(record.name.as_deref());
        let is_theirs = |record: &TokenRecord| {
            record.maker.as_ref().is_some_and(|maker| maker.id == given || is_named(maker.name.as_deref()))
        };
        let is_ended = |record: &TokenRecord| is_meant(record) || is_theirs(record) && record.ends_with().is_some();
        // One person may have both a pasted token and a login, but anyone can choose a username.
        let is_namesake = |record: &TokenRecord| {
            record.name.as_deref().is_some_and(|name| !is_named(Some(name)) && username(name) == username(given))
        };
        let left = |wanted: &dyn Fn(&TokenRecord) -> bool| {
            Vec::from_iter(shown(&known, access, wanted).into_iter().filter(|it| it.revoked_ms.is_none()))
        };
        let mut revoked = shown(&known, access, is_ended);
        revoked.retain(|token| token.revoked_ms.is_some());
        Ok(RevokedTokens { revoked, kept: left(&is_theirs), namesakes: left(&is_namesake) })
    }

    /// Revokes one token, and returns once every service refuses it.
    pub async fn revoke_id(&self, id: &str) -> Result<(), Problem> {
        self.give_revocation_of(id).await?;
        self.share().await
    }

    /// Whether a name has been revoked, and so must not log in.
    pub async fn is_barred(&self, name: &str) -> Result<bool, Problem> {
        Ok(self.refresh().await?.tokens.is_barred(name))
    }

    /// Lets a revoked name log in again.
    pub async fn readmit(&self, name: &str) -> Result<(), Problem> {
        let (name, known) = (checked(name)?, self.refresh().await?);
        let Some(revoked_ms) = known.tokens.name_revoked_ms(name) else {
            return Err(Problem::new(
                StatusCode::NOT_FOUND,
                format_args!("the name \"{name}\" has never been revoked"),
            ));
        };
        if known.tokens.is_barred(name) {
            self.give(|_| Directive::Token(TokenDirective::Readmit { name: Tokens::key(name), revoked_ms })).await?;
        }
        self.share().await
    }

    async fn give_revocation_of(&self, id: &str) -> Result<(), Problem> {
        if self.refresh().await?.tokens.revoked_ms(id, None, None).is_none() {
            let revoked_ms = now_ms();
            self.give(|_| Directive::Token(TokenDirective::RevokeId { id: id.into(), revoked_ms })).await?;
        }
        Ok(())
    }
}

fn username(name: &str) -> NameHash {
    Tokens::key(name.split_once('#').map_or(name, |(username, _)| username))
}

fn checked(given: &str) -> Result<&str, Problem> {
    match Handle::of(given) {
        Handle::Token => {
            Err(Problem::bad_request("give a token's id or name, not the token: GET /v1/access tells them"))
        }
        _ if Handle::is_storable(given) => Ok(given),
        _ => Err(Problem::bad_request("a token's id or name is 1 to 128 bytes of text, without control characters")),
    }
}

fn unknown(given: &str, handle: Handle, tokens: &Tokens) -> Problem {
    let detail = match handle {
        Handle::Name => {
            let wanted = given.to_lowercase();
            let names = tokens.listed().filter_map(|record| record.name.as_deref());
            let mut alike = Vec::from_iter(names.filter(|name| name.to_lowercase().contains(&wanted)));
            alike.sort_unstable();
            alike.dedup();
            alike.truncate(SUGGESTIONS);
            let hint = if alike.is_empty() { String::new() } else { format!(" Did you mean {}?", alike.join(" or ")) };
            format!(
                "no token with the name or id \"{given}\" is known. If one of that name has been made and not used yet, \
                 it is revoked all the same.{hint}"
            )
        }
        Handle::UncheckedId => format!(
            "no token with the id {given} is known, so nothing was revoked. If the id is right and its token has not \
             been used since the upgrade, repeat this with `force`"
        ),
        _ => format!(
            "{given} is mistyped: it is no token's id, so nothing was revoked. `spoor token list` shows the ids"
        ),
    };
    Problem::new(StatusCode::NOT_FOUND, detail)
}
