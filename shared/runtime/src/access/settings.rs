//! Which tokens a service accepts, and what it shows without one.

use std::{collections::HashSet, sync::Arc, time::Duration};

use spoor_api::access::Scope;
use spoor_model::InstanceId;

use super::{claims::Claims, known::KnownTokens, reach::Reach, refusal::Refusal, token::Secret};

#[derive(Debug, Clone, Default)]
pub struct Access {
    /// The current secret, and during a rotation the one before. With none, everything is open, on loopback only.
    pub secrets: Vec<Secret>,
    /// What anyone may do.
    pub anonymous: Vec<Scope>,
    /// How far the public is kept behind the present. Zero for not at all.
    pub public_delay: Duration,
    /// The only instances that the public sees, sorted, if there is a limit.
    pub public_instances: Option<Arc<[InstanceId]>>,
    /// The ids of the tokens that a flag revokes.
    pub revoked: HashSet<String>,
    /// What the directives say of tokens.
    pub tokens: KnownTokens,
    /// The report that a demo invites its callers to investigate.
    pub demo_report: Option<String>,
}

/// A token with a good signature. It may have expired or been revoked.
#[derive(Debug, Clone)]
pub(super) struct Signed {
    pub claims: Arc<Claims>,
    /// Which of the secrets signed it.
    pub secret: usize,
}

impl Access {
    /// Whether everything is open, because there is no secret.
    pub fn is_open(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Makes a token with the current secret, if there is one.
    pub fn sign(&self, claims: Claims) -> Option<String> {
        self.secrets.first().map(|secret| secret.sign(claims))
    }

    /// What a caller without a token sees with the anonymous scopes.
    pub fn public_reach(&self) -> Reach {
        let hidden = self.anonymous.iter().any(|held| held.includes(Scope::Moderate));
        Reach { instances: self.public_instances.clone(), delay: self.public_delay, cameras: false, hidden }
    }

    /// Whether `--revoked` has this id.
    pub fn revokes_by_flag(&self, id: &str) -> bool {
        self.revoked.contains(id)
    }

    pub(super) fn verify(&self, token: &str) -> Result<Signed, Refusal> {
        let signed_by = |(secret, key): (_, &Secret)| Some(Signed { claims: key.verify(token)?.into(), secret });
        self.secrets.iter().enumerate().find_map(signed_by).ok_or(Refusal::Invalid)
    }

    /// Whether a token still counts. None does until the service knows which are revoked.
    pub(super) async fn check(&self, claims: &Claims, now_ms: i64) -> Result<(), Refusal> {
        let mut ids = [&claims.id].into_iter().chain(claims.maker.as_ref().map(|maker| &maker.id));
        let is_flagged = ids.any(|id| self.revokes_by_flag(id));
        if !is_flagged && claims.expires_s.is_some_and(|expires_s| expires_s <= now_ms / 1000) {
            return Err(Refusal::Expired(claims.id.clone()));
        }
        if is_flagged || self.tokens.is_revoked(claims).await.ok_or(Refusal::Unchecked)? {
            return Err(Refusal::Revoked(claims.id.clone()));
        }
        self.tokens.meet(claims, now_ms);
        Ok(())
    }
}
