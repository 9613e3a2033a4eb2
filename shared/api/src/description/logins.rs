//! The routes by which people log in.

use super::operation::{Operation, Parameter, schema};
use crate::logins::{self, LoginBegun, LoginReturn, LoginToken, Logins};

const PROVIDER: Parameter = Parameter::InPath("provider", "An `id` from `GET /v1/logins`.");
const NOT_SET_UP: &str = "That provider is not set up.";
const DOWN: &str = "The provider is down, or does not agree with the server's settings.";

pub fn routes() -> Vec<Operation> {
    vec![
        Operation::new("get", logins::PATH, "logins", "List the providers at which people can log in")
            .gives::<Logins>(200, "Those that are set up.")
            .header("Cache-Control", "`no-store`."),
        Operation::new("post", logins::BEGIN_ROUTE, "begin_login", "Begin a login")
            .takes(&[PROVIDER])
            .gives::<LoginBegun>(200, "Where the browser goes, and what it keeps meanwhile.")
            .header("Cache-Control", "`no-store`.")
            .answers(429, "Too many logins come from this address.")
            .answers(404, NOT_SET_UP)
            .answers(502, DOWN),
        Operation::new("post", logins::TOKEN_ROUTE, "finish_login", "Trade a provider's code for a token")
            .takes(&[PROVIDER])
            .body("application/json", schema::<LoginReturn>())
            .gives::<LoginToken>(200, "The token.")
            .header("Cache-Control", "`no-store`.")
            .answers(400, "The body is wrong, or its code is used, expired or of another login.")
            .answers(403, "No role of the person has access, or they have been revoked.")
            .answers(404, NOT_SET_UP)
            .answers(429, "Too many logins come from this address or this person.")
            .answers(502, DOWN),
    ]
}
