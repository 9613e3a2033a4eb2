//! `spoor serve --demo`: a simulated cluster that is live at once, and whose terrain and past are filled in behind it.

use std::{cell::RefCell, path::Path, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use spoor_client::{disk, server::Server};
use spoor_model::Window;
use spoor_runtime::now_ms;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    chart::play_terrain,
    cluster::Cluster,
    play::{play_live, play_past},
};

pub(crate) const CLUSTER: Cluster = Cluster { players: 40, instances: 3, seed: 1 };
const PAST_MS: i64 = 3 * 3_600_000;
/// A shorter break is left as it is.
const SHORTEST_GAP_MS: i64 = 60_000;
/// Live play is written down this far ahead, so that a gap never overlaps it, even after a crash.
const CLAIM: Duration = Duration::from_secs(10);

/// Which times have been played.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Played {
    played_until_ms: i64,
    /// Gaps that are not completely filled yet.
    gaps: Vec<Window>,
}

impl Played {
    fn reopen(&mut self, now_ms: i64) {
        let horizon = now_ms - PAST_MS;
        self.gaps.retain(|gap| gap.to_ms > horizon);
        let from_ms = self.played_until_ms.max(horizon);
        if now_ms - from_ms >= SHORTEST_GAP_MS {
            self.gaps.push(Window { from_ms, to_ms: now_ms });
        }
        self.claim(now_ms);
    }

    fn claim(&mut self, now_ms: i64) {
        self.played_until_ms = self.played_until_ms.max(now_ms + CLAIM.as_millis() as i64);
    }
}

/// Plays until it is dropped, and notes in `folder` which times it has played.
pub async fn run(server: &Server, folder: &Path) -> Result<()> {
    let never = &CancellationToken::new();
    let path = folder.join("played.json");
    let mut played: Played = disk::load(&path)?.unwrap_or_default();
    let began_ms = now_ms();
    played.reopen(began_ms);
    disk::save(&path, &played)?;

    let gaps = played.gaps.clone();
    let played = RefCell::new(played);
    let record = |change: &dyn Fn(&mut Played)| {
        let mut played = played.borrow_mut();
        change(&mut played);
        disk::save(&path, &*played)
    };
    let claim = async || -> Result<()> {
        loop {
            sleep(CLAIM / 2).await;
            record(&|played| played.claim(now_ms()))?;
        }
    };
    let fill = async {
        for gap in gaps {
            let events = play_past(server, CLUSTER, gap, never).await?;
            record(&|played| played.gaps.retain(|other| *other != gap))?;
            tracing::info!(events, minutes = (gap.to_ms - gap.from_ms) / 60_000, "filled in the demo's past");
        }
        anyhow::Ok(())
    };
    let live = play_live(server, CLUSTER, began_ms as u64, None, never);
    tokio::try_join!(live, play_terrain(server, CLUSTER, None, never), claim(), fill)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_790_000_000_000;

    #[test]
    fn a_restart_fills_only_the_gap_and_what_was_left_unfinished() {
        let mut played = Played::default();
        played.reopen(NOW);
        let first = Window { from_ms: NOW - PAST_MS, to_ms: NOW };
        played.reopen(NOW + 5_000);
        assert_eq!(played.gaps, [first]);
        played.reopen(NOW + 600_000);
        assert_eq!(played.gaps, [first, Window { from_ms: NOW + 15_000, to_ms: NOW + 600_000 }]);
    }

    #[test]
    fn a_long_break_is_filled_only_in_part() {
        let mut played = Played::default();
        played.reopen(NOW);
        played.reopen(NOW + 100 * PAST_MS);
        assert_eq!(played.gaps, [Window { from_ms: NOW + 99 * PAST_MS, to_ms: NOW + 100 * PAST_MS }]);
    }
}
