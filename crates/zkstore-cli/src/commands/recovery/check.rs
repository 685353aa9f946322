use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use zkstore::check::{Code, Options, Report, check, check_file};
use zkstore::fs::Layout;
use zkstore::restore::{Source, zoo_cfg_at};

use super::findings;
use crate::args::{ServerArgs, SourceArgs, ZoneArgs, duration};
use crate::commands::archive;
use crate::failure::{Exit, Failure, advice};
use crate::metrics::{MetricsArgs, Monitor, Samples, names};
use crate::output::human::TimeSpan;
use crate::output::{Output, say};

/// How long a running server gets to finish a change of its files.
const PATIENCE: Duration = Duration::from_millis(250);

/// List every problem, and say whether a server will start
///
/// Given a zoo.cfg, it also checks the settings, myid, and the rights of the server's user.
/// Given an archive's URL, it downloads and replays all of it.
#[derive(Debug, Args)]
#[command(after_help = "It changes nothing, and exits 1 if any finding is an error.\n\n\
                        Examples:\n  zkstore check /var/lib/zookeeper --server-version 3.8.4\n  \
                        zkstore check /etc/zookeeper/zoo.cfg --user zookeeper")]
pub(crate) struct Check {
    #[command(flatten)]
    source: SourceArgs,

    /// With a zoo.cfg: the server's user [default: the owner of its folders, unless that is root]
    #[arg(long, value_name = "NAME|UID")]
    user: Option<String>,

    /// Call it an error if the last transaction is older than this, such as 10m or 1d
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    max_age: Option<Duration>,

    #[command(flatten)]
    metrics: MetricsArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    server: ServerArgs,
}

impl Check {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        self.metrics.record("check", &self.source.path, |monitor| self.check(monitor, out))
    }

    fn check(&self, monitor: &Monitor, out: &mut Output) -> Result<Exit> {
        if let Some(url) = self.source.url()? {
            if self.user.is_some() || self.server.server_version.is_some() {
                let advice = "restore it with --out, and check that directory";
                bail!(Failure::usage("no server runs on an archive").advise(advice));
            }
            return archive::check(url, self.server.limits.get(), self.max_age, monitor, out);
        }
        let mut options = self.server.options().patience(PATIENCE).max_age(self.max_age);
        let (report, layout) = self.examine(&mut options).or_else(|error| {
            let mixed = |cause| Report::of_mixed_folders(cause, &options);
            advice::fs_cause(&error).and_then(mixed).map(|report| (report, None)).ok_or(error)
        })?;
        monitor.measure(|samples| {
            measure(&report, &options, samples);
            layout.iter().for_each(|layout| _ = samples.directory(layout));
        });
        report.findings.iter().try_for_each(|finding| findings::print(finding, out))?;
        findings::print_verdict(&report, &self.server, layout.as_ref(), out)?;
        if let Some(time) = report.measures.last_time.filter(|_| !out.json) {
            let (at, age) = (self.zone.clock().time(time).to_string(), TimeSpan::since(time));
            let which = report.measures.clock_jump.map_or("", |_| " with a believable time");
            out.line(format_args!(
                "The last transaction{which} that the files show was made at {at}, {age} ago."
            ))?;
        }
        Ok(match report.errors().any(|finding| finding.code == Code::FileUnreadable) {
            true => Exit::Trouble,
            false if report.is_healthy() => Exit::Done,
            false => Exit::BadData,
        })
    }

    /// The report, and the folders that were read for it. A `zoo.cfg` adds to the `options`.
    fn examine(&self, options: &mut Options) -> Result<(Report, Option<Layout>)> {
        let source = self.source.unpacked(self.server.limits.get())?;
        if let Some(config) = zoo_cfg_at(&source.path)? {
            if !cfg!(unix) {
                say::note("permissions are not checked on this system");
            }
            let server = self.server.jvm.server(config).user(self.user.clone());
            *options = options.configured(server.config());
            return Ok(server.find_and_check(source.log_dir.as_deref(), options)?);
        }
        if self.user.is_some() {
            let refusal = Failure::usage("--user is for the check of a whole server");
            bail!(refusal.advise("give the server's zoo.cfg in place of its data"));
        }
        match source.open_files()? {
            Source::Directory(layout) => Ok((check(&layout, options)?, Some(layout))),
            _ => Ok((check_file(&source.path, options)?, None)),
        }
    }
}

fn measure(report: &Report, options: &Options, samples: &mut Samples) {
    let Report { findings, verdict, measures, .. } = report;
    samples.flag(names::RESTORABLE, verdict.restorable);
    if !verdict.outlooks.is_empty() {
        samples.flag(names::SERVER_STARTS, verdict.starts);
    }
    samples.findings(&Vec::from_iter(
        findings.iter().map(|found| (found.code.name(), found.severity)),
    ));
    samples.last_transaction(measures.last_time);
    let Some(state) = verdict.state else { return };
    samples
        .state(state.zxid, state.nodes, state.sessions)
        .count(names::VALUE_BYTES, measures.value_bytes);
    for (name, share) in report.limits_used(options) {
        samples.labelled(names::LIMIT_USED, &[("limit", name)], share);
    }
}
