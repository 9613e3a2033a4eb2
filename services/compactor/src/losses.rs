//! Gathers the signs that a partition has lost terrain or tags, and posts them in NATS, so that the games are asked to
//! send those again. It makes no request to the store.

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use spoor_bus::{Bus, BusError, LossSigns, StreamState};
use spoor_deployment::Deployment;
use spoor_model::Partition;
use spoor_store::{Catalog, random_id, terrain::StreamRead};
use tokio::{sync::Notify, time::Instant};

/// NATS may have lost the signs, so they are posted this often even if they are the same.
const REPEAT_AFTER: Duration = Duration::from_secs(10);

pub struct Losses {
    partition: Partition,
    bus: Bus,
    deployment: Deployment,
    known: Mutex<Known>,
    /// There is a new loss of events to post.
    pub noted: Notify,
}

#[derive(Default)]
struct Known {
    signs: LossSigns,
    posted: Option<(LossSigns, Instant)>,
}

impl Losses {
    pub fn new(partition: Partition, bus: Bus, deployment: Deployment) -> Self {
        Self { partition, bus, deployment, known: Mutex::default(), noted: Notify::new() }
    }

    /// Tags travel with the events, whose losses the catalog records.
    pub fn note_events(&self, catalog: &Catalog) {
        let gap_ms = catalog.gaps.iter().map(|gap| gap.noticed_ms).max();
        if std::mem::replace(&mut self.known().signs.gap_ms, gap_ms) != gap_ms {
            self.noted.notify_one();
        }
    }

    /// The next post goes to NATS even if it is the same.
    pub fn repeat(&self) {
        self.known().posted = None;
    }

    /// A round has passed over messages that it could not read.
    pub fn note_terrain(&self) {
        self.known().signs.terrain_loss = Some(random_id());
    }

    /// Call it before each round, with the stream of terrain and how far the atlas has `read` that.
    pub async fn post(&self, stream: Option<&StreamState>, read: Option<StreamRead>) -> Result<(), BusError> {
        let signs = {
            let known = &mut *self.known();
            known.signs.deployment = self.deployment.life();
            known.signs.terrain_epoch = stream.map(|stream| stream.epoch);
            known.signs.terrain_loss = stream.and_then(|stream| hole(stream, read)).or(known.signs.terrain_loss);
            if known.posted.as_ref().is_some_and(|(signs, at)| *signs == known.signs && at.elapsed() < REPEAT_AFTER) {
                return Ok(());
            }
            known.signs.clone()
        };
        self.bus.post_loss_signs(self.partition, &signs).await?;
        let known = &mut *self.known();
        // Told again, it would look new to NATS once another compactor has told of a later one.
        known.signs.terrain_loss.take_if(|loss| Some(*loss) == signs.terrain_loss);
        known.posted = Some((signs, Instant::now()));
        Ok(())
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().expect("nothing panics while it is locked")
    }
}

/// Names the messages that left the stream unread, if any did. A round would notice only once more chunks have come.
fn hole(stream: &StreamState, read: Option<StreamRead>) -> Option<u64> {
    let last = read.filter(|read| read.epoch == stream.epoch).map_or(0, |read| read.last);
    (stream.first > last + 1 || stream.last < last).then_some(stream.epoch ^ stream.first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_has_a_hole_if_it_does_not_go_on_where_it_was_read() {
        let has_hole = |first, last, epoch| {
            hole(&StreamState { epoch, first, last, ..StreamState::default() }, Some(StreamRead { epoch: 1, last: 5 }))
                .is_some()
        };
        assert_eq!([has_hole(6, 5, 1), has_hole(3, 9, 1), has_hole(1, 2, 2)], [false; 3]);
        assert_eq!([has_hole(7, 6, 1), has_hole(3, 4, 1), has_hole(2, 2, 2)], [true; 3]);
    }
}
