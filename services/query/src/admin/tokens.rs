//! Lists tokens: logins in NATS, and the others by directives. A token counts whether it is listed or not.

use std::{cmp::Reverse, time::Duration};

use axum::http::StatusCode;
use futures_util::StreamExt;
use spoor_api::tokens::{Token, TokenShare};
use spoor_bus::BusError;
use spoor_privacy::{Directive, Maker, TokenDirective, TokenRecord, Tokens};
use spoor_runtime::{Access, Claims, Problem, now_ms};
use tokio::time::timeout;

use super::directives::Admin;

const MAX_IN_FORCE: usize = 10_000;
/// A directive is kept for good, also when its token has expired.
const MAX_EVER: usize = 50_000;
/// People make tokens without an admin: by logging in, and by sharing.
const MAX_AN_HOUR: usize = 100;
const HOUR_MS: i64 = 3_600_000;
const REVOKED_LISTED_MS: i64 = 30 * 24 * HOUR_MS;
/// How many reports of first uses are dealt with at a time.
const REPORTS: usize = 256;
const NATS_PATIENCE: Duration = Duration::from_secs(2);

impl Admin {
    /// Checks, lists and signs a new token. Returns the claims as they were signed.
    pub async fn issue(&self, access: &Access, claims: Claims) -> Result<(Claims, String), Problem> {
        self.issue_for(None, access, claims).await
    }

    /// The same, at the request of an admin's token. Unlike a share, the new one outlasts that.
    pub async fn issue_for(
        &self,
        maker: Option<Maker>,
        access: &Access,
        mut claims: Claims,
    ) -> Result<(Claims, String), Problem> {
        claims.check().map_err(|rule| Problem::bad_request(format_args!("cannot make that token: {rule}")))?;
        // The replica that revoked the name may have a clock that is ahead of this one's.
        let directives = self.refresh().await?;
        let revoked_ms = claims.name.as_deref().and_then(|name| directives.tokens.name_revoked_ms(name));
        claims.issued_ms = claims.issued_ms.max(revoked_ms.map(|revoked_ms| revoked_ms + 1));
        let token = access.sign(claims.clone()).ok_or_else(no_secret)?;
        self.list_token(&Claims { maker, ..claims.clone() }).await?;
        Ok((claims, token))
    }

    /// Lists a token that this service is about to hand out.
    pub async fn list_token(&self, claims: &Claims) -> Result<(), Problem> {
        let unfit =
            || Problem::bad_request("cannot make that token: its maker's id or name is too long, or is not text");
        let record = claims.record(now_ms()).ok_or_else(unfit)?;
        let (directives, holder) = (self.refresh().await?, record.holder());
        let logins = if record.is_login() { in_time(self.bus.logins_beside(&record)).await.ok() } else { None };
        let listed = directives.tokens.listed().chain(logins.iter().flatten());
        let recent = listed.filter(|other| other.listed_ms > record.listed_ms - HOUR_MS);
        if holder.is_some() && recent.filter(|other| other.holder() == holder).count() >= MAX_AN_HOUR {
            let detail = format_args!("{MAX_AN_HOUR} tokens have been made for this name within an hour; try later");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail));
        }
        self.list_records(vec![record]).await
    }

    /// Lists those that are not listed yet.
    pub async fn list_records(&self, records: Vec<TokenRecord>) -> Result<(), Problem> {
        for record in records {
            let (directives, now_ms) = (self.refresh().await?, now_ms());
            let tokens = &directives.tokens;
            if tokens.record(&record.id).is_some() || record.has_expired(now_ms) {
                continue;
            }
            // Logins have to work while NATS is away, so then they take a directive too.
            if record.is_login() && in_time(self.bus.list_login(&record, now_ms)).await.is_ok() {
                continue;
            }
            check_room(tokens, now_ms)?;
            self.give(|_| Directive::Token(TokenDirective::List(record.clone().into()))).await?;
        }
        Ok(())
    }

    /// The tokens that have not expired, newest first. If there `are_logins`, it fails rather than leave those out.
    pub async fn tokens_and_logins(&self, access: &Access, are_logins: bool) -> Result<Vec<Token>, Problem> {
        match self.known_tokens().await? {
            (_, Some(error)) if are_logins => Err(Problem::unavailable(format_args!("cannot list logins: {error}"))),
            (tokens, _) => Ok(shown(&tokens, access, |_| true)),
        }
    }

    /// What the directives say of tokens, and the logins, or else why those cannot be read.
    pub(super) async fn known_tokens(&self) -> Result<(Tokens, Option<BusError>), Problem> {
        let mut tokens = self.refresh().await?.tokens.clone();
        let logins = in_time(self.bus.logins()).await;
        let added = logins.map(|all| all.into_iter().for_each(|it| tokens.apply(TokenDirective::List(it.into()))));
        Ok((tokens, added.err()))
    }

    /// The tokens that directives list and that have not expired, newest first.
    pub async fn tokens(&self, access: &Access) -> Result<Vec<Token>, Problem> {
        Ok(shown(&self.refresh().await?.tokens, access, |_| true))
    }

    /// Lists the tokens that services report at their first use. Runs until it is dropped.
    pub async fn list_used_tokens(&self) -> Result<(), BusError> {
        let mut reports = self.bus.unlisted_tokens().await?.ready_chunks(REPORTS);
        while let Some(records) = reports.next().await {
            let (logins, records): (Vec<_>, Vec<_>) = records.into_iter().partition(TokenRecord::is_login);
            for login in logins {
                if let Err(error) = self.bus.list_login(&login, now_ms()).await {
                    tracing::debug!(%error, "leaving a login to be listed at a later use");
                }
            }
            if records.is_empty() {
                continue;
            }
            // Nobody has asked for these directives, so they must never take the number of one that the store has lost
            // and another service still knows. Sharing first has every service hand in what it has.
            let listed = async {
                self.share().await?;
                self.list_records(records).await?;
                self.share().await
            };
            if let Err(error) = listed.await {
                tracing::debug!(%error, "leaving tokens to be listed at their next use");
            }
        }
        Ok(())
    }
}

