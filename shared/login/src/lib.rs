//! Logs people in through OpenID Connect or Discord, with an authorization code and PKCE.
//!
//! The server remembers nothing between the two halves of a login. The page holds a `ticket`, from which any replica
//! works out the same state, nonce and verifier. A provider says who a `person` is, and `roles` say what they may do.

mod config;
mod discord;
mod failure;
mod http;
mod logins;
mod oidc;
mod person;
mod roles;
mod ticket;

pub use config::Config;
pub use failure::Failure;
pub use logins::{Admitted, Logins};
