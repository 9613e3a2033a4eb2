//! A square of 32 pixels, and the change from one state of it to the next. At level 0 it is a chunk.

pub const SIDE: usize = 32;
pub const PIXELS: usize = SIDE * SIDE;

/// Row by row. A pixel has a byte each for blue, green and red, and then its flags, so that four of them can be added
/// up at once. One that is uncharted is 0.
pub type Cell = [u32; PIXELS];

/// A cell three levels up, where it is four pixels wide.
pub type Thumbnail = [u32; 16];

pub const BLANK: Cell = [0; PIXELS];
pub const COLOR: u32 = 0x001f_3f1f;
pub const CHARTED: u32 = 1 << 24;
pub const BLOCKED: u32 = 1 << 28;
/// In a cell's first pixel: its chunk came without a mask, so what is blocked is taken over from the state before.
pub const MASKLESS: u32 = 1 << 29;

/// What a stroke does to the pixels under it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    /// Replaces them. The game's own colours are few.
    Set,
    /// Is added to them. Means are many, but they move in small steps.
    Add,
}

pub fn pixel(color: u16, is_blocked: bool) -> u32 {
    let color = u32::from(color);
    color & 31 | (color >> 5 & 63) << 8 | color >> 11 << 16 | CHARTED | if is_blocked { BLOCKED } else { 0 }
}

/// In RGB565.
pub fn color(pixel: u32) -> u16 {
    (pixel & 31 | (pixel >> 8 & 63) << 5 | (pixel >> 16 & 31) << 11) as u16
}

pub fn is_maskless(cell: &Cell) -> bool {
    cell[0] & MASKLESS != 0
}

/// A cell with the blocked pixels of another.
pub fn masked(cell: &Cell, other: &Cell) -> Cell {
    std::array::from_fn(|at| cell[at] & !BLOCKED | other[at] & BLOCKED)
}

/// The cell `levels` up, at the start of the result. A pixel is the mean of those of its four that are charted, so a
/// thin edge never fades, and however far out one zooms, something is left.
pub fn shrunk(cell: &Cell, levels: u8) -> [u32; PIXELS / 4] {
    let mut small = halved::<SIDE>(cell);
    if levels > 1 {
        small = halved::<{ SIDE / 2 }>(&small);
    }
    if levels > 2 {
        small = halved::<{ SIDE / 4 }>(&small);
    }
    small
}

pub fn thumbnail(cell: &Cell) -> Thumbnail {
    let small = shrunk(cell, 3);
    std::array::from_fn(|pixel| small[pixel])
}

fn halved<const WIDTH: usize>(pixels: &[u32]) -> [u32; PIXELS / 4] {
    let (mut small, rows) = ([0_u32; PIXELS / 4], pixels[..WIDTH * WIDTH].as_chunks::<WIDTH>().0);
    let sums = &mut small[..WIDTH * WIDTH / 4];
    for (sums, [upper, lower]) in sums.chunks_exact_mut(WIDTH / 2).zip(rows.as_chunks().0) {
        for (x, sum) in sums.iter_mut().enumerate() {
            *sum =
                upper[2 * x].wrapping_add(upper[2 * x + 1]).wrapping_add(lower[2 * x]).wrapping_add(lower[2 * x + 1]);
        }
    }
    if sums.iter().fold(u32::MAX, |all, sum| all & sum) & (4 * CHARTED) != 0 {
        sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(0x0002_0202) >> 2 & COLOR | CHARTED);
    } else {
        for sum in sums.iter_mut().filter(|sum| **sum >> 24 & 7 != 0) {
            let count = *sum >> 24 & 7;
            let mean = |shift: u32| (((*sum >> shift & 255) + count / 2) / count) << shift;
            *sum = mean(0) | mean(8) | mean(16) | CHARTED;
        }
    }
    small
}

