//! `spoor zone add` and `set`.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgMatches, builder::BoolishValueParser, parser::ValueSource};
use itertools::Itertools;
use reqwest::Method;
use serde_json::json;
use spoor_api::{
    history::Instance,
    zones::{PATH, WebhookBody, Zone, ZoneBody, ZoneRule, Zones},
};
use spoor_client::{
    history::{History, segment},
    names::Spelling,
    output::{self, safe},
};
use spoor_model::{InstanceId, Surface};
use spoor_zones::{Format, Trigger, ZoneName};

use crate::{
    ask::{actions::area, names, wording},
    token::Operator,
};

/// In place of a value, it takes a setting away.
const NONE: &str = "none";

/// More than any URL that is taken.
const MAX_LINE_BYTES: u64 = 8192;

/// It has no `Debug`, since it may hold a webhook's URL.
#[derive(clap::Args)]
pub struct Args {
    /// The zone's name, of up to 64 bytes
    name: ZoneName,
    /// The game server's id or display name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    instance: Option<InstanceId>,
    /// The planet or platform. A new zone's is nauvis by default
    #[arg(long, value_name = "NAME")]
    surface: Option<Surface>,
    /// The box, in tiles
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM", value_parser = area, allow_hyphen_values = true)]
    area: Option<[f64; 4]>,
    /// What fires it: any of enter, camera and removal. A new zone has all three by default
    #[arg(long, value_name = "TRIGGERS", value_delimiter = ',')]
    on: Vec<String>,
    /// How many things a player has to remove within a minute
    #[arg(long, value_name = "N")]
    min_count: Option<i64>,
    /// The players who fire nothing, or '' for nobody
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    except: Option<Vec<String>>,
    /// Only for players who have played less than this, such as 2h, or none
    #[arg(long, value_name = "DURATION")]
    played_under: Option<String>,
    /// The least time between one player's alerts, such as 5m, or none for the default
    #[arg(long, value_name = "DURATION")]
    cooldown: Option<String>,
    /// Where messages go, or none. With -, the URL is read from standard input and stays out of the shell's history
    #[arg(long, value_name = "URL", hide_env_values = true)]
    webhook: Option<String>,
    /// discord or json. The default for a new URL is discord if it is Discord's, and otherwise json
    #[arg(long, value_name = "FORMAT", value_parser = |word: &str| word.parse::<Format>().or(Err("expected discord or json")))]
    webhook_format: Option<Format>,
    /// Print JSON in place of a sentence
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    operator: Operator,
}

pub fn path_of(name: &ZoneName) -> String {
    format!("{PATH}/{}", segment(name.as_str()))
}

/// A zone may be made before its server first reports, so a name that is not known is taken for an id.
pub fn instance_id(instances: &[Instance], wanted: &InstanceId) -> Result<InstanceId> {
    match names::instance(instances, wanted.as_str(), Spelling::AnyCase) {
        Ok(instance) => Ok(instance.instance_id.clone()),
        Err(unknown) if names::candidates(instances, wanted.as_str()).is_empty() => {
            let id = wanted.as_str().strip_prefix("id:").unwrap_or(wanted.as_str());
            output::note(format_args!("warning: taking \"{}\" for an id, but {unknown:#}", safe(id)));
            Ok(id.parse()?)
        }
        Err(several) => Err(several),
    }
}

/// A variable that was set for another command or zone would move this one, or replace a URL that nothing shows again.
pub fn refuse_variables(matches: &ArgMatches) -> Result<()> {
    for field in "instance surface area on min_count except played_under cooldown webhook webhook_format".split(' ') {
        ensure!(
            matches.value_source(field) != Some(ValueSource::EnvVariable),
            "SPOOR_{} is set, but `zone set` takes its changes from the command line only. Unset it",
            field.to_uppercase()
        );
    }
    Ok(())
}

