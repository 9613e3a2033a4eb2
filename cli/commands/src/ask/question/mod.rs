//! The question that `near` and `investigate` ask: what a report says, with the flags over it.

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use jiff::tz::TimeZone;
use spoor_api::{
    history::{ErasedPlace, Instance, Instances},
    tags,
};
use spoor_client::{
    history::History,
    output::{self, safe},
    selection::{Period, Selection},
    server::Server,
    units,
};
use spoor_model::{InstanceId, Surface, Window, spelling};

use super::{
    map_tag::Search,
    names::{self, Spelling},
    place::{self, Place, Target},
    report::{HOUR_MS, Mention, Report},
    wording,
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "--instance replaces the report's server, and --from, --to or --world its time. Otherwise --to \
    defaults to now, and --from to an hour before --to, or to the start of --world."
)]
pub struct Args {
    /// X,Y, a tag from the game's chat, the name of a tag on the map, or a report with either, in quotes:
    /// '[gps=812,-344] on Server 12, last 3 hours'
    #[arg(allow_hyphen_values = true)]
    report: Target,
    /// Only the game server with this id or display name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    instance: Option<String>,
    /// The surface, if the place names none [default: nauvis, or any for a tag on the map]
    #[arg(long, value_name = "NAME")]
    surface: Option<Surface>,
    /// How close counts as near
    #[arg(long, value_name = "TILES", default_value = "32", value_parser = units::positive, allow_negative_numbers = true)]
    radius: f64,
    #[command(flatten)]
    period: Period,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) server: Server,
}

/// A circle, where to look for it, and when.
pub struct Question {
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    pub period: Period,
    /// The servers that are searched.
    pub servers: Vec<Instance>,
    /// At least one. Those on which nobody has been recorded come last: they have no visits, but may have gaps.
    pub places: Vec<(InstanceId, Surface)>,
    /// Suggestions for a surface on which nobody has been recorded on any of the servers.
    pub unknown_surface: Option<String>,
    /// What neither the report nor a flag said: `server`, `surface` or `period`.
    pub assumed: Vec<&'static str>,
    /// Words of the report that look like a time, and were not understood.
    pub unread: Vec<String>,
    /// The tag on the map that the place was taken from.
    pub tag: Option<tags::Place>,
    remarks: Vec<String>,
}

impl Question {
    /// Reads it against the servers on record, and remarks on what was passed over.
    pub async fn of(args: &Args, history: &History) -> Result<Self> {
        args.period.checked_window()?;
        let (instances, now_ms, zone) = (names::instances(history).await?, spoor_runtime::now_ms(), TimeZone::system());
        let (place, tag) = match &args.report {
            Target::Spot(place) => (place.clone(), None),
            Target::Named(text) => {
                let (tag, words) = args.tag(text, history, &instances, now_ms, &zone).await?;
                (Place::of(&tag, words), Some(tag))
            }
        };
        let surface = place.surface_or(args.surface.as_ref()).to_string();
        let erasures = [("erased", true.to_string()), ("surface", surface), ("limit", 1.to_string())];
        let Instances { erased, .. } = history.page("/v1/instances", &erasures).await?;
        let question = Self::read(args, (&place, tag), instances, &erased, now_ms, &zone)?;
        question.remarks.iter().for_each(output::note);
        Ok(question)
    }

