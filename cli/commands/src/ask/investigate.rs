//! `spoor investigate`: who removed things at a place.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;
use spoor_api::{
    actions::{INCIDENT_PATH, Incident, MAX_TARGETS, Scene, Suspect, TargetCount},
    coverage::Coverage,
};
use spoor_client::{
    history::History,
    output::{self, count, safe},
    server::Server,
};
use spoor_model::{InstanceId, Surface, Window, spelling};

pub use super::question::Args;
use super::{
    gaps::Gaps,
    link::{self, Linked, View},
    names,
    question::Question,
    table::table_without,
    wording,
};

/// Prints the ranking, those who only passed by, and the times for which nobody can tell.
pub async fn run(args: Args) -> Result<()> {
    let history = History::for_question(&args.server).await?;
    let question = Question::of(&args, &history).await?;
    let (mut players, mut gaps, mut coverage) = (Vec::new(), Vec::new(), Coverage::default());
    for place in &question.places {
        let incident: Incident = history.whole(INCIDENT_PATH, &question.query(place)).await?;
        players
            .extend(incident.players.into_iter().map(|row| Linked { link: watch(&question, &row, &args.server), row }));
        gaps.extend(incident.gaps);
        coverage.absorb(incident.coverage);
    }
    // An action opens no session, so a surface may have some although nobody was recorded on it.
    if let Some(unknown) = question.unknown_surface.as_ref().filter(|_| players.is_empty()) {
        bail!("{unknown}");
    }
    players.sort_by_key(|Linked { row, .. }| (Reverse((row.removed_of_others, row.removed)), row.targets.is_empty()));
    let gaps = Gaps::new(gaps);

    let Question { x, y, radius, ref period, ref places, ref assumed, ref unread, .. } = question;
    let first = players.first().map(|it| (&it.row.moment.instance_id, &it.row.moment.surface));
    let place = first.unwrap_or((&places[0].0, &places[0].1));
    let link = link_to(&question, place, (x, y), period.from, &args.server);
    if args.json {
        let places = places.iter().map(|(id, surface)| json!({"instanceId": id, "surface": surface})).collect_vec();
        let read = json!({
            "places": places, "x": x, "y": y, "radius": radius, "fromMs": period.from, "toMs": period.to,
            "assumed": assumed, "unread": unread,
        });
        let answer = json!({"question": read, "players": players, "gaps": gaps, "link": link});
        wording::json_with(&wording::with_tag(answer, question.tag.as_ref()), &coverage)?;
    } else {
        print_reading(&question);
        print_players(&question, &players, gaps.reservation(&coverage));
        gaps.print("Actions", &question.servers);
        output::result(format_args!("\nOn the map: {link}"));
    }
    wording::warn_if_partial(&coverage);
    wording::warn_of_clocks(&question.servers);
    Ok(())
}

/// The map with the question open.
fn link_to(
    question: &Question,
    (instance, surface): (&InstanceId, &Surface),
    middle: (f64, f64),
    time_ms: Option<i64>,
    server: &Server,
) -> String {
    let Question { x, y, radius, ref period, .. } = *question;
    let window = Window { from_ms: period.from.unwrap_or(0), to_ms: period.to.unwrap_or_else(spoor_runtime::now_ms) };
    let view = View { instance, surface, middle: Some(middle), time_ms, follow: None };
    view.link(server) + &link::inquiry((x, y), radius, window)
}

fn watch(question: &Question, suspect: &Suspect, server: &Server) -> String {
    let Scene { instance_id, surface, x, y, time_ms, .. } = &suspect.moment;
    let camera = (suspect.remote > 0).then(|| link::camera(&suspect.player_id));
    link_to(question, (instance_id, surface), (*x, *y), Some(time_ms - link::LEAD_MS), server)
        + &camera.unwrap_or_default()
}

fn print_reading(question: &Question) {
    output::result(format_args!("Who removed things {}?", question.in_words()));
    let assumed = question.assumed.iter().map(|part| match *part {
        "server" => "every server (--instance)",
        "surface" => "nauvis (--surface)",
        _ => "the last hour (--from, --to)",
    });
    if !question.assumed.is_empty() {
        output::result(format_args!("Assumed, as the report does not say: {}.", assumed.format(", ")));
    }
}

