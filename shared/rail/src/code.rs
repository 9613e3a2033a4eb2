//! The path code: `0` for straight, `10` for left and `11` for right, with the first move in the highest bit.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{Geometry, Line, Move, RailEnd, ends::EDGE};

impl Line {
    /// The path code, in base64. With the geometry, the start and the count of pieces, it is the whole line.
    pub fn code(&self) -> String {
        let bits = Vec::from_iter(self.moves.iter().flat_map(|turn| match turn {
            Move::Straight => &[0][..],
            Move::Left => &[1, 0],
            Move::Right => &[1, 1],
        }));
        let byte = |bits: &[&u8]| bits.iter().zip((0..8).rev()).fold(0, |byte, (&bit, place)| byte | bit << place);
        BASE64_STANDARD.encode(Vec::from_iter(bits.chunks(8).map(byte)))
    }

    /// The inverse of [`Self::code`]. It needs no search.
    pub fn from_code(geometry: &'static Geometry, start: RailEnd, pieces: usize, code: &str) -> Result<Self, String> {
        // Snapping may move an end one tile past the edge.
        if !geometry.is_on_grid(start) || start.x.unsigned_abs().max(start.y.unsigned_abs()) > EDGE as u32 + 1 {
            return Err(format!("no rail can start at {start}"));
        }
        let bytes = BASE64_STANDARD.decode(code).map_err(|_| "the path code is not base64")?;
        let mut bits = bytes.iter().flat_map(|byte| (0..8).rev().map(move |place| byte >> place & 1 == 1));
        let wrong_count = || format!("the path code does not hold exactly {pieces} pieces");
        let mut bit = || bits.next().ok_or_else(wrong_count);
        let (mut moves, mut at) = (Vec::new(), start);
        for _ in 0..pieces {
            let turn = if bit()? { [Move::Left, Move::Right][usize::from(bit()?)] } else { Move::Straight };
            let no_such_piece = || format!("the path code turns at {at}, in a way that these rails cannot");
            at = geometry.piece(at, turn).ok_or_else(no_such_piece)?.end(at);
            moves.push(turn);
        }
        let is_padding = bits.enumerate().all(|(place, bit)| place < 7 && !bit);
        is_padding.then_some(Self { geometry, start, moves }).ok_or_else(wrong_count)
    }
}
