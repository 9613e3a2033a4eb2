//! Listing, making and revoking access tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;

/// The route that lists and makes them.
pub const PATH: &str = "/v1/tokens";

/// The route that revokes by a name or an id.
pub const REVOKE_ROUTE: &str = "/v1/tokens/{token}";

/// The route that lets a revoked name log in again.
pub const READMIT_ROUTE: &str = "/v1/tokens/{token}/readmit";

/// The most notes in one request. The ids of that many fit its entry in the audit log.
pub const MAX_NOTES: usize = 32;

/// The answer of `GET /v1/tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    /// Newest first. One leaves when it expires, or 30 days after it was revoked.
    pub tokens: Vec<Token>,
}

/// What is known of a token. The token itself is kept nowhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// By this it is revoked.
    pub token_id: String,
    /// Who holds it.
    pub name: Option<String>,
    /// A share has none.
    pub scopes: Vec<Scope>,
    /// The instances that it is limited to, or none for all.
    pub instances: Vec<String>,
    /// How many more it has, if they are too many to list.
    pub more_instances: u64,
    /// When it was made, or else first used.
    pub issued_ms: i64,
    /// When it expires, if it does.
    pub expires_ms: Option<i64>,
    /// When it was revoked. For one in `--revoked`, when it was first listed.
    pub revoked_ms: Option<i64>,
    /// The id of the token with which it was made, unless it was made with the secret or by a login.
    pub maker_id: Option<String>,
    /// That token's name.
    pub maker_name: Option<String>,
    /// All that it reads, if it is an evidence link's.
    pub share: Option<TokenShare>,
}

/// A share's circle and window.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenShare {
    /// The game server.
    pub instance_id: String,
    /// The surface.
    pub surface: String,
    /// The centre, in whole tiles.
    pub x: i64,
    /// The centre, in whole tiles.
    pub y: i64,
    /// In whole tiles.
    pub radius: i64,
    /// The window's start.
    pub from_ms: i64,
    /// The window's end.
    pub to_ms: i64,
}

/// The body of `POST /v1/tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    /// Who is to hold it: 1 to 128 bytes of text.
    pub name: Option<String>,
    /// At least one.
    pub scopes: Vec<Scope>,
    /// The ids of the only instances that it covers. They do not go with `admin`.
    #[serde(default)]
    pub instances: Vec<String>,
    /// When it expires, rounded up to a second. Without this it lasts until it is revoked.
    pub expires_ms: Option<i64>,
}

/// The answer of `POST /v1/tokens`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MadeToken {
    /// It cannot be had again.
    pub token: String,
    /// By this it is revoked.
    pub token_id: String,
}

/// The body of `PATCH /v1/tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenNotes {
    /// What `spoor token create` has noted of tokens that it made with no server. A note lets nobody in.
    #[schema(max_items = 32)]
    pub notes: Vec<String>,
}

/// The answer of `PATCH /v1/tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotedTokens {
    /// Of the notes that were taken. The others are not signed with this server's secret.
    pub token_ids: Vec<String>,
}

/// The answer of `DELETE /v1/tokens/{token}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RevokedTokens {
    /// Those that are listed, with the shares that they made. One that no service has seen yet is revoked too.
    pub revoked: Vec<Token>,
    /// Other tokens that they made. These still count.
    pub kept: Vec<Token>,
    /// Tokens whose name differs only from its `#` on, as a login's does from a pasted token's. These still count.
    pub namesakes: Vec<Token>,
}

/// The answer of `POST /v1/tokens/{token}/readmit`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Readmitted {
    /// As it was given.
    pub name: String,
}
