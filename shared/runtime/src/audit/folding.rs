//! Keeps the log readable and bounded. A request gets an entry at once, and its repeats share one for each period.

use std::collections::HashMap;

use spoor_api::{actions, live, rail, tags, terrain, time};
use spoor_datasets::audit::Draft;
use spoor_model::Window;

/// A map asks these again and again as it is moved or plays. Their requests are repeats whatever their time and view.
const BROWSED: &[&str] = &[
    "/v1/paths",
    "/v1/activity",
    "/v1/heatmap",
    "/v1/evidence/ground.png",
    actions::PATH,
    live::PATH,
    rail::CHECK_ROUTE,
    tags::PATH,
    tags::PLACES_PATH,
    terrain::PATH,
    terrain::TILES_PATH,
    terrain::TILE_ROUTE,
];
const VIEW: &[&str] = &["from", "to", "time", "minX", "minY", "maxX", "maxY", "cell", "step", "z"];

/// The different requests of one limited caller that are spelled out in a period. Further ones are only counted.
const ALLOWANCE: usize = 100;

/// With this many different requests, a period ends early.
const MOST_FOLDS: usize = 10_000;

#[derive(Default)]
pub struct Folds {
    /// By what the repeats have in common.
    seen: HashMap<Draft, Option<Repeats>>,
    /// How much of its allowance each token has used. All callers without a token share one.
    used: HashMap<Option<String>, usize>,
}

struct Repeats {
    count: u64,
    arrived: Window,
    /// All the time that they asked about.
    asked: Window,
}

impl Folds {
    /// The entries that are due because of a request. A caller `is_limited` if nobody on the team answers for it.
    pub fn admit(&mut self, mut draft: Draft, is_limited: bool) -> Vec<Draft> {
        let mut due = Vec::new();
        if self.seen.len() >= MOST_FOLDS {
            due = self.end_period();
            self.seen.clear();
        }
        if draft.entry.status == 304 {
            draft.entry.status = 200;
        }
        let mut key = common(&draft);
        if is_limited && !self.seen.contains_key(&key) {
            let used = self.used.entry(draft.entry.token_id.clone()).or_default();
            *used += 1;
            if *used > ALLOWANCE {
                (draft.player, draft.entry.player_in) = (None, None);
                draft.entry.parameters.clear();
                key = common(&draft);
            }
        }
        let Some(repeats) = self.seen.get_mut(&key) else {
            self.seen.insert(key, None);
            due.push(draft);
            return due;
        };
        let repeats = repeats.get_or_insert(Repeats { count: 0, arrived: Window::NEVER, asked: Window::NEVER });
        repeats.count += 1;
        repeats.arrived = repeats.arrived.union(Window::at(draft.time_ms));
        repeats.asked = repeats.asked.union(asked(&draft));
        due
    }

    /// An entry for each request that was repeated. If that goes on, it needs no new first entry in the next period.
    pub fn end_period(&mut self) -> Vec<Draft> {
        let mut due = Vec::new();
        self.used.clear();
        self.seen.retain(|key, repeats| {
            let Some(Repeats { count, arrived, asked }) = repeats.take() else { return false };
            let mut draft = Draft { time_ms: arrived.from_ms, ..key.clone() };
            draft.entry.repeats = Some((count, arrived.to_ms));
            for (name, time_ms) in [("from", asked.from_ms), ("to", asked.to_ms)] {
                if ![i64::MIN, i64::MAX].contains(&time_ms) {
                    draft.entry.parameters.entry(name.into()).or_insert(Some(time_ms.to_string()));
                }
            }
            // What is carried over counts, or a stranger could add to it in every period.
            *self.used.entry(key.entry.token_id.clone()).or_default() += 1;
            due.push(draft);
            true
        });
        due
    }
}

/// What a request shares with its repeats.
fn common(draft: &Draft) -> Draft {
    let mut key = Draft { time_ms: 0, ..draft.clone() };
    let (route, parameters) = (draft.entry.route.as_str(), &mut key.entry.parameters);
    let is_download = parameters.contains_key("format");
    if BROWSED.contains(&route) && !is_download {
        let is_tile = |name: &str| route == terrain::TILE_ROUTE && ["x", "y"].contains(&name);
        parameters.retain(|name, _| !VIEW.contains(&name.as_str()) && !is_tile(name.as_str()));
    }
    key
}

fn asked(draft: &Draft) -> Window {
    let time = |name: &str| time::parse(draft.entry.parameters.get(name)?.as_deref()?, draft.time_ms).ok();
    let whole = Window { from_ms: time("from").unwrap_or(i64::MIN), to_ms: time("to").unwrap_or(i64::MAX) };
    time("time").map_or(whole, Window::at)
}

#[cfg(test)]
mod tests {
    use spoor_datasets::audit::Entry;

    use super::*;

    const NOW_MS: i64 = 1_790_000_000_000;

    fn request(route: &str, second: i64, player: &str) -> Draft {
        let window = [("from", NOW_MS + second * 1000), ("to", NOW_MS + second * 1000 + 500)];
        let parameters = window.map(|(name, time_ms)| (name.to_owned(), Some(time_ms.to_string()))).into();
        let entry = Entry { route: route.into(), parameters, status: 200, ..Entry::default() };
        Draft { time_ms: NOW_MS + second, player: player.parse().ok(), erases: false, entry }
    }

    #[test]
    fn playback_is_one_entry_at_once_and_one_for_each_period_with_all_the_time_that_it_covered() {
        let mut folds = Folds::default();
        let mut play = |second| folds.admit(request("/v1/paths", second, "ada"), false);
        assert_eq!(Vec::from_iter((0..50).flat_map(&mut play)), [request("/v1/paths", 0, "ada")]);
        assert_eq!(folds.admit(request("/v1/paths", 0, "bo"), false).len(), 1, "another player is another lookup");

        let [repeats] = &folds.end_period()[..] else { panic!("not one entry") };
        assert_eq!((repeats.time_ms, repeats.entry.repeats), (NOW_MS + 1, Some((49, NOW_MS + 49))));
        let asked = ["from", "to"].map(|name| repeats.entry.parameters[name].clone().unwrap());
        assert_eq!(asked, [NOW_MS + 1000, NOW_MS + 49_500].map(|time_ms| time_ms.to_string()));

        assert_eq!(folds.admit(request("/v1/paths", 50, "ada"), false), []);
        assert_eq!([folds.end_period().len(), folds.end_period().len(), folds.seen.len()], [1, 0, 0]);
    }

    #[test]
    fn a_question_or_a_download_about_another_time_is_no_repeat() {
        let mut folds = Folds::default();
        for second in 0..3 {
            let mut download = request("/v1/paths", second, "");
            download.entry.parameters.insert("format".into(), Some("csv".into()));
            assert_eq!([request("/v1/near", second, ""), download].map(|it| folds.admit(it, false).len()), [1, 1]);
        }
    }

    #[test]
    fn strangers_get_few_entries_in_any_period_but_every_request_is_counted() {
        let mut folds = Folds::default();
        for period in 1..=5 {
            let requests = (0..2000 * period).map(|number| request("/v1/near", number / 2, ""));
            let mut entries = Vec::from_iter(requests.flat_map(|it| folds.admit(it, true)));
            entries.extend(folds.end_period());
            assert!(entries.len() <= 2 * ALLOWANCE + 2, "{}", entries.len());
            let counted: u64 = entries.iter().map(|it| it.entry.repeats.map_or(1, |(count, _)| count)).sum();
            assert_eq!(counted, 2000 * period as u64);
        }
    }
}
