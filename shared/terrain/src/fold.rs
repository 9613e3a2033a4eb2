//! Folding chunks into a pyramid. Tiles are visited children first, so only a few are ever held, however many change.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Bounds, Chunk, Inflater, MAX_LEVEL, Tile, TileId};

/// The tiles that some chunks may change, in the order in which to visit them.
#[derive(Debug)]
pub struct Plan {
    /// What the pyramid covers afterwards.
    pub bounds: Option<Bounds>,
    /// Each goes to [`Fold::step`].
    pub steps: Vec<Step>,
    /// Chunks that were left out, because they would need more tiles than are allowed.
    pub refused: u64,
}

/// The visit to one tile.
#[derive(Debug)]
pub struct Step {
    pub id: TileId,
    chunks: Vec<Chunk>,
    /// The pyramid is growing taller, so the parent needs this tile even if it stays the same.
    has_new_parent: bool,
}

impl Plan {
    /// `known` has the pyramid's tiles so far, and `bounds` what they cover. Of chunks with one time, the last counts.
    pub fn new<T>(known: &BTreeMap<TileId, T>, bounds: Option<Bounds>, chunks: Vec<Chunk>, max_tiles: usize) -> Self {
        let mut plan = Self { bounds, steps: Vec::new(), refused: 0 };
        let (mut visits, mut painted, mut tiles) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new(), known.len());
        // Adds a tile and all above it to the visits, and counts those that the pyramid does not have yet.
        let mut visit = |id: TileId| {
            let added = (id.level..=MAX_LEVEL).map(|level| id.at_level(level)).take_while(|id| visits.insert(*id));
            added.filter(|id| !known.contains_key(id)).count()
        };
        for chunk in chunks {
            let id = TileId::of_chunk(chunk.x, chunk.y);
            if tiles >= max_tiles && !known.contains_key(&id) && !painted.contains_key(&id) {
                plan.refused += 1;
                continue;
            }
            tiles += visit(id);
            plan.bounds = Some(Bounds::including(plan.bounds, chunk.x, chunk.y));
            painted.entry(id).or_default().push(chunk);
        }
        let Some(grown) = plan.bounds else { return plan };
        let outgrown = bounds.filter(|before| before.top_level() < grown.top_level());
        let old_top: Vec<_> =
            outgrown.into_iter().flat_map(Bounds::top_tiles).filter(|id| known.contains_key(id)).collect();
        old_top.iter().for_each(|id| _ = visit(*id));

        // Parents first, and then reversed.
        let mut unvisited: Vec<_> = grown.top_tiles().collect();
        while let Some(id) = unvisited.pop() {
            if visits.contains(&id) {
                let chunks = painted.remove(&id).unwrap_or_default();
                plan.steps.push(Step { id, chunks, has_new_parent: old_top.contains(&id) });
                unvisited.extend(id.children());
            }
        }
        plan.steps.reverse();
        plan
    }
}

#[derive(Default)]
pub struct Fold {
    /// Chunks in places that had none.
    pub new_chunks: u64,
    /// Chunks that did not inflate, although they did when they were accepted.
    pub damaged: u64,
    /// Tiles that their parents have yet to take in.
    children: Vec<(TileId, Tile)>,
    inflater: Inflater,
}

impl Fold {
    /// Takes a tile as it was, if it was, and returns it if it has changed.
    pub fn step(&mut self, step: &Step, before: Option<Tile>) -> Option<&Tile> {
        let before = before.unwrap_or_default();
        let mut tile = before.clone();
        for chunk in &step.chunks {
            self.damaged += u64::from(tile.paint(chunk, &mut self.inflater).is_err());
        }
        if step.id.level == 0 {
            self.new_chunks += tile.chunks() - before.chunks();
        }
        while let Some((id, child)) = self.children.pop_if(|(id, _)| id.parent() == step.id) {
            tile.shrink_in(id, &child);
        }
        let has_changed = tile != before;
        if has_changed || step.has_new_parent {
            self.children.push((step.id, tile));
        }
        self.children.last().filter(|_| has_changed).map(|(_, tile)| tile)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Layer, encode_blocked, encode_colors};

