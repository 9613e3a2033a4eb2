//! Turns a body into the bus's messages, partition by partition. This is all of a request's work for the CPU.

use std::collections::BTreeMap;

use axum::{body::Bytes, http::StatusCode};
use spoor_bus::{BatchHeader, BatchWriter, Parts, fleet::Pulse};
use spoor_datasets::{DatasetRecord, Delivery, Twins};
use spoor_events::{Checked, Parsed, Recorded, Rejections, What, read};
use spoor_model::{Fingerprint, GameTime, InstanceId, Partition, Reach, Sample};
use spoor_privacy::Directives;
use spoor_runtime::Problem;

use crate::{
    body, clocks::Clocks, encoding::DecodeError, places::Places, request::Head, senders::pulses_of, terrain,
    withhold::withhold,
};

/// Every part of a batch repeats its skews, so the clocks of further instances go unreported.
const MAX_SKEWS: usize = 256;

/// A request that is ready to be published.
#[derive(Debug, Default)]
pub(crate) struct Batches {
    pub parts: Vec<(Partition, Parts)>,
    pub terrain: Vec<(Partition, Vec<Bytes>)>,
    pub instances: Vec<InstanceId>,
    /// What it shows of those instances' senders, unless it is a backfill.
    pub pulses: Vec<Pulse>,
    pub accepted: usize,
    /// Those of the accepted events that are in no part.
    pub untracked: u64,
    pub rejections: Rejections,
}

impl Batches {
    pub fn build(
        body: &[u8],
        head: &Head,
        clocks: &Clocks,
        places: &Places,
        directives: &Directives,
        partition_count: u16,
    ) -> Result<Self, Problem> {
        let text = match head.encoding.decode(body) {
            Ok(text) => text,
            Err(DecodeError::TooLarge) => return Err(body::too_large()),
            // With 415 a producer keeps its batch, so nothing is lost once it sends the header.
            Err(DecodeError::Undeclared(encoding)) => {
                let detail =
                    format!("the body is compressed with {encoding}; send Content-Encoding: {encoding} with it");
                return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
            }
            Err(DecodeError::Damaged(fault)) => {
                let mut nothing = Self::default();
                nothing.rejections.add(0, &fault);
                return Ok(nothing);
            }
        };
        let mut parsed = read(&text, head.instance.as_ref(), head.header.accepted_ms, head.header.verbatim);
        use_ids(&mut parsed, &head.ids);

        let mut header = head.header.clone();
        header.retry.iter_mut().for_each(|retry| retry.fingerprint = Some(fingerprint(&text, head, &parsed)));
        // Before any is withheld, or the answer would tell who is untracked.
        places.admit(&mut parsed, head.allowed.as_deref(), header.accepted_ms)?;
        let skews = clocks.correct(head, &parsed.instances, &mut parsed.events);
        let mut parsed = parsed.dated(head.header.accepted_ms);

        let untracked = withhold(&mut parsed, directives, head.estimated);
        let accepted = parsed.events.len() + untracked as usize;
        let Parsed { instances, mut events, rejections } = parsed;
        let pulses =
            if header.backfill.is_none() { pulses_of(&events, &skews, header.accepted_ms) } else { Vec::new() };
        let partitions: Vec<_> = instances.iter().map(|id| Partition::of(id.as_str(), partition_count)).collect();
        let terrain = terrain::take(&mut events, &header, &instances, &partitions);
        let (mut writers, mut twins) = (BTreeMap::new(), Twins::default());
        for event in events {
            let partition = partitions[event.instance];
            let writer = writers.entry(partition).or_insert_with(|| {
                let here = (0..instances.len()).filter(|number| partitions[*number] == partition);
                let skews = here.filter_map(|number| Some((instances[number].clone(), skews[number]?)));
                BatchWriter::new(&BatchHeader { skews: skews.take(MAX_SKEWS).collect(), ..header.clone() })
            });
            write(writer, instances[event.instance].as_str(), event, header.retry.is_some(), &mut twins);
        }
        let parts = writers.into_iter().map(|(partition, writer)| (partition, writer.finish())).collect();
        Ok(Self { parts, terrain, instances, pulses, accepted, untracked, rejections })
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let messages = self.parts.iter().flat_map(|(_, parts)| parts.messages());
        let messages = messages.chain(self.terrain.iter().flat_map(|(_, messages)| messages)).map(Bytes::len);
        messages.chain(self.rejections.listed.iter().map(|rejection| rejection.reason.len())).sum()
    }
}

