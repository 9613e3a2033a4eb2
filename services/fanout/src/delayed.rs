//! Feeds the stage of the viewers who are kept behind the present: fetches the next seconds of history, and plays them.

use std::{
    mem::replace,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use futures_util::future::join3;
use spoor_bus::{Bus, ReplayQuestion};
use spoor_model::{InstanceId, Window};
use tokio::{
    sync::Notify,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{config::Config, playback::Playback, stage::Stage};

/// How often players move on, which is a little more often than a game reports them.
const STEP: Duration = Duration::from_millis(200);
/// The least and the most time between two questions.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A replay lasts for two pauses and this, so that one slow or failed question is not seen.
const SPARE_MS: i64 = 4000;

struct Driver {
    stage: Arc<Stage>,
    bus: Bus,
    config: Config,
    instances: Option<Vec<InstanceId>>,
    /// It is locked before the stage's hub.
    playback: Mutex<Playback>,
    /// The replay is out of date.
    outdated: Notify,
}

/// Runs until the shutdown.
pub async fn play(
    stage: Arc<Stage>,
    instances: Option<Vec<InstanceId>>,
    config: Config,
    bus: Bus,
    shutdown: CancellationToken,
) {
    let playback = Mutex::new(Playback::new(&config));
    let driver = Driver { stage, bus, config, instances, playback, outdated: Notify::new() };
    shutdown.run_until_cancelled(join3(driver.fetch(), driver.obey(), driver.step())).await;
}

impl Driver {
    fn playback(&self) -> MutexGuard<'_, Playback> {
        self.playback.lock().expect("a panic left the playback half changed")
    }

    async fn fetch(&self) {
        // History ends at the present, so under a short delay each answer lasts only that long.
        let pause = (self.stage.delay / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let (pause_ms, mut is_failing) = (pause.as_millis() as i64, false);
        loop {
            let from_ms = self.stage.now_ms();
            let window = Window { from_ms, to_ms: from_ms + 2 * pause_ms + SPARE_MS };
            // Beside each player's session there may be the one before it.
            let max_sessions = self.config.max_players.saturating_mul(2);
            let question = ReplayQuestion { window, instances: self.instances.clone(), max_sessions };
            let answer = self.bus.ask_replay(&question).await;
            let is_whole = answer.as_ref().is_ok_and(|replay| !replay.partial);
            let was_failing = replace(&mut is_failing, answer.is_err());
            match answer {
                Ok(replay) => self.playback().load(replay, window, self.stage.now_ms() + SPARE_MS / 2),
                // At a start, query is often a moment later than fanout.
                Err(error) if !was_failing => tracing::warn!(%error, "the delayed live view is waiting for query"),
                Err(_) => {}
            }
            let pause = if is_whole { pause } else { pause.min(Duration::from_secs(1)) };
            let _ = timeout(pause, self.outdated.notified()).await;
        }
    }

    async fn obey(&self) {
        let mut directives = self.bus.watch_directives();
        while directives.changed().await.is_ok() {
            let Some(latest) = directives.borrow_and_update().clone() else { continue };
            self.playback().obey(latest, &mut self.stage.hub());
            self.outdated.notify_one();
        }
    }

    async fn step(&self) {
        let mut steps = interval(STEP);
        steps.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            steps.tick().await;
            if self.playback().show(self.stage.now_ms(), Instant::now(), &mut self.stage.hub()) {
                self.stage.open();
            }
        }
    }
}