    #[derive(Default)]
    struct Pyramid {
        tiles: BTreeMap<TileId, Tile>,
        bounds: Option<Bounds>,
        chunks: u64,
        refused: u64,
    }

    impl Pyramid {
        /// Returns how many tiles changed.
        fn fold(&mut self, chunks: &[Chunk], max_tiles: usize) -> usize {
            let plan = Plan::new(&self.tiles, self.bounds, chunks.to_vec(), max_tiles);
            let (mut fold, mut changed) = (Fold::default(), 0);
            for step in &plan.steps {
                if let Some(tile) = fold.step(step, self.tiles.get(&step.id).cloned()) {
                    self.tiles.insert(step.id, Tile::decode(&tile.encode().unwrap()).unwrap());
                    changed += 1;
                }
            }
            (self.bounds, self.chunks, self.refused) = (plan.bounds, self.chunks + fold.new_chunks, plan.refused);
            changed
        }
    }

    fn chunk(x: i32, y: i32, time_ms: i64, color: u16) -> Chunk {
        let mut inflater = Inflater::default();
        let colors = inflater.check(Layer::Colors, &encode_colors(&[color; 1024])).unwrap();
        let blocked = inflater.check(Layer::Blocked, &encode_blocked(&std::array::from_fn(|tile| tile == 33))).ok();
        Chunk { x, y, time_ms, colors, blocked }
    }

    #[test]
    fn a_chunk_lands_in_its_place_and_an_older_one_does_not_replace_it() {
        let mut pyramid = Pyramid::default();
        assert_eq!(pyramid.fold(&[chunk(-1, 2, 5, 0xf800)], 99), 1);
        assert_eq!(pyramid.fold(&[chunk(-1, 2, 4, 0x001f), chunk(-1, 2, 5, 0xf800)], 99), 0);

        let tile = &pyramid.tiles[&TileId { level: 0, x: -1, y: 0 }];
        let (rgba, corner) = (tile.rgba(), 64 * 256 + 224);
        assert_eq!(rgba[(corner - 1) * 4..][..8], [0, 0, 0, 0, 255, 0, 0, 255]);
        let blocked: Vec<_> = tile.blocked().iter().enumerate().filter(|(_, bits)| **bits != 0).collect();
        assert_eq!(blocked, [((corner + 256) / 8, &64)]);
    }

    #[test]
    fn a_full_pyramid_refuses_new_land_and_still_takes_changes() {
        let mut pyramid = Pyramid::default();
        pyramid.fold(&[chunk(0, 0, 1, 1)], 1);
        assert_eq!(pyramid.fold(&[chunk(900, 0, 1, 1), chunk(1, 1, 1, 1)], 1), 1);
        assert_eq!((pyramid.refused, pyramid.chunks, pyramid.bounds.unwrap().right), (1, 2, 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

        #[test]
        fn rounds_in_any_order_give_the_latest_chunks_and_every_level_agrees_with_the_first(
            places in prop::collection::vec((-2..2_i32, -2..2_i32, 0..5_u32, any::<u16>()), 1..8),
            round in 1..4_usize,
        ) {
            let chunks: Vec<_> = (1..).zip(&places).map(|(time, &(x, y, far, color))| chunk(x << far, y << far, time, color)).collect();
            let (mut at_once, mut backwards) = (Pyramid::default(), Pyramid::default());
            at_once.fold(&chunks, 999);
            chunks.rchunks(round).for_each(|chunks| _ = backwards.fold(chunks, 999));
            prop_assert!(at_once.tiles == backwards.tiles);
            prop_assert_eq!(backwards.chunks, BTreeSet::from_iter(chunks.iter().map(|chunk| (chunk.x, chunk.y))).len() as u64);

            let finest = || at_once.tiles.iter().filter(|(id, _)| id.level == 0);
            for top in finest().map(|(id, _)| id.at_level(at_once.bounds.unwrap().top_level())).collect::<BTreeSet<_>>() {
                let covered = finest().filter(|(id, _)| id.at_level(top.level) == top).map(|(id, tile)| (*id, tile.clone()));
                prop_assert!(Tile::overview(top.level, covered.collect()) == at_once.tiles[&top]);
            }
        }
    }
}
