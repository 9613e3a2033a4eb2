//! The small numbers that stand for an instance's players in compact frames.
//!
//! A gap between two numbers would tell of someone whom the viewer is not shown. So each instance counts by itself, and
//! those whom everyone may see take the even numbers.

use spoor_model::Kind;

#[derive(Debug, Default)]
pub struct Numbers {
    /// A bit for each even number that is taken, and for each odd one.
    taken: [Vec<u64>; 2],
}

impl Numbers {
    /// The lowest that is free, since it takes the fewest bytes.
    pub fn take(&mut self, kind: Kind, concealed: bool) -> u32 {
        let parity = usize::from(concealed || kind != Kind::Player);
        let words = &mut self.taken[parity];
        let word = words.iter().position(|word| *word != u64::MAX).unwrap_or(words.len());
        if word == words.len() {
            words.push(0);
        }
        let bit = words[word].trailing_ones();
        words[word] |= 1 << bit;
        (word as u32 * u64::BITS + bit) * 2 + parity as u32
    }

    pub fn give_back(&mut self, number: u32) {
        let (parity, index) = (number % 2, number / 2);
        self.taken[parity as usize][(index / u64::BITS) as usize] &= !(1 << (index % u64::BITS));
    }
}
