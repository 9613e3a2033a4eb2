//! The three records of `.positions`. Everything is big-endian, and a file is nothing but records.

use serde::Serialize;
use spoor_model::{
    Point,
    wire::{Cursor, DecodeError},
};

/// One record. Names are borrowed from the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Record<'a> {
    /// Type 0.
    Position {
        /// Unix seconds.
        t_sec: u32,
        /// Game seconds.
        sec: u32,
        /// Whole tiles, within 24 bits.
        x: i32,
        /// Whole tiles, within 24 bits.
        y: i32,
        /// The number that a [`Record::SessionStart`] gave the player.
        player_id: u16,
    },
    /// Type 1.
    SessionStart {
        /// Unix milliseconds modulo 2³².
        t_ms: u32,
        /// The player's number in this file, from 1.
        player_id: u16,
        /// At most 255 bytes.
        name: &'a str,
    },
    /// Type 2.
    SessionEnd {
        /// Unix milliseconds modulo 2³².
        t_ms: u32,
        /// The player's number in this file.
        player_id: u16,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the record at byte {offset} is damaged: {cause}")]
pub struct RecordError {
    pub offset: usize,
    pub cause: DecodeError,
}

impl<'a> Record<'a> {
    /// A point, reduced to whole tiles and whole seconds.
    pub fn position(point: &Point, player_id: u16) -> Self {
        let [x, y] = point.tile();
        Self::Position { t_sec: (point.time_ms / 1000) as u32, sec: point.tick.second(), x, y, player_id }
    }

    pub fn player_id(&self) -> u16 {
        let (Self::Position { player_id, .. }
        | Self::SessionStart { player_id, .. }
        | Self::SessionEnd { player_id, .. }) = self;
        *player_id
    }

    /// The same record under another number.
    #[must_use]
    pub fn renumbered(mut self, id: u16) -> Self {
        let (Self::Position { player_id, .. }
        | Self::SessionStart { player_id, .. }
        | Self::SessionEnd { player_id, .. }) = &mut self;
        *player_id = id;
        self
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Position { t_sec, sec, x, y, player_id } => {
                out.push(0);
                out.extend_from_slice(&t_sec.to_be_bytes());
                out.extend_from_slice(&sec.to_be_bytes());
                out.extend_from_slice(&x.to_be_bytes()[1..]);
                out.extend_from_slice(&y.to_be_bytes()[1..]);
                out.extend_from_slice(&player_id.to_be_bytes());
            }
            Self::SessionStart { t_ms, player_id, name } => {
                // A longer name would make the rest of the file unreadable.
                let name = &name[..name.floor_char_boundary(usize::from(u8::MAX))];
                out.push(1);
                out.extend_from_slice(&t_ms.to_be_bytes());
                out.extend_from_slice(&player_id.to_be_bytes());
                out.push(name.len() as u8);
                out.extend_from_slice(name.as_bytes());
            }
            Self::SessionEnd { t_ms, player_id } => {
                out.push(2);
                out.extend_from_slice(&t_ms.to_be_bytes());
                out.extend_from_slice(&player_id.to_be_bytes());
            }
        }
    }

    pub fn read(input: &mut Cursor<'a>) -> Result<Self, DecodeError> {
        let i24 = |[a, b, c]: [u8; 3]| i32::from_be_bytes([a, b, c, 0]) >> 8;
        Ok(match input.byte()? {
            0 => Self::Position {
                t_sec: u32::from_be_bytes(input.array()?),
                sec: u32::from_be_bytes(input.array()?),
                x: i24(input.array()?),
                y: i24(input.array()?),
                player_id: u16::from_be_bytes(input.array()?),
            },
            1 => {
                let (t_ms, player_id) = (u32::from_be_bytes(input.array()?), u16::from_be_bytes(input.array()?));
                let length = input.byte()?;
                let name = std::str::from_utf8(input.take(length.into())?);
                Self::SessionStart {
                    t_ms,
                    player_id,
                    name: name.map_err(|_| DecodeError::damaged("its name is not UTF-8"))?,
                }
            }
            2 => Self::SessionEnd {
                t_ms: u32::from_be_bytes(input.array()?),
                player_id: u16::from_be_bytes(input.array()?),
            },
            other => return Err(DecodeError::damaged(format_args!("there is no record type {other}"))),
        })
    }
}

/// The records of a file, up to and including the first error.
pub fn decode(file: &[u8]) -> impl Iterator<Item = Result<Record<'_>, RecordError>> + Clone {
    let mut input = Cursor::new(file);
    std::iter::from_fn(move || {
        let offset = file.len() - input.rest().len();
        let record = (offset < file.len()).then(|| Record::read(&mut input))?;
        Some(record.map_err(|cause| {
            input = Cursor::new(&[]);
            RecordError { offset, cause }
        }))
    })
}

pub fn encode<'a>(records: impl IntoIterator<Item = Record<'a>>) -> Vec<u8> {
    let mut out = Vec::new();
    records.into_iter().for_each(|record| record.write(&mut out));
    out
}
