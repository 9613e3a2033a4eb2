//! The shortest cut, for nearly all of the traffic: a position as our own senders write it.
//!
//! That is the API's own keys in any order, each once, with no spaces and no escapes. It gives up at anything else, and
//! the caller then reads the same text the long way. Strings and digits are scanned eight bytes at a time.

use spoor_model::Kind;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = ONES * 0x80;
const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Its values are not yet held to their limits, but its names have no control character.
#[derive(Debug, Default)]
pub(crate) struct Position<'a> {
    pub instance: Option<&'a str>,
    pub player: Option<&'a str>,
    pub surface: Option<&'a str>,
    pub kind: Option<Kind>,
    pub x: Option<f64>,
    pub y: Option<f64>,
    pub tick: Option<u64>,
    pub time_ms: Option<u64>,
}

/// Reads the object at the start of `text`, and returns it with what follows.
#[inline(always)]
pub(crate) fn read(text: &str) -> Option<(Position<'_>, &str)> {
    let (mut input, mut position) = (Input { text, at: 0 }, Position::default());
    input.skip(b"{").then_some(())?;
    loop {
        let is_repeated = if input.skip(b"\"x\":") {
            position.x.replace(input.decimal()?).is_some()
        } else if input.skip(b"\"y\":") {
            position.y.replace(input.decimal()?).is_some()
        } else if input.skip(b"\"tick\":") {
            position.tick.replace(input.whole()?).is_some()
        } else if input.skip(b"\"timeMs\":") {
            position.time_ms.replace(input.whole()?).is_some()
        } else if input.skip(b"\"playerId\":\"") {
            position.player.replace(input.string()?).is_some()
        } else if input.skip(b"\"surface\":\"") {
            position.surface.replace(input.string()?).is_some()
        } else if input.skip(b"\"instanceId\":\"") {
            position.instance.replace(input.string()?).is_some()
        } else if input.skip(b"\"kind\":\"player\"") {
            position.kind.replace(Kind::Player).is_some()
        } else if input.skip(b"\"kind\":\"camera\"") {
            position.kind.replace(Kind::Camera).is_some()
        } else {
            return None;
        };
        if is_repeated {
            return None;
        }
        if !input.skip(b",") {
            return input.skip(b"}").then(|| (position, &text[input.at..]));
        }
    }
}