/// It must be taken of the events as they were sent, since what is withheld or corrected may differ between attempts.
fn fingerprint(text: &[u8], head: &Head, Parsed { instances, events, .. }: &Parsed<'_>) -> Fingerprint {
    let mut digest = crc32fast::Hasher::new();
    for name in [head.instance.as_ref().map(|it| it.as_str()), head.header.backfill.as_ref().map(|it| it.as_str())] {
        digest.update(name.unwrap_or_default().as_bytes());
        digest.update(b"\n");
    }
    // A sender may date its ends as it sends them. The same ends under the same number must not close later sessions.
    let ends = events.iter().map(|event| match &event.what {
        What::SessionEnd { player, kind } => {
            Some(format!("{}\n{player}\n{}\n", instances[event.instance], *kind as u8))
        }
        _ => None,
    });
    digest.update(ends.collect::<Option<String>>().as_ref().map_or(text, String::as_bytes));
    let reach = events.iter().map(|event| Reach {
        time_ms: if event.dated { event.time_ms } else { 0 },
        tick: event.game_time.earliest(0).get(),
    });
    let reach = reach.fold(Reach::default(), Reach::union);
    Fingerprint { digest: digest.finalize(), reach, is_dated: events.iter().all(|event| event.dated) }
}

fn use_ids(parsed: &mut Parsed<'_>, ids: &BTreeMap<InstanceId, InstanceId>) {
    if ids.is_empty() {
        return;
    }
    let heartbeats = parsed.events.iter_mut().filter_map(|event| match &mut event.what {
        What::Heartbeat(heartbeat) => Some(&mut heartbeat.instance),
        _ => None,
    });
    for instance in parsed.instances.iter_mut().chain(heartbeats) {
        *instance = ids.get(instance).unwrap_or(instance).clone();
    }
}

fn write(writer: &mut BatchWriter, instance: &str, event: Checked<'_>, is_marked: bool, twins: &mut Twins) {
    let Checked { index, time_ms, game_time, dated, .. } = event;
    match event.what {
        What::Position { player, surface, kind, x, y } => {
            writer.position(index, instance, &player, &surface, kind, &Sample { time_ms, game_time, x, y });
        }
        What::SessionEnd { player, kind } => writer.session_end(index, instance, &player, kind, time_ms),
        What::InstanceStop => writer.instance_stop(index, instance, time_ms),
        What::Heartbeat(mut heartbeat) => {
            // It may have been dated back since it was read.
            heartbeat.time_ms = time_ms;
            writer.heartbeat(index, &heartbeat);
        }
        What::Record(record) => {
            let Recorded { dataset, surface, player, other, location, payload, .. } = *record;
            let mut record = DatasetRecord {
                time_ms,
                tick: if let GameTime::Tick(tick) = game_time { Some(tick) } else { None },
                location,
                player: player.and_then(|player| player.parse().ok()),
                other,
                payload: payload.into(),
                delivery: Delivery { is_dated_on_arrival: !dated && !is_marked, ..Delivery::default() },
            };
            twins.number((dataset, instance, &surface), &mut record);
            writer.record(index, dataset, instance, &surface, &record);
        }
        What::Chunk(_) => unreachable!("chunks are taken out first"),
    }
}

#[cfg(test)]
mod tests {
    use spoor_bus::batch::BatchDecoder;

    use super::*;
    use crate::encoding::Encoding;

    fn build(body: &str, encoding: Encoding) -> Batches {
        let header = BatchHeader {
            accepted_ms: 1_790_000_005_000,
            backfill: None,
            verbatim: false,
            retry: None,
            skews: Vec::new(),
        };
        let head = Head {
            instance: None,
            ids: BTreeMap::new(),
            allowed: None,
            encoding,
            header,
            clock_ahead_ms: None,
            estimated: false,
        };
        Batches::build(body.as_bytes(), &head, &Clocks::default(), &Places::new(8), &Directives::default(), 8).unwrap()
    }

    #[test]
    fn events_reach_their_instances_partition_with_their_index_in_the_request() {
        let body = r#"
            {"type":"heartbeat","instanceId":1,"tick":0}
            {"type":"instanceStop","instanceId":2}
            {"type":"sessionEnd","instanceId":3}
            {"playerId":"ada","instanceId":"1","surface":"nauvis","x":0,"y":0,"tick":60}"#;
        let batches = build(body, Encoding::Identity);
        assert_eq!((batches.accepted, batches.rejections.listed[0].index), (3, 2));

        let [(first, one), (second, two)] = &batches.parts[..] else { panic!("{batches:?}") };
        assert_eq!([*first, *second], ["1", "2"].map(|instance| Partition::of(instance, 8)));
        let [one, two] = [one, two].map(|parts| BatchDecoder::default().decode(&parts.messages()[0]).unwrap().records);
        assert_eq!([one[0].index, one[1].index, two[0].index], [0, 3, 1]);
        assert!(
            matches!(&one[0].event, spoor_bus::Event::Heartbeat(heartbeat) if heartbeat.time_ms == 1_790_000_004_000)
        );
    }

    #[test]
    fn a_body_that_cannot_be_inflated_is_one_rejected_event() {
        let batches = build("{}", Encoding::Gzip);
        assert_eq!((batches.accepted, batches.parts.len()), (0, 0));
        assert!(batches.rejections.listed[0].reason.starts_with("the body is not valid gzip"));
    }
}
