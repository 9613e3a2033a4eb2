//! Names a file so that the server can tell when it is sent again: with other flags, grown, converted or corrected.

use std::collections::HashMap;

use anyhow::Result;
use jiff::tz::{self, TimeZone};
use ring::digest;
use spoor_model::{BackfillId, Likeness, SentFile};

use super::{
    args::Args,
    read::{Habits, Options, Row, RowStart},
    reading::Reading,
    source::{Excerpt, hex},
    stretch::Stretch,
    survey::Survey,
};

/// A beginning lasts until players have moved so often. Any two logs from one save may begin with the same stand.
const MOVES: u32 = 16;

pub fn backfill_id(args: &Args, survey: &Survey, reading: &Reading) -> Result<BackfillId> {
    let (mut digest, mut content) =
        (digest::Context::new(&digest::SHA256), Excerpt::new(&survey.file, 0..survey.length));
    while let chunk @ [_, ..] = content.chunk()? {
        digest.update(chunk);
    }
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let (beginning, opening, ticks) = (beginning(args, survey)?, reading.opening(), reading.ticks());
    let likeness = beginning.as_ref().map(|beginning| Likeness {
        beginning: &beginning[..12],
        opening: &opening,
        positions: reading.positions,
        ticks: ticks.as_deref(),
    });
    let file = SentFile { contents: &hex(digest.finish()), reading: &reading.hash(), likeness, name: &name };
    Ok(BackfillId::new(&file.to_string())?)
}

/// A hash of the first positions that have a clock, if there are any.
fn beginning(args: &Args, survey: &Survey) -> Result<Option<String>> {
    // One zone for all gives times as they are written. In the easternmost, none is refused for being in the future.
    let options = Options { zone: Some(TimeZone::fixed(tz::offset(14))), ..args.reading.clone() };
    let (mut digest, mut places, mut moves) = (digest::Context::new(&digest::SHA256), HashMap::new(), 0);
    let whole = Stretch { file: &survey.file, options: &options, from: RowStart::default(), to: survey.length };
    whole.scan(Habits::default().into(), |row| {
        if let Row::Candidate(entry) = row.guessed()
            && let (Ok(facts), Some(track), Some(place @ [x, y])) = (&entry.facts, entry.track(), entry.place())
            && (facts.tick.is_some() || facts.time_ms.is_some())
        {
            let (tick, time_ms) = (facts.tick.map_or(-1, |it| it.get() as i64), facts.time_ms.unwrap_or(-1));
            digest.update(format!("{} {x} {y} {tick} {time_ms}\n", track.player).as_bytes());
            moves += u32::from(places.insert(track, place).is_some_and(|last| last != place));
        }
        Ok(moves < MOVES)
    })?;
    Ok((!places.is_empty()).then(|| hex(digest.finish())))
}
