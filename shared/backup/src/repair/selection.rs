//! Which pieces count when segments cover one another, as a merge covers its sources. It has no I/O.

use std::collections::HashMap;

use spoor_model::Window;
use spoor_paths::SessionId;
use spoor_store::Span;

/// The pieces of one instance and surface that have been chosen so far. Offer the newest segments first.
#[derive(Default)]
pub struct Selection(HashMap<SessionId, Vec<Span>>);

impl Selection {
    /// Whether no piece that has been chosen holds any of this one.
    pub fn lacks(&self, span: &Span) -> bool {
        self.0.get(&span.session).is_none_or(|chosen| !chosen.iter().any(|other| other.overlaps(span)))
    }

    /// Whether one piece that has been chosen holds all of this one.
    pub fn holds(&self, span: &Span) -> bool {
        let covers = |it: &Span| it.first <= span.first && span.last <= it.last && it.window.covers(span.window);
        self.0.get(&span.session).into_iter().flatten().any(|it| covers(it) && (it.ends || !span.ends))
    }

    /// The stretches of a piece that lie between the chosen pieces of its session, if all of those `are_found`.
    /// Two writers may have cut one session in different places, and then neither piece is a form of the other.
    pub fn between(&self, span: &Span, are_found: impl Fn(&Span) -> bool) -> Vec<Window> {
        let mut chosen = Vec::from_iter(self.0.get(&span.session).into_iter().flatten());
        if !chosen.iter().copied().all(are_found) {
            return Vec::new();
        }
        chosen.sort_by_key(|other| other.window.from_ms);
        let starts = [i64::MIN].into_iter().chain(chosen.iter().map(|other| other.window.to_ms + 1));
        let ends = chosen.iter().map(|other| other.window.from_ms - 1).chain([i64::MAX]);
        let stretches = starts.zip(ends).map(|(from_ms, to_ms)| Window { from_ms, to_ms });
        stretches.filter(|stretch| stretch.from_ms <= stretch.to_ms && stretch.overlaps(span.window)).collect()
    }

    pub fn add(&mut self, spans: impl IntoIterator<Item = Span>) {
        spans.into_iter().for_each(|span| self.0.entry(span.session).or_default().push(span));
    }

    pub fn into_spans(self) -> Vec<Span> {
        self.0.into_values().flatten().collect()
    }
}
