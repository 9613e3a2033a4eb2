//! History as it is exported: cut to the window, without those who are hidden, and under the names that are wanted.

use anyhow::{Result, ensure};
use spoor_api::{
    actions::{self, Action, Actions},
    history::{Instance, Paths, SessionPath},
    questions::{SessionTotals, Sessions},
    time::SENSIBLE_MS,
};
use spoor_client::{
    history::{History, why_partial},
    selection::{Period, Selection},
};
use spoor_model::{InstanceId, PlayerId, Window};

use super::pseudonyms::Pseudonyms;

pub struct Source<'a> {
    pub history: History,
    /// `player`, `camera` or `all`.
    pub kind: &'a str,
    pub include_hidden: bool,
    pub pseudonyms: Option<Pseudonyms>,
}

impl Source<'_> {
    pub async fn instances(&self, selection: &Selection) -> Result<Vec<Instance>> {
        self.history.instances(selection).await
    }

    /// Visits the paths, with one page and one whole session in memory at a time.
    pub async fn paths(&self, selection: &Selection, mut visit: impl FnMut(SessionPath) -> Result<()>) -> Result<()> {
        let mut query = self.query(selection, ("kind", &self.kind));
        query.extend([("cut", "true".into()), ("split", "true".into())]);
        let open = |page: Paths| (page.sessions, page.coverage, page.next);
        let mut visit = |path: SessionPath| visit(SessionPath { player_id: self.name(&path.player_id)?, ..path });
        let mut latest = None::<SessionPath>;
        let join = |part: SessionPath| {
            if let Some(path) = latest.as_mut().filter(|path| path.session_id == part.session_id) {
                path.append(part);
                return Ok(());
            }
            latest.replace(part).map_or(Ok(()), &mut visit)
        };
        self.history.for_each("/v1/paths", &query, open, join).await?;
        latest.map_or(Ok(()), visit)
    }

    pub async fn totals(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(SessionTotals) -> Result<()>,
    ) -> Result<()> {
        let query = [self.query(selection, ("kind", &self.kind)), vec![("limit", "10000".into())]].concat();
        let open = |page: Sessions| (page.sessions, page.coverage, page.next);
        let visit = |row: SessionTotals| visit(SessionTotals { player_id: self.name(&row.player_id)?, ..row });
        self.history.for_each("/v1/sessions", &query, open, visit).await
    }

    pub async fn actions(&self, selection: &Selection, mut visit: impl FnMut(Action) -> Result<()>) -> Result<()> {
        let query = self.query(selection, ("limit", &10_000));
        let open = |page: Actions| (page.actions, page.coverage, page.next);
        let visit = |action: Action| {
            let owner = action.owner.as_ref().map(|owner| self.name(owner)).transpose()?;
            visit(Action { player_id: self.name(&action.player_id)?, owner, ..action })
        };
        self.history.for_each(actions::PATH, &query, open, visit).await
    }

    /// For each instance, the window until it was last heard from, and the gaps in its actions there.
    pub async fn watches(&self, selection: &Selection) -> Result<Vec<(InstanceId, Window, Vec<Window>)>> {
        let (asked, mut watches) = (selection.period.checked_window()?, Vec::new());
        for instance in self.instances(&Selection { period: Period::default(), ..selection.clone() }).await? {
            let heard = Window { from_ms: SENSIBLE_MS.start, to_ms: instance.last_heard_ms };
            let Some(window) = asked.intersection(heard).filter(|it| it.from_ms < it.to_ms) else { continue };
            let period = Period { from: Some(window.from_ms), to: Some(window.to_ms), world: None };
            let selection = Selection { instance: Some(instance.instance_id.clone()), period, ..Selection::default() };
            let page: Actions = self.history.page(actions::PATH, &self.query(&selection, ("limit", &1))).await?;
            ensure!(!page.coverage.partial, "the answer is partial: {}", why_partial(&page.coverage));
            let gaps = page.gaps.iter().map(|it| Window { from_ms: it.gap.from_ms, to_ms: it.gap.to_ms });
            watches.push((instance.instance_id, window, gaps.collect()));
        }
        Ok(watches)
    }

    fn query(&self, selection: &Selection, more: (&'static str, &dyn ToString)) -> Vec<(&'static str, String)> {
        let mut query = selection.query(&[more]);
        // To name a player is to ask for them, as far as the token allows.
        if self.include_hidden || selection.player.is_none() {
            query.push(("hidden", self.include_hidden.to_string()));
        }
        query
    }

    fn name(&self, player: &PlayerId) -> Result<PlayerId> {
        self.pseudonyms.as_ref().map_or_else(|| Ok(player.clone()), |pseudonyms| pseudonyms.of(player))
    }
}
