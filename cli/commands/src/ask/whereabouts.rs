//! `spoor where`: where players are, where they were at some time, and where one has been.

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use serde::{Serialize, de::DeserializeOwned};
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
    /// Those that are searched.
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

    let history = History::for_question(&args.server).await?;
    let all = names::instances(&history).await?;
    let instances = match &args.instance {
        Some(name) if args.period.world.is_some() => vec![names::instance(&all, name, Spelling::AnyCase)?.clone()],
        Some(name) => names::searched(&all, name)?.into_iter().cloned().collect(),
        None => all,
    };
    let player = match &args.player {
        Some(wanted) => Some(names::player(&history, wanted).await??),
        None => None,
    };
    let limits = args.instance.as_ref().map(|_| format!(" on {}", wording::servers(&instances))).unwrap_or_default();
    let limits = limits + &wording::period(&args.period);
    let selection = Selection { instance: None, surface: None, player, period: args.period.clone() };

    let question = Question { args, history, instances, selection, limits };
    match (question.args.time, &question.selection.player) {
        (Some(time_ms), _) => question.at(time_ms).await,
        (None, Some(player)) if question.args.journey => question.journey(player).await,
        (None, _) => question.last_seen().await,
    }
}

/// The parameters of a selection, less the time to come, in which only a wrong clock has put anyone. The server works
/// out when that begins, since this machine's clock may be wrong too.
fn so_far(mut selection: Selection) -> Vec<(&'static str, String)> {
    selection.period.to.take_if(|to_ms| *to_ms > spoor_runtime::now_ms() + CLOCK_SLACK_MS);
    if selection.period.to.is_some() { selection.query(&[]) } else { selection.query(&[("to", &"+1m")]) }
}

impl Question {
    /// The rows of a route, on each instance that is named or else on all at once.
    async fn ask<A: DeserializeOwned, Row>(
        &self,
        path: &str,
        query: &[(&'static str, String)],
        open: fn(A) -> (Vec<Row>, Coverage),
    ) -> Result<(Vec<Row>, Coverage)> {
        let named = self.instances.iter().map(|it| vec![("instance", it.instance_id.to_string())]);
        let filters = if self.args.instance.is_some() { named.collect() } else { vec![Vec::new()] };
        let (mut rows, mut coverage) = (Vec::new(), Coverage::default());
        for filter in filters {
            let (more, lacking) = open(self.history.whole(path, &[&filter, query].concat()).await?);
            rows.extend(more);
            coverage.absorb(lacking);
        }
        Ok((rows, coverage))
    }

    async fn last_seen(&self) -> Result<()> {
        let query = so_far(self.selection.clone());
        let (players, coverage) = self.ask("/v1/players", &query, |it: Players| (it.players, it.coverage)).await?;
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
        let (positions, coverage) = self.ask("/v1/at", &query, |it: Moment| (it.positions, it.coverage)).await?;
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
        let query = so_far(Selection { player: None, ..self.selection.clone() });
        let (mut sessions, coverage) = self.ask(&path, &query, |it: Journey| (it.sessions, it.coverage)).await?;
        sessions.sort_by_key(|session| session.start_ms);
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
        wording::warn_of_clocks(&self.instances);
        Ok(())
    }

    fn not_recorded(&self, when: &str) -> String {
        let who = self.selection.player.as_ref().map(|player| format!("{} was not", safe(player.as_str())));
        format!("{} recorded{}{when}.", who.as_deref().unwrap_or("Nobody was"), self.limits)
    }
}