/// `players` are in the order of the ranking.
fn print_players(question: &Question, players: &[Linked<Suspect>], reservation: &str) {
    let (suspects, rest) = players.split_at(players.partition_point(|it| it.row.removed > 0));
    let (others, passers) = rest.split_at(rest.partition_point(|it| !it.row.targets.is_empty()));
    if suspects.is_empty() {
        output::result(format_args!("\n{reservation}Nobody was recorded removing anything."));
    }
    for (rank, suspect) in (1..).zip(suspects) {
        output::result(format_args!("\n{}", account(question, rank, suspect)));
    }
    if !others.is_empty() {
        let number = count(others.len() as u64, "player");
        output::result(format_args!("\n{number} did other things:\n\n{}", others_table(question, others)));
    }
    if !passers.is_empty() {
        let name = |Linked { row, .. }: &Linked<Suspect>| safe(row.player_id.as_str());
        let names = passers.iter().map(name).unique().collect_vec();
        let visits = count(passers.iter().map(|it| it.row.visits).sum(), "visit");
        let number = count(names.len() as u64, "player");
        output::result(format_args!("\n{number} passed by, in {visits} that `spoor near` lists:"));
        names.chunks(8).for_each(|line| output::result(format_args!("  {}", line.join(", "))));
    }
}

/// A suspect's paragraph. It is safe to print.
fn account(question: &Question, rank: u32, Linked { row, link }: &Linked<Suspect>) -> String {
    let Suspect { player_id, removed, removed_of_others, remote, targets, moment, .. } = row;
    let (first_ms, last_ms) =
        (row.first_removal_ms.unwrap_or(row.first_ms), row.last_removal_ms.unwrap_or(row.last_ms));
    let mut heading = format!("{rank}. {player_id} removed {}", count(*removed, "thing"));
    if question.servers.len() > 1 {
        heading += &format!(" on {}", names::short_label(&question.servers, &moment.instance_id));
    }
    if question.was_reset(&moment.instance_id) && !row.worlds.is_empty() {
        heading += &format!(" in world {}", row.worlds.iter().join(", "));
    }
    heading += &format!(": {removed_of_others} of other players', {remote} from remote view");

    let (first, last) = (wording::time(first_ms), wording::time(last_ms));
    let (seen, age) = (wording::time(row.first_seen_ms), wording::age(first_ms - row.first_seen_ms));
    let lines = (targets.iter().map(|target| deed(row, target)))
        .chain((targets.len() == MAX_TARGETS).then(|| "… `spoor actions` lists any more".to_owned()))
        .chain([
            format!("First removal {first}, last {last}"),
            format!("First seen in the cluster {seen}, {age} before that"),
        ]);
    let lines = [heading].into_iter().chain(lines).map(|line| safe(&line));
    lines.chain([format!("Watch: {link}")]).join("\n   ")
}

/// `mined 14 pipe (bo's)`.
fn deed(suspect: &Suspect, TargetCount { action, target, owner, count }: &TargetCount) -> String {
    let target = target.as_ref().map(|target| format!(" {target}"));
    let owner = owner.as_ref().map(|owner| match spelling::same(owner.as_str(), suspect.player_id.as_str()) {
        true => " (their own)".to_owned(),
        false => format!(" ({owner}'s)"),
    });
    format!("{action} {count}{}{}", target.unwrap_or_default(), owner.unwrap_or_default())
}

fn others_table(question: &Question, players: &[Linked<Suspect>]) -> String {
    const LISTED: usize = 2;

    let rows = players.iter().map(|Linked { row, link }| {
        let deeds = row.targets.iter().take(LISTED).map(|target| deed(row, target));
        [
            row.player_id.to_string(),
            names::short_label(&question.servers, &row.moment.instance_id),
            deeds.chain((row.targets.len() > LISTED).then(|| "…".to_owned())).join(", "),
            wording::time(row.first_ms),
            wording::time(row.last_ms),
            link.clone(),
        ]
    });
    let unwanted: &[_] = if question.servers.len() > 1 { &[] } else { &["INSTANCE"] };
    table_without(unwanted, ["PLAYER", "INSTANCE", "DID", "FIRST", "LAST", "WATCH"], &[], rows)
}
