use anyhow::Result;
use clap::Args;
use zkstore::check::{Code, Report, check};
use zkstore::{fs, restore};

use super::args::{ServerArgs, directory, judge};
use super::findings;
use crate::args::SourceArgs;
use crate::failure::Exit;
use crate::output::Output;

/// Read every file, list all that is wrong, and say whether a server will start
#[derive(Debug, Args)]
#[command(after_help = "It changes nothing, and exits 1 if any finding is an error.\n\n\
                        Example:\n  zkstore check /var/lib/zookeeper --server-version 3.8.4")]
pub(crate) struct Check {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    server: ServerArgs,
}

impl Check {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let options = self.server.options();
        let report = match directory(&self.source) {
            Ok(layout) => check(&layout, &options).map_err(judge)?,
            Err(error) => {
                let report =
                    fs_cause(&error).and_then(|cause| Report::of_mixed_folders(cause, &options));
                report.ok_or(error)?
            }
        };
        report.findings.iter().try_for_each(|finding| findings::print(finding, out))?;
        findings::print_verdict(&report, &self.server, out)?;
        Ok(match report.errors().any(|finding| finding.code == Code::FileUnreadable) {
            true => Exit::Trouble,
            false if report.is_healthy() => Exit::Done,
            false => Exit::BadData,
        })
    }
}

fn fs_cause(error: &anyhow::Error) -> Option<&fs::Error> {
    error.downcast_ref().or_else(|| error.downcast_ref::<restore::Error>()?.fs_cause())
}
