//! What one question has had to go without, and how much of that its asker is told.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use spoor_api::coverage::{Coverage, Lack, LackReason};
use spoor_model::Partition;
use spoor_store::{Page, Segment};

/// Past this many unreadable segments, an answer names only their instances.
const MOST_NAMED: usize = 100;

#[derive(Default)]
pub struct Lacks(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    partitions: Vec<(Partition, Option<String>)>,
    /// By name, those of which any part is lacking, each with its object. A page is here by its outline.
    segments: BTreeMap<String, (Arc<Segment>, String)>,
    /// Those of them that are left out as a whole.
    left_out: HashSet<String>,
}

impl Lacks {
    /// All of a partition if an `object` stands in the way, and otherwise its recent data.
    pub fn of_partition(&self, partition: Partition, object: Option<String>) {
        self.0.lock().partitions.push((partition, object));
    }

    pub fn part_of(&self, segment: &Arc<Segment>) {
        self.0.lock().segments.insert(segment.name.clone(), (segment.clone(), segment.path().into()));
    }

    pub fn all_of(&self, segment: &Arc<Segment>) {
        self.part_of(segment);
        self.0.lock().left_out.insert(segment.name.clone());
    }

    pub fn of_page(&self, page: &Page) {
        let mut noted = self.0.lock();
        noted.segments.insert(page.name().into(), (page.outline.clone(), page.part().path().into()));
        noted.left_out.insert(page.name().into());
    }

    pub fn is_left_out(&self, segment: &Segment) -> bool {
        self.0.lock().left_out.contains(&segment.name)
    }

    /// A segment's place and time may be those of a hidden player alone, so only an admin learns them.
    pub fn told_to(&self, is_admin: bool) -> Coverage {
        let (noted, mut coverage) = (self.0.lock(), Coverage::default());
        for (partition, object) in &noted.partitions {
            coverage.add(Lack {
                reason: if object.is_some() { LackReason::Unreadable } else { LackReason::Recent },
                partition: Some(partition.index() as u16),
                object: object.clone().filter(|_| is_admin),
                ..Lack::default()
            });
        }
        for (segment, object) in noted.segments.values() {
            let named = Some(segment).filter(|_| is_admin && noted.segments.len() <= MOST_NAMED);
            coverage.add(Lack {
                reason: LackReason::Unreadable,
                partition: None,
                instance_id: Some(segment.instance.clone()),
                surface: named.map(|segment| segment.surface.clone()),
                from_ms: named.map(|segment| segment.window.from_ms),
                to_ms: named.map(|segment| segment.window.to_ms),
                object: named.map(|_| object.clone()),
            });
        }
        coverage
    }
}
