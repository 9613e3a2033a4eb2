//! How long players had played by given times, on all instances together. It is told from indexes alone.

use std::collections::BTreeMap;

use spoor_api::coverage::Coverage;
use spoor_bus::Detail;
use spoor_model::{Kind, PlayerId, Window};
use spoor_paths::{Filter, Piece};
use spoor_runtime::Problem;

use super::scan::{self, Overflow, Question};
use crate::{
    limits::Turn,
    reading::{BlockId, Listed, Place, Reader},
};

/// Each player's moments, in order.
struct Played(BTreeMap<PlayerId, Vec<Moment>>);

struct Moment {
    time_ms: i64,
    /// Its place among those that were asked about.
    place: usize,
    /// Of the pieces that ended since the moment before.
    ended_ms: i64,
    /// Of those that were under way.
    begun_ms: i64,
}

/// The milliseconds of play before each time, in the order asked. If the coverage is partial, they are lower bounds.
pub async fn until(
    reader: &Reader,
    turn: &mut Turn<'_>,
    asked: Vec<(PlayerId, i64)>,
) -> Result<(Vec<i64>, Coverage), Problem> {
    let (mut totals, mut coverage) = (vec![0; asked.len()], Coverage::default());
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (place, (player, time_ms)) in asked.into_iter().enumerate() {
        all.entry(player).or_default().push(Moment { time_ms, place, ended_ms: 0, begun_ms: 0 });
    }
    all.values_mut().for_each(|moments| moments.sort_unstable_by_key(|moment| moment.time_ms));
    let groups = match reader.has_long_past().await {
        true => Vec::from_iter(all.into_iter().map(|one| BTreeMap::from([one]))),
        false => vec![all],
    };
    for group in groups {
        let Some(to_ms) = group.values().flatten().map(|moment| moment.time_ms).max() else { continue };
        let player = group.keys().next().filter(|_| group.len() == 1).cloned();
        let filter =
            Filter { player, kind: Some(Kind::Player), window: Window { to_ms, ..Window::ALL }, ..Filter::ALL };
        let view = reader.view(filter, Detail::Outline).await?;
        let (Played(group), view, _) = scan::run(view, turn, Played(group)).await?;
        coverage.absorb(view.coverage());
        for moments in group.values() {
            let mut ended_ms = 0;
            for moment in moments {
                ended_ms += moment.ended_ms;
                totals[moment.place] = ended_ms + moment.begun_ms;
            }
        }
    }
    Ok((totals, coverage))
}

impl Question for Played {
    fn note(&mut self, Listed { entry, .. }: &Listed<'_>) {
        let Some(moments) = self.0.get_mut(&entry.session.player) else { return };
        let Window { from_ms, to_ms } = entry.window;
        let first = moments.partition_point(|moment| moment.time_ms <= from_ms);
        for moment in &mut moments[first..] {
            if moment.time_ms >= to_ms {
                moment.ended_ms += to_ms - from_ms;
                break;
            }
            moment.begun_ms += moment.time_ms - from_ms;
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        Vec::new()
    }

    fn memory_bytes(&self, _: usize) -> usize {
        0
    }

    fn add(&mut self, _: Place<'_>, _: &Piece) -> Result<(), Overflow> {
        Ok(())
    }
}
