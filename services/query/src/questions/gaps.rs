//! When a visit or an action may have gone unseen, by an instance's signs of life and the sessions that the asker sees.

use std::{collections::BTreeMap, iter};

use spoor_api::{
    actions::InstanceGap,
    questions::{Gap, GapReason},
};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Reporting, Window};
use spoor_paths::Filter;
use spoor_runtime::Problem;

use crate::reading::{InstanceFacts, Reader, Source, View, Watch};

/// The most gaps in an answer about actions. Its instances share them equally.
const MAX_LISTED: usize = 8192;

/// The times in which nobody was looking, as far as they are known without reading paths.
#[derive(Default)]
pub struct Unwatched {
    /// The parts of the window in which the world that is asked about ran.
    runs: Vec<Window>,
    times: Vec<(Window, GapReason)>,
}

/// Ask this before looking for visits, so that what arrives in between cannot close a gap whose visits were not seen.
pub async fn find(reader: &Reader, asked: &Filter, now_ms: i64) -> Result<Unwatched, Problem> {
    Ok(by_instance(reader, asked, false, now_ms).await?.into_values().next().unwrap_or_default())
}

/// The same for actions, on the filter's instance or else on every one.
pub async fn of_actions(
    reader: &Reader,
    asked: &Filter,
    now_ms: i64,
) -> Result<BTreeMap<InstanceId, Unwatched>, Problem> {
    by_instance(reader, asked, true, now_ms).await
}

/// The gaps of all instances, each with the holes in its paths.
pub fn listed(all: BTreeMap<InstanceId, Unwatched>, mut holes: BTreeMap<InstanceId, Vec<Window>>) -> Vec<InstanceGap> {
    let most = (MAX_LISTED / all.len().max(1)).max(1);
    let of_one = |(instance, unwatched): (InstanceId, Unwatched)| {
        let gaps = at_most(most, unwatched.with(holes.remove(&instance).unwrap_or_default()));
        gaps.into_iter().map(move |gap| InstanceGap { instance_id: instance.clone(), gap })
    };
    all.into_iter().flat_map(of_one).collect()
}

async fn by_instance(
    reader: &Reader,
    asked: &Filter,
    of_actions: bool,
    now_ms: i64,
) -> Result<BTreeMap<InstanceId, Unwatched>, Problem> {
    // Whether the asker knows of an instance at all may take its play at any time.
    let window = if asked.instance.is_some() { Reporting::bearing_on(asked.window) } else { Window::ALL };
    let whole = Filter { surface: None, player: None, kind: None, world: None, window, ..asked.clone() };
    let view = reader.sketch(whole, Detail::Outline).await?;
    let runs = view.runs_of(asked)?;
    let window = runs.iter().copied().fold(Window::NEVER, Window::union);

    let (mut all, mut unknown) = (BTreeMap::new(), BTreeMap::new());
    for (instance, mut watch) in view.watches(asked.surface.as_ref(), now_ms) {
        add_play(&view, &mut watch, window, now_ms).await;
        if of_actions {
            watch.actions.0.sent().iter().for_each(|stretch| watch.reporting.add(*stretch));
        } else {
            watch.actions = Default::default();
        }
        let is_known = asked.instance.is_some() || !watch.reporting.stretches.is_empty() || !watch.erased.is_empty();
        if !is_known && view.span(&watch.sources).await?.is_none() {
            unknown.insert(instance.clone(), InstanceFacts::default());
        }
        let unrecorded = if of_actions { without_actions(&watch, window, now_ms) } else { Vec::new() };
        all.insert(instance, Unwatched::new(watch, unrecorded, runs.clone(), now_ms));
    }
    // To list an instance of which the asker can see nothing would tell that a hidden player was on it.
    if !unknown.is_empty() {
        reader.record_surfaces(&Filter::ALL).await?.add_to(&[Window::ALL], &mut unknown).await?;
        all.retain(|instance, _| unknown.get(instance).is_none_or(|facts| !facts.surfaces.is_empty()));
    }
    Ok(all)
}

/// Play is a sign of life too. Only the indexes that could shorten a silence in the window are read.
async fn add_play(view: &View, Watch { reporting, sources, .. }: &mut Watch<'_>, window: Window, now_ms: i64) {
    // From 1970, or a window with no start would begin at the first heartbeat.
    let silences = reporting.silences(Window { from_ms: window.from_ms.max(0), ..window }, now_ms);
    let is_due = |source: &Source| silences.iter().any(|silence| source.may_overlap(Reporting::bearing_on(*silence)));
    for source in sources {
        // What cannot be read leaves its time a gap.
        let parts = if is_due(source) { view.parts(source).await.unwrap_or_default() } else { Vec::new() };
        for part in parts {
            if is_due(&part)
                && let Ok(index) = view.index(&part).await
            {
                // A file may hold one player of many, so only its heartbeats say that it is the whole server's.
                let live = index.entries().filter(|listed| listed.entry.session.backfill.is_none());
                live.for_each(|listed| reporting.add(listed.entry.window));
            }
        }
    }
}

