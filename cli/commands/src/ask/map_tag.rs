//! Finds the tag on the game's map that someone means by its name. It never guesses between equally good ones.

use anyhow::{Result, bail};
use itertools::Itertools;
use spoor_api::{
    history::Instance,
    tags::{self, Fit, MAX_NAME_CHARS, PLACES_PATH, Places},
    time::spell,
};
use spoor_client::{
    history::{History, why_partial},
    output::{self, safe},
    selection::Period,
};
use spoor_datasets::tags::without_icons;
use spoor_model::{InstanceId, Surface, Window, spelling::folded};

use super::{
    names,
    place::{self, EXPECTED},
    table::table,
    wording,
};

const MOST_LISTED: usize = 20;

/// Where and when to look.
pub struct Search<'a> {
    pub history: &'a History,
    pub instances: &'a [Instance],
    /// As `--instance` takes it.
    pub instance: Option<&'a str>,
    pub surface: Option<&'a Surface>,
    pub period: &'a Period,
}

impl Search<'_> {
    /// Whether any tag has ever read just so.
    pub async fn knows(&self, name: &str) -> Result<bool> {
        Ok(self.ask(name, false, Window::ALL).await?.places.first().is_some_and(|best| best.fit <= Fit::Text))
    }

    /// The tag that a name means, or else the one that is in it as in a sentence. It says which that is.
    pub async fn take(&self, name: &str) -> Result<tags::Place> {
        let mut found = self.matches(name, false).await?;
        if found.places.is_empty() {
            found = self.matches(name, true).await?;
        }
        let Places { places, coverage, .. } = found;
        let (places, elsewhere): (Vec<_>, Vec<_>) = places.into_iter().partition(|it| self.is_in_a_world_then(it));
        let (name, period) = (safe(name), wording::period(self.period));
        match &candidates(&places)[..] {
            [] if coverage.partial => bail!("no tag \"{name}\" was found, but {}", why_partial(&coverage)),
            [] if elsewhere.is_empty() => bail!("no tag on the map is called \"{name}\"\n{EXPECTED}"),
            [] => bail!(
                "\"{name}\" is only in worlds that did not run{period}. Add --instance and --world:\n\n{}",
                self.listed(&Vec::from_iter(&elsewhere))
            ),
            [only] => {
                output::note(self.in_words(only, &places));
                wording::warn_if_partial(&coverage);
                Ok(tags::Place::clone(only))
            }
            several => bail!(
                "which tag is \"{name}\"? Give its place or more of its name, or add --instance, --surface or \
                 --world:\n\n{}",
                self.listed(several)
            ),
        }
    }

    /// Those of the period, unless a tag from before or after it matches better.
    async fn matches(&self, name: &str, is_sentence: bool) -> Result<Places> {
        let then = self.ask(name, is_sentence, self.period.checked_window()?).await?;
        let best = |found: &Places| found.places.iter().find(|it| self.is_in_a_world_then(it)).map(|it| it.fit);
        if best(&then).is_some_and(|fit| fit <= Fit::Text) {
            return Ok(then);
        }
        let ever = self.ask(name, is_sentence, Window::ALL).await?;
        Ok(if best(&then).is_some_and(|fit| best(&ever).is_none_or(|other| fit <= other)) { then } else { ever })
    }

    async fn ask(&self, name: &str, is_sentence: bool, window: Window) -> Result<Places> {
        let mut all = Places::default();
        for instance in self.searched()? {
            let query = [
                ("name", Some(name.chars().take(MAX_NAME_CHARS).collect())),
                ("sentence", Some(is_sentence.to_string())),
                ("instance", instance.map(ToString::to_string)),
                ("surface", self.surface.map(ToString::to_string)),
                ("from", Some(spell(window.from_ms.max(0)))),
                ("time", (window.to_ms < i64::MAX).then(|| spell(window.to_ms))),
                ("world", self.period.world.as_ref().map(ToString::to_string)),
            ];
            let query = Vec::from_iter(query.into_iter().filter_map(|(name, value)| Some((name, value?))));
            let Places { places, coverage, .. } = self.history.page(PLACES_PATH, &query).await?;
            all.places.extend(places);
            all.coverage.absorb(coverage);
        }
        all.places.sort_by_key(|place| place.fit);
        Ok(all)
    }

    /// `None` stands for all.
    fn searched(&self) -> Result<Vec<Option<&InstanceId>>> {
        Ok(match (self.instance, &self.period.world, self.instances) {
            (Some(wanted), ..) => {
                names::searched(self.instances, wanted)?.into_iter().map(|it| Some(&it.instance_id)).collect()
            }
            (None, None, _) => vec![None],
            (None, Some(_), [only]) => vec![Some(&only.instance_id)],
            (None, Some(_), _) => bail!("each instance has worlds of its own, so add --instance"),
        })
    }

    /// Whether its world ran in the period. In another, its coordinates mean nothing.
    fn is_in_a_world_then(&self, place: &tags::Place) -> bool {
        let Period { from, to, .. } = *self.period;
        let worlds = self.instances.iter().filter(|it| it.instance_id == place.instance_id).flat_map(|it| &it.worlds);
        let mut runs = worlds.enumerate().filter(|(_, run)| Some(&run.world_id) == place.world_id.as_ref()).peekable();
        runs.peek().is_none()
            || runs.any(|(nth, run)| {
                (nth == 0 || to.is_none_or(|to_ms| run.from_ms <= to_ms))
                    && run.to_ms.zip(from).is_none_or(|(end_ms, from_ms)| from_ms < end_ms)
            })
    }

    /// It is safe to print.
    fn in_words(&self, taken: &tags::Place, all: &[tags::Place]) -> String {
        let tags::Place { instance_id, surface, tag, until_ms, .. } = taken;
        let (spot, server) = (place::tag(tag.x, tag.y, surface), names::short_label(self.instances, instance_id));
        let mut words = format!("Taking the tag \"{}\" at {spot} on {server}", tag.label);
        if self.period.to.is_some_and(|to_ms| to_ms < tag.time_ms) {
            words += &format!(", which was put there later, at {}", wording::zoned_time(tag.time_ms));
        } else if let Some(until_ms) = until_ms {
            words += &format!(", which was there until {}", wording::zoned_time(*until_ms));
        }
        let others = all.iter().map(|it| &it.tag.label).filter(|label| **label != tag.label).unique().take(5);
        match others.map(|label| format!("\"{label}\"")).join(", ").as_str() {
            "" => safe(&format!("{words}.")),
            others => safe(&format!("{words}. These match less well: {others}.")),
        }
    }

    fn listed(&self, places: &[&tags::Place]) -> String {
        let rows = places.iter().take(MOST_LISTED).map(
            |tags::Place { instance_id, surface, world_id, tag, until_ms, .. }| {
                [
                    tag.label.clone(),
                    place::tag(tag.x, tag.y, surface),
                    names::short_label(self.instances, instance_id),
                    world_id.as_ref().map(ToString::to_string).unwrap_or_default(),
                    wording::time(tag.time_ms),
                    until_ms.map(wording::time).unwrap_or_default(),
                ]
            },
        );
        let more = if places.len() > MOST_LISTED { "\n…" } else { "" };
        table(["TAG", "PLACE", "INSTANCE", "WORLD", "SINCE", "UNTIL"], &[], rows) + more
    }
}

/// The best matches, which come first, with one for each spot.
fn candidates(places: &[tags::Place]) -> Vec<&tags::Place> {
    let words = |place: &tags::Place| match without_icons(&place.tag.text) {
        text if text.is_empty() => folded(&place.tag.label).into_owned(),
        text => folded(&text).into_owned(),
    };
    // A sentence that has "Old mall" in it is not about "Mall".
    let is_part_of_another = |place: &tags::Place| {
        let (own, longest) = (words(place), words(&places[0]));
        place.fit == Fit::Sentence && own != longest && longest.contains(&own)
    };
    let best = places.iter().filter(|place| place.fit == places[0].fit && !is_part_of_another(place));
    best.unique_by(|it| (&it.instance_id, &it.surface, it.tag.x.round() as i64, it.tag.y.round() as i64)).collect()
}