    fn read(
        args: &Args,
        (place, tag): (&Place, Option<tags::Place>),
        all: Vec<Instance>,
        erased: &[ErasedPlace],
        now_ms: i64,
        zone: &TimeZone,
    ) -> Result<Self> {
        let Place { x, y, surface, tags, words } = place;
        let report = Report::read(words, &all, now_ms, zone);
        let wanted = match &tag {
            Some(tag) => Some(format!("id:{}", tag.instance_id)),
            None => args.server_in(&report, &all)?,
        };
        let (time, unread) = if args.period.is_all_time() { (report.time, report.unread) } else { (None, Vec::new()) };
        let period = period(&args.period, time, now_ms)?;
        let window = period.checked_window()?;
        let servers = searched(all, erased, wanted.as_deref(), window, &period)?;
        ensure!(!servers.is_empty(), "no instance has reported yet");
        let (places, mut unknown_surface) = places(&servers, erased, &place.surface_or(args.surface.as_ref()));

        let mut remarks = Vec::new();
        let is_erased = |it: &Instance| {
            let mut here = erased.iter().filter(|place| place.instance_id == it.instance_id);
            here.any(|place| it.surfaces.is_empty() || is_reached(place, window))
        };
        if let Some(unknown) = unknown_surface.take_if(|_| servers.iter().any(is_erased)) {
            remarks.push(format!("warning: the surface may have been erased. In what is left:\n{unknown}"));
        }
        if *tags > 1 {
            let tag = safe(&place::tag(*x, *y, &places[0].1));
            remarks.push(format!("The report has {tags} tags. This answer is about the first, {tag}."));
        }
        if !unread.is_empty() {
            let words = unread.iter().map(|words| format!("\"{}\"", safe(words))).join(", ");
            remarks.push(format!("warning: not understood as a time: {words}. --from and --to give the period."));
        }
        let left_out = [
            ("server", wanted.is_none()),
            ("surface", surface.is_none() && args.surface.is_none()),
            ("period", time.is_none() && args.period.is_all_time()),
        ];
        let assumed = left_out.into_iter().filter_map(|(part, is_left_out)| is_left_out.then_some(part)).collect();
        let (x, y, radius) = (*x, *y, args.radius);
        Ok(Self { x, y, radius, period, servers, places, unknown_surface, assumed, unread, tag, remarks })
    }

    /// The parameters that ask it about one place.
    pub fn query(&self, (instance, surface): &(InstanceId, Surface)) -> Vec<(&'static str, String)> {
        let (instance, surface, period) = (Some(instance.clone()), Some(surface.clone()), self.period.clone());
        let selection = Selection { instance, surface, player: None, period };
        selection.query(&[("x", &self.x), ("y", &self.y), ("radius", &self.radius)])
    }

    /// As the end of a sentence. It is safe to print.
    pub fn in_words(&self) -> String {
        let servers = match &self.servers[..] {
            all @ [_, _, ..] if self.assumed.contains(&"server") => format!("any of {} servers", all.len()),
            named => wording::servers(named),
        };
        let named = self.tag.as_ref().map(|it| format!("the tag \"{}\" at ", it.tag.label)).unwrap_or_default();
        let tag = safe(&(named + &place::tag(self.x, self.y, &self.places[0].1)));
        format!("within {} tiles of {tag} on {servers}{}", self.radius, wording::period(&self.period))
    }

    /// Whether a server has had several worlds, so that a row about it should say which one it was in.
    pub fn was_reset(&self, id: &InstanceId) -> bool {
        self.servers.iter().any(|it| it.instance_id == *id && it.worlds.len() > 1)
    }
}

impl Args {
    fn server_in(&self, report: &Report, all: &[Instance]) -> Result<Option<String>> {
        self.instance.clone().map_or_else(|| named_server(&report.servers, all), |it| Ok(Some(it)))
    }

    /// The tag on the map that a text names, and the words that are left to be read as a report.
    async fn tag(
        &self,
        text: &str,
        history: &History,
        instances: &[Instance],
        now_ms: i64,
        zone: &TimeZone,
    ) -> Result<(tags::Place, Vec<String>)> {
        let (words, flags) = (vec![text.to_owned()], self.period.or_last(HOUR_MS, now_ms));
        let report = Report::read(&words, instances, now_ms, zone);
        let (instance, surface) = (self.instance.as_deref(), self.surface.as_ref());
        let search = Search { history, instances, instance, surface, period: &flags };
        // A tag may well be called "Server 12" or "Monday".
        if report.rest.is_empty() || search.knows(text).await? {
            return Ok((search.take(text).await?, Vec::new()));
        }
        let instance = self.server_in(&report, instances)?;
        let period = period(&self.period, report.time.filter(|_| self.period.is_all_time()), now_ms)?;
        let search = Search { instance: instance.as_deref(), period: &period, ..search };
        Ok((search.take(&report.rest).await?, words))
    }
}

