//! `spoor where`: where players are, where they were at some time, and where one has been.

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use serde::Serialize;
use serde_json::json;
use spoor_api::{
    coverage::Coverage,
    history::Instance,
    questions::{Journey, Moment, Players},
};
use spoor_client::{
    history::{self, History},
    output,
    selection::{Period, Selection},
    server::Server,
    units,
};
use spoor_model::{Kind, PlayerId};

use super::{
    link::{Linked, View},
    names::{self, Spelling},
    place,
    table::{safe, table},
    wording,
};

/// This machine's clock may be behind the server's.
const CLOCK_SLACK_MS: i64 = 60_000;

/// The arguments of `spoor where`.
#[derive(Debug, clap::Args)]
#[command(mut_arg("world", |world| world.requires("instance")))]
pub struct Args {
    /// The player's name. Without it, everyone who is online
    player: Option<PlayerId>,
    /// At this time: -15m, 18:00, 'yesterday 18:00', '29.12.2026 18:00', RFC 3339, <t:…> or Unix milliseconds
    #[arg(long, value_parser = units::time, allow_hyphen_values = true, conflicts_with_all = ["journey", "all"])]
    time: Option<i64>,
    /// List those who are offline too
    #[arg(long, value_parser = BoolishValueParser::new())]
    all: bool,
    /// List the player's sessions across instances and surfaces
    #[arg(long, value_parser = BoolishValueParser::new())]
    journey: bool,
    /// Only the game server with this id or display name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    instance: Option<String>,
    #[command(flatten)]
    period: Period,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// A question with its names resolved.
struct Question {
    args: Args,
    history: History,
    instances: Vec<Instance>,
    selection: Selection,
    /// The filters in words, for an empty answer.
    limits: String,
}

/// Prints one of the three answers.
pub async fn run(args: Args) -> Result<()> {
    let Period { from, to, .. } = args.period;
    args.period.checked_window()?;
    ensure!(args.time.is_none() || from.or(to).is_none(), "--time is one moment; leave out --from and --to");
    if let Some(time_ms) = args.time.or(from).filter(|time_ms| *time_ms > spoor_runtime::now_ms() + CLOCK_SLACK_MS) {
        bail!("{} is in the future", wording::zoned_time(time_ms));
    }
    ensure!(!args.journey || args.player.is_some(), "--journey needs a player, as in `spoor where ada --journey`");

    let history = History::new(&args.server)?;
    let instances = names::instances(&history).await?;
    let instance = args.instance.as_ref().map(|name| names::instance(&instances, name, Spelling::AnyCase));
    let instance = instance.transpose()?;
    let player = match &args.player {
        Some(wanted) => Some(names::player(&history, wanted).await??),
        None => None,
    };
    let limits = instance.map(|it| format!(" on {}", names::label(it))).unwrap_or_default();
    let limits = limits + &wording::period(&args.period);
    let instance = instance.map(|instance| instance.instance_id.clone());
    let selection = Selection { instance, surface: None, player, period: args.period.clone() };

    let question = Question { args, history, instances, selection, limits };
    match (question.args.time, &question.selection.player) {
        (Some(time_ms), _) => question.at(time_ms).await,
        (None, Some(player)) if question.args.journey => question.journey(player).await,
        (None, _) => question.last_seen().await,
    }
}

impl Question {
    async fn last_seen(&self) -> Result<()> {
        let Players { players, coverage, .. } = self.history.whole("/v1/players", &self.selection.query(&[])).await?;
        let only_online = !self.args.all && self.selection.player.is_none() && self.args.period.is_all_time();
        let players = players.into_iter().filter(|player| player.online || !only_online).map(|row| {
            let (instance, surface, middle) = (&row.instance_id, &row.surface, Some((row.x, row.y)));
            let (time_ms, follow) =
                if row.online { (None, Some(&row.player_id)) } else { (Some(row.last_seen_ms), None) };
            Linked { link: View { instance, surface, middle, time_ms, follow }.link(&self.args.server), row }
        });
        let nobody = match only_online {
            true => format!("Nobody is online{}. --all lists who has been.", self.limits),
            false => self.not_recorded(""),
        };
        self.print("players", players.collect(), &coverage, &nobody, |players| {
            let rows = players.into_iter().map(|Linked { row, link }| {
                [
                    row.player_id.to_string(),
                    if row.online { "online".to_owned() } else { wording::time(row.last_seen_ms) },
                    names::short_label(&self.instances, &row.instance_id),
                    place::tag(row.x, row.y, &row.surface),
                    wording::duration(row.played_ms),
                    format!("{:.0}", row.distance),
                    link,
                ]
            });
            table(["PLAYER", "LAST SEEN", "INSTANCE", "PLACE", "PLAYED", "TILES", "MAP"], &["PLAYED", "TILES"], rows)
        })
    }

