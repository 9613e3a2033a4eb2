//! Round trips, damage and the golden file.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use spoor_datasets::{DatasetRecord, Delivery, Location};
use spoor_model::{
    GameTime, MAX_COORDINATE, MAX_TIME_MS, Novelty, Reach, STORED_COORDINATES, Tick,
    wire::{DecodeError, seal},
};

use super::*;
use crate::Marks;

const NOW: i64 = 1_790_000_000_000;

fn header(sequence: u64) -> BatchHeader {
    let retry = Retry { producer: "host-1".parse().unwrap(), sequence, fingerprint: None };
    BatchHeader {
        accepted_ms: NOW,
        backfill: Some("recording".parse().unwrap()),
        verbatim: false,
        retry: Some(retry),
        skews: Vec::new(),
    }
}

fn mover(player: &str, kind: Kind) -> Mover {
    Mover { instance: "7".parse().unwrap(), player: player.parse().unwrap(), surface: "nauvis".parse().unwrap(), kind }
}

fn encode(batch: &Batch) -> Parts {
    let mut writer = BatchWriter::new(&batch.header);
    for Indexed { index, event } in &batch.records {
        match event {
            Event::Position { mover, sample } => {
                let Mover { instance, player, surface, kind } = &batch.movers[*mover];
                writer.position(*index, instance.as_str(), player.as_str(), surface.as_str(), *kind, sample);
            }
            Event::SessionEnd { instance, player, kind, time_ms } => {
                writer.session_end(*index, instance.as_str(), player.as_str(), *kind, *time_ms);
            }
            Event::InstanceStop { instance, time_ms } => writer.instance_stop(*index, instance.as_str(), *time_ms),
            Event::Erase(erasure) => writer.erase(erasure),
            Event::Dataset(_) => unreachable!("a test of its own writes these"),
            Event::Heartbeat(heartbeat) => writer.heartbeat(*index, heartbeat),
        }
    }
    writer.finish()
}

fn decode(message: &[u8]) -> Result<Batch, DecodeError> {
    BatchDecoder::default().decode(message)
}

fn positions(samples: impl IntoIterator<Item = Sample>) -> Batch {
    let records =
        (0..).zip(samples).map(|(index, sample)| Indexed { index, event: Event::Position { mover: 0, sample } });
    Batch { header: header(1), movers: vec![mover("ada", Kind::Player)], records: records.collect() }
}

/// What the golden file holds: every record type and every flag.
fn golden() -> Batch {
    let at =
        |mover, game_time, x| Event::Position { mover, sample: Sample { time_ms: NOW - 250, game_time, x, y: -3.25 } };
    let Mover { instance, player, .. } = mover("Zoë", Kind::Camera);
    let heartbeat = Heartbeat {
        instance: instance.clone(),
        time_ms: NOW,
        name: Some("Server 12".parse().unwrap()),
        world: Some("a81f".parse().unwrap()),
        online: Some(3),
        spool_age_ms: Some(0),
        dropped: Some(9),
        actions: false,
    };
    let events = [
        at(0, GameTime::Tick(Tick::saturating(216_015)), 12.5),
        at(1, GameTime::Second(3600), 0.1),
        at(0, GameTime::Unknown, -MAX_COORDINATE),
        Event::SessionEnd { instance: instance.clone(), player, kind: Kind::Camera, time_ms: NOW },
        Event::Heartbeat(Box::new(heartbeat)),
        Event::InstanceStop { instance, time_ms: NOW + 1 },
    ];
    let records = (0..).step_by(3).zip(events).map(|(index, event)| Indexed { index, event }).collect();
    Batch { header: header(u64::MAX), movers: vec![mover("ada", Kind::Player), mover("Zoë", Kind::Camera)], records }
}

fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let coordinate =
        || prop_oneof![-MAX_COORDINATE..MAX_COORDINATE, (-99_999..99_999).prop_map(|n| f64::from(n) / 256.0)];
    let game_time = prop_oneof![
        (0..=Tick::MAX.get()).prop_map(|tick| GameTime::Tick(Tick::saturating(tick))),
        any::<u32>().prop_map(GameTime::Second),
        Just(GameTime::Unknown),
    ];
    let sample = (0..=MAX_TIME_MS, game_time, coordinate(), coordinate());
    prop::collection::vec(sample.prop_map(|(time_ms, game_time, x, y)| Sample { time_ms, game_time, x, y }), 1..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn samples_come_back_exactly(samples in samples()) {
        let batch = positions(samples);
        prop_assert_eq!(decode(&encode(&batch).messages[0]), Ok(batch));
    }

    #[test]
    fn damage_is_refused_and_even_with_a_good_checksum_gives_only_sound_events(place: Index, flip in 1..=255_u8) {
        let mut message = encode(&golden()).messages[0].to_vec();
        let place = place.index(message.len());
        prop_assert!(decode(&message[..place]).is_err());
        message[place] ^= flip;
        prop_assert!(decode(&message).is_err());

        message.truncate(message.len() - 4);
        seal(&mut message);
        if let Ok(batch) = decode(&message) {
            for record in batch.records {
                if let Event::Position { mover, sample } = record.event {
                    prop_assert!(mover < batch.movers.len() && STORED_COORDINATES.contains(&sample.x) && sample.time_ms >= 0);
                }
            }
        }
    }
}

