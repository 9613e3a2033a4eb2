//! Which zones one player or camera is in, and has lately been in.

use std::collections::VecDeque;

use spoor_model::{Point, Window};

use crate::{
    Area, MARGIN,
    index::{Node, Tree},
    trail::Link,
};

/// How far round a sample the zones are looked at, so that the next samples need no search.
const SIGHT: f64 = 160.0;

/// How many stays that are over are kept, for late samples to be recognised by.
const KEPT: usize = 32;

/// Late samples belong to a known stay if they are within this time of it, since those between may be yet to come.
const SAME_STAY_MS: i64 = 60_000;

#[derive(Debug, Default)]
pub struct Stays {
    /// Each zone's key, in order, and when the stay began.
    open: Vec<(u64, i64)>,
    over: VecDeque<(u64, Window)>,
    /// Where they can go without entering or leaving anything, among the zones of one generation.
    calm: Option<(u64, Area)>,
}

impl Stays {
    pub fn heap_bytes(&self) -> usize {
        self.open.capacity() * size_of::<(u64, i64)>() + self.over.capacity() * size_of::<(u64, Window)>()
    }

    /// Whether going on to `point`, on the same surface, changes nothing.
    pub fn is_calm(&self, generation: u64, point: &Point) -> bool {
        self.calm.is_some_and(|(own, area)| own == generation && area.contains(point))
    }

    /// Goes on to the path's newest point, and tells `enter` of each entry.
    pub fn advance(
        &mut self,
        (zones, generation): (Tree<'_>, u64),
        (previous, link): (Option<Point>, Link),
        point: &Point,
        enter: &mut impl FnMut(&Node, Point),
    ) {
        let room = Vec::with_capacity(self.open.len());
        let (before, mut kept) = (std::mem::replace(&mut self.open, room), 0);
        let stayed_from = previous.filter(|_| link != Link::Fresh);
        let from = previous.filter(|_| link == Link::Joined).unwrap_or(*point);
        let mut calm = Area::between(point, point).grown(if zones.is_empty() { f64::INFINITY } else { SIGHT });
        let way = Area::between(&from, point).grown(MARGIN);
        zones.narrow(&mut calm.union(way), &mut |node, sought| {
            let known = stayed_from.filter(|_| node.area.overlaps(way)).and_then(|_| began_ms(&before, node.key));
            // Whoever was inside without a stay had the zone drawn round them.
            let stay = known.or_else(|| Some(stayed_from.filter(|previous| node.area.contains(previous))?.time_ms));
            let entry = if stay.is_none() { node.area.entry(&from, point) } else { None };
            if let Some(entry) = entry {
                enter(node, entry);
            }
            let reach = node.area.grown(MARGIN);
            match stay.or(entry.map(|entry| entry.time_ms)) {
                Some(began_ms) if reach.contains(point) => {
                    self.open.push((node.key, began_ms));
                    kept += usize::from(known.is_some());
                    calm = calm.intersection(reach);
                }
                _ => {
                    entry.into_iter().for_each(|entry| self.keep(node.key, Window::at(entry.time_ms)));
                    calm = calm.without(node.area, point);
                }
            }
            *sought = calm.union(way);
        });
        self.open.sort_unstable();
        self.calm = Some((generation, calm));
        if kept == before.len() {
            return;
        }
        for (key, from_ms) in before {
            if link == Link::Fresh || began_ms(&self.open, key).is_none() {
                self.keep(key, Window::at(from_ms).union(Window::at(previous.map_or(from_ms, |it| it.time_ms))));
            }
        }
    }

    /// Takes a late part of the path: the way between two points, or one alone. `head` is the newest point of the
    /// path, and `is_there` says whether that is on the same surface.
    pub fn fill(
        &mut self,
        zones: Tree<'_>,
        (from, to): (Option<&Point>, &Point),
        (head, is_there): (&Point, bool),
        enter: &mut impl FnMut(&Node, Point),
    ) {
        zones.search(Area::between(from.unwrap_or(to), to), |node| {
            let Some(entry) = node.area.entry(from.unwrap_or(to), to) else { return };
            let to_ms = if node.area.contains(to) { to.time_ms } else { entry.time_ms };
            let seen = Window { from_ms: entry.time_ms, to_ms };
            let near = Window { from_ms: seen.from_ms - SAME_STAY_MS, to_ms: seen.to_ms + SAME_STAY_MS };
            let place = self.open.binary_search_by_key(&node.key, |(key, _)| *key);
            if let Ok(place) = place
                && let (_, began_ms) = &mut self.open[place]
                && *began_ms <= near.to_ms
            {
                *began_ms = seen.from_ms.min(*began_ms);
                return;
            }
            if let Some((_, stay)) = self.over.iter_mut().find(|(key, stay)| *key == node.key && stay.overlaps(near)) {
                *stay = stay.union(seen);
                return;
            }
            if !from.is_some_and(|from| node.area.contains(from)) {
                enter(node, entry);
            }
            match place {
                Err(place) if is_there && head.time_ms <= near.to_ms && node.area.grown(MARGIN).contains(head) => {
                    self.open.insert(place, (node.key, seen.from_ms));
                    self.calm = None;
                }
                _ => self.keep(node.key, seen),
            }
        });
    }

    fn keep(&mut self, key: u64, stay: Window) {
        if self.over.len() == KEPT {
            self.over.pop_front();
        }
        self.over.push_back((key, stay));
    }
}

fn began_ms(open: &[(u64, i64)], key: u64) -> Option<i64> {
    open.binary_search_by_key(&key, |(key, _)| *key).ok().map(|place| open[place].1)
}
