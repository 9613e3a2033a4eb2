//! The routes that list, make and revoke tokens.

use super::operation::{
    Operation,
    Parameter::{InPath, Optional},
    schema,
};
use crate::tokens::{self, MadeToken, NewToken, NotedTokens, Readmitted, RevokedTokens, TokenNotes, Tokens};

const OPEN: &str = "The server has no secret, so tokens mean nothing to it.";
const FULL: &str = "Too many tokens are in force, or have been made for one name in the last hour.";

pub fn routes() -> Vec<Operation> {
    vec![
        Operation::new("get", tokens::PATH, "tokens", "List the tokens")
            .details("One that was made with no server is listed from its first use, or once its note is handed in.")
            .gives::<Tokens>(200, "Without the tokens themselves.")
            .header("Cache-Control", "`no-store`.")
            .answers(409, OPEN),
        Operation::new("post", tokens::PATH, "make_token", "Make a token")
            .body("application/json", schema::<NewToken>())
            .gives::<MadeToken>(201, "The token.")
            .header("Cache-Control", "`no-store`.")
            .answers(400, "The body is wrong.")
            .answers(409, OPEN)
            .answers(429, FULL),
        Operation::new("patch", tokens::PATH, "note_tokens", "List tokens that were made with no server")
            .body("application/json", schema::<TokenNotes>())
            .gives::<NotedTokens>(200, "Which notes were taken.")
            .answers(400, "The body is wrong.")
            .answers(409, OPEN)
            .answers(429, FULL),
        Operation::new("delete", tokens::REVOKE_ROUTE, "revoke_tokens", "Revoke a token, or all those of a name")
            .details(
                "A name covers the tokens that were issued until now, and cannot log in until it is readmitted. \
                 Shares end with the token that made them.",
            )
            .takes(&[
                InPath("token", "A token's id, or a name in any case."),
                Optional("force", "Take a name, or an id without check characters, that no service has seen."),
            ])
            .gives::<RevokedTokens>(200, "Every service refuses them.")
            .answers(404, "No token matches. A name is revoked all the same, since its token may not have been used.")
            .answers(409, OPEN),
        Operation::new("post", tokens::READMIT_ROUTE, "readmit", "Let a revoked name log in again")
            .takes(&[InPath("token", "The name, in any case.")])
            .gives::<Readmitted>(200, "Its old tokens stay revoked.")
            .answers(404, "That name has never been revoked.")
            .answers(409, OPEN),
    ]
}
