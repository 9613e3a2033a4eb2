//! Finds the instance that an id or a display name means.

use std::time::Duration;

use spoor_bus::{Detail, Meaning};
use spoor_model::{InstanceId, InstanceName, Window, spelling};
use spoor_paths::Filter;
use spoor_runtime::Problem;
use tokio::time::timeout;

use super::history::Reader;

/// A little more than it takes to give up on a compactor.
const PATIENCE: Duration = Duration::from_secs(4);

impl Reader {
    /// The id of an instance that the audience may ask about. Any other is refused in the same words, whether it exists
    /// or not, since only the audience's own names are searched.
    pub async fn instance(&self, given: &InstanceId) -> Result<InstanceId, Problem> {
        let id = self.meaning_of(given).await.id_for(given)?;
        self.audience.refuse(&id).map(|()| id)
    }

    /// An id wins over a name, and a name as it is spelled over one in another case.
    pub async fn meaning_of(&self, given: &InstanceId) -> Meaning {
        timeout(PATIENCE, Box::pin(self.look_up(given))).await.ok().and_then(Result::ok).unwrap_or(Meaning::Unsure)
    }

    /// Whether an erasure has been ordered under this id.
    pub fn has_erased(&self, id: &InstanceId) -> Result<bool, Problem> {
        Ok(self
            .privacy()?
            .directives
            .erasures
            .iter()
            .any(|erasure| erasure.player.is_none() && erasure.instance.as_ref() == Some(id)))
    }

    async fn look_up(&self, given: &InstanceId) -> Result<Meaning, Problem> {
        let everywhere = Filter { window: Window::NEVER, ..Filter::ALL };
        if self.audience.has(given) && (self.is_limited() || self.is_id(given).await?) {
            return Ok(Meaning::Instance(given.clone()));
        }
        let view = self.view(everywhere, Detail::Outline).await?;
        let names = Vec::from_iter(view.logs().into_iter().filter_map(|(id, log)| Some((id, log.name.clone()?.0))));
        Ok(named(given.as_str(), &names).unwrap_or(if view.is_partial() { Meaning::Unsure } else { Meaning::Unknown }))
    }

    async fn is_id(&self, given: &InstanceId) -> Result<bool, Problem> {
        let own = Filter { instance: Some(given.clone()), window: Window::NEVER, ..Filter::ALL };
        // As a rule the catalog in memory has it, and then nobody is asked.
        let catalog = self.catalogs_for(&own)[0].newest().await;
        Ok(catalog.is_ok_and(|catalog| catalog.instances_in(given..=given).next().is_some())
            && !self.has_erased(given)?
            || self.view(own, Detail::Outline).await.is_ok_and(|view| !view.logs().is_empty())
            || self.history.terrain.recent_atlas(given).await.is_ok_and(|atlas| !atlas.sheets_of(given).is_empty()))
    }
}

fn named(given: &str, names: &[(InstanceId, InstanceName)]) -> Option<Meaning> {
    let tests: [fn(&str, &str) -> bool; 2] = [|a, b| a == b, spelling::same];
    tests.into_iter().find_map(|is_match| {
        let mut found = names.iter().filter(|(_, name)| is_match(name.as_str().trim(), given.trim()));
        let (id, _) = found.next()?;
        Some(if found.next().is_some() { Meaning::Ambiguous } else { Meaning::Instance(id.clone()) })
    })
}
