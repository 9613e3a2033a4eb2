//! The routes of the fleet's status.

use super::operation::{
    Operation,
    Parameter::{InPath, Optional},
};
use crate::status::{DISMISS_ROUTE, Dismissed, PATH, Status};

pub fn operations() -> Vec<Operation> {
    let status = Operation::new("get", PATH, "fleetStatus", "Find out how the services and the senders are doing")
        .details("It answers with 200 whatever the trouble. A limited token is told of its own instances only.")
        .takes(&[Optional("silentAfter", "How long an instance may send nothing, and `1m` by default.")])
        .gives::<Status>(200, "Trouble comes first.")
        .header("Cache-Control", "`no-store`.");
    let dismiss =
        Operation::new("delete", DISMISS_ROUTE, "dismissInstance", "Leave a retired instance out of the status")
            .details("Its history stays, and it comes back if it is heard again.")
            .takes(&[InPath("instance", "Its id or display name.")])
            .gives::<Dismissed>(200, "It is dismissed, and its alerts end.")
            .answers(404, "The status does not know the instance.");
    vec![status, dismiss]
}
