//! Markdown tables that also line up in a terminal.

/// The first column is aligned left, and the rest right.
pub(super) fn print<const N: usize>(headings: [&str; N], rows: &[[String; N]]) {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].len()).fold(headings[column].len(), usize::max)
    });
    let print_row = |cells: &[String; N]| {
        for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
            match column {
                0 => print!("| {cell:<width$} "),
                _ => print!("| {cell:>width$} "),
            }
        }
        println!("|");
    };
    println!();
    print_row(&headings.map(str::to_owned));
    print_row(&widths.map(|width| "-".repeat(width)));
    rows.iter().for_each(print_row);
    println!();
}

/// How many times as long ZooKeeper took, if it ran.
pub(super) fn ratio(java: Option<f64>, ours: f64) -> String {
    java.map_or("-".to_owned(), |seconds| format!("{:.1}x", seconds / ours))
}
