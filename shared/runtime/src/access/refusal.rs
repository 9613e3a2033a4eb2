//! The reasons for which access is refused, as answers and as a metric.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use spoor_api::access::Scope;
use strum::VariantNames;

use crate::Problem;

const REFUSALS: &str = "spoor_access_refusals_total";

/// Why a request was turned away. No variant holds anything secret, and each one's name is its `reason`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Refusal {
    #[error("this needs a token: send `Authorization: Bearer TOKEN`, with one from `spoor token create`")]
    Missing,
    #[error("the token is not valid: it is incomplete, or was signed with another secret")]
    Invalid,
    #[error("the token {0} has expired")]
    Expired(String),
    #[error("the token {0} has been revoked")]
    Revoked(String),
    #[error("this needs the scope `{0}`, which the token does not have")]
    Scope(Scope),
    #[error("this token is an evidence link's, which reads one circle in one window and nothing else")]
    Share,
    #[error(
        "cannot tell yet whether the token is revoked: waiting for the directives, which a compactor or query posts"
    )]
    Unchecked,
    #[error("without SPOOR_AUTH_SECRET, Spoor answers only to a loopback name in `Host`, such as 127.0.0.1")]
    Host,
    #[error("without SPOOR_AUTH_SECRET, Spoor does not answer pages from another `Origin`")]
    Origin,
}

/// Starts each reason's count at 0, so that its first increase shows.
pub(crate) fn register_metrics() {
    metrics::describe_counter!(REFUSALS, "Requests that access control turned away, by reason.");
    for &reason in Refusal::VARIANTS {
        metrics::counter!(REFUSALS, "reason" => reason).increment(0);
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Missing | Self::Invalid | Self::Expired(_) | Self::Revoked(_) => StatusCode::UNAUTHORIZED,
            Self::Scope(_) | Self::Share | Self::Host | Self::Origin => StatusCode::FORBIDDEN,
            Self::Unchecked => StatusCode::SERVICE_UNAVAILABLE,
        };
        metrics::counter!(REFUSALS, "reason" => <&str>::from(&self)).increment(1);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (challenge, Problem::new(status, self)).into_response()
    }
}
