//! Finds tags by how they read.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use spoor_api::tags::{self as api, Fit, Places};
use spoor_datasets::{
    DatasetRecord, Effect, State,
    tags::{DATASET, Tag, plain, without_icons},
};
use spoor_model::{Window, spelling::folded};
use spoor_paths::Filter;
use spoor_runtime::Problem;

use super::tags::{World, listed};
use crate::{
    limits::{Turn, compute},
    reading::Reader,
};

pub struct Search {
    /// In plain words, and folded.
    name: String,
    is_sentence: bool,
}

impl Search {
    pub fn new(name: &str, is_sentence: bool) -> Self {
        Self { name: folded(&plain(name)).into_owned(), is_sentence }
    }

    /// How well a tag matches, and among equals the longer label that a sentence has.
    fn rank(&self, tag: &Tag<'_>) -> Option<(Fit, Reverse<usize>)> {
        let (label, text) = (tag.label(), without_icons(tag.text));
        let (name, label, text) = (self.name.as_str(), folded(&label), folded(&text));
        if self.is_sentence {
            let found = [&label, &text].into_iter().find(|words| has_words(name, words, true))?;
            return Some((Fit::Sentence, Reverse(found.len())));
        }
        let fit = match () {
            () if name.is_empty() => return None,
            () if label == name => Fit::Whole,
            () if text == name => Fit::Text,
            () if label.starts_with(name) || text.starts_with(name) => Fit::Prefix,
            () if has_words(&label, name, false) => Fit::Word,
            () if label.contains(name) || text.contains(name) => Fit::Part,
            () => return None,
        };
        Some((fit, Reverse(0)))
    }
}

/// Whether `words` begin where a word of `text` does, and if they must be `whole`, end where one does.
fn has_words(text: &str, words: &str, whole: bool) -> bool {
    let is_at_edges = |(start, _): (usize, &str)| {
        let goes_on = text[start + words.len()..].starts_with(char::is_alphanumeric);
        !(text[..start].ends_with(char::is_alphanumeric) || whole && goes_on)
    };
    words.contains(char::is_alphanumeric) && text.match_indices(words).any(is_at_edges)
}

/// The tags of one surface and world that have matched so far, each as it last did.
struct Matches {
    search: Arc<Search>,
    found: BTreeMap<Box<str>, Match>,
    is_truncated: bool,
}

struct Match {
    rank: (Fit, Reverse<usize>),
    record: DatasetRecord,
    until_ms: Option<i64>,
}

impl Matches {
    fn add(&mut self, record: &DatasetRecord) {
        let end = |it: &mut Match| _ = it.until_ms.get_or_insert(record.time_ms);
        let rank = Tag::of(record).ok().and_then(|tag| self.search.rank(&tag));
        match (DATASET.state().and_then(|tags| tags.effect(&record.payload)), rank) {
            (Some(Effect::Put(id)), Some(rank)) => {
                let has_room = self.found.len() < State::MAX_THINGS;
                match self.found.get_mut(id) {
                    Some(it) if it.until_ms.is_none_or(|ms| ms == record.time_ms) && record.repeats(&it.record) => {
                        it.until_ms = None;
                    }
                    None if !has_room => self.is_truncated = true,
                    _ => _ = self.found.insert(id.into(), Match { rank, record: record.clone(), until_ms: None }),
                }
            }
            (Some(Effect::Put(id) | Effect::Remove(id)), _) => self.found.get_mut(id).into_iter().for_each(end),
            (Some(Effect::Clear), _) => self.found.values_mut().for_each(end),
            (None, _) => {}
        }
    }
}

/// The best matches among the tags that stood at any time in the filter's window. The present is `i64::MAX`.
pub async fn find(
    reader: &Reader,
    turn: &mut Turn<'_>,
    (filter, search): (Filter, Search),
    limit: usize,
    names_authors: bool,
) -> Result<Places, Problem> {
    let records = reader.records(DATASET, Filter { window: Window::ALL, world: None, ..filter.clone() }).await?;
    let (view, search, window) = (records.view(), Arc::new(search), filter.window);
    // A world that is not known is refused also where there are no tags.
    view.runs_of(&filter)?;
    let (all_runs, mut best, mut truncated) = (view.all_world_runs(), Vec::new(), false);
    for place in Vec::from_iter(records.places_with_state()) {
        let all = all_runs.get(place.instance).map_or(&[][..], Vec::as_slice);
        for World { id, runs } in World::find(view, place.instance, all, filter.world.as_ref(), window)? {
            let Some(story) = records.story(place, &runs) else { continue };
            let (state, search) = (story.state_at(turn, window.from_ms).await?, search.clone());
            let mut matches = compute(move || {
                let mut matches = Matches { search, found: BTreeMap::new(), is_truncated: state.is_truncated };
                state.things.values().for_each(|record| matches.add(record));
                matches
            })
            .await?;
            if window.from_ms < window.to_ms {
                matches =
                    story.fold(turn, Window { from_ms: window.from_ms + 1, ..window }, matches, Matches::add).await?;
            }
            let last_run = runs.iter().rfind(|run| run.from_ms <= window.to_ms).filter(|_| filter.world.is_none());
            let ended_ms = last_run.filter(|run| run.to_ms < window.to_ms).map(|run| run.to_ms + 1);
            let found = matches.found.into_values().map(|it| Match { until_ms: it.until_ms.or(ended_ms), ..it });
            best.extend(found.map(|it| (it, place, id.clone())));
            best.sort_by_key(|(it, ..)| (it.rank, Reverse(it.until_ms.unwrap_or(i64::MAX))));
            truncated |= matches.is_truncated || best.len() > limit;
            best.truncate(limit);
        }
    }
    let mut places = Vec::new();
    for (Match { rank: (fit, _), record, until_ms }, place, world_id) in best {
        let (instance_id, surface, tag) =
            (place.instance.clone(), place.surface.clone(), listed(&record, names_authors)?);
        places.push(api::Place { instance_id, surface, world_id, tag, fit, until_ms });
    }
    Ok(Places { places, truncated, coverage: records.coverage() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(name: &str, is_sentence: bool, text: &str) -> Option<Fit> {
        let tag = Tag { id: "", point: [0.0; 2], text, icon: None };
        Search::new(name, is_sentence).rank(&tag).map(|(fit, _)| fit)
    }

    #[test]
    fn a_whole_label_matches_best_and_the_inside_of_a_word_worst() {
        let texts = ["mALL", "[item=rail] Mall", "Malls", "Old mall", "Small ore"];
        let fits = [Fit::Whole, Fit::Text, Fit::Prefix, Fit::Word, Fit::Part];
        assert_eq!(texts.map(|text| fit("Mall", false, text)), fits.map(Some));
        assert_eq!(fit("[item=rail]  STRASSE", false, "[item=rail]Straße"), Some(Fit::Whole));
        assert_eq!([fit("Mall", false, "Ma ll"), fit("[color=red]", false, "")], [None, None]);
    }

    #[test]
    fn a_sentence_has_a_label_only_as_whole_words() {
        let found =
            ["[item=rail] Mall", "all", "Mal", "", "!"].map(|text| fit("my mall is gone !", true, text).is_some());
        assert_eq!(found, [true, false, false, false, false]);
    }
}