/// When it reported, and neither live play nor a backfill recorded actions. A silence is left out, since heartbeats in
/// one were owed to a hidden player.
fn without_actions(watch: &Watch<'_>, window: Window, now_ms: i64) -> Vec<Window> {
    let (live, backfills) = &watch.actions;
    let Some(first) = watch.reporting.stretches.first() else { return Vec::new() };
    let so_far = Window { from_ms: first.from_ms, to_ms: now_ms };
    let reported = so_far.outside(&watch.reporting.silences(so_far, now_ms));
    let mut parts = Vec::from_iter(reported.into_iter().filter(|stretch| stretch.overlaps(window)));
    for times in iter::once(live).chain(backfills) {
        parts = parts.into_iter().flat_map(|part| times.unrecorded(part)).collect();
    }
    parts
}

/// Joins the gaps that are nearest to each other. The result claims less than was known, and never more.
fn at_most(most: usize, mut gaps: Vec<Gap>) -> Vec<Gap> {
    if gaps.len() > most {
        let mut between = Vec::from_iter(gaps.windows(2).map(|pair| pair[1].from_ms - pair[0].to_ms));
        let longest_ms = *between.select_nth_unstable(gaps.len() - most - 1).1;
        gaps.dedup_by(|later, earlier| {
            let is_near = later.from_ms - earlier.to_ms <= longest_ms;
            if is_near {
                later.reasons.iter().for_each(|reason| extend(earlier, later.to_ms, *reason));
            }
            is_near
        });
    }
    gaps
}

fn extend(gap: &mut Gap, to_ms: i64, reason: GapReason) {
    gap.to_ms = gap.to_ms.max(to_ms);
    if let Err(place) = gap.reasons.binary_search(&reason) {
        gap.reasons.insert(place, reason);
    }
}

impl Unwatched {
    fn new(watch: Watch<'_>, without_actions: Vec<Window>, runs: Vec<Window>, now_ms: i64) -> Self {
        let Watch { reporting, dropped, erased, expired, actions: (actions, _), .. } = watch;
        // Within a silence, a drop would tell of heartbeats that were owed to a hidden player.
        let always = reporting.silences(Window { from_ms: 0, to_ms: i64::MAX }, i64::MAX);
        let dropped = dropped.into_iter().flat_map(|window| window.outside(&always)).map(|it| (it, GapReason::Dropped));
        let silent = runs.iter().flat_map(|run| reporting.silences(*run, now_ms));
        let silent = silent.flat_map(|it| actions.outside_sent(it)).map(|it| (it, GapReason::Silent));
        let others = dropped.chain(erased.into_iter().map(|it| (it, GapReason::Erased)));
        let others = others.chain(expired.map(|it| (it, GapReason::Expired)));
        let others = others.chain(without_actions.into_iter().map(|it| (it, GapReason::NoActions)));
        let times = silent.chain(others.flat_map(|time| within(&runs, time))).collect();
        Self { runs, times }
    }

    /// With the holes in paths. Times that overlap are one gap.
    pub fn with(mut self, holes: Vec<Window>) -> Vec<Gap> {
        self.times.extend(holes.into_iter().flat_map(|hole| within(&self.runs, (hole, GapReason::Hole))));
        self.times.sort_by_key(|(window, _)| (window.from_ms, window.to_ms));
        let mut gaps = Vec::<Gap>::new();
        for (Window { from_ms, to_ms }, reason) in self.times {
            match gaps.last_mut().filter(|last| from_ms < last.to_ms || from_ms == last.from_ms) {
                Some(last) => extend(last, to_ms, reason),
                None => gaps.push(Gap { from_ms, to_ms, reasons: vec![reason] }),
            }
        }
        gaps
    }
}

/// The parts of a time in the runs. Its edges were watched, so it takes more than those.
fn within(runs: &[Window], (time, reason): (Window, GapReason)) -> impl Iterator<Item = (Window, GapReason)> {
    let reached = runs.iter().filter(move |run| time.from_ms < run.to_ms && run.from_ms < time.to_ms);
    reached.filter_map(move |run| Some((time.intersection(*run)?, reason)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_gaps_are_joined_where_they_are_nearest() {
        let gap = |from_ms, to_ms, reasons: &[GapReason]| Gap { from_ms, to_ms, reasons: reasons.into() };
        let (silent, off) = (GapReason::Silent, GapReason::NoActions);
        let gaps = vec![gap(0, 1, &[silent]), gap(10, 11, &[off]), gap(12, 13, &[silent])];
        assert_eq!(at_most(3, gaps.clone()), gaps);
        assert_eq!(at_most(2, gaps), [gap(0, 1, &[silent]), gap(10, 13, &[silent, off])]);
    }
}
