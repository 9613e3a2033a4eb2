//! What the audit log keeps of a request. Only the values that are listed here can enter it, so a new parameter cannot
//! bring in a secret, or a player's name where an erasure would not find it.

use spoor_api::{access, audit, events, logins, rail, revisions};
use spoor_datasets::audit::{Draft, Entry};
use spoor_model::PlayerId;

use crate::{Claims, Secret, access::Handle};

/// Reading these tells of no one player or place. Any other route under `/v1` is recorded.
const UNRECORDED: &[&str] = &[
    access::PATH,
    revisions::PATH,
    rail::GEOMETRIES_PATH,
    rail::LINE_PATH,
    "/v1/instances",
    "/v1/erasures",
    "/v1/erasures/{id}",
    "/v1/logins",
    "/v1/privacy",
    "/v1/status",
];

/// These change nothing, or are a game's and not a person's.
const UNRECORDED_POSTS: &[&str] = &[events::PATH, "/v1/logins/{provider}"];

const PLAYERS: &[&str] = &["player", "owner"];

/// These are kept only if they are numbers or times.
const NUMBERS: &[&str] = &[
    "x",
    "y",
    "z",
    "radius",
    "minX",
    "minY",
    "maxX",
    "maxY",
    "from",
    "to",
    "time",
    "fromMs",
    "toMs",
    "expiresMs",
    "minCount",
    "cell",
    "step",
    "id",
];

const WORDS: &[&str] = &[
    "instance",
    "instances",
    "surface",
    "world",
    "kind",
    "action",
    "target",
    "of",
    "key",
    "mode",
    "dryRun",
    "hidden",
    "erased",
    "allSpellings",
    "format",
    "provider",
    "account",
    "token",
    "tokenId",
    "scopes",
    "zone",
    "area",
    "on",
    "playedUnder",
    "cooldown",
];

const MAX_NUMBER_BYTES: usize = 40;
const MAX_WORD_BYTES: usize = 1024;

/// How a token begins if Spoor made it.
const TOKEN_START: &str = "eyJhbGciOi";

/// A request, before anything has been left out of it.
#[derive(Clone, Default)]
pub struct Visit {
    pub time_ms: i64,
    /// What its token says, if a secret signed that. It may have expired or been revoked.
    pub caller: Option<Claims>,
    pub method: &'static str,
    /// The pattern, never the path.
    pub route: String,
    pub given: Vec<(String, String)>,
}

pub fn is_recorded(method: &str, route: &str) -> bool {
    let is_listed = UNRECORDED_POSTS.contains(&route) || is_reading(method) && UNRECORDED.contains(&route);
    route.starts_with("/v1/") && !is_listed
}

pub fn is_reading(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "NATS")
}

impl Visit {
    /// An entry for each player whom it names, since a record has room for one name. If it names nobody, one entry.
    pub(super) fn drafts(&self, status: u16, secrets: &[Secret]) -> Vec<Draft> {
        let mut entry = Entry {
            name: self.caller.as_ref().and_then(|claims| claims.name.clone()),
            token_id: self.caller.as_ref().map(|claims| claims.id.clone()),
            method: self.method.to_owned(),
            route: self.route.clone(),
            status,
            ..Entry::default()
        };
        // A share has no name of its own.
        let maker = self.caller.as_ref().and_then(|claims| claims.maker.as_ref());
        entry.parameters.extend(maker.map(|it| ("sharedBy".to_owned(), it.name.clone().or(Some(it.id.clone())))));
        let mut players = Vec::<(&str, PlayerId)>::new();
        for (name, value) in &self.given {
            let name = if name == "instanceId" { "instance" } else { name.as_str() };
            // A token, the secret or a webhook's URL may have been pasted into the wrong field.
            let is_safe =
                || !holds_token(value) && !value.contains("://") && !secrets.iter().any(|secret| secret.is(value));
            let kept = if entry.parameters.contains_key(name) {
                continue;
            } else if PLAYERS.contains(&name) {
                players.extend(value.parse::<PlayerId>().ok().filter(|_| is_safe()).map(|player| (name, player)));
                None
            } else if NUMBERS.contains(&name) {
                self.number(value.strip_suffix(".png").unwrap_or(value)).filter(|_| is_safe())
            } else if WORDS.contains(&name) || name == "name" && self.names_a_token() {
                (value.len() <= MAX_WORD_BYTES && is_safe()).then(|| value.clone())
            } else if name == "name" {
                // The words of a search may hold a player's name, or part of one.
                None
            } else {
                continue;
            };
            entry.parameters.insert(name.to_owned(), kept);
        }
        let is_dry = entry.parameters.get("dryRun").is_some_and(|it| it.as_deref() == Some("true"));
        let erases = self.method == "DELETE" && !is_dry && !(400..500).contains(&status);
        let draft = Draft { time_ms: self.time_ms, player: None, erases, entry };
        if players.is_empty() {
            return vec![draft];
        }
        let about = |(name, player): (&str, PlayerId)| {
            let entry = Entry { player_in: Some(name.to_owned()), ..draft.entry.clone() };
            Draft { player: Some(player), entry, ..draft.clone() }
        };
        players.into_iter().map(about).collect()
    }

