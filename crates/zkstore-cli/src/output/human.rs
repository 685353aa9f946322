//! Quantities as people read them.

use std::fmt;

/// A number of bytes, such as `512 B` or `1.5 MiB`. It honours width and alignment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size(pub(crate) u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        match self.0.checked_ilog(1024).unwrap_or(0) {
            0 => f.pad(&format!("{} B", self.0)),
            power => f.pad(&format!(
                "{:.1} {}",
                self.0 as f64 / 1024f64.powi(power as i32),
                UNITS[power as usize]
            )),
        }
    }
}
