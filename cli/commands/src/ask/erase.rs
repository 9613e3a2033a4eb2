//! `spoor erase`: counts what would go, asks, and gives the directive.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgMatches, builder::BoolishValueParser, parser::ValueSource};
use itertools::Itertools;
use reqwest::Method;
use spoor_api::privacy::{DryRun, ErasureState, ErasureStatus};
use spoor_client::{
    history::{History, segment},
    output::{self, count},
    selection::{Period, Selection},
    server::Server,
};
use spoor_model::{InstanceId, PlayerId, Surface};

use super::{
    names::{self, Spelling},
    table::safe,
    wording,
};

const POLL: Duration = Duration::from_secs(1);

/// The arguments of `spoor erase`.
#[derive(Debug, clap::Args)]
#[command(after_help = "The target and the consent count only on the command line: SPOOR_PLAYER and SPOOR_INSTANCE \
    are refused, and SPOOR_YES and SPOOR_ALLOW_UNKNOWN are ignored.")]
pub struct Args {
    /// Erase the player of this name, on every instance or only on --instance
    #[arg(long, hide_env = true, value_name = "NAME")]
    player: Option<PlayerId>,
    /// Erase the game server with exactly this id or display name
    #[arg(long, hide_env = true, value_name = "ID", allow_hyphen_values = true)]
    instance: Option<String>,
    /// Only this surface of the instance
    #[arg(long, value_name = "NAME")]
    surface: Option<Surface>,
    #[command(flatten)]
    period: Period,
    /// Count what would go, and erase nothing
    #[arg(long, value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, hide_env = true, value_parser = BoolishValueParser::new())]
    yes: bool,
    /// Erase a player who is not on record, so that a late spool or an import cannot bring their past in
    #[arg(long, hide_env = true, value_parser = BoolishValueParser::new())]
    allow_unknown: bool,
    /// Return only when the last byte is gone
    #[arg(long, value_parser = BoolishValueParser::new())]
    wait: bool,
    /// List the erasures so far with the state of each, and erase nothing
    #[arg(long, hide_env = true, value_parser = BoolishValueParser::new())]
    #[arg(conflicts_with_all = ["player", "instance", "surface", "from", "to", "world", "dry_run", "wait"])]
    list: bool,
    /// Print the list, the counts of a dry run, or else the erasure's status, as JSON
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// What is to go.
#[derive(Default)]
struct Target {
    /// Its route.
    path: String,
    /// What narrows a player's erasure.
    instance: Option<InstanceId>,
    /// Whether its surface is stored under several spellings, which questions show as one.
    all_spellings: bool,
    words: String,
}

/// Erases nothing unless the target is exact and the user has agreed. `matches` tells where each argument came from.
pub async fn run(mut args: Args, matches: &ArgMatches) -> Result<()> {
    if args.list {
        return super::erasures::list(&History::new(&args.server)?, args.json).await;
    }
    args.distrust_variables(matches)?;
    args.period.checked_window()?;
    let history = History::new(&args.server)?;
    let Target { path, instance, all_spellings, words } = args.target(&history).await?;

    // The count and the directive share their times, so `-1h` means the same in both.
    let extent = Selection { instance, period: args.period.clone(), ..Selection::default() };
    let spellings = Vec::from_iter(all_spellings.then(|| ("allSpellings", true.to_string())));
    let query = |dry_run: bool| [extent.query(&[("dryRun", &dry_run)]), spellings.clone()].concat();

    let dry_run: DryRun = history.call(Method::DELETE, &path, &query(true), None).await?;
    let DryRun { history: counts, chunks } = &dry_run;
    if let Some(player) = args.player.as_ref().filter(|_| counts.is_empty() && !args.allow_unknown)
        && let Err(unknown) = names::player(&history, player).await?
    {
        bail!(
            "{unknown:#}\nNothing was erased. --allow-unknown erases that name all the same, also from the audit log"
        );
    }
    let summary = format!(
        "{words}{} at {}: {} of {}, {} of play{}{}{}{}.",
        if args.period.is_all_time() { " for all time".to_owned() } else { wording::period(&args.period) },
        args.server.origin(),
        count(counts.sessions, "session"),
        count(counts.players, "player"),
        wording::duration(counts.played_ms),
        if counts.records == 0 { String::new() } else { format!(", {}", count(counts.records, "action")) },
        match counts.mentions {
            0 => String::new(),
            mentions => format!(", their name in {} of others", count(mentions, "action")),
        },
        match counts.tags {
            0 => String::new(),
            tags if args.player.is_some() => format!(", their name in {} to tags", count(tags, "change")),
            tags => format!(", {} to tags", count(tags, "change")),
        },
        if *chunks == 0 { String::new() } else { format!(", and {} of terrain", count(*chunks, "chunk")) },
    );
    match (args.dry_run, args.json) {
        (true, true) => wording::json(&dry_run)?,
        (true, false) => output::result(format_args!("Would erase {summary}")),
        (false, _) => output::note(format_args!("This erases {summary}")),
    }
    if counts.coverage.partial {
        output::note(
            "warning: the count is partial: some data could not be reached, so more may be erased. \
            If it is damaged, the erasure is not done until `spoor repair` has run",
        );
    }
    if dry_run.is_nothing() {
        output::note("No recorded play or terrain matches. Check the target and the times.");
    }
    if args.dry_run {
        return Ok(());
    }
    if !args.yes {
        ask_first()?;
    }

    let mut erasure: ErasureStatus = history.call(Method::DELETE, &path, &query(false), None).await?;
    // Play may have gone on while the question was waiting for its reply.
    let matched = erasure.matched.take().unwrap_or(dry_run);
    let is_nothing = matched.is_nothing();
    let erasure = if args.wait { wait(&history, erasure).await? } else { erasure };
    let id = erasure.id;
    if args.json {
        wording::json(&ErasureStatus { matched: Some(matched), ..erasure })?;
    } else if is_nothing {
        let later =
            if args.player.is_some() { " It keeps out their play of that time that arrives later." } else { "" };
        output::result(format_args!("Erasure {id} matched nothing: no play or terrain was erased.{later}"));
    } else if erasure.state == ErasureState::Done {
        output::result(format_args!("Erasure {id} is done: the last byte is gone."));
    } else {
        output::result(format_args!(
            "Erasure {id} is ordered. Answers leave the data out within 5 s, \
            and `spoor erase --list` or GET /v1/erasures/{id} tells when the last byte is gone."
        ));
    }
    Ok(())
}

impl Args {
    /// A variable never chooses the target or agrees. One that narrows applies, since ignoring it would erase more.
    fn distrust_variables(&mut self, matches: &ArgMatches) -> Result<()> {
        let variable_behind = |field: &str| {
            let is_from_variable = matches.value_source(field) == Some(ValueSource::EnvVariable);
            is_from_variable.then(|| format!("SPOOR_{}", field.to_uppercase()))
        };
        for field in ["player", "instance"] {
            if let Some(variable) = variable_behind(field) {
                bail!("{variable} is set, but erase takes its target from the command line only. Unset it");
            }
        }
        for (field, consent) in [("yes", &mut self.yes), ("allow_unknown", &mut self.allow_unknown)] {
            if let Some(variable) = variable_behind(field).filter(|_| *consent) {
                output::note(format_args!("{variable} is ignored: erase takes consent from the command line only."));
                *consent = false;
            }
        }
        for field in ["surface", "from", "to", "world"] {
            if let Some(variable) = variable_behind(field) {
                output::note(format_args!("--{field} comes from {variable}."));
            }
        }
        Ok(())
    }

