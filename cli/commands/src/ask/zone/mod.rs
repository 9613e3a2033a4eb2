//! `spoor zone`: makes, lists, tests and removes zones, and lists what they have fired.

mod edit;
mod fired;

use anyhow::{Result, ensure};
use clap::{ArgMatches, builder::BoolishValueParser};
use itertools::Itertools;
use reqwest::Method;
use spoor_api::{
    history::Instance,
    zones::{PATH, Trial, Zone, Zones},
};
use spoor_client::{
    history::History,
    output::{self, safe},
    selection::Selection,
};
use spoor_model::{InstanceId, Surface};
use spoor_zones::ZoneName;

use super::{names, table::table, wording};
use crate::token::Operator;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a zone
    #[command(mut_arg("instance", |flag| flag.required(true)), mut_arg("area", |flag| flag.required(true)))]
    Add(edit::Args),
    /// Change a zone. What is not on the command line stays as it is
    Set(edit::Args),
    /// List the zones
    List {
        /// Only those on the game server with this id or display name
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        instance: Option<InstanceId>,
        /// Only those on surfaces of this name
        #[arg(long, value_name = "NAME")]
        surface: Option<Surface>,
        /// Print JSON in place of a table
        #[arg(long, value_parser = BoolishValueParser::new())]
        json: bool,
        #[command(flatten)]
        operator: Operator,
    },
    /// Delete a zone. Its alerts stay listed
    Remove {
        /// The zone's name
        name: ZoneName,
        #[command(flatten)]
        operator: Operator,
    },
    /// Send a trial message to a zone's webhook. It exits with 1 unless that takes it
    Test {
        /// The zone's name
        name: ZoneName,
        /// Print JSON in place of a sentence
        #[arg(long, value_parser = BoolishValueParser::new())]
        json: bool,
        #[command(flatten)]
        operator: Operator,
    },
    /// List what zones have fired
    Alerts(fired::Args),
}

/// `matches` tells where each argument came from.
pub async fn run(command: Command, matches: &ArgMatches) -> Result<()> {
    match command {
        Command::Add(args) => edit::run(args, true).await,
        Command::Set(args) => {
            matches.subcommand_matches("set").map_or(Ok(()), edit::refuse_variables)?;
            edit::run(args, false).await
        }
        Command::List { instance, surface, json, operator } => {
            list(&History::new(&operator.server()?)?, Selection { instance, surface, ..Selection::default() }, json)
                .await
        }
        Command::Remove { name, operator } => {
            History::new(&operator.server()?)?.delete(&edit::path_of(&name)).await?;
            output::result(format_args!("Removed the zone \"{}\".", safe(name.as_str())));
            Ok(())
        }
        Command::Test { name, json, operator } => test(&History::new(&operator.server()?)?, &name, json).await,
        Command::Alerts(args) => fired::run(args).await,
    }
}

async fn list(server: &History, mut selection: Selection, json: bool) -> Result<()> {
    let instances = names::instances(server).await?;
    if let Some(wanted) = &mut selection.instance {
        *wanted = edit::instance_id(&instances, wanted)?;
    }
    let answer: Zones = server.whole(PATH, &selection.query(&[("limit", &10_000)])).await?;
    if json {
        return wording::json(&answer);
    } else if answer.zones.is_empty() {
        output::result("No zone matches. `spoor zone add` makes one.");
    } else {
        let headings = ["ZONE", "SERVER", "SURFACE", "AREA", "ON", "ONLY", "WEBHOOK"];
        output::result(table(headings, &[], answer.zones.iter().map(|zone| row(&instances, zone))));
    }
    Ok(())
}

fn row(instances: &[Instance], Zone { name, rule, webhook }: &Zone) -> [String; 7] {
    let limits = [
        rule.min_count.map(|count| format!("from {count} removals")),
        rule.played_under.as_ref().map(|time| format!("played under {time}")),
        rule.cooldown.as_ref().map(|time| format!("once in {time}")),
        (!rule.except.is_empty()).then(|| format!("except {}", rule.except.join(", "))),
    ];
    [
        name.clone(),
        rule.instance_id.parse().map_or_else(|_| rule.instance_id.clone(), |id| names::short_label(instances, &id)),
        rule.surface.clone(),
        rule.area.iter().join(","),
        rule.on.join(","),
        limits.into_iter().flatten().join("; "),
        webhook.map_or("none", |webhook| webhook.format.as_str()).into(),
    ]
}

async fn test(server: &History, name: &ZoneName, json: bool) -> Result<()> {
    let trial: Trial = server.call(Method::POST, &format!("{}/test", edit::path_of(name)), &[], None).await?;
    if json {
        wording::json(&trial)?;
    } else if trial.delivered {
        output::result(format_args!("The trial message was delivered: {}.", safe(&trial.detail)));
    }
    ensure!(trial.delivered, "the trial message was not delivered: {}", safe(&trial.detail));
    Ok(())
}
