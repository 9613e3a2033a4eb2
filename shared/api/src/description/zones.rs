//! The routes of zones and their alerts.

use super::operation::{
    Operation,
    Parameter::{self, Header, InPath, Optional},
    schema,
};
use crate::{
    alerts::{self, Alerts, Preview},
    zones::{self, Trial, Zone, ZoneBody, Zones},
};

const NAME: Parameter = InPath("zone", "Its name. Case counts.");
const HIDDEN: Parameter =
    Optional("hidden", "Whether hidden players are shown. By default, if the caller may see them.");
const PLACE_AND_PAGE: [Parameter; 4] = [
    Optional("instance", "Only this game server, by its id or display name."),
    Optional("surface", "Only surfaces of this name."),
    Optional("limit", "The most in a page: 1 to 10,000, and 1,000 by default."),
    Optional("cursor", "The previous page's `next`."),
];
const UNKNOWN: &str = "There is no such zone.";
const WRONG: &str = "The body is wrong. The detail names the field and the cause.";
const NO_STORE: &str = "`no-store`.";

pub fn routes() -> Vec<Operation> {
    vec![
        Operation::new("get", zones::PATH, "zones", "List the zones")
            .takes(&PLACE_AND_PAGE)
            .gives::<Zones>(200, "A page of zones, by name.")
            .header("Cache-Control", NO_STORE),
        Operation::new("get", zones::ROUTE, "zone", "Get one zone")
            .takes(&[NAME])
            .gives::<Zone>(200, "Without its webhook's URL.")
            .header("Cache-Control", NO_STORE)
            .answers(404, UNKNOWN),
        Operation::new("put", zones::ROUTE, "put_zone", "Make a zone, or replace it")
            .details("It judges every event that is accepted after the answer, and none from before the request.")
            .takes(&[NAME, Header("If-None-Match", "With `*`, a zone of this name is not replaced.")])
            .body("application/json", schema::<ZoneBody>())
            .gives::<Zone>(200, "As it is stored, without its webhook's URL.")
            .header("Cache-Control", NO_STORE)
            .answers(400, WRONG)
            .answers(409, "There are as many zones as there may be.")
            .answers(412, "There is a zone of this name already."),
        Operation::new("delete", zones::ROUTE, "delete_zone", "Delete a zone")
            .takes(&[NAME])
            .answers(204, "It is gone. Its alerts stay listed.")
            .answers(404, UNKNOWN),
        Operation::new("post", zones::TEST_ROUTE, "test_zone", "Send a trial message to a zone's webhook")
            .takes(&[NAME])
            .gives::<Trial>(200, "What became of it.")
            .header("Cache-Control", NO_STORE)
            .answers(404, UNKNOWN)
            .answers(409, "The zone has no webhook."),
        Operation::new("post", zones::PREVIEW_PATH, "preview_zone", "Find out what a zone would have caught")
            .details("It stores nothing and sends nothing.")
            .takes(&[
                Optional("from", "The default is a week before `to`."),
                Optional("to", "The default is now."),
                Optional("limit", "The most alerts that are listed: 1 to 10,000, and 1,000 by default."),
                HIDDEN,
            ])
            .body("application/json", schema::<ZoneBody>())
            .gives::<Preview>(200, "The latest of its alerts, and their number.")
            .header("Cache-Control", NO_STORE)
            .answers(400, WRONG)
            .answers(422, "It would read too much. The detail says how to narrow it."),
        Operation::new("get", alerts::PATH, "alerts", "List what zones have fired")
            .takes(&[
                Optional("zone", "Only those of the zone with this name."),
                Optional("player", "Only this player's, in any case."),
                Optional("from", "Only from this time on."),
                Optional("to", "Only up to this time."),
                Optional("world", "Only the time of this world of the instance."),
                Optional("order", "Which come first. The default is `oldest`."),
                HIDDEN,
            ])
            .takes(&PLACE_AND_PAGE)
            .gives::<Alerts>(200, "A page of alerts.")
            .answers(422, "It would read too much. The detail says how to narrow it."),
    ]
}
