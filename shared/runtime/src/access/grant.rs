//! What the caller of one request may do.

use std::{future::pending, sync::Arc, time::Duration};

use axum::response::{IntoResponse, Response};
use spoor_api::access::Scope;
use spoor_model::InstanceId;
use tokio::time::sleep;

use super::{
    claims::{Claims, Share},
    reach::Reach,
    refusal::Refusal,
    settings::{Access, Signed},
};
use crate::now_ms;

/// What the caller of a guarded route may do. Handlers find it among the request's extensions.
#[derive(Debug, Clone)]
pub struct Grant {
    pub(super) access: Arc<Access>,
    pub(super) token: Option<Signed>,
}

/// Why a token that was let in counts no longer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Expired,
    Revoked,
}

impl Ended {
    /// For a close frame.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Expired => "the token has expired",
            Self::Revoked => "the token has been revoked",
        }
    }
}

impl Grant {
    pub fn allows(&self, scope: Scope) -> bool {
        self.token_allows(scope) || self.share().is_none() && self.allows_anyone(scope)
    }

    /// Whether the caller has a scope by their own token.
    pub fn token_allows(&self, scope: Scope) -> bool {
        self.share().is_none() && self.claims().is_some_and(|it| it.scopes.iter().any(|held| held.includes(scope)))
    }

    /// Whether a caller without a token has this scope, as on a server without a secret.
    pub fn allows_anyone(&self, scope: Scope) -> bool {
        self.access.is_open() || self.access.anonymous.iter().any(|held| held.includes(scope))
    }

    /// Whether the server has a secret, and the caller has no token with a scope that reads.
    pub fn is_anonymous(&self) -> bool {
        !self.access.is_open() && !self.token_allows(Scope::Live) && !self.token_allows(Scope::History)
    }

    /// What the caller may see with a scope: by their token if that has it, and else as the public.
    pub fn reach(&self, scope: Scope) -> Reach {
        self.reach_of(&[scope])
    }

    /// The same, for what any of several scopes shows.
    pub fn reach_of(&self, scopes: &[Scope]) -> Reach {
        match self.claims().filter(|_| scopes.iter().any(|scope| self.token_allows(*scope))) {
            _ if self.access.is_open() => Reach::ALL,
            Some(_) if self.token_allows(Scope::Admin) => Reach::ALL,
            Some(claims) => {
                Reach { instances: Reach::limit(&claims.instances), hidden: self.allows(Scope::Moderate), ..Reach::ALL }
            }
            None if scopes.iter().any(|scope| self.allows(*scope)) => self.access.public_reach(),
            None => Reach::none(),
        }
    }

    /// Actions name who did what, so anonymous scopes do not reach them, unless the server is open.
    pub fn sees_actions(&self) -> bool {
        self.access.is_open() || self.token_allows(Scope::History)
    }

    /// The answer that refuses actions to the caller, for a route that tells of them only if it is asked to.
    pub fn refuse_actions(&self) -> Option<Response> {
        (!self.sees_actions()).then(|| self.refusal(Scope::History).into_response())
    }

    /// The answer that refuses a caller who lacks a scope, for a route that needs it only for some questions.
    pub fn refuse(&self, scope: Scope) -> Option<Response> {
        (!self.allows(scope)).then(|| self.refusal(scope).into_response())
    }

    /// The answer that refuses a caller whose token is revoked by directives that were read after it was let in.
    pub fn refuse_revoked(&self, tokens: &spoor_privacy::Tokens) -> Option<Response> {
        let revoked = self.claims().filter(|claims| super::known::revokes(tokens, claims))?;
        Some(Refusal::Revoked(revoked.id.clone()).into_response())
    }

    pub(super) fn refusal(&self, scope: Scope) -> Refusal {
        match self.claims() {
            Some(Claims { share: Some(_), .. }) => Refusal::Share,
            Some(_) => Refusal::Scope(scope),
            None => Refusal::Missing,
        }
    }

    /// The only instances that the caller may post events for, if it is limited.
    pub fn instances(&self) -> Option<&[InstanceId]> {
        let claims = self.claims().filter(|_| !self.allows_anyone(Scope::Ingest))?;
        Some(claims.instances.as_slice()).filter(|instances| !instances.is_empty())
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn claims(&self) -> Option<&Claims> {
        self.token.as_ref().map(|token| &*token.claims)
    }

    pub fn token_id(&self) -> Option<&str> {
        self.claims().map(|claims| claims.id.as_str())
    }

    pub fn name(&self) -> Option<&str> {
        self.claims()?.name.as_deref()
    }

    pub fn share(&self) -> Option<&Share> {
        self.claims()?.share.as_ref()
    }

    /// The claims and the token of a share. It ends with the caller's token, whether that expires, is revoked, or has its
    /// secret retired. `None` for a caller who has no token, or only a share.
    pub fn delegate(&self, share: Share, expires_s: i64) -> Option<(Claims, String)> {
        let Signed { claims: own, secret } = self.token.as_ref().filter(|_| self.share().is_none())?;
        let claims = Claims {
            expires_s: Some(own.expires_s.map_or(expires_s, |own| own.min(expires_s))),
            share: Some(share),
            maker: Some(own.as_maker()),
            ..Claims::new(Vec::new())
        };
        Some((claims.clone(), self.access.secrets.get(*secret)?.sign(claims)))
    }

    /// Resolves when the caller's token expires or is revoked, which may be never. Whatever outlasts a request ends then.
    pub async fn ended(&self) -> Ended {
        let expiry = async {
            match self.claims().and_then(Claims::expires_ms) {
                Some(at_ms) => sleep(Duration::from_millis(at_ms.saturating_sub(now_ms()).max(0) as u64)).await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = expiry => Ended::Expired,
            () = self.revoked() => Ended::Revoked,
        }
    }

    pub(super) async fn revoked(&self) {
        match self.claims() {
            Some(claims) => self.access.tokens.until_revoked(claims).await,
            None => pending().await,
        }
    }
}
