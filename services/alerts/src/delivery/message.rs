//! What a webhook is sent.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use spoor_model::{InstanceId, InstanceName};
use spoor_zones::{Alert, Format, Trigger, Zone};

/// Discord's limit. Counting in UTF-16 keeps within it however Discord counts a character.
const MAX_CONTENT: usize = 2000;
/// A longer name is cut, so that any alert fits a message.
const MAX_NAME_CHARS: usize = 64;
/// So is a longer link left out.
const MAX_LINK: usize = 1000;
/// Discord's flag against previews of links.
const SUPPRESS_EMBEDS: u8 = 1 << 2;

/// What a message needs besides its alerts.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub map_url: &'a str,
    /// The display names that are known.
    pub names: &'a BTreeMap<InstanceId, InstanceName>,
}

/// The most alerts that one message can carry.
pub fn capacity(format: Format) -> usize {
    match format {
        Format::Discord => 500,
        Format::Json => 1,
    }
}

/// A body for as many of the first `alerts` as fit, and their number. There must be one.
pub fn compose(format: Format, alerts: &[&Alert], setting: Setting<'_>) -> (Value, usize) {
    if format == Format::Json {
        return (json!(shown(alerts[0], setting.map_url)), 1);
    }
    let fits = |content: &str| content.encode_utf16().count() <= MAX_CONTENT;
    let lines = Vec::from_iter(alerts.iter().map(|alert| one(alert, setting))).join("\n");
    if fits(&lines) {
        return (discord(&lines), alerts.len());
    }
    // A search by halves for the most that fit.
    let (mut fitting, mut too_many) = (1, alerts.len() + 1);
    while fitting + 1 < too_many {
        let count = fitting.midpoint(too_many);
        if fits(&grouped(&alerts[..count], setting)) { fitting = count } else { too_many = count }
    }
    (discord(&grouped(&alerts[..fitting], setting)), fitting)
}

/// It names no player. In JSON it has an alert's fields, so that a program can read it as one.
pub fn trial(format: Format, zone: &Zone, setting: Setting<'_>, now_ms: i64) -> Value {
    let (Zone { name, instance, surface, area, .. }, map_url) = (zone, setting.map_url);
    if format == Format::Discord {
        let (name, surface, server) = (text(name.as_str()), text(surface.as_str()), server(instance, setting));
        let link = link("the map", map_url);
        return discord(&format!(
            "This is a test from Spoor. The alerts of zone {name}, on {surface} of {server}, will come here.{link}"
        ));
    }
    let [x, y, ..] = area.edges();
    json!({
        "alertId": format!("test-{now_ms}"), "zone": name, "trigger": "test", "playerId": "",
        "instanceId": instance, "surface": surface, "x": x, "y": y, "timeMs": now_ms, "link": map_url,
    })
}

fn shown(alert: &Alert, map_url: &str) -> spoor_api::alerts::Alert {
    spoor_api::alerts::Alert::new(alert.clone(), map_url)
}

fn discord(content: &str) -> Value {
    json!({"content": content, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS})
}

fn one(alert: &Alert, setting: Setting<'_>) -> String {
    let (who, what) = (text(alert.player.as_str()), deed(alert.trigger, alert.count.map(u64::from)));
    let late = alert.late_ms.map(|late_ms| format!(", reported {} late", span(late_ms))).unwrap_or_default();
    let (place, replay) = (place(alert, setting), replay(alert, setting.map_url));
    format!("{who} {what} {place}, {}{late}.{replay} `{}`", time(alert), alert.id)
}

/// A paragraph for each zone and trigger, which names every player.
fn grouped(alerts: &[&Alert], setting: Setting<'_>) -> String {
    let mut groups = Vec::<Vec<&Alert>>::new();
    for &alert in alerts {
        match groups.iter_mut().find(|group| group[0].zone == alert.zone && group[0].trigger == alert.trigger) {
            Some(group) => group.push(alert),
            None => groups.push(vec![alert]),
        }
    }
    Vec::from_iter(groups.iter().map(|group| many(group, setting))).join("\n")
}

fn many(alerts: &[&Alert], setting: Setting<'_>) -> String {
    let first = alerts.iter().copied().min_by_key(|alert| alert.time_ms).unwrap_or(alerts[0]);
    if alerts.len() == 1 {
        return one(first, setting);
    }
    let mut players = Vec::from_iter(alerts.iter().map(|alert| &alert.player));
    players.sort();
    players.dedup();
    let who = if players.len() == 1 { "1 player".into() } else { format!("{} players", players.len()) };
    let what = deed(first.trigger, alerts.iter().map(|alert| alert.count.map(u64::from)).sum());
    let late_ms = alerts.iter().filter_map(|alert| alert.late_ms).max();
    let late = late_ms.map(|late_ms| format!(", reported up to {} late", span(late_ms))).unwrap_or_default();
    let names = Vec::from_iter(players.iter().map(|player| text(player.as_str()))).join(", ");
    let (place, replay) = (place(first, setting), replay(first, setting.map_url));
    format!("{who} {what} {place}, from {}{late}.{replay}\n> {names}", time(first))
}

fn deed(trigger: Trigger, count: Option<u64>) -> String {
    match (trigger, count) {
        (Trigger::Enter, _) => "entered".into(),
        (Trigger::Camera, _) => "looked from remote view into".into(),
        (Trigger::Removal, Some(1)) => "removed 1 thing in".into(),
        (Trigger::Removal, Some(count)) => format!("removed {count} things in"),
        (Trigger::Removal, None) => "removed things in".into(),
    }
}