struct Input<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Input<'a> {
    #[inline(always)]
    fn skip<const N: usize>(&mut self, expected: &[u8; N]) -> bool {
        let is_there = self.rest().first_chunk() == Some(expected);
        self.at += if is_there { N } else { 0 };
        is_there
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The next eight bytes, with the first lowest. Past the end they are 0, which nothing accepts.
    #[inline(always)]
    fn word(&self) -> u64 {
        match self.rest().first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => self.rest().iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
        }
    }

    /// The rest of a string whose opening quote has been read.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let start = self.at;
        loop {
            // A borrow can mark a byte wrongly, but only after one that is marked rightly.
            let word = self.word();
            let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            // In UTF-8, the control characters past ASCII begin with 0xC2.
            let marks = (below(word, b' ') | equal(b'"') | equal(b'\\') | equal(0x7F) | equal(0xC2)) & HIGH_BITS;
            self.at += marks.trailing_zeros() as usize / 8;
            if marks != 0 {
                let string = self.text.get(start..self.at);
                return string.filter(|_| self.skip(b"\""));
            }
        }
    }

    /// Up to eight digits, and how many they are.
    #[inline(always)]
    fn digits(&mut self) -> (u64, usize) {
        let values = self.word() ^ (ONES * u64::from(b'0'));
        let count = ((values | values.wrapping_add(ONES * (0x80 - 10))) & HIGH_BITS).trailing_zeros() as usize / 8;
        self.at += count;
        // The shift leaves zeros in front. Then neighbours are joined into pairs, fours and the whole.
        let singles = values.unbounded_shl(64 - 8 * count as u32);
        let pairs = singles.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
        let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
        (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count)
    }

    /// Up to eight digits, as JSON allows them at the start of a number.
    #[inline(always)]
    fn first_digits(&mut self) -> Option<(u64, usize)> {
        let has_leading_zero = self.rest().first() == Some(&b'0');
        Some(self.digits()).filter(|(_, count)| *count == 1 || *count > 1 && !has_leading_zero)
    }

    /// Of a longer number it leaves a digit, at which the caller gives up.
    #[inline(always)]
    fn whole(&mut self) -> Option<u64> {
        let (high, count) = self.first_digits()?;
        let (low, count) = if count == 8 { self.digits() } else { (0, 0) };
        Some(high * POWERS_OF_TEN[count] + low)
    }

    /// Likewise. With up to 15 digits, both sides of the division are exact, and so the quotient is rounded right.
    #[inline(always)]
    fn decimal(&mut self) -> Option<f64> {
        let is_negative = self.rest().first() == Some(&b'-');
        self.at += usize::from(is_negative);
        let (whole, _) = self.first_digits().filter(|(_, count)| *count < 8)?;
        let (fraction, count) =
            if self.skip(b".") { Some(self.digits()).filter(|(_, count)| *count > 0)? } else { (0, 0) };
        let size = (whole * POWERS_OF_TEN[count] + fraction) as i64 as f64 / POWERS_OF_TEN[count] as i64 as f64;
        Some(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use crate::{check::Checker, fields::Fields};

    const NOW: i64 = 1_790_000_000_000;

    /// As text, which tells -0 from 0.
    fn both_ways(text: &str) -> Option<[String; 2]> {
        let default = "default".parse().unwrap();
        let [mut short, mut long] = [(); 2].map(|()| Checker::new(Some(&default), NOW, false));
        let (position, after) = super::read(text)?;
        let event = short.position(3, &position)?;
        let (mut fields, length) = Fields::read(text.as_bytes()).unwrap();
        Some([
            format!("{:?}", (event, short.instances, text.len() - after.len())),
            format!("{:?}", (long.check(3, &mut fields).unwrap(), long.instances, length)),
        ])
    }

    #[test]
    fn the_plugins_positions_take_the_shortest_cut() {
        for event in [
            r#"{"playerId":"Zoë","kind":"camera","surface":"platform-12","x":-12.53515625,"y":0,"tick":216015,"instanceId":"7","timeMs":1790000000250}"#,
            r#"{"surface":"nauvis","playerId":"12345678","y":-0,"x":8388606.99609375}"#,
        ] {
            let [short, long] = both_ways(event).unwrap();
            assert_eq!(short, long);
        }
    }

    #[test]
    fn it_takes_nothing_past_a_limit() {
        let long = |field, bytes| format!(r#""{field}":"{}","x":0"#, "a".repeat(bytes));
        let rest = [r#""x":8388607.5"#, r#""x":0,"tick":257698037760"#, r#""x":0,"timeMs":1790003600001"#];
        for rest in rest.map(String::from).into_iter().chain([long("instanceId", 65)]) {
            assert_eq!(both_ways(&format!(r#"{{"playerId":"a","surface":"b","y":0,{rest}}}"#)), None, "{rest}");
        }
        for (field, other) in [("playerId", "surface"), ("surface", "playerId")] {
            let taken =
                [0, 1, 255, 256].map(|bytes| both_ways(&format!(r#"{{"{other}":"a","y":0,{}}}"#, long(field, bytes))));
            assert_eq!(taken.map(|it| it.is_some()), [false, true, true, false]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn whatever_it_takes_is_what_the_long_way_gives(
            player in r#"[a!#é ]{0,18}[aaaé\\"\t\x7f\u{85}\u{a3}]?"#,
            x in r"-?[0-9]{0,8}(\.[0-9]{0,9})?|-?[1-9][0-9]{0,5}\.[0-9]{1,8}|1[e/:é]3",
            more in r#"(,"(tick|timeMs)":(-?[0-9]{0,18}|178[0-9]{10}|1\.5)|,"kind":"(player|camera|)"|,"instanceId":"7?"|,"y":2){0,2}"#,
            end in r"\}|\}\n\{ {8}|\}é|",
        ) {
            if let Some([short, long]) = both_ways(&format!(r#"{{"playerId":"{player}","surface":"s","y":1,"x":{x}{more}{end}"#)) {
                prop_assert_eq!(short, long);
            }
        }
    }
}
