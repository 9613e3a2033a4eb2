//! Version 0.1 set a mode for one spelling, and kept only its hash. An unusual one, such as `McKestrel`, cannot be guessed
//! from the others. So this looks for it in history, and sets the same mode for every spelling.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use spoor_api::coverage::LackReason;
use spoor_bus::Detail;
use spoor_model::PlayerId;
use spoor_paths::Filter;
use spoor_privacy::Mode;
use spoor_runtime::{Problem, Retryable, backoff};

use super::Admin;
use crate::reading::{Audience, Listed};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Admin {
    /// Goes through history once, as soon as all of it can be reached, if there are any such modes.
    pub async fn widen_old_modes(&self) {
        let _ = (|| self.try_to_widen()).retry(backoff(LONGEST_PAUSE)).await;
    }

    async fn try_to_widen(&self) -> Result<(), Problem> {
        if !self.deployment.directives().current().map_err(Problem::unavailable)?.has_modes_of_one_spelling() {
            return Ok(());
        }
        let view = self.history.reader(Audience::ITSELF).sketch(Filter::ALL, Detail::Outline).await?;
        let mut spellings = HashSet::new();
        for source in view.sources() {
            for part in view.parts(source).await? {
                for Listed { entry, .. } in view.index(&part).await?.entries() {
                    spellings.insert((entry.session.player.clone(), entry.session.player.to_string()));
                }
            }
        }
        let directives = self.refresh().await?;
        let unusual = Vec::from_iter(spellings.iter().map(|(it, _)| it).filter(|it| directives.has_unusual_mode(it)));
        let mut strictest = BTreeMap::<&PlayerId, Mode>::new();
        for player in &unusual {
            let mode = strictest.entry(player).or_default();
            *mode = directives.mode_of(player.as_str()).max(*mode);
        }
        for player in &unusual {
            // An admin may have set it meanwhile.
            if self.refresh().await?.mode_of(player.as_str()) == directives.mode_of(player.as_str()) {
                self.set_mode(player, strictest[player]).await?;
            }
        }
        if !unusual.is_empty() {
            self.share().await?;
        }
        let is_behind = view.coverage().lacks.iter().any(|lack| lack.reason == LackReason::Recent);
        if is_behind { Err(Problem::unavailable("recent data cannot be reached")) } else { Ok(()) }
    }
}