fn place(Alert { zone, instance, surface, x, y, .. }: &Alert, setting: Setting<'_>) -> String {
    let (zone, surface, server) = (text(zone.as_str()), text(surface.as_str()), server(instance, setting));
    format!("zone {zone} at {}, {} on {surface} of {server}", x.round() as i64, y.round() as i64)
}

fn server(instance: &InstanceId, setting: Setting<'_>) -> String {
    let id = text(instance.as_str());
    match setting.names.get(instance) {
        Some(name) => format!("{} (id {id})", text(name.as_str())),
        None => format!("instance {id}"),
    }
}

/// Discord shows these in each reader's own time zone.
fn time(alert: &Alert) -> String {
    format!("<t:{0}:d> <t:{0}:T>", alert.time_ms.div_euclid(1000))
}

fn replay(alert: &Alert, map_url: &str) -> String {
    let address = shown(alert, map_url).link.unwrap_or_default();
    // Form encoding leaves these two as they are, and they are markup.
    let fragment = address.strip_prefix(map_url).unwrap_or_default().replace('*', "%2A").replace('_', "%5F");
    link("replay", &format!("{map_url}{fragment}"))
}

fn link(what: &str, address: &str) -> String {
    if address.len() > MAX_LINK { String::new() } else { format!(" [Open {what}](<{address}>)") }
}

/// Discord takes any punctuation after a backslash as itself, so no markup, mention or link is left.
fn text(name: &str) -> String {
    let mut text = String::new();
    for letter in name.chars().take(MAX_NAME_CHARS) {
        match letter {
            // These would break the line, or turn the rest of it round.
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => text.push(char::REPLACEMENT_CHARACTER),
            _ if letter.is_ascii_punctuation() => text.extend(['\\', letter]),
            _ => text.push(letter),
        }
    }
    text.extend(name.chars().nth(MAX_NAME_CHARS).map(|_| '…'));
    text
}

fn span(millis: i64) -> String {
    spoor_runtime::units::span(millis.unsigned_abs())
}

#[cfg(test)]
pub mod tests {
    use spoor_zones::{AlertId, ZoneName};

    use super::*;

    const MAP: &str = "https://map.example/";
    pub const NAMELESS: Setting<'static> = Setting { map_url: MAP, names: &BTreeMap::new() };

    pub fn alert(id: u64, zone: &str, player: &str) -> Alert {
        Alert {
            id: AlertId(id),
            zone: ZoneName::new(zone).unwrap(),
            trigger: Trigger::Enter,
            player: player.parse().unwrap(),
            instance: "7".parse().unwrap(),
            surface: "nauvis".parse().unwrap(),
            x: 100.0,
            y: -0.25,
            time_ms: 5500,
            count: None,
            late_ms: None,
        }
    }

    /// Each message that it takes.
    fn contents(alerts: &[Alert]) -> Vec<String> {
        let (mut left, mut contents) = (Vec::from_iter(alerts), Vec::new());
        while !left.is_empty() {
            let (body, count) = compose(Format::Discord, &left, NAMELESS);
            let content = body["content"].as_str().unwrap();
            assert!(content.encode_utf16().count() <= 2000, "{content}");
            contents.push(content.to_owned());
            left.drain(..count);
        }
        contents
    }

    #[test]
    fn a_message_says_who_what_where_when_and_how_late() {
        let late =
            Alert { trigger: Trigger::Removal, count: Some(3), late_ms: Some(300_000), ..alert(10, "core", "ada") };
        let said = "ada removed 3 things in zone core at 100, 0 on nauvis of instance 7, <t:5:d> <t:5:T>, reported 5 min late.";
        let link = shown(&late, MAP).link.unwrap();
        assert_eq!(contents(&[late]), [format!("{said} [Open replay](<{link}>) `000000000000000a`")]);
    }

    #[test]
    fn names_stay_text() {
        for (name, escaped) in [
            ("@everyone", r"\@everyone"),
            ("**x**", r"\*\*x\*\*"),
            ("<@1>", r"\<\@1\>"),
            ("[a](http://b.example)", r"\[a\]\(http\:\/\/b\.example\)"),
            ("`\\", r"\`\\"),
            ("é\u{202e}\u{2028}", "é\u{fffd}\u{fffd}"),
        ] {
            let content = contents(&[alert(1, "core", name)]).remove(0);
            assert!(content.starts_with(&format!("{escaped} entered")), "{content}");
            assert!(!content[escaped.len()..].contains(['*', '@']), "{content}");
        }
    }

    #[test]
    fn a_crowd_takes_few_messages_that_name_everyone() {
        let crowd = Vec::from_iter((0..200).map(|id| alert(id, "core", &format!("aRaiderNumber{id:03}"))));
        let contents = contents(&crowd);
        assert_eq!(contents.len(), 3, "{contents:?}");
        let named = contents.iter().flat_map(|content| content.split([' ', ',', '\n']));
        let named = Vec::from_iter(named.filter(|word| word.starts_with("aRaider")));
        assert_eq!(named, Vec::from_iter(crowd.iter().map(|alert| alert.player.as_str())));
    }

    #[test]
    fn the_longest_names_fit() {
        for letter in ["*", "😀", "a"] {
            let long = |bytes: usize| letter.repeat(bytes / letter.len());
            let (instance, surface) = (long(64).parse().unwrap(), long(255).parse().unwrap());
            let longest = Alert { instance, surface, ..alert(1, &"z".repeat(64), &long(255)) };
            assert!(contents(&vec![longest; 5]).concat().contains("entered"));
        }
    }
}
