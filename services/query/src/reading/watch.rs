//! What a view tells of how well an instance was watched: when it reported, and what was dropped or removed since.

use std::collections::BTreeMap;

use spoor_api::history::ErasedPlace;
use spoor_model::{ActionTimes, BackfillKey, InstanceId, InstanceLog, Reporting, Surface, Window, spelling};
use spoor_paths::Filter;
use spoor_privacy::Erasure;

use super::{source::Source, view::View};

/// What the audience may know of that.
pub struct Watch<'a> {
    /// It may leave out times of play, which the view's entries then tell.
    pub reporting: Reporting,
    /// When its sender dropped events. Their times may lie in a silence that hides a player.
    pub dropped: Vec<Window>,
    /// What was erased of everyone. A player's own erasure leaves no trace.
    pub erased: Vec<Window>,
    /// What retention may have removed, of the time in which it is known to have reported.
    pub expired: Option<Window>,
    /// When it recorded actions, by live play and by each backfill. That too may lie in a silence that hides a player.
    pub actions: (ActionTimes, Vec<ActionTimes>),
    /// Those of the view that may tell of its play.
    pub sources: Vec<&'a Source>,
}

impl View {
    /// Of the view's instance, or else of every one. Some of those may be known only by a hidden player's play.
    pub fn watches(&self, surface: Option<&Surface>, now_ms: i64) -> BTreeMap<InstanceId, Watch<'_>> {
        let (mut logs, asked) = (self.logs(), self.shown.filter.instance.as_ref());
        let of_everyone = self.shown.privacy.directives.erasures.iter().filter(|it| it.player.is_none());
        let erased = of_everyone.filter_map(|erasure| erasure.instance.as_ref()).filter(|_| asked.is_none());
        for instance in erased.chain(asked).filter(|instance| self.reader.audience.has(instance)) {
            logs.entry(instance.clone()).or_default();
        }
        let watches = logs.iter().map(|(instance, log)| (instance.clone(), self.watch(instance, log, surface, now_ms)));
        let mut watches = BTreeMap::from_iter(watches);
        for source in self.sources() {
            watches.get_mut(source.place().instance).into_iter().for_each(|watch| watch.sources.push(source));
        }
        watches
    }

    fn watch(&self, instance: &InstanceId, log: &InstanceLog, surface: Option<&Surface>, now_ms: i64) -> Watch<'_> {
        // A backfill with heartbeats is the game's own log, so it makes up for what was missing before it was sent.
        let filled_since = |since_ms: i64| {
            let is_later = |key| log.backfills.get(key).map_or(0, |known| known.sent.to_ms) >= since_ms;
            let mut filled = Reporting::default();
            let later = self.backfilled_beats(log).filter(|(key, _)| is_later(*key));
            later.for_each(|(_, beats)| filled.absorb(&self.shown.privacy.reporting(beats)));
            filled.stretches
        };
        let filled = filled_since(0);
        let dropped = log.drops.windows().flat_map(|window| window.outside(&filled));
        let dropped = dropped.chain(self.backfilled_beats(log).flat_map(|(_, beats)| beats.drops.windows())).collect();

        let is_here = |erasure: &&Erasure| {
            erasure.player.is_none()
                && erasure.instance.as_ref() == Some(instance)
                && erasure
                    .surface
                    .as_ref()
                    .zip(surface)
                    .is_none_or(|(own, it)| spelling::same(own.as_str(), it.as_str()))
        };
        let erased = self.shown.privacy.directives.erasures.iter().filter(is_here).flat_map(|erasure| {
            let window = erasure.by_dates([(instance, log)].into_iter()).window;
            let to_ms = window.to_ms.min(self.reader.past().to_ms);
            Window { from_ms: window.from_ms.max(0), to_ms }.outside(&filled_since(erasure.ordered_ms))
        });
        let reporting = self.reporting(log);
        let expired = reporting.stretches.first().zip(self.retention_ms(instance));
        // Retention goes by the clock, however far behind it the audience is.
        let kept_from_ms = |retention_ms: i64| now_ms.min(spoor_runtime::now_ms() - retention_ms);
        let expired = expired.map(|(first, ms)| Window { from_ms: first.from_ms, to_ms: kept_from_ms(ms) });
        let backfilled = self.backfilled_beats(log).map(|(_, beats)| beats.actions.clone());
        let actions = (self.shown.privacy.action_times(log), backfilled.collect());
        Watch { reporting, dropped, erased: erased.collect(), expired, actions, sources: Vec::new() }
    }

    /// What was erased of everyone. It names only a surface that is asked for, since a hidden player alone may have
    /// been on one.
    pub fn erased_places(&self, asked: &Filter) -> Vec<ErasedPlace> {
        let is_asked = |own: &Surface| {
            asked.surface.as_ref().is_some_and(|it| it.matches(own) || spelling::same(own.game_name(), it.as_str()))
        };
        let place = |erasure: &Erasure| {
            let instance_id =
                erasure.instance.clone().filter(|id| asked.instance.as_ref().is_none_or(|it| it == id))?;
            let window = erasure.by_dates(self.log_of(&instance_id).iter().map(|log| (&instance_id, &**log))).window;
            let Window { from_ms, to_ms } = window.intersection(self.reader.past())?;
            let matches = erasure.player.is_none()
                && self.reader.audience.has(&instance_id)
                && erasure.surface.as_ref().is_none_or(is_asked)
                && asked.window.overlaps(Window { from_ms, to_ms });
            let surface = erasure.surface.clone();
            matches.then_some(ErasedPlace { instance_id, surface, from_ms: from_ms.max(0), to_ms: to_ms.max(0) })
        };
        self.shown.privacy.directives.erasures.iter().filter_map(place).collect()
    }

    /// When an instance was reporting, live or by the heartbeats of a backfill.
    pub(super) fn reporting(&self, log: &InstanceLog) -> Reporting {
        let mut reporting = self.shown.privacy.reporting(log);
        self.backfilled_beats(log).for_each(|(_, beats)| reporting.absorb(&self.shown.privacy.reporting(beats)));
        reporting
    }

    /// Those of the backfills that count.
    fn backfilled_beats<'a>(
        &'a self,
        log: &'a InstanceLog,
    ) -> impl Iterator<Item = (&'a BackfillKey, &'a InstanceLog)> {
        log.backfilled_beats.iter().filter(|(key, _)| !self.withdrawn().contains(key))
    }
}