/// The one server that a report names, as `--instance` would take it. It is never guessed.
fn named_server(mentions: &[Mention], all: &[Instance]) -> Result<Option<String>> {
    if let Some(Mention { words, .. }) = mentions.iter().find(|mention| mention.instances.is_empty()) {
        let hint = names::instance(all, words, Spelling::AnyCase)
            .map_or_else(|unknown| unknown.to_string(), |like| format!("did you mean {}?", names::label(like)));
        bail!("which server is \"{}\"? Name it with --instance\n{hint}", safe(words));
    }
    let is_meant = |it: &&Instance| mentions.iter().any(|mention| mention.instances.contains(&it.instance_id));
    match all.iter().filter(is_meant).collect_vec()[..] {
        [] => Ok(None),
        [only] => Ok(Some(format!("id:{}", only.instance_id))),
        ref several => bail!(
            "which of these servers is meant: {}? Name it with --instance",
            several.iter().map(|it| names::label(it)).join(", ")
        ),
    }
}

/// A moment that a report names means the hour round it.
fn period(flags: &Period, time: Option<Window>, now_ms: i64) -> Result<Period> {
    let Some(Window { from_ms, to_ms }) = time else { return Ok(flags.or_last(HOUR_MS, now_ms)) };
    ensure!(
        from_ms <= now_ms,
        "the report's time, {}, is in the future. Give the period with --from and --to",
        wording::zoned_time(from_ms)
    );
    let slack_ms = if from_ms == to_ms { HOUR_MS / 2 } else { 0 };
    let to = Some(to_ms + slack_ms).filter(|to_ms| *to_ms < now_ms);
    Ok(Period { from: Some((from_ms - slack_ms).max(0)), to, world: None })
}

/// The servers that `wanted` may mean, or else all. One that is no longer listed, because it was erased, counts if it is
/// named or the window reaches into what was erased.
fn searched(
    mut all: Vec<Instance>,
    erased: &[ErasedPlace],
    wanted: Option<&str>,
    window: Window,
    period: &Period,
) -> Result<Vec<Instance>> {
    let listed = all.len();
    for place @ ErasedPlace { instance_id, .. } in erased {
        // The routes would take its id for the server that has it as a name.
        let is_taken = |it: &Instance| {
            let is_its_id = |name: &str| spelling::same(name.trim(), instance_id.as_str().trim());
            it.instance_id == *instance_id || it.name.as_ref().is_some_and(|name| is_its_id(name.as_str()))
        };
        let matters = period.world.is_none() && is_reached(place, window);
        if (wanted.is_some() || matters || listed == 0) && !all.iter().any(is_taken) {
            all.push(Instance {
                instance_id: instance_id.clone(),
                name: None,
                last_heard_ms: 0,
                clock_skew_ms: None,
                clock_corrected: None,
                worlds: Vec::new(),
                surfaces: Vec::new(),
                charted: Vec::new(),
            });
        }
    }
    let Some(wanted) = wanted else {
        ensure!(period.world.is_none() || all.len() < 2, "each instance has worlds of its own, so add --instance");
        return Ok(all);
    };
    if period.world.is_some() {
        return Ok(vec![names::instance(&all, wanted, Spelling::AnyCase)?.clone()]);
    }
    match names::searched(&all, wanted) {
        Err(unknown) if all.len() > listed => {
            bail!("{unknown}\nAn erased server has only its id left: {}", wording::servers(&all[listed..]))
        }
        found => Ok(found?.into_iter().cloned().collect()),
    }
}

/// What a tag's surface is on each server, and suggestions if it is known on none.
fn places(
    instances: &[Instance],
    erased: &[ErasedPlace],
    wanted: &Surface,
) -> (Vec<(InstanceId, Surface)>, Option<String>) {
    let (mut known, mut others, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for instance in instances {
        let id = &instance.instance_id;
        let mut surfaces = names::tagged_surfaces(instance, wanted.as_str()).unwrap_or_else(|error| {
            errors.push(error);
            Vec::new()
        });
        surfaces
            .extend(erased.iter().filter(|place| place.instance_id == *id).filter_map(|place| place.surface.as_ref()));
        if surfaces.is_empty() {
            others.push((id.clone(), wanted.clone()));
        }
        let surfaces = surfaces.into_iter().unique_by(|it| spelling::folded(it.as_str()));
        known.extend(surfaces.map(|it| (id.clone(), it.clone())));
    }
    let unknown = known.is_empty().then(|| errors.iter().join("\n"));
    ([known, others].concat(), unknown)
}

fn is_reached(place: &ErasedPlace, window: Window) -> bool {
    window.overlaps(Window { from_ms: place.from_ms, to_ms: place.to_ms })
}

#[cfg(test)]
mod tests;
