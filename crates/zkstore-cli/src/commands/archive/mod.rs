//! `zkstore archive`, and what `check` and `files` say of an archive.

mod check;

mod files;

use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::Args;
use zkstore::archive::{
    Archive, Event, Follower, Format, Keeper, Notice, Options, Settings, Shipper, Sse, Timeline,
};
use zkstore::fs::Layout;

use crate::args::{LimitArgs, SourceArgs, duration, writers_settings};
use crate::failure::Exit;
use crate::failure::archive::of_archive;
use crate::metrics::{MetricsArgs, Monitor, names};
use crate::output::human::{Size, counted};
use crate::output::{Output, say};
use crate::signals::{POLL, StopSignal};
pub(super) use check::check;
pub(super) use files::files;

/// Send the history to a folder or a cloud, to restore any moment
///
/// It is safe beside a running server, and every member may feed the same archive. Every command that
/// reads takes the URL in place of a directory.
#[derive(Debug, Args)]
#[command(
    after_help = "Credentials come from the usual AWS_, AZURE_ or GOOGLE_ variables, or with --instance-credentials
from the host. To encrypt a new archive, give --key-file.

Examples:
  zkstore archive /var/lib/zookeeper --to file:///srv/archive
  zkstore archive /etc/zookeeper/zoo.cfg --to s3://backups/zookeeper --follow --keep-for 30d"
)]
pub(crate) struct Ship {
    #[command(flatten)]
    source: SourceArgs,

    /// The archive: file:///path, s3://bucket/prefix, az://container/prefix or gs://bucket/prefix
    #[arg(long, value_name = "URL")]
    to: String,

    /// Go on shipping every second, until SIGTERM or SIGINT
    #[arg(short, long)]
    follow: bool,

    /// With --follow, upload only this often, up to 5m. That costs fewer requests, and a disaster loses more [default: 1s]
    #[arg(long, value_name = "DURATION", requires = "follow", value_parser = parse_every)]
    every: Option<Duration>,

    /// Keep enough to restore any moment of the last DURATION, such as 30d or 6mo, and delete the rest. The archive stores this for every writer
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    keep_for: Option<Duration>,

    /// Let --keep-for be shorter than what the archive has kept so far
    #[arg(long, requires = "keep_for")]
    shorten: bool,

    /// After a rollback or a rebuild, or if the archive is damaged, ship this data as a new timeline. The old one is kept. Give this only once
    #[arg(long)]
    new_timeline: bool,

    /// Ask S3 to encrypt each object with a key of its own. The archive stores this for every writer
    #[arg(long)]
    sse: bool,

    /// Ask S3 to encrypt each object with this KMS key. The archive stores this for every writer
    #[arg(long, value_name = "KEY_ID", conflicts_with = "sse")]
    sse_kms_key: Option<String>,

    /// Go on after a digest mismatch, as ZooKeeper does
    #[arg(long)]
    ignore_digests: bool,
    /// Ship what there is, though the directory's state is incomplete or contradicted
    #[arg(long)]
    best_effort: bool,

    #[command(flatten)]
    metrics: MetricsArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Ship {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        self.metrics.record("archive", &self.source.path, |monitor| self.ship(monitor, out))
    }

