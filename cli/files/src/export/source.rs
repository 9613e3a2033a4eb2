//! History as it is exported: cut to the window, without those who are hidden, and under the names that are wanted.

use anyhow::Result;
use spoor_api::{
    actions::{self, Action, Actions},
    history::{Instance, Paths, SessionPath},
    questions::{SessionTotals, Sessions},
};
use spoor_client::{history::History, selection::Selection};
use spoor_model::PlayerId;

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

    /// Visits the paths, with one page in memory at a time.
    pub async fn paths(&self, selection: &Selection, mut visit: impl FnMut(SessionPath) -> Result<()>) -> Result<()> {
        let query = [self.query(selection, ("kind", &self.kind)), vec![("cut", "true".into())]].concat();
        let open = |page: Paths| (page.sessions, page.coverage, page.next);
        let visit = |path: SessionPath| visit(SessionPath { player_id: self.name(&path.player_id)?, ..path });
        self.history.for_each("/v1/paths", &query, open, visit).await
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