#[test]
fn the_golden_batch_of_version_1_opens() {
    assert_eq!(decode(include_bytes!("../../golden/v1.batch")), Ok(golden()));
    assert_eq!(decode(&encode(&golden()).messages[0]), Ok(golden()));
}

#[test]
fn a_batch_with_a_skew_has_a_version_that_stops_an_older_reader() {
    let skews = vec![("7".parse().unwrap(), spoor_model::Skew { ahead_ms: -90_000, is_corrected: true })];
    let batch = Batch { header: BatchHeader { skews, ..header(1) }, ..golden() };
    let message = &encode(&batch).messages[0];
    assert_eq!((message[4], decode(message)), (3, Ok(batch)));
}

#[test]
fn the_golden_bundle_of_version_2_opens() {
    let live = |sequence| Batch { header: BatchHeader { backfill: None, ..header(sequence) }, ..golden() };
    let (bundle, count) = Parts::bundle([encode(&live(1)), encode(&live(2))].iter());
    for message in [&bundle.messages[0], &include_bytes!("../../golden/v2.batch")[..]] {
        assert_eq!((BatchDecoder::default().decode_all(message), count), (Ok(vec![live(1), live(2)]), 2));
        assert!((0..message.len()).all(|length| BatchDecoder::default().decode_all(&message[..length]).is_err()));
    }
    let newer = BatchDecoder::default().decode_all(b"SPBT\x04anything");
    assert_eq!(newer, Err(DecodeError::newer_version(4, 3)));
}

#[test]
fn a_bundle_stays_within_a_message_and_a_lone_batch_stays_as_it_is() {
    let sample = Sample { time_ms: NOW, game_time: GameTime::Unknown, x: 0.1, y: 0.2 };
    let batch = positions(std::iter::repeat_n(sample, 10_000));
    let parts = encode(&Batch { header: BatchHeader { backfill: None, ..header(1) }, ..batch });
    let (bundle, count) = Parts::bundle(std::iter::repeat_n(&parts, 9));
    assert_eq!((count, bundle.messages[0].len() < 512 << 10), (2, true));
    assert_eq!(Parts::bundle([&parts].into_iter()).0.messages, parts.messages);
}

#[test]
fn a_heartbeat_that_records_actions_takes_version_3() {
    let mut batch = golden();
    for record in &mut batch.records {
        if let Event::Heartbeat(heartbeat) = &mut record.event {
            heartbeat.actions = true;
        }
    }
    let message = encode(&batch).messages.remove(0);
    assert_eq!((message[4], decode(&message)), (3, Ok(batch)));
}

#[test]
fn a_newer_batch_is_told_from_a_damaged_one() {
    assert_eq!(decode(b"SPBT\x04anything"), Err(DecodeError::newer_version(4, 3)));
}

#[test]
fn the_golden_batch_of_version_3_opens_and_an_unknown_dataset_or_record_asks_for_an_upgrade() {
    let (mut header, reach) = (header(1), Reach { time_ms: NOW, tick: 60 });
    header.retry.as_mut().unwrap().fingerprint = Some(Fingerprint { digest: 7, reach, is_dated: true });
    let mut writer = BatchWriter::new(&header);
    let record = DatasetRecord {
        time_ms: NOW,
        tick: Tick::new(60),
        location: Location::new([1.5, -2.0], Some([0.0, -3.0, 4.0, 5.25])).ok(),
        player: "ada".parse().ok(),
        other: None,
        payload: b"payload"[..].into(),
        delivery: Delivery {
            backfill: header.backfill.as_ref().map(|id| spoor_model::BackfillKey::of(id, &"7".parse().unwrap())),
            twin: 2,
            is_dated_on_arrival: true,
        },
    };
    writer.record(0, DatasetId::named("waypoints").unwrap(), "7", "nauvis", &record);
    let message = writer.finish().messages.remove(0);
    assert!(matches!(&decode(&message).unwrap().records[0].event, Event::Dataset(it) if it.record == record));
    assert_eq!(message, include_bytes!("../../golden/v3.batch")[..]);
    let batch = decode(&message).unwrap();
    assert_eq!(batch.records[0].subject(&[]).unwrap().player, Some(&"ada".parse().unwrap()));
    assert_eq!((&batch.header, batch.unseen(Novelty::Doubtful).len()), (&header, 0));

    let name = message.windows(9).position(|bytes| bytes == b"waypoints").unwrap();
    let tag = BatchWriter::new(&header).preamble.len();
    for (place, byte) in [(name, b'x'), (tag, 7)] {
        let mut changed = message[..message.len() - 4].to_vec();
        changed[place] = byte;
        spoor_model::wire::seal(&mut changed);
        assert!(matches!(decode(&changed), Err(DecodeError::Newer(_))), "{:?}", decode(&changed));
    }
}

#[test]
fn a_large_request_goes_in_parts_of_which_a_retry_adds_only_the_missing() {
    let sample = Sample { time_ms: NOW, game_time: GameTime::Unknown, x: 0.1, y: 0.2 };
    let batch = positions(std::iter::repeat_n(sample, 60_000));
    let messages = encode(&batch).messages;
    assert!(messages.len() > 3 && messages.iter().all(|message| message.len() < 300_000));

    let parts: Vec<_> = messages.iter().map(|message| decode(message).unwrap()).collect();
    let mut marks = Marks::default();
    let admitted: Vec<_> =
        parts[..2].iter().chain(&parts).flat_map(|part| part.unseen(marks.admit(part)).to_vec()).collect();
    assert_eq!(admitted, batch.records);
}
