use anyhow::Result;

use super::{Output, Push};

/// A longer cell pushes the rest of its own row aside, and leaves the other rows alone.
const WIDEST_COLUMN: usize = 72;
const GAP: &str = "  ";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

/// Aligned columns under headings. Users' text belongs in the last, where its width does no harm.
pub(crate) struct Table<const N: usize> {
    aligns: [Align; N],
    widths: [usize; N],
    /// The cells of the rows that have not been printed, one after the other.
    text: Vec<u8>,
    rows: Vec<[Cell; N]>,
}

#[derive(Clone, Copy)]
struct Cell {
    bytes: usize,
    /// They are not counted in the last column, which is never padded.
    chars: usize,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(columns: [(&str, Align); N]) -> Self {
        let aligns = columns.map(|(_, align)| align);
        let mut table = Table { aligns, widths: [0; N], text: Vec::new(), rows: Vec::new() };
        table.push(columns.map(|(heading, _)| heading.to_owned()));
        table
    }

    pub(crate) fn push(&mut self, row: [String; N]) {
        self.push_with(|column, cell| _ = cell.text(&row[column]));
    }

    /// Adds a row to a table of any length. Rows go out in batches, so a column may widen midway.
    pub(crate) fn stream(&mut self, row: [String; N], out: &mut Output) -> Result<()> {
        self.stream_with(|column, cell| _ = cell.text(&row[column]), out)
    }

    /// Like [`Table::stream`], with no allocation. `fill` appends the text of the column that it is given.
    pub(crate) fn stream_with(
        &mut self,
        fill: impl FnMut(usize, &mut Vec<u8>),
        out: &mut Output,
    ) -> Result<()> {
        const BATCH: usize = 1000;
        const LARGE_CELL: usize = 16 << 10;
        let row = self.push_with(fill);
        let is_due = self.rows.len() > BATCH || row.iter().any(|cell| cell.bytes > LARGE_CELL);
        if is_due { self.print(out) } else { Ok(()) }
    }

    /// Prints the rows that have not been printed.
    pub(crate) fn print(&mut self, out: &mut Output) -> Result<()> {
        let (text, mut start) = (&self.text, 0);
        let printed = self.rows.drain(..).try_for_each(|row| {
            out.line_with(|line| {
                let line_start = line.len();
                for ((cell, width), align) in row.iter().zip(self.widths).zip(self.aligns) {
                    let padding = width.saturating_sub(cell.chars);
                    let (left, right) = match align {
                        Align::Left => (0, padding),
                        Align::Right => (padding, 0),
                    };
                    line.resize(line.len() + left, b' ');
                    line.extend_from_slice(&text[start..start + cell.bytes]);
                    line.resize(line.len() + right, b' ');
                    line.text(GAP);
                    start += cell.bytes;
                }
                let length = match row[N - 1].bytes {
                    0 => String::from_utf8_lossy(&line[line_start..]).trim_end().len(),
                    _ => line.len() - line_start - GAP.len(),
                };
                line.truncate(line_start + length);
            })
        });
        self.text.clear();
        printed
    }

    fn push_with(&mut self, mut fill: impl FnMut(usize, &mut Vec<u8>)) -> [Cell; N] {
        let row = std::array::from_fn(|column| {
            let start = self.text.len();
            fill(column, &mut self.text);
            let text = &self.text[start..];
            let chars = match text {
                _ if column == N - 1 => 0,
                _ if text.is_ascii() => text.len(),
                _ => String::from_utf8_lossy(text).chars().count(),
            };
            self.widths[column] = chars.min(WIDEST_COLUMN).max(self.widths[column]);
            Cell { bytes: text.len(), chars }
        });
        self.rows.push(row);
        row
    }
}