    async fn at(&self, time_ms: i64) -> Result<()> {
        let query = self.selection.query(&[("time", &spoor_api::time::spell(time_ms))]);
        let Moment { positions, coverage } = self.history.whole("/v1/at", &query).await?;
        let positions = positions.into_iter().map(|row| {
            let (instance, surface, middle) = (&row.instance_id, &row.surface, Some((row.x, row.y)));
            let view = View { instance, surface, middle, time_ms: Some(time_ms), follow: None };
            Linked { link: view.link(&self.args.server), row }
        });
        let time = wording::zoned_time(time_ms);
        let nobody = self.not_recorded(&format!(" at {time}"));
        self.print("positions", positions.collect(), &coverage, &nobody, |positions| {
            let rows = positions.into_iter().map(|Linked { row, link }| {
                let instance = names::short_label(&self.instances, &row.instance_id);
                [row.player_id.to_string(), instance, place::tag(row.x, row.y, &row.surface), link]
            });
            format!("At {time}:\n\n{}", table(["PLAYER", "INSTANCE", "PLACE", "MAP"], &[], rows))
        })
    }

    async fn journey(&self, player: &PlayerId) -> Result<()> {
        let path = format!("/v1/players/{}/journey", history::segment(player.as_str()));
        let selection = Selection { player: None, ..self.selection.clone() };
        let Journey { sessions, coverage, .. } = self.history.whole(&path, &selection.query(&[])).await?;
        let sessions = sessions.into_iter().map(|row| {
            let (instance, surface) = (&row.instance_id, &row.surface);
            let follow = (row.kind == Kind::Player).then_some(player);
            let view = View { instance, surface, middle: None, time_ms: Some(row.start_ms), follow };
            Linked { link: view.link(&self.args.server), row }
        });
        self.print("sessions", sessions.collect(), &coverage, &self.not_recorded(""), |sessions| {
            let rows = sessions.into_iter().map(|Linked { row, link }| {
                [
                    wording::time(row.start_ms),
                    row.end_ms.map_or("still on".to_owned(), |end_ms| wording::duration(end_ms - row.start_ms)),
                    names::short_label(&self.instances, &row.instance_id),
                    format!("{}{}", row.surface, if row.kind == Kind::Camera { " (remote view)" } else { "" }),
                    format!("{:.0}", row.distance),
                    link,
                ]
            });
            table(["ARRIVED", "STAYED", "INSTANCE", "SURFACE", "TILES", "WATCH"], &["STAYED", "TILES"], rows)
        })
    }

    /// Prints the rows as JSON under `key`, or as a table, or else the sentence that says that there is `nobody`.
    fn print<T: Serialize>(
        &self,
        key: &str,
        rows: Vec<T>,
        coverage: &Coverage,
        nobody: &str,
        tabulate: impl FnOnce(Vec<T>) -> String,
    ) -> Result<()> {
        if self.args.json {
            wording::json_with(&json!({key: rows}), coverage)?;
        } else if rows.is_empty() {
            output::result(format_args!("{}{nobody}", wording::reservation(coverage)));
        } else {
            output::result(tabulate(rows));
        }
        wording::warn_if_partial(coverage);
        let is_asked = |it: &&Instance| self.selection.instance.as_ref().is_none_or(|id| *id == it.instance_id);
        wording::warn_of_clocks(self.instances.iter().filter(is_asked));
        Ok(())
    }

    fn not_recorded(&self, when: &str) -> String {
        let who = self.selection.player.as_ref().map(|player| format!("{} was not", safe(player.as_str())));
        format!("{} recorded{}{when}.", who.as_deref().unwrap_or("Nobody was"), self.limits)
    }
}
