//! Adds up each player's actions and visits at a place, and ranks the players.

use std::{cmp::Reverse, collections::BTreeMap, fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use foldhash::HashMap;
use spoor_api::actions::{Scene, Suspect};
use spoor_datasets::actions::Action;
use spoor_model::{InstanceId, PlayerId, Window, WorldId};
use spoor_paths::{Circle, Passage};

use super::{
    actions::{BUILT, Tally},
    scan::Overflow,
    targets::Targets,
};
use crate::reading::Place;

const MAX_PLAYERS: usize = 50_000;

/// How many counts of targets are kept on the way. Past that, only those of one page's players are counted, afterwards.
const TARGETS_ON_THE_WAY: usize = 16_384;

/// The runs of each instance's worlds, in order.
pub type WorldRuns = BTreeMap<InstanceId, Vec<(WorldId, Window)>>;

pub struct Suspects {
    worlds: WorldRuns,
    players: HashMap<PlayerId, Totals>,
    /// `None` once there are too many.
    targets: Option<Targets>,
}

struct Totals {
    /// Without its targets and worlds.
    row: Suspect,
    /// What the row's moment shows, and when that began.
    shown: (Deed, i64),
    /// Each with the player's first time in it.
    worlds: Vec<(WorldId, i64)>,
}

/// The most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deed {
    Removal,
    Action,
    Visit,
}

/// A place in the ranking, which serves as a cursor.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Of others, and in all.
    removed: Reverse<[u64; 2]>,
    only_passed: bool,
    player: PlayerId,
}

pub struct Ranking {
    /// Still without their targets, and first seen when they first were here.
    pub rows: Vec<Suspect>,
    /// `None` if they have to be counted anew.
    pub targets: Option<Targets>,
    pub next: Option<Rank>,
}

impl Suspects {
    pub fn new(worlds: WorldRuns) -> Self {
        Self { worlds, players: HashMap::default(), targets: Some(Targets::of_anyone(TARGETS_ON_THE_WAY)) }
    }

    pub fn visited(
        &mut self,
        player: &PlayerId,
        at: Place<'_>,
        circle: Circle,
        visit: Passage,
    ) -> Result<(), Overflow> {
        let time = Window { from_ms: visit.enter_ms, to_ms: visit.exit_ms };
        self.note(player, at, (Deed::Visit, time), ([circle.x, circle.y], visit.closest_ms))?.visits += 1;
        Ok(())
    }

    /// Up to `limit` rows, from a rank on.
    pub fn page(self, first: Option<&Rank>, limit: usize) -> Ranking {
        let ranked = self.players.into_iter().map(|(player, totals)| {
            let removed = Reverse([totals.row.removed_of_others, totals.row.removed]);
            (Rank { removed, only_passed: totals.shown.0 == Deed::Visit, player }, totals)
        });
        let mut ranked = Vec::from_iter(ranked.filter(|(rank, _)| first.is_none_or(|first| first <= rank)));
        ranked.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let next = ranked.get(limit).map(|(rank, _)| rank.clone());
        let rows = ranked.into_iter().take(limit).map(|(_, Totals { row, mut worlds, .. })| {
            worlds.sort_by_key(|(_, first_ms)| *first_ms);
            Suspect { worlds: worlds.into_iter().map(|(world, _)| world).collect(), first_seen_ms: row.first_ms, ..row }
        });
        Ranking { rows: rows.collect(), targets: self.targets, next }
    }

    /// Notes what an action and a visit have in common, and gives the player's row for the rest.
    fn note(
        &mut self,
        player: &PlayerId,
        Place { instance, surface }: Place<'_>,
        (deed, time): (Deed, Window),
        ([x, y], time_ms): ([f64; 2], i64),
    ) -> Result<&mut Suspect, Overflow> {
        if self.players.len() >= MAX_PLAYERS && !self.players.contains_key(player) {
            return Err(Overflow(format!("it finds over {MAX_PLAYERS} players")));
        }
        let runs = self.worlds.get(instance).map_or(&[][..], Vec::as_slice);
        let world = runs.get(runs.partition_point(|(_, run)| run.to_ms < time_ms)).map(|(world, _)| world);
        let scene = || Scene {
            instance_id: instance.clone(),
            surface: surface.clone(),
            x,
            y,
            time_ms,
            world_id: world.cloned(),
        };
        let Totals { row, shown, worlds } = self.players.entry(player.clone()).or_insert_with(|| Totals {
            row: empty_row(player.clone(), time, scene()),
            shown: (deed, time.from_ms),
            worlds: Vec::new(),
        });
        if ((deed, time.from_ms), instance, surface) < (*shown, &row.moment.instance_id, &row.moment.surface) {
            (*shown, row.moment, row.player_id) = ((deed, time.from_ms), scene(), player.clone());
        }
        (row.first_ms, row.last_ms) = (row.first_ms.min(time.from_ms), row.last_ms.max(time.to_ms));
        match worlds.iter_mut().find(|(known, _)| Some(known) == world) {
            Some((_, first_ms)) => *first_ms = time_ms.min(*first_ms),
            None => worlds.extend(world.map(|world| (world.clone(), time_ms))),
        }
        Ok(row)
    }
}

impl Tally for Suspects {
    fn add(&mut self, place: Place<'_>, time_ms: i64, action: &Action<'_>) -> Result<(), Overflow> {
        self.targets.take_if(|targets| targets.add(place, time_ms, action).is_err());
        let (deed, count) = (if action.is_removal() { Deed::Removal } else { Deed::Action }, u64::from(action.count));
        let row = self.note(action.player, place, (deed, Window::at(time_ms)), (action.location.point(), time_ms))?;
        if deed == Deed::Removal {
            row.removed += count;
            row.removed_of_others += count * u64::from(action.owner.is_some_and(|owner| owner != action.player));
            row.remote += count * u64::from(action.remote);
            row.first_removal_ms = Some(row.first_removal_ms.map_or(time_ms, |first_ms| first_ms.min(time_ms)));
            row.last_removal_ms = row.last_removal_ms.max(Some(time_ms));
        } else if action.action == BUILT {
            row.built += count;
        }
        Ok(())
    }
}

fn empty_row(player_id: PlayerId, time: Window, moment: Scene) -> Suspect {
    Suspect {
        player_id,
        removed: 0,
        removed_of_others: 0,
        remote: 0,
        built: 0,
        visits: 0,
        first_ms: time.from_ms,
        last_ms: time.to_ms,
        first_removal_ms: None,
        last_removal_ms: None,
        first_seen_ms: time.from_ms,
        targets: Vec::new(),
        moment,
        worlds: Vec::new(),
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It goes into a header too, which cannot hold every name.
        let (Reverse([of_others, all]), player) = (self.removed, BASE64_URL_SAFE_NO_PAD.encode(self.player.as_str()));
        write!(f, "{of_others}.{all}.{}.{player}", self.only_passed)
    }
}

impl FromStr for Rank {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let [of_others, all, only_passed, player] = Vec::from_iter(text.split('.')).try_into().ok()?;
            let player = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(player).ok()?).ok()?;
            let removed = Reverse([of_others.parse().ok()?, all.parse().ok()?]);
            Some(Self { removed, only_passed: only_passed.parse().ok()?, player: player.parse().ok()? })
        };
        read().ok_or("must be the `next` of an earlier answer")
    }
}
