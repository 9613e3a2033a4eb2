//! `spoor serve --demo`: a simulated cluster that is live at once, and whose terrain and past are filled in behind it.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use spoor_client::{disk, output, server::Server};
use spoor_model::Window;
use spoor_runtime::now_ms;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    chart::{Story, play_terrain},
    cluster::{Cluster, Instance},
    incident,
    play::{play_live, play_past, play_scene},
    tags,
};

pub(crate) const CLUSTER: Cluster = Cluster { players: 40, instances: 3, seed: 1 };
const PAST_MS: i64 = 3 * 3_600_000;
/// A shorter break is left as it is.
const SHORTEST_GAP_MS: i64 = 60_000;
/// Live play is written down this far ahead, so that a gap never overlaps it, even after a crash.
const CLAIM: Duration = Duration::from_secs(10);

/// When the factories are built. It follows from the incident, so that every start sends the same terrain, and it
/// covers the past of the first start.
pub(crate) fn building_time(incident_ms: i64) -> Window {
    let (earliest_ms, latest_ms) =
        (incident_ms + incident::AGE_MS, incident_ms + incident::AGE_MS + incident::ROUND_MS);
    Window { from_ms: earliest_ms - PAST_MS, to_ms: latest_ms }
}

/// Which times have been played.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Played {
    played_until_ms: i64,
    /// Gaps that are not completely filled yet.
    gaps: Vec<Window>,
    /// When the incident is, which the first start decides.
    incident_ms: Option<i64>,
    #[serde(default)]
    incident_sent: bool,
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

/// A demo, which may have run before.
pub struct Demo {
    path: PathBuf,
    played: Played,
    /// Where and when the incident is.
    home: Instance,
    incident_ms: i64,
}

impl Demo {
    /// The demo that notes in `folder` what it has played.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("played.json");
        let mut played: Played = disk::load(&path)?.unwrap_or_default();
        let incident_ms = *played.incident_ms.get_or_insert_with(|| incident::time_before(now_ms()));
        let home = CLUSTER.instances().next().context("the demo has no instance")?;
        Ok(Self { path, played, home, incident_ms })
    }

    /// What a player wrote about the incident. It is the same at every start.
    pub fn report(&self) -> String {
        incident::report(&self.home, self.incident_ms)
    }

    /// Plays until it is dropped.
    pub async fn run(self, server: &Server) -> Result<()> {
        let report = self.report();
        let Self { path, mut played, home, incident_ms } = self;
        let never = &CancellationToken::new();
        let began_ms = now_ms();
        played.reopen(began_ms);
        disk::save(&path, &played)?;

        let (gaps, incident_sent) = (played.gaps.clone(), played.incident_sent);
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
        let deeds = &incident::events(&home, incident_ms);
        let fill = async {
            if !incident_sent {
                play_scene(server, &format!("demo-{incident_ms}"), deeds).await?;
                record(&|played| played.incident_sent = true)?;
            }
            play_scene(server, &format!("demo-tags-{incident_ms}"), &tags::events(&home, incident_ms)).await?;
            invite(&report, server);
            for gap in gaps {
                let events = play_past(server, CLUSTER, gap, never).await?;
                record(&|played| played.gaps.retain(|other| *other != gap))?;
                tracing::info!(events, minutes = (gap.to_ms - gap.from_ms) / 60_000, "filled in the demo's past");
            }
            anyhow::Ok(())
        };
        let live = play_live(server, CLUSTER, began_ms as u64, None, never);
        let story = Story { past: building_time(incident_ms), deeds };
        tokio::try_join!(live, play_terrain(server, CLUSTER, story, None, never), claim(), fill)?;
        Ok(())
    }
}

fn invite(report: &str, server: &Server) {
    let url = server.origin();
    output::note(format_args!(
        "\nYou are this cluster's moderator, and a player writes:\n\n    {report}\n\n\
         Find out who it was. Paste that line into the map at {url}, or run:\n\n    \
         spoor investigate --url {url} '{report}'\n"
    ));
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