pub async fn run(args: Args, is_new: bool) -> Result<()> {
    let (server, name) = (History::new(&args.operator.server()?)?, safe(args.name.as_str()));
    let listed: Zones = server.page(PATH, &[("cursor", args.name.to_string()), ("limit", "1".into())]).await?;
    let old = listed.zones.into_iter().find(|zone| zone.name == args.name.as_str());
    match old {
        Some(_) if is_new => bail!("there is a zone \"{name}\" already: `spoor zone set` changes it"),
        None if !is_new => bail!("there is no zone \"{name}\": `spoor zone list` shows them"),
        _ => {}
    }
    let instances = names::instances(&server).await?;
    let instance = args.instance.as_ref().map(|wanted| instance_id(&instances, wanted)).transpose()?;
    let webhook = args.webhook(old.as_ref().is_some_and(|old| old.webhook.is_some()))?;
    let body = ZoneBody { rule: args.rule(instance, old.map(|old| old.rule)), webhook };
    let zone: Zone = server.call(Method::PUT, &path_of(&args.name), &[], Some(&json!(body))).await?;

    let ZoneRule { instance_id, surface, area, on, .. } = &zone.rule;
    let known = instances.iter().find(|instance| instance.instance_id.as_str() == instance_id);
    if let Some(Err(unknown)) = known.map(|instance| names::surface(instance, surface, Spelling::AnyCase)) {
        output::note(format_args!("warning: the zone is saved, but {unknown:#}"));
    }
    if args.json {
        return wording::json(&zone);
    }
    let place = known.map_or_else(|| format!("instance {}", safe(instance_id)), names::label);
    let messages = match zone.webhook {
        Some(webhook) => format!("Its webhook gets {}, and `spoor zone test` tries it", webhook.format.as_str()),
        None => "It has no webhook, so it only lists its alerts".into(),
    };
    let (area, surface, on) = (area.iter().join(","), safe(surface), on.join(", "));
    output::result(format_args!("The zone \"{name}\" watches {area} on {surface} of {place} for {on}. {messages}."));
    Ok(())
}

impl Args {
    fn rule(&self, instance: Option<InstanceId>, old: Option<ZoneRule>) -> ZoneRule {
        let on = Trigger::ALL.map(|trigger| trigger.as_str().to_owned()).into();
        let old = old.unwrap_or(ZoneRule { surface: "nauvis".into(), on, ..ZoneRule::default() });
        let words =
            |given: &[String]| given.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
        let duration = |given: &Option<String>, old| given.clone().or(old).filter(|text| text != NONE);
        ZoneRule {
            instance_id: instance.map_or(old.instance_id, |id| id.to_string()),
            surface: self.surface.as_ref().map_or(old.surface, ToString::to_string),
            area: self.area.unwrap_or(old.area),
            on: if self.on.is_empty() { old.on } else { words(&self.on) },
            min_count: self.min_count.or(old.min_count),
            except: self.except.as_deref().map_or(old.except, words),
            played_under: duration(&self.played_under, old.played_under),
            cooldown: duration(&self.cooldown, old.cooldown),
        }
    }

    fn webhook(&self, has_one: bool) -> Result<Option<WebhookBody>> {
        let url = match self.webhook.as_deref() {
            Some(NONE) => return Ok(None),
            Some("-") => Some(read_url()?),
            // An empty variable counts as unset.
            given => given.filter(|url| !url.is_empty()).map(String::from),
        };
        let is_wanted = has_one || url.is_some() || self.webhook_format.is_some();
        Ok(is_wanted.then_some(WebhookBody { url, format: self.webhook_format }))
    }
}

fn read_url() -> Result<String> {
    if io::stdin().is_terminal() {
        output::note("Paste the webhook's URL, and press Enter:");
    }
    let mut line = String::new();
    io::stdin().lock().take(MAX_LINE_BYTES).read_line(&mut line).context("cannot read the webhook's URL")?;
    ensure!(!line.trim().is_empty(), "standard input has no URL for --webhook");
    Ok(line.trim().into())
}