    async fn target(&self, history: &History) -> Result<Target> {
        match (&self.player, &self.instance) {
            (Some(player), wanted) => {
                ensure!(self.surface.is_none(), "a player is erased on every surface; leave out --surface");
                let (path, player) = (format!("/v1/players/{}", segment(player.as_str())), safe(player.as_str()));
                let Some(wanted) = wanted else {
                    ensure!(self.period.world.is_none(), "each instance has worlds of its own, so add --instance");
                    return Ok(Target {
                        path,
                        words: format!("player {player} on every instance"),
                        ..Target::default()
                    });
                };
                let instances = names::instances(history).await?;
                let instance = names::instance(&instances, wanted, Spelling::Exact)?;
                let words = format!("player {player} on {}", names::label(instance));
                Ok(Target { path, instance: Some(instance.instance_id.clone()), all_spellings: false, words })
            }
            (None, Some(wanted)) => {
                let instances = names::instances(history).await?;
                let instance = names::instance(&instances, wanted, Spelling::Exact);
                let instance = if names::candidates(&instances, wanted).len() > 1 { Ok(instance?) } else { instance };
                let spans = instance.iter().flat_map(|instance| &instance.surfaces);
                let is_other = |it: &&Surface| self.surface.as_ref().is_some_and(|own| own != *it && own.matches(it));
                let others = spans.map(|span| &span.surface).filter(is_other).map(|it| safe(it.as_str())).join(" and ");
                let also = if others.is_empty() { others } else { format!(" (also spelled {others})") };
                let id = instance.as_ref().map_or(wanted.as_str(), |instance| instance.instance_id.as_str());
                let label = instance.as_ref().map_or_else(|_| format!("instance {}", safe(id)), |it| names::label(it));
                let path = format!("/v1/instances/{}", segment(id));
                let (path, words, listed) = match self.surface.as_ref().map(Surface::as_str) {
                    None => (path, format!("every surface of {label}"), instance.map(drop)),
                    Some(surface) => (
                        format!("{path}/surfaces/{}", segment(surface)),
                        format!("surface {}{also} of {label}", safe(surface)),
                        instance.and_then(|instance| names::surface(instance, surface, Spelling::Exact).map(drop)),
                    ),
                };
                match listed {
                    Err(unknown) if !is_charted(history, &path).await => Err(unknown),
                    _ => Ok(Target { path, instance: None, all_spellings: !also.is_empty(), words }),
                }
            }
            (None, None) => bail!("name what to erase with --player, --instance or both"),
        }
    }
}

/// A place where nobody has stood is on no list, but it may have terrain.
async fn is_charted(history: &History, path: &str) -> bool {
    let all_time = [("dryRun", true.to_string())];
    history.call(Method::DELETE, path, &all_time, None).await.is_ok_and(|dry_run: DryRun| dry_run.chunks > 0)
}

fn ask_first() -> Result<()> {
    let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
    ensure!(can_ask, "nothing was erased, because there is no terminal to ask at. Add --yes to go ahead");
    write!(io::stderr(), "This cannot be undone. Erase? [y/N] ")?;
    let mut reply = String::new();
    io::stdin().read_line(&mut reply).context("cannot read the reply")?;
    ensure!(matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was erased");
    Ok(())
}

async fn wait(history: &History, mut erasure: ErasureStatus) -> Result<ErasureStatus> {
    let path = format!("/v1/erasures/{}", erasure.id);
    output::note(format_args!("Waiting for {path}. The directive stands if this command is stopped."));
    while erasure.state != ErasureState::Done {
        tokio::time::sleep(POLL).await;
        erasure = history
            .call(Method::GET, &path, &[], None)
            .await
            .context("the directive stands, but its status is unknown")?;
    }
    Ok(erasure)
}
