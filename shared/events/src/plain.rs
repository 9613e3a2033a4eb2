//! A short cut for events as programs write them: flat objects, with no escapes and no exponents.
//!
//! It reads what `position` does not, and still faster than serde_json. It gives up at anything
//! else, errors included, and the caller then has serde_json read the same text.

use super::fields::{Field, Fields, Value};

/// A whole number of this many digits, and ten to this power, are exact as floats. So their quotient is rounded right.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// A quote, and what the short cut does not take in a string.
const ENDS_STRING: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | ..b' ');
        byte += 1;
    }
    table
};

/// Reads the object at the start of `text` into `fields`, and returns what follows it.
#[inline]
pub(crate) fn read<'a>(text: &'a str, fields: &mut Fields<'a>) -> Option<&'a str> {
    let mut input = Input { text, at: 0 };
    input.expect(b'{')?;
    loop {
        let key = Field::from_key(input.string()?.as_bytes());
        input.expect(b':')?;
        let value = if input.peek() == b'"' { Value::Text(input.string()?.into()) } else { input.number()? };
        match key {
            Some(Field::PlayerData | Field::SessionData) => return None,
            Some(field) => fields.set(field, value),
            None => fields.has_other_keys = true,
        }
        if input.expect(b',').is_none() {
            fields.json = text.as_bytes().get(..=input.at)?;
            return (input.peek() == b'}').then(|| &text[input.at + 1..]);
        }
    }
}

struct Input<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Input<'a> {
    /// At the end it is 0, which nothing accepts.
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Python writes a space after each colon and comma.
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek() == byte).then_some(())?;
        self.at += 1;
        if self.peek() == b' ' {
            self.at += 1;
        }
        Some(())
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let rest = self.text.as_bytes().get(self.at..)?.strip_prefix(b"\"")?;
        let length = rest.iter().position(|byte| ENDS_STRING[usize::from(*byte)])?;
        let start = self.at + 1;
        self.at = start + length + 1;
        (rest[length] == b'"').then(|| &self.text[start..start + length])
    }

    fn number(&mut self) -> Option<Value<'a>> {
        let (start, negative) = (self.at, self.peek() == b'-');
        self.at += usize::from(negative);
        let (leading_zero, mut mantissa) = (self.peek() == b'0', 0);
        let whole = self.digits(&mut mantissa)?;
        if leading_zero && whole > 1 {
            return None;
        }
        if self.peek() != b'.' {
            // To serde_json, -0 is a float.
            let plain = whole <= EXACT_DIGITS && !(negative && mantissa == 0);
            return plain.then(|| Value::Integer(if negative { -mantissa } else { mantissa }));
        }
        self.at += 1;
        let decimals = self.digits(&mut mantissa)?;
        if whole + decimals > EXACT_DIGITS {
            return self.text[start..self.at].parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
        }
        let size = mantissa as f64 / POWERS_OF_TEN[decimals];
        Some(Value::Float(if negative { -size } else { size }))
    }

    /// Appends at least one digit to `number`, and tells how many. Past [`EXACT_DIGITS`] the number means nothing.
    fn digits(&mut self, number: &mut i64) -> Option<usize> {
        let start = self.at;
        while let digit @ b'0'..=b'9' = self.peek() {
            *number = number.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.at += 1;
        }
        (self.at > start).then_some(self.at - start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn both_ways(text: &str) -> Option<[String; 2]> {
        let mut fields = Fields::default();
        let length = text.len() - read(text, &mut fields)?.len();
        // As text, which tells -0 from 0.
        Some([format!("{:?}", Ok::<_, ()>((fields, length))), format!("{:?}", Fields::read(text.as_bytes()))])
    }

    #[test]
    fn usual_events_take_the_short_cut() {
        for event in [
            r#"{"playerId":"Zoë","instanceId":7,"x":-12.53515625,"y":0,"timeMs":1790000000250,"other":"a"}"#,
            r#"{"playerId": " ada", "x": 0.30000000000000004, "y": -0.0}"#,
        ] {
            let [short, long] = both_ways(event).unwrap();
            assert_eq!(short, long);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn whatever_it_reads_is_what_serde_json_reads(
            text in r#"\{ ?("(x|y|tick|type|player_data|é)": ?(-?[0-9]{0,20}(\.[0-9]{0,20})?(e3)?|-?[0-9]{1,3}\.[0-9]{1,9}|"[aé \\\t]{0,2}"|null)(, ?|,|,|)){1,3}\}?é?"#,
        ) {
            if let Some([short, long]) = both_ways(&text) {
                prop_assert_eq!(short, long);
            }
        }
    }
}
