//! Logging in through OpenID Connect or Discord. These routes need no token, since they are how one gets a token.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The route that lists the providers.
pub const PATH: &str = "/v1/logins";

/// The route that begins a login.
pub const BEGIN_ROUTE: &str = "/v1/logins/{provider}";

/// The route that ends a login with a token.
pub const TOKEN_ROUTE: &str = "/v1/logins/{provider}/token";

/// The answer of `GET /v1/logins`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Logins {
    /// The providers that are set up, which may be none.
    pub logins: Vec<Login>,
}

/// A provider at which people can log in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Login {
    /// `oidc` or `discord`.
    pub id: String,
    /// What its button calls it.
    pub label: String,
}

/// A login that has begun. Like the two types below, it holds a secret and so has no `Debug`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginBegun {
    /// The provider's page, to which the browser goes next.
    pub url: String,
    /// A secret that the page keeps until it is back. Only its holder can end this login.
    pub ticket: String,
    /// Where the provider sends the browser back to, with `code`, `state` and perhaps `iss`.
    pub map_url: String,
}

/// What a browser has when it is back from the provider.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LoginReturn {
    /// The ticket with which the login began.
    pub ticket: String,
    /// The provider's `code`.
    pub code: String,
    /// The provider's `state`.
    pub state: String,
    /// The provider's `iss`, if it gave one.
    pub issuer: Option<String>,
}

/// The end of a login.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoginToken {
    /// An ordinary token, which has a name and expires.
    pub token: String,
}
