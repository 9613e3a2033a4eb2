//! `spoor near`: who was at a place.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;
use spoor_api::{
    actions::InstanceGap,
    coverage::Coverage,
    questions::{Near, Visit},
};
use spoor_client::{
    history::History,
    output::{self, count},
};
use spoor_model::{InstanceId, Kind};

pub use super::question::Args;
use super::{
    gaps::Gaps,
    link::{Linked, View, camera_visit},
    names,
    question::Question,
    table::table_without,
    wording,
};

/// A visit, and the game server that it is on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct On<'a, T> {
    instance_id: &'a InstanceId,
    #[serde(flatten)]
    found: T,
}

/// Prints the visits, and the times for which nobody can tell.
pub async fn run(args: Args) -> Result<()> {
    let history = History::for_question(&args.server).await?;
    let question = Question::of(&args, &history).await?;
    let Question { x, y, radius, ref places, ref servers, .. } = question;
    if let Some(unknown) = &question.unknown_surface {
        bail!("{unknown}");
    }

    let link = |instance, surface, time_ms| {
        View { instance, surface, middle: Some((x, y)), time_ms, follow: None }.link(&args.server)
    };
    let (mut visits, mut gaps, mut coverage) = (Vec::new(), Vec::new(), Coverage::default());
    for place @ (instance_id, surface) in places {
        let near: Near = history.whole("/v1/near", &question.query(place)).await?;
        let linked = |row: Visit| {
            let camera = (row.kind == Kind::Camera).then(|| camera_visit(&row, (x, y), radius));
            Linked { link: link(instance_id, surface, Some(row.enter_ms)) + &camera.unwrap_or_default(), row }
        };
        visits.extend(near.visits.into_iter().map(|row| On { instance_id, found: linked(row) }));
        gaps.extend(near.gaps.into_iter().map(|gap| InstanceGap { instance_id: instance_id.clone(), gap }));
        coverage.absorb(near.coverage);
    }
    // The route orders visits that begin together by their sessions' ids, which is by chance.
    visits.sort_by_cached_key(|On { found: Linked { row, .. }, .. }| {
        (row.enter_ms, row.kind == Kind::Camera, row.player_id.clone())
    });
    let gaps = Gaps::new(gaps);

    let link = link(&places[0].0, &places[0].1, question.period.from);
    if args.json {
        let answer = json!({"visits": visits, "gaps": gaps, "link": link});
        wording::json_with(&wording::with_tag(answer, question.tag.as_ref()), &coverage)?;
    } else {
        let asked = question.in_words();
        if visits.is_empty() {
            output::result(format_args!("{}Nobody was recorded {asked}.\n{link}", wording::reservation(&coverage)));
        } else {
            let number = count(visits.len() as u64, "visit");
            output::result(format_args!("{number} {asked}:\n\n{}", visits_table(&question, &visits)));
        }
        gaps.print("Visits", servers);
    }
    wording::warn_if_partial(&coverage);
    wording::warn_of_clocks(servers);
    Ok(())
}

/// A visit on a server that has had several worlds says which one it was in.
fn visits_table(question: &Question, visits: &[On<'_, Linked<Visit>>]) -> String {
    let rows = visits.iter().map(|On { instance_id, found: Linked { row, link } }| {
        [
            row.player_id.to_string(),
            names::short_label(&question.servers, instance_id),
            row.world_id.as_ref().map(ToString::to_string).unwrap_or_default(),
            if row.kind == Kind::Camera { "remote view" } else { "in person" }.to_owned(),
            wording::time(row.enter_ms),
            wording::duration(row.exit_ms - row.enter_ms),
            format!("{:.1}", row.distance),
            link.clone(),
        ]
    });
    let headings = ["PLAYER", "INSTANCE", "WORLD", "HOW", "ARRIVED", "STAYED", "CLOSEST", "WATCH"];
    let was_reset = visits.iter().any(|visit| question.was_reset(visit.instance_id));
    table_without(if was_reset { &[] } else { &["WORLD"] }, headings, &["STAYED", "CLOSEST"], rows)
}
