use std::time::{Duration, Instant};

use indicatif::ProgressStyle;

/// Quick work shows no bar, which would only flicker.
const QUIET_FOR: Duration = Duration::from_millis(300);

/// A bar on stderr, if that is a terminal. It is erased when dropped.
pub(crate) struct ProgressBar {
    started: Instant,
    template: &'static str,
    bar: Option<indicatif::ProgressBar>,
}

impl ProgressBar {
    pub(crate) fn new() -> ProgressBar {
        let template = "{msg:18} {wide_bar} {bytes} of {total_bytes}";
        ProgressBar { started: Instant::now(), template, bar: None }
    }

    /// One that counts things, and not bytes.
    pub(crate) fn of_items() -> ProgressBar {
        ProgressBar { template: "{msg:18} {wide_bar} {human_pos} of {human_len}", ..Self::new() }
    }

    /// Shows that `done` of `total` have been through `task`.
    pub(crate) fn show(&mut self, task: &'static str, done: u64, total: u64) {
        if self.started.elapsed() < QUIET_FOR {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(self.template);
            indicatif::ProgressBar::new(total)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        if bar.message() != task || bar.length() != Some(total) {
            bar.set_message(task);
            bar.set_length(total);
        }
        bar.set_position(done);
    }
}
