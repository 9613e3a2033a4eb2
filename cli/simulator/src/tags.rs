//! The tags that the demo's players have put on the map of their main base.

use spoor_api::events::{Posted, Tag};

use crate::{cluster::Instance, factory::PLANETS, route::Spot, world::tick_at};

/// A tag's place, text and icon.
type Shown = (Spot, &'static str, &'static str);

/// Minutes after the incident, the tag's number, who changed it, and what it shows unless that removed it.
const CHANGES: [(i64, u32, &str, Option<Shown>); 10] = [
    (-135, 1, "ada", Some(([-24.0, -36.0], "Temporary mall", "item/assembling-machine-1"))),
    (-110, 2, "gearhead", Some(([-132.0, 48.0], "[item=iron-plate] Smelting", "item/steel-furnace"))),
    (-95, 1, "ada", Some(([48.0, 30.0], "Mall", "item/assembling-machine-2"))),
    (-85, 3, "bo", Some(([144.0, -48.0], "[color=green]Science[/color] [item=automation-science-pack]", "item/lab"))),
    (-80, 4, "dana", Some(([144.0, 48.0], "[fluid=crude-oil] Refinery", "item/oil-refinery"))),
    (-45, 5, "fern", Some(([230.0, -170.0], "[font=default-bold]Solar[/font], keep clear", "item/solar-panel"))),
    (-10, 6, "Demolisher", Some(([48.0, 66.0], "Mine, moving it soon", "virtual/signal-info"))),
    (8, 7, "gearhead", Some(([62.0, 42.0], "[color=red]Who did this?[/color]", "virtual/signal-red"))),
    (12, 6, "Demolisher", None),
    (25, 5, "fern", Some(([260.0, -200.0], "[font=default-bold]Solar[/font], keep clear", "item/solar-panel"))),
];

/// All of their changes, in order.
pub fn events(instance: &Instance, incident_ms: i64) -> Vec<Posted> {
    let event = |(minutes, number, player, shown): (i64, u32, &str, Option<Shown>)| {
        let time_ms = incident_ms + minutes * 60_000;
        Posted::Tag(Tag {
            instance_id: Some(instance.id.clone()),
            surface: PLANETS[0].to_owned(),
            tag_id: Some(format!("player/{number}")),
            x: shown.map(|([x, _], ..)| x),
            y: shown.map(|([_, y], ..)| y),
            text: shown.map(|(_, text, _)| text.to_owned()),
            icon: shown.map(|(.., icon)| icon.to_owned()),
            player_id: Some(player.to_owned()),
            removed: shown.is_none().then_some(true),
            all: None,
            existing: None,
            tick: Some(tick_at(time_ms)),
            time_ms: Some(time_ms),
        })
    };
    CHANGES.map(event).into()
}