    fn ship(&self, monitor: &Monitor, out: &mut Output) -> Result<Exit> {
        let source = if self.follow {
            self.source.clone()
        } else {
            self.source.unpacked(self.limits.get())?
        };
        let (layout, _) = source.open_directory()?;
        let archive = Archive::create(&self.to, &self.settings()?)?;
        let mut options = Options::default();
        (options.new_timeline, options.keep_for) = (self.new_timeline, self.keep_for);
        (options.shorten, options.every) = (self.shorten, self.every.unwrap_or(options.every));
        if self.follow {
            return follow(&archive, layout, options, monitor);
        }

        let mut keeper = Keeper::new(&archive, layout.clone(), options);
        let shipped = keeper.ship_with(&mut Shipper::new(&archive, layout, options))?;
        shipped.notices.iter().for_each(tell);
        let tidied = keeper.tidy(SystemTime::now());
        measure_present(keeper.present(), monitor);
        let tidied = tidied?;
        tidied.notices.iter().for_each(tell);
        let end = keeper.present().and_then(|present| present.runs.last()).map(|run| run.last);
        let transactions = shipped.transactions + tidied.filled;
        let (warnings, notes): (Vec<Notice>, Vec<Notice>) =
            shipped.notices.into_iter().chain(tidied.notices).partition(Notice::is_warning);
        monitor.measure(|samples| {
            samples.count(names::UPLOADED_BYTES, archive.uploaded_bytes());
            samples.count(names::WARNINGS, warnings.len() as u64);
        });
        if out.json {
            out.object("archive", |line| {
                line.optional_zxid("zxid", end.map(|end| end.zxid));
                line.number("transactions", transactions).number("bytes", archive.uploaded_bytes());
                line.number("expired", tidied.expired);
                line.texts("notes", notes.iter());
                line.texts("warnings", warnings.iter());
            })?;
            return Ok(Exit::Done);
        }
        out.line(format_args!(
            "Shipped {}. Uploaded {} in all.",
            counted(transactions, "transaction"),
            Size(archive.uploaded_bytes())
        ))?;
        if tidied.expired > 0 {
            out.line(format_args!(
                "Deleted {} that had expired.",
                counted(tidied.expired, "object")
            ))?;
        }
        end.map_or(Ok(()), |end| out.line(format_args!("The archive ends at {}.", end.zxid)))?;
        Ok(Exit::Done)
    }

    fn settings(&self) -> Result<Settings> {
        let mut settings = writers_settings(self.limits.get())?;
        settings.sse = self.sse_kms_key.clone().map(Sse::Kms).or(self.sse.then_some(Sse::Managed));
        (settings.ignore_digests, settings.best_effort) = (self.ignore_digests, self.best_effort);
        Ok(settings)
    }
}

/// A reader takes an archive that is ten minutes behind for one that has ended.
fn parse_every(text: &str) -> Result<Duration, String> {
    let (every, allowed) =
        (duration::parse(text)?, Duration::from_secs(1)..=Duration::from_secs(300));
    allowed.contains(&every).then_some(every).ok_or("it must be from 1s to 5m".into())
}

fn follow(archive: &Archive, layout: Layout, options: Options, monitor: &Monitor) -> Result<Exit> {
    let (signal, of_threads) = (StopSignal::catch()?, monitor.clone());
    let follower = Follower::start(archive, layout, options, move |event| match event {
        Event::Notice { notice } => tell(&notice),
        Event::Failed { task, error } => {
            say::warning(format_args!("{task} has failed, and will be tried again: {error}"));
            of_archive(error).1.filter(|_| !error.may_pass()).into_iter().for_each(say::hint);
        }
        Event::Recovered { task } => say::note(format_args!("{task} works again")),
        Event::Tidied { has_worked, present } => {
            of_threads.measure(|samples| _ = samples.flag(names::UPKEEP_WORKS, has_worked));
            measure_present(present, &of_threads);
        }
        _ => {}
    })?;
    while !signal.has_come() && follower.is_running() {
        let (health, uploaded) = (follower.health(), archive.uploaded_bytes());
        monitor.measure(|it| {
            _ = it.seconds(names::LAG, health.lag()).count(names::UPLOADED_BYTES, uploaded)
        });
        health.is_working().into_iter().for_each(|is_working| monitor.end_round(is_working));
        std::thread::sleep(POLL);
    }
    if !follower.finish()? {
        say::warning("the last transactions could not be shipped; the next start will ship them");
    }
    Ok(Exit::Done)
}

/// What a restore would now find.
fn measure_present(present: Option<&Timeline>, monitor: &Monitor) {
    let Some(present) = present else { return };
    let gaps = present.runs.iter().filter(|run| run.follows_gap).count();
    monitor.measure(|samples| {
        samples.flag(names::RESTORABLE, present.has_latest).count(names::ARCHIVE_GAPS, gaps as u64);
        samples.count(names::MISSING_OBJECTS, present.faults.len() as u64);
        samples.last_transaction(present.last_time);
        let seconds = present.complete_until.map(|time| time as f64 / 1000.0);
        seconds.into_iter().for_each(|seconds| _ = samples.set(names::COMPLETE_UNTIL, seconds));
    });
}

fn describe(format: Format) -> String {
    let encryption = if format.is_encrypted() { "is encrypted" } else { "is not encrypted" };
    format!("The archive has format {}, and {encryption}.", format.number())
}

fn tell(notice: &Notice) {
    say::warning_or_note(notice.is_warning(), notice);
}
