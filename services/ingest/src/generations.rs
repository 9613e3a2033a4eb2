//! Tells a sender that asks each instance's generation, which changes when Spoor needs its terrain and tags again.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use spoor_bus::Bus;
use spoor_model::{InstanceId, Partition};
use spoor_privacy::Directives;
use tokio::time::timeout;

/// The events are durable by now, so the answer goes without a generation rather than wait long for it.
const PATIENCE: Duration = Duration::from_secs(2);

/// `instances` has each name that the sender knows, with the id that it means. Those that NATS does not tell are left out.
pub(crate) async fn of(
    instances: Vec<(&InstanceId, &InstanceId)>,
    directives: &Directives,
    bus: &Bus,
) -> BTreeMap<String, String> {
    let mut by_partition = BTreeMap::<_, Vec<_>>::new();
    for (name, id) in instances {
        by_partition.entry(Partition::of(id.as_str(), bus.partition_count())).or_default().push((name, id));
    }
    let reads = join_all(by_partition.keys().map(|partition| timeout(PATIENCE, bus.generation(*partition)))).await;
    let erasures = erasures_by_instance(directives);
    let count = |instance| erasures.get(&instance).copied().unwrap_or_default();
    let mut generations = BTreeMap::new();
    for (instances, read) in by_partition.into_values().zip(reads) {
        let Ok(Ok(generation)) = read else { continue };
        for (name, id) in instances {
            generations.insert(name.to_string(), format!("{generation:x}-{}", count(Some(id)) + count(None)));
        }
    }
    generations
}

/// A player's erasure leaves terrain and tags alone. Any other may take a chunk's latest event, whatever its window.
fn erasures_by_instance(directives: &Directives) -> BTreeMap<Option<&InstanceId>, usize> {
    let mut counts = BTreeMap::new();
    for erasure in directives.erasures.iter().filter(|erasure| erasure.player.is_none()) {
        *counts.entry(erasure.instance.as_ref()).or_default() += 1;
    }
    counts
}
