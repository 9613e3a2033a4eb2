//! When a visit may have gone unseen, by an instance's own signs of life and by the sessions that the asker can see.

use spoor_api::questions::{Gap, GapReason};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Reporting, Surface, Window};
use spoor_paths::Filter;
use spoor_runtime::Problem;

use crate::reading::{Reader, Watch};

/// The times in which nobody was looking, as far as they are known without reading paths.
pub struct Unwatched {
    /// The parts of the window in which the world that is asked about ran.
    runs: Vec<Window>,
    times: Vec<(Window, GapReason)>,
}

/// Ask this before looking for visits, so that what arrives in between cannot close a gap whose visits were not seen.
pub async fn find(
    reader: &Reader,
    asked: &Filter,
    (instance, surface): &(InstanceId, Surface),
    now_ms: i64,
) -> Result<Unwatched, Problem> {
    let window = Reporting::bearing_on(asked.window);
    let whole = Filter { surface: None, player: None, kind: None, world: None, window, ..asked.clone() };
    let view = reader.view(whole, Detail::Outline).await?;
    let runs = view.runs_of(asked)?;
    let window = runs.iter().copied().fold(Window::NEVER, Window::union);
    let Watch { mut reporting, dropped, erased, expired } = view.watch(instance, surface, now_ms);

    // From 1970, or a window with no start would begin at the first heartbeat.
    let silences = reporting.silences(Window { from_ms: window.from_ms.max(0), ..window }, now_ms);
    for source in view.sources() {
        // An index that cannot be read leaves its time a gap.
        if silences.iter().any(|silence| source.may_overlap(Reporting::bearing_on(*silence)))
            && let Ok(index) = view.index(source).await
        {
            // A file may hold one player of many, so only its heartbeats say that it is the whole server's.
            let live = index.entries().filter(|listed| listed.entry.session.backfill.is_none());
            live.for_each(|listed| reporting.add(listed.entry.window));
        }
    }
    // Within a silence, a drop would tell of heartbeats that were owed to a hidden player.
    let always = reporting.silences(Window { from_ms: 0, to_ms: i64::MAX }, i64::MAX);
    let dropped = dropped.into_iter().flat_map(|window| window.outside(&always)).map(|it| (it, GapReason::Dropped));
    let silent = runs.iter().flat_map(|run| reporting.silences(*run, now_ms)).map(|it| (it, GapReason::Silent));
    let others = dropped.chain(erased.into_iter().map(|it| (it, GapReason::Erased)));
    let others = others.chain(expired.map(|it| (it, GapReason::Expired)));
    let times = silent.chain(others.flat_map(|time| within(&runs, time))).collect();
    Ok(Unwatched { runs, times })
}

impl Unwatched {
    /// With the holes in paths. Times that overlap are one gap.
    pub fn with(mut self, holes: Vec<Window>) -> Vec<Gap> {
        self.times.extend(holes.into_iter().flat_map(|hole| within(&self.runs, (hole, GapReason::Hole))));
        self.times.sort_by_key(|(window, _)| (window.from_ms, window.to_ms));
        let mut gaps = Vec::<Gap>::new();
        for (Window { from_ms, to_ms }, reason) in self.times {
            match gaps.last_mut().filter(|last| from_ms < last.to_ms || from_ms == last.from_ms) {
                Some(last) => {
                    last.to_ms = last.to_ms.max(to_ms);
                    if let Err(place) = last.reasons.binary_search(&reason) {
                        last.reasons.insert(place, reason);
                    }
                }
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
