//! Divides an action's things among the cells that its area covers.

/// Each cell of `side` tiles that gets any, with its number of things.
///
/// The things are dealt out evenly along the rows, so none is lost to rounding, and a vast area with a few things in it
/// takes only as many steps as it has things.
pub fn spread([left, top, right, bottom]: [f64; 4], count: u32, side: u32) -> impl Iterator<Item = ([i32; 2], u32)> {
    let (all, side, mut dealt) = (f64::from(count), f64::from(side), 0);
    std::iter::from_fn(move || {
        // Shares are of the area, in the order of reading.
        let share = Some((f64::from(dealt) + 0.5) / all).filter(|_| dealt < count)?;
        let (row, [above, below]) = cell_at([top, bottom], share, side);
        let (column, [_, beyond]) = cell_at([left, right], (share - above) / (below - above), side);
        let so_far = ((above + (below - above) * beyond) * all - 0.5).ceil() as u32;
        let own = so_far.clamp(dealt + 1, count) - dealt;
        dealt += own;
        Some(([column, row], own))
    })
}

/// The cell at a share of the way between two edges, and the shares at which it begins and ends.
fn cell_at([low, high]: [f64; 2], share: f64, side: f64) -> (i32, [f64; 2]) {
    let cell = ((low + (high - low) * share) / side).floor();
    let share_at = |edge: f64| ((edge * side - low) / (high - low)).clamp(0.0, 1.0);
    (cell as i32, if low < high { [share_at(cell), share_at(cell + 1.0)] } else { [0.0, 1.0] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_get_things_by_their_shares_and_none_is_lost() {
        let cells = |area, count| Vec::from_iter(spread(area, count, 10));
        assert_eq!(cells([-5.0, 0.0, 20.0, 10.0], 50), [([-1, 0], 10), ([0, 0], 20), ([1, 0], 20)]);
        assert_eq!(cells([10.0, -10.0, 10.0, 10.0], 4), [([1, -1], 2), ([1, 0], 2)]);
        assert_eq!(cells([-0.5, 10.0, -0.5, 10.0], 7), [([-1, 1], 7)]);
        for count in [1, 3, 1000] {
            assert_eq!(cells([-8e6, -33.3, 8e6, 71.0], count).iter().map(|(_, own)| own).sum::<u32>(), count);
        }
    }
}