    /// As it was given, unless that is long. Padding it with zeros must not keep a place or a time out of the log.
    fn number(&self, text: &str) -> Option<String> {
        let short = match text.parse::<f64>() {
            Ok(number) if number.is_finite() => format!("{number:?}").trim_end_matches(".0").to_owned(),
            _ => spoor_api::time::parse(text, self.time_ms).ok()?.to_string(),
        };
        Some(if text.len() <= MAX_NUMBER_BYTES { text.to_owned() } else { short })
    }

    fn names_a_token(&self) -> bool {
        [audit::PATH, logins::TOKEN_ROUTE].contains(&self.route.as_str()) || self.route.starts_with("/v1/tokens")
    }
}

/// Another program that has the secret may begin its tokens differently. None is as short as a player's usual name.
fn holds_token(text: &str) -> bool {
    text.contains(TOKEN_START) || text.len() > 64 && Handle::of(text) == Handle::Token
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "a secret of some length";

    fn drafts(given: &[(&str, &str)]) -> Vec<Draft> {
        let given = given.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        let visit = Visit { method: "GET", route: "/v1/actions".into(), given, ..Visit::default() };
        visit.drafts(200, &[Secret::new(SECRET).unwrap()])
    }

    #[test]
    fn only_listed_values_of_the_right_shape_are_kept() {
        let given = [
            ("x", "12.5"),
            ("y", "ada"),
            ("from", "-1h"),
            ("radius", "32.000000000000000000000000000000000000000000000"),
            ("token", "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9.eyJhdWQiOiJzcG9vciJ9.c2lnbmF0dXJl"),
            ("name", "ada's base"),
            ("cursor", "ada"),
            ("ada", "1"),
            ("surface", SECRET),
            ("player", "Bearer eyJhbGciOiJIUzI1NiJ9.e30.x"),
        ];
        let [draft] = &drafts(&given)[..] else { panic!("more than one entry") };
        let expected = serde_json::json!({
            "x": "12.5", "y": null, "from": "-1h", "name": null, "surface": null, "player": null,
            "radius": "32", "token": null,
        });
        assert_eq!((serde_json::json!(draft.entry.parameters), &draft.player), (expected, &None));
    }

    #[test]
    fn each_player_gets_an_entry_whose_payload_has_no_name() {
        let drafts = drafts(&[("player", "ada"), ("owner", "bo"), ("player", "cy")]);
        let named = drafts.iter().map(|it| (it.entry.player_in.as_deref(), it.player.as_ref().map(PlayerId::as_str)));
        assert_eq!(Vec::from_iter(named), [(Some("player"), Some("ada")), (Some("owner"), Some("bo"))]);
        assert!(drafts.iter().flat_map(|it| it.entry.parameters.values()).all(Option::is_none));
    }

    #[test]
    fn a_route_that_is_not_listed_is_recorded() {
        assert!(is_recorded("GET", "/v1/new") && is_recorded("DELETE", "/v1/status"));
        assert!(!is_recorded("GET", "/v1/status") && !is_recorded("POST", events::PATH) && !is_recorded("GET", "/"));
    }
}
