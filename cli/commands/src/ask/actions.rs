//! `spoor actions`: what players did.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use serde_json::json;
use spoor_api::{
    actions::{Action, Actions, PATH},
    history::Instance,
};
use spoor_client::{
    history::History,
    output::{self, count},
    selection::Selection,
    server::Server,
    units,
};
use spoor_model::{InstanceId, PlayerId};

use super::{
    gaps::Gaps,
    link::{LEAD_MS, Linked, View},
    map_tag::Search,
    names,
    place::{self, Place, Target, tenths},
    report::HOUR_MS,
    table::table,
    wording,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "--to defaults to now, and --from to an hour before --to, or to the start of --world.")]
pub struct Args {
    /// Only actions that touch the circle round X,Y, the name of a tag on the map, or a tag from the game's chat, in
    /// quotes: '[gps=812,-344,vulcanus]'
    #[arg(allow_hyphen_values = true)]
    place: Option<Target>,
    /// The circle's radius
    #[arg(long, value_name = "TILES", default_value = "32", value_parser = units::positive, allow_negative_numbers = true)]
    radius: f64,
    /// Only actions that touch this box
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM", value_parser = area, allow_hyphen_values = true)]
    area: Option<[f64; 4]>,
    #[command(flatten)]
    selection: Selection,
    /// Only these, such as mined,built. removals is short for mined, deconstructed and destroyed
    #[arg(long, value_name = "WORDS", value_delimiter = ',')]
    action: Vec<String>,
    /// Only actions on this, such as transport-belt
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Only actions on this player's things
    #[arg(long, value_name = "NAME")]
    owner: Option<PlayerId>,
    /// Only actions on at least so many things
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    min_count: Option<u32>,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

pub(super) fn area(text: &str) -> Result<[f64; 4], &'static str> {
    let edges: Option<Vec<f64>> = text.split(',').map(|edge| edge.trim().parse().ok()).collect();
    let edges = edges.and_then(|edges| <[f64; 4]>::try_from(edges).ok());
    edges
        .filter(|[left, top, right, bottom]| left <= right && top <= bottom)
        .ok_or("expected four numbers, with the west and north edges first, such as 800,-350,820,-330")
}

impl Args {
    /// The parameters besides those of the selection.
    fn filters(&self, place: Option<&Place>) -> Vec<(&'static str, String)> {
        let circle = place.into_iter().flat_map(|it| [("x", it.x), ("y", it.y), ("radius", self.radius)]);
        let area = ["minX", "minY", "maxX", "maxY"].into_iter().zip(self.area.into_iter().flatten());
        let words = Vec::from_iter(self.action.iter().map(|word| word.trim().to_lowercase()));
        let others = [
            ("action", (!words.is_empty()).then(|| words.join(","))),
            ("target", self.target.clone()),
            ("owner", self.owner.as_ref().map(ToString::to_string)),
            ("minCount", self.min_count.map(|count| count.to_string())),
            ("limit", Some(10_000.to_string())),
        ];
        let others = others.into_iter().filter_map(|(name, value)| Some((name, value?)));
        circle.chain(area).map(|(name, tiles)| (name, tiles.to_string())).chain(others).collect()
    }
}

/// Prints the actions, oldest first, and the times for which nobody can tell.
pub async fn run(args: Args) -> Result<()> {
    let (history, mut selection) = (History::for_question(&args.server).await?, args.selection.clone());
    selection.period = selection.period.or_last(HOUR_MS, spoor_runtime::now_ms());
    selection.period.checked_window()?;
    let instances = names::instances(&history).await?;
    let (place, tag) = match &args.place {
        Some(Target::Named(name)) => {
            let Selection { instance, surface, period, .. } = &selection;
            let (instance, surface) = (instance.as_ref().map(InstanceId::as_str), surface.as_ref());
            let tag = Search { history: &history, instances: &instances, instance, surface, period }.take(name).await?;
            (Some(Place::of(&tag, Vec::new())), Some(tag))
        }
        Some(Target::Spot(place)) => (Some(place.clone()), None),
        None => (None, None),
    };
    selection.instance = tag.as_ref().map(|tag| tag.instance_id.clone()).or(selection.instance);
    // A tag has a platform's name in the game, which is on record with each title that it has had.
    let tagged = place.as_ref().map(|place| place.surface_or(selection.surface.as_ref()));
    let mut surfaces = tagged
        .iter()
        .flat_map(|surface| names::titled(&instances, selection.instance.as_ref(), surface))
        .map(Some)
        .collect::<Vec<_>>();
    if surfaces.is_empty() {
        surfaces.push(tagged.or(selection.surface.clone()));
    }
    selection.surface = surfaces[0].clone();
    names::resolve_for_actions(&history, &mut selection).await?;
    if let Some(owner) = &args.owner {
        names::check_name(&history, owner).await??;
    }

    let mut answer = Actions::default();
    for surface in surfaces {
        let query = [Selection { surface, ..selection.clone() }.query(&[]), args.filters(place.as_ref())].concat();
        let more: Actions = history.whole(PATH, &query).await?;
        answer.actions.extend(more.actions);
        answer.gaps.extend(more.gaps);
        answer.coverage.absorb(more.coverage);
    }
    let (mut actions, gaps, coverage) = (answer.actions, Gaps::new(answer.gaps), answer.coverage);
    actions.sort_by_key(|action| action.time_ms);
    let linked = |row: Action| {
        let (middle, time_ms) = (Some((row.x, row.y)), Some(row.time_ms - LEAD_MS));
        let view = View { instance: &row.instance_id, surface: &row.surface, middle, time_ms, follow: None };
        Linked { link: view.link(&args.server), row }
    };
    let actions = Vec::from_iter(actions.into_iter().map(linked));

    if args.json {
        wording::json_with(&wording::with_tag(json!({"actions": actions, "gaps": gaps}), tag.as_ref()), &coverage)?;
    } else {
        let period = wording::period(&selection.period);
        if actions.is_empty() {
            output::result(format_args!("{}No such action was recorded{period}.", gaps.reservation(&coverage)));
        } else {
            let number = count(actions.len() as u64, "action");
            output::result(format_args!("{number}{period}:\n\n{}", actions_table(&instances, &actions)));
        }
        gaps.print("Actions", &instances);
    }
    wording::warn_if_partial(&coverage);
    wording::warn_of_clocks(instances.iter().filter(|it| selection.instance.iter().all(|id| *id == it.instance_id)));
    Ok(())
}

fn actions_table(instances: &[Instance], actions: &[Linked<Action>]) -> String {
    let rows = actions.iter().map(|Linked { row, link }| {
        let size = |[left, top, right, bottom]: [f64; 4]| format!("{}×{}", tenths(right - left), tenths(bottom - top));
        [
            wording::time(row.time_ms),
            row.player_id.to_string(),
            row.action.clone(),
            row.count.to_string(),
            row.target.clone().unwrap_or_default(),
            row.owner.as_ref().map(ToString::to_string).unwrap_or_default(),
            if row.remote { "remote view" } else { "in person" }.to_owned(),
            names::short_label(instances, &row.instance_id),
            place::tag(row.x, row.y, &row.surface),
            row.area.map(size).unwrap_or_default(),
            link.clone(),
        ]
    });
    let headings =
        ["TIME", "PLAYER", "ACTION", "COUNT", "TARGET", "OWNER", "HOW", "INSTANCE", "PLACE", "AREA", "WATCH"];
    table(headings, &["COUNT"], rows)
}
