//! Finds the zones near a place.

use std::sync::Arc;

use foldhash::HashMap;
use spoor_model::{InstanceId, Surface, spelling};

use crate::{Area, Trigger, Zone, ZoneName};

#[derive(Debug, Default)]
pub struct Index {
    named: HashMap<ZoneName, Arc<Zone>>,
    /// By the folded name of the surface, and then by trigger.
    trees: HashMap<InstanceId, HashMap<String, [Vec<Node>; Trigger::ALL.len()]>>,
    /// Tells it from the indexes before it.
    pub generation: u64,
}

/// The zones of one surface and trigger, as a k-d tree over their four edges. The middle of a slice is its root, and the
/// halves are its children. Edges, unlike centres, keep huge zones apart from small ones, and each zone is in it once.
#[derive(Clone, Copy)]
pub struct Tree<'a>(&'a [Node]);

#[derive(Debug)]
pub struct Node {
    /// Of the zones of all its descendants too.
    bounds: Area,
    pub area: Area,
    /// See [`Zone::key`].
    pub key: u64,
    pub zone: Arc<Zone>,
}

impl Index {
    pub fn new(zones: impl IntoIterator<Item = Arc<Zone>>, generation: u64) -> Self {
        let named = HashMap::from_iter(zones.into_iter().map(|zone| (zone.name.clone(), zone)));
        let mut index = Self { named, generation, trees: HashMap::default() };
        for zone in index.named.values() {
            let surfaces = index.trees.entry(zone.instance.clone()).or_default();
            let trees = surfaces.entry(spelling::folded(zone.surface.as_str()).into()).or_default();
            for trigger in zone.on() {
                let (area, key, zone) = (zone.area, zone.key(), zone.clone());
                trees[*trigger as usize].push(Node { bounds: area, area, key, zone });
            }
        }
        for nodes in index.trees.values_mut().flat_map(HashMap::values_mut).flatten() {
            // The table's order differs from run to run, and that of the alerts should not.
            nodes.sort_unstable_by_key(|node| node.key);
            arrange(nodes, 0);
        }
        index
    }

    pub fn zone(&self, name: &ZoneName) -> Option<&Arc<Zone>> {
        self.named.get(name)
    }

    pub fn tree(&self, instance: &InstanceId, surface: &Surface, trigger: Trigger) -> Tree<'_> {
        let trees = self.trees.get(instance).and_then(|surfaces| surfaces.get(&*spelling::folded(surface.as_str())));
        Tree(trees.map_or(&[], |trees| &trees[trigger as usize]))
    }
}

impl<'a> Tree<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Visits each zone that touches an area.
    pub fn search(self, mut area: Area, mut visit: impl FnMut(&'a Node)) {
        self.narrow(&mut area, &mut |node, _| visit(node));
    }

    /// Likewise, where each visit may shrink the area for the rest of the search.
    pub fn narrow(self, area: &mut Area, visit: &mut impl FnMut(&'a Node, &mut Area)) {
        let mut nodes = self.0;
        while let (before, [root, after @ ..]) = nodes.split_at(nodes.len() / 2)
            && root.bounds.overlaps(*area)
        {
            if root.area.overlaps(*area) {
                visit(root, area);
            }
            Self(before).narrow(area, visit);
            nodes = after;
        }
    }
}

/// Makes a tree of the nodes, and returns its bounds.
fn arrange(nodes: &mut [Node], edge: usize) -> Option<Area> {
    if nodes.is_empty() {
        return None;
    }
    let (before, root, after) =
        nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| a.area.0[edge].total_cmp(&b.area.0[edge]));
    let children = [before, after].map(|half| arrange(half, (edge + 1) % 4));
    root.bounds = children.into_iter().flatten().fold(root.area, Area::union);
    Some(root.bounds)
}
