//! The routes that make shares, and those that only a share may ask.

use super::operation::{
    Operation,
    Parameter::{InPath, Optional},
    schema,
};
use crate::shares::{self, Evidence, MadeShare, NewShare, Shares};

const OPEN: &str = "The server has no secret, so it cannot sign a token.";
const NO_SHARE: &str = "The token is not a share's.";

pub fn routes() -> Vec<Operation> {
    vec![
        Operation::new("post", shares::PATH, "share", "Make a link that shows one circle in one window")
            .details(
                "Its token may ask `/v1/evidence`, its ground, `/v1/paths`, `/v1/near`, `/v1/actions`, \
                 `/v1/revisions` and `/v1/access`. Answers are cut at the circle and the window, and have no hidden \
                 players and no cameras. Every other route refuses it.",
            )
            .body("application/json", schema::<NewShare>())
            .gives::<MadeShare>(201, "The link, and what it shows.")
            .header("Cache-Control", "`no-store`.")
            .answers(400, "The body is wrong.")
            .answers(404, "There is no such instance.")
            .answers(409, OPEN)
            .answers(422, "It would show too much. The detail says how to narrow it."),
        Operation::new("get", shares::PATH, "shares", "List the caller's shares, or for an admin all of them")
            .gives::<Shares>(200, "Without their tokens.")
            .header("Cache-Control", "`no-store`.")
            .answers(409, OPEN),
        Operation::new("delete", shares::REVOKE_ROUTE, "revoke_share", "Revoke a share")
            .takes(&[InPath("token", "Its `tokenId`.")])
            .answers(204, "It no longer works.")
            .answers(404, "The caller has made no such share, or it has expired.")
            .answers(409, OPEN),
        Operation::new("get", shares::EVIDENCE_PATH, "evidence", "Find out what the caller's share is about")
            .gives::<Evidence>(200, "Its circle and window.")
            .header("Cache-Control", "`no-store`.")
            .answers(403, NO_SHARE),
        Operation::new("get", shares::GROUND_PATH, "evidence_ground", "Get the ground in the caller's share")
            .takes(&[Optional("time", "A time in the share's window. The default is its end.")])
            .answers(200, "A pixel is transparent if it is uncharted, or not wholly within the circle.")
            .content("image/png", None)
            .header("Cache-Control", "`no-store`.")
            .answers(403, "The token is not a share's, or the time is outside its window."),
    ]
}