/// Applies a change, which is either all of a cell's pixels, or strokes. A stroke is a rectangle in two words. The
/// first has five bits each for its column, its row, its width less one and its height less one. The second is its ink.
#[inline]
pub fn apply(cell: &mut Cell, change: &[u32], ink: Ink) {
    if change.len() == PIXELS {
        return cell.copy_from_slice(change);
    }
    for &[shape, value] in change.as_chunks().0 {
        let paint = |pixel: u32| if ink == Ink::Set { value } else { pixel.wrapping_add(value) };
        let (corner, width, height) =
            (shape as usize % PIXELS, (shape >> 10 & 31) + 1, (shape >> 15 & 31) as usize + 1);
        // Most strokes are narrow. Painting those through a mask spares the processor a guess at each one's width.
        let masks = [0, 1, 2, 3].map(|column| u32::from(column < width).wrapping_neg());
        for row in 0..height {
            let pixels = &mut cell[(corner + row * SIDE) % PIXELS..];
            match pixels.first_chunk_mut::<4>().filter(|_| width <= 4) {
                Some(four) => *four = std::array::from_fn(|x| paint(four[x]) & masks[x] | four[x] & !masks[x]),
                None => pixels.iter_mut().take(width as usize).for_each(|pixel| *pixel = paint(*pixel)),
            }
        }
    }
}

/// The change that [`apply`] needs to make `new` of `old`.
pub fn difference(old: &Cell, new: &Cell, ink: Ink) -> Vec<u32> {
    // Past this many strokes, the whole cell takes less room.
    let most = match ink {
        Ink::Set if old[0] == 0 => 4,
        Ink::Set => 128,
        Ink::Add => 384,
    };
    let (old_rows, new_rows) = (old.as_chunks::<SIDE>().0, new.as_chunks::<SIDE>().0);
    let mut left: [u32; SIDE] = std::array::from_fn(|y| match (&old_rows[y], &new_rows[y]) {
        (old, new) if old == new => 0,
        (old, new) => (0..SIDE).fold(0, |bits, x| bits | u32::from(old[x] != new[x]) << x),
    });
    let value_at = |x: usize, y: usize| match ink {
        Ink::Set => new_rows[y][x],
        Ink::Add => new_rows[y][x].wrapping_sub(old_rows[y][x]),
    };
    let mut strokes = Vec::new();
    for top in 0..SIDE {
        while left[top] != 0 {
            if strokes.len() == 2 * most {
                return new.to_vec();
            }
            let first = left[top].trailing_zeros() as usize;
            let value = value_at(first, top);
            let fits = |x: usize, y: usize| left[y] >> x & 1 == 1 && value_at(x, y) == value;
            let width = (first..SIDE).take_while(|x| fits(*x, top)).count();
            let height = (top..SIDE).take_while(|y| (first..first + width).all(|x| fits(x, *y))).count();
            left[top..top + height].iter_mut().for_each(|bits| *bits &= !(u32::MAX >> (SIDE - width) << first));
            strokes.extend([(first | top << 5 | (width - 1) << 10 | (height - 1) << 15) as u32, value]);
        }
    }
    strokes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_difference_leads_from_one_state_to_the_other(
            spots in prop::collection::vec((0..PIXELS, 1..70_usize, 0..3_u16), 0..200),
        ) {
            let (old, mut new) = ([pixel(1, true); PIXELS], [pixel(1, true); PIXELS]);
            for (first, count, color) in spots {
                new.iter_mut().skip(first).take(count).for_each(|spot| *spot = pixel(color, color == 2));
            }
            for ink in [Ink::Set, Ink::Add] {
                let mut cell = old;
                apply(&mut cell, &difference(&old, &new, ink), ink);
                prop_assert!(cell == new);
            }
        }
    }

    #[test]
    fn a_mean_is_of_the_charted_pixels_and_of_each_channel_apart() {
        let mut cell = BLANK;
        (cell[0], cell[33]) = (pixel(0xf800, true), pixel(0x001f, false));
        assert_eq!(thumbnail(&cell)[..2], [pixel(16 << 11 | 16, false), 0]);
        assert_eq!(thumbnail(&[pixel(0xffff, true); PIXELS]), [pixel(0xffff, false); 16]);
    }
}