/// Fails if no further token can be listed by a directive.
fn check_room(tokens: &Tokens, now_ms: i64) -> Result<(), Problem> {
    if tokens.listed().count() >= MAX_EVER {
        let detail = format_args!("{MAX_EVER} tokens have been listed, which is the limit of a store");
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail));
    }
    let is_in_force = |it: &&TokenRecord| !it.has_expired(now_ms) && tokens.record_revoked_ms(it).is_none();
    if tokens.listed().filter(is_in_force).count() >= MAX_IN_FORCE {
        let detail = format_args!("{MAX_IN_FORCE} tokens are in force, which is the limit: revoke some");
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail));
    }
    Ok(())
}

async fn in_time<T>(request: impl Future<Output = Result<T, BusError>>) -> Result<T, BusError> {
    let request = timeout(NATS_PATIENCE, Box::pin(request));
    request.await.unwrap_or_else(|_| Err(BusError::Unavailable("it does not answer".into())))
}

pub fn no_secret() -> Problem {
    let detail =
        "this server has no secret, so it lets everyone in and tokens mean nothing: set SPOOR_AUTH_SECRET on it";
    Problem::new(StatusCode::CONFLICT, detail)
}

/// What an admin is shown of the `wanted` records, newest first.
pub(super) fn shown(tokens: &Tokens, access: &Access, wanted: impl Fn(&TokenRecord) -> bool) -> Vec<Token> {
    let now_ms = now_ms();
    let records = tokens.listed().filter(|record| !record.has_expired(now_ms) && wanted(record));
    let mut shown = Vec::from_iter(records.map(|record| token(tokens, access, record)));
    shown.retain(|token| token.revoked_ms.is_none_or(|revoked_ms| now_ms - revoked_ms < REVOKED_LISTED_MS));
    shown.sort_by_key(|token| Reverse(token.issued_ms));
    shown
}

fn token(tokens: &Tokens, access: &Access, record: &TokenRecord) -> Token {
    let mut ids = [&record.id].into_iter().chain(record.ends_with().map(|maker| &maker.id));
    let by_flag = ids.any(|id| access.revokes_by_flag(id)).then_some(record.listed_ms);
    Token {
        token_id: record.id.clone(),
        name: record.name.clone(),
        scopes: record.scopes.iter().filter_map(|scope| scope.parse().ok()).collect(),
        instances: record.instances.iter().map(ToString::to_string).collect(),
        more_instances: record.more_instances,
        issued_ms: record.issued_ms.unwrap_or(record.listed_ms),
        expires_ms: record.expires_ms,
        revoked_ms: tokens.record_revoked_ms(record).or(by_flag),
        maker_id: record.maker.as_ref().map(|maker| maker.id.clone()),
        maker_name: record.maker.as_ref().and_then(|maker| maker.name.clone()),
        share: record.share.as_ref().map(|share| TokenShare {
            instance_id: share.instance.to_string(),
            surface: share.surface.to_string(),
            x: share.x,
            y: share.y,
            radius: share.radius,
            from_ms: share.from_ms,
            to_ms: share.to_ms,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expired_tokens_make_room_until_fifty_thousand_have_been_listed() {
        let mut tokens = Tokens::default();
        for id in 0..50_000 {
            if [9_999, 10_000, 49_999].contains(&id) {
                assert_eq!([0, 2].map(|now_ms| check_room(&tokens, now_ms).is_ok()), [id < 10_000, true], "{id}");
            }
            let (name, scopes, instances, more_instances, issued_ms, listed_ms, maker, share) = Default::default();
            let (id, expires_ms) = (id.to_string(), Some(1));
            let record = TokenRecord {
                id,
                name,
                scopes,
                instances,
                more_instances,
                issued_ms,
                expires_ms,
                listed_ms,
                maker,
                share,
            };
            tokens.apply(TokenDirective::List(record.into()));
        }
        assert_eq!(check_room(&tokens, 2).unwrap_err().status, StatusCode::TOO_MANY_REQUESTS);
    }
}
