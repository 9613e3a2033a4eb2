//! The route of the audit log.

use super::operation::{Operation, Parameter::Optional};
use crate::audit::{AuditPage, PATH};

pub fn operations() -> Vec<Operation> {
    let list = Operation::new("get", PATH, "audit", "List who looked up or changed what")
        .details("Refusals are listed too. A server without a secret records only changes.")
        .takes(&[
            Optional("name", "Only the requests of tokens with this name, in any case, or with this id."),
            Optional("player", "Only the requests about this player, in any case."),
            Optional("from", "Only requests from this time on."),
            Optional("to", "Only requests up to this time."),
            Optional("limit", "The most entries in a page: 1 to 10,000, and 1,000 by default."),
            Optional("cursor", "The previous page's `next`."),
        ])
        .gives::<AuditPage>(200, "A page of entries, the newest first.");
    vec![list]
}
