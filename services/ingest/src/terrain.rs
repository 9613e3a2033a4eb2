//! Parts a request's chunks from its other events, since they travel on streams of their own.

use std::collections::BTreeMap;

use axum::body::Bytes;
use spoor_bus::{BatchHeader, ChunkBatch, ChunkRecord};
use spoor_events::{Charted, Checked, What};
use spoor_model::{InstanceId, Partition};

/// Takes the chunks out of `events`, as messages for each partition. `partitions` has that of each instance.
pub(crate) fn take(
    events: &mut Vec<Checked<'_>>,
    header: &BatchHeader,
    instances: &[InstanceId],
    partitions: &[Partition],
) -> Vec<(Partition, Vec<Bytes>)> {
    if !events.iter().any(|event| matches!(event.what, What::Chunk(_))) {
        return Vec::new();
    }
    let (mut records, mut worlds) = (BTreeMap::<_, Vec<_>>::new(), vec![None; partitions.len()]);
    for event in std::mem::take(events) {
        match event.what {
            What::Chunk(charted) => {
                let Charted { world, surface, mut chunk } = *charted;
                // Events of one request may share a time, and then only their order tells which world they are of.
                let world = world.or_else(|| worlds[event.instance].clone().filter(|_| !event.dated));
                // The latest chunk counts, so one from a clock that is ahead would hold its place against newer ones.
                chunk.time_ms = event.time_ms.min(header.accepted_ms);
                let instance = instances[event.instance].clone();
                let record = ChunkRecord { index: event.index, instance, world, surface, chunk };
                records.entry(partitions[event.instance]).or_default().push(record);
            }
            What::Heartbeat(ref heartbeat) if heartbeat.world.is_some() => {
                worlds[event.instance].clone_from(&heartbeat.world);
                events.push(event);
            }
            _ => events.push(event),
        }
    }
    let encode =
        |records| ChunkBatch { accepted_ms: header.accepted_ms, retry: header.retry.clone(), records }.encode();
    records.into_iter().map(|(partition, records)| (partition, encode(records))).collect()
}

#[cfg(test)]
mod tests {
    use spoor_events::parse;

    use super::*;

    #[test]
    fn a_chunk_takes_the_world_of_the_heartbeat_before_it_and_is_never_from_the_future() {
        let colors = spoor_terrain::encode_colors(&[0; 1024]);
        let chunk = |more: &str| format!(r#"{{"type":"chunk","surface":"s","x":0,"y":0,"colors":"{colors}"{more}}}"#);
        let heartbeat = r#"{"type":"heartbeat","worldId":"new"}"#.to_owned();
        let body =
            [chunk(""), heartbeat, chunk(""), chunk(r#","worldId":7"#), chunk(r#","timeMs":1790000009000"#)].join("\n");
        let mut events = parse(body.as_bytes(), Some(&"1".parse().unwrap()), 1_790_000_005_000, false).events;
        let header = BatchHeader {
            accepted_ms: 1_790_000_005_000,
            backfill: None,
            verbatim: false,
            retry: None,
            skews: Vec::new(),
        };
        let taken = take(&mut events, &header, &["1".parse().unwrap()], &[Partition::of("1", 8)]);

        assert_eq!(Vec::from_iter(events.iter().map(|event| event.index)), [1]);
        let records = ChunkBatch::decode(&taken[0].1[0]).unwrap().records;
        let worlds = Vec::from_iter(records.iter().map(|record| record.world.as_ref().map(|world| world.as_str())));
        assert_eq!(worlds, [None, Some("new"), Some("7"), None]);
        assert!(records.iter().all(|record| record.chunk.time_ms == 1_790_000_005_000));
    }

    #[test]
    fn a_chunks_tick_dates_no_position() {
        let colors = spoor_terrain::encode_colors(&[0; 1024]);
        let position = r#"{"playerId":"ada","surface":"s","x":0,"y":0,"tick":1000}"#;
        let body =
            format!(r#"[{position},{{"type":"chunk","surface":"s","x":0,"y":0,"colors":"{colors}","tick":37000}}]"#);
        let events = parse(body.as_bytes(), Some(&"1".parse().unwrap()), 1_790_000_900_000, false).events;
        assert_eq!(Vec::from_iter(events.iter().map(|event| event.time_ms)), [1_790_000_900_000; 2]);
    }
}
