//! Aligned tables, and text that cannot take over a terminal.

use comfy_table::{CellAlignment, Table, presets};
pub use spoor_client::output::safe;

/// Rows under headings, with two spaces between columns. Those that are named in `numbers` are aligned to the right.
/// Every cell is made [`safe`].
pub fn table<const N: usize>(headings: [&str; N], numbers: &[&str], rows: impl Iterator<Item = [String; N]>) -> String {
    table_without(&[], headings, numbers, rows)
}

/// The same without the columns that are named in `unwanted`.
pub fn table_without<const N: usize>(
    unwanted: &[&str],
    headings: [&str; N],
    numbers: &[&str],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let shown = Vec::from_iter((0..N).filter(|column| !unwanted.contains(&headings[*column])));
    let headings = Vec::from_iter(shown.iter().map(|column| headings[*column]));
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(&headings);
    table.add_rows(rows.map(|row| Vec::from_iter(shown.iter().map(|column| safe(&row[*column])))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if numbers.contains(&heading) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_on_a_screen() {
        let rows = [["工場長", "5"], ["ada", "120"]].map(|row| row.map(String::from));
        let table = table(["WHO", "N"], &["N"], rows.into_iter());
        assert_eq!(table, "WHO       N\n工場長    5\nada     120");
    }

    #[test]
    fn only_what_would_mislead_is_escaped() {
        assert_eq!(safe("Zoe\u{308}'s \"工場\""), "Zoe\u{308}'s \"工場\"");
        assert_eq!(safe("a\u{202e}b\u{200b}\u{1b}[2J\n"), r"a\u{202e}b\u{200b}\u{1b}[2J\n");
    }
}
