//! What a view tells of instances: their names, their worlds, and the times of their play.

use std::{cmp::Reverse, collections::BTreeMap};

use spoor_api::history::{SurfaceSpan, World};
use spoor_model::{InstanceId, InstanceLog, InstanceName, Reporting, Skew, Window};
use spoor_runtime::Problem;

use super::{source::Source, view::View};

/// What the audience may know of an instance.
#[derive(Default)]
pub struct InstanceFacts {
    pub name: Option<InstanceName>,
    pub worlds: Vec<World>,
    /// It is measured by players' events too, so whoever may not see them all is not told.
    pub skew: Option<Skew>,
    /// It may leave out times of play, which the view's entries then tell.
    pub reporting: Reporting,
}

impl View {
    /// The filter's instances.
    pub fn instances(&self) -> BTreeMap<InstanceId, InstanceFacts> {
        let facts = |log: InstanceLog| InstanceFacts {
            worlds: self.naming.worlds(&log),
            skew: log.skew.filter(|_| !self.shown.privacy.hides_someone()).map(|(_, skew)| skew),
            reporting: self.reporting(&log),
            name: log.name.map(|(name, _)| name),
        };
        self.logs().into_iter().map(|(instance, log)| (instance, facts(log))).collect()
    }

    /// The surfaces with a source whose play overlaps one of `windows`, each with the time of all its play in the view.
    pub async fn surfaces(&self, windows: &[Window]) -> Result<BTreeMap<InstanceId, Vec<SurfaceSpan>>, Problem> {
        let mut places = BTreeMap::<_, Vec<&Source>>::new();
        for source in self.sources() {
            places.entry(source.place()).or_default().push(source);
        }
        let mut surfaces = BTreeMap::<_, Vec<_>>::new();
        for (place, sources) in places {
            if self.any_overlaps(&sources, windows).await?
                && let Some(Window { from_ms, to_ms }) = self.span(&sources).await?
            {
                let span = SurfaceSpan { surface: place.surface.clone(), from_ms, to_ms };
                surfaces.entry(place.instance.clone()).or_default().push(span);
            }
        }
        Ok(surfaces)
    }

    /// From the first to the last point in these sources, of any player whom the audience may see. Only the sources that
    /// could widen it are looked at.
    pub async fn span(&self, sources: &[&Source]) -> Result<Option<Window>, Problem> {
        let (mut span, mut sources) = (None::<Window>, sources.to_vec());
        let widen = |span: Option<Window>, more: Option<Window>| span.into_iter().chain(more).reduce(Window::union);
        sources.sort_by_key(|source| source.segment.window.from_ms);
        for source in &sources {
            if span.is_none_or(|span| source.segment.window.from_ms < span.from_ms) {
                span = widen(span, self.span_of(source).await?);
            }
        }
        sources.sort_by_key(|source| Reverse(source.segment.window.to_ms));
        for source in &sources {
            if span.is_some_and(|span| source.segment.window.to_ms > span.to_ms) {
                span = widen(span, self.span_of(source).await?);
            }
        }
        Ok(span)
    }

    async fn any_overlaps(&self, sources: &[&Source], windows: &[Window]) -> Result<bool, Problem> {
        for source in sources {
            if windows.iter().any(|window| source.may_overlap(*window))
                && let Some(span) = self.span_of(source).await?
                && windows.iter().any(|window| span.overlaps(*window))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The catalog knows each segment's span, but that counts what is left out too. Without that it takes the index.
    async fn span_of(&self, source: &Source) -> Result<Option<Window>, Problem> {
        if !self.shown.leaves_out_some() {
            return Ok(Some(source.segment.window));
        }
        let index = self.index(source).await?;
        Ok(index.entries().map(|listed| listed.entry.window).reduce(Window::union))
    }
}
