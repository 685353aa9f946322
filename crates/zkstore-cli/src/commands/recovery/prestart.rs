use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use zkstore::check::Report;
use zkstore::format::Printable;
use zkstore::fs::{self, RealDisk};
use zkstore::repair::{self, Error, StartOptions, Step};

use super::plan::print_step;
use crate::args::{ServerArgs, open_peer};
use crate::failure::{Exit, Failure};
use crate::output::human::counted;
use crate::output::{Output, say, shell};

/// Kubernetes shows the last 2,048 bytes of a failed container's output, and the hint needs some.
const LONGEST_CAUSE: usize = 900;

/// Make a stopped server ready to start, or say why it is not
///
/// It is for an init container or ExecStartPre. It makes every repair that loses nothing, moves files to the
/// right folder, and frees space on a full disk. It exits 1 if the server would fail or serve a wrong tree.
#[derive(Debug, Args)]
#[command(after_help = "Without --apply it changes nothing.\n\n\
                        Examples:\n  zkstore prestart /etc/zookeeper/conf/zoo.cfg --apply\n  \
                        zkstore prestart /conf/zoo.cfg --apply --server-stopped --peer s3://backups/zookeeper")]
pub(crate) struct Prestart {
    /// The server's configuration
    #[arg(value_name = "ZOO_CFG")]
    zoo_cfg: PathBuf,

    /// Carry out the plan
    #[arg(long)]
    apply: bool,

    /// Copy missing transactions from this archive, backup or other member. It is read only if some are missing (may be repeated)
    #[arg(long, value_name = "SOURCE")]
    peer: Vec<PathBuf>,

    /// Go on where zkstore cannot tell whether a server is using the directory, as in an init container
    #[arg(long)]
    server_stopped: bool,

    /// The server's user [default: the owner of its folders, unless that is root]
    #[arg(long, value_name = "NAME|UID")]
    user: Option<String>,

    #[command(flatten)]
    server: ServerArgs,
}

impl Prestart {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let server = self.server.jvm.server_at(&self.zoo_cfg)?.user(self.user.clone());
        let options = StartOptions::default()
            .server(self.server.options())
            .server_stopped(self.server_stopped);
        let open = |path: &PathBuf| {
            let warn = |error: &_| say::warning(format_args!("a peer cannot be used: {error:#}"));
            open_peer(path, self.server.limits.get()).inspect_err(warn).ok()
        };
        let plan = repair::Prestart::plan(&server, &options, || {
            self.peer.iter().filter_map(open).collect()
        });
        let plan = plan.map_err(|error| self.reword(error))?;

        // Output that fails must not stop the start: it may go to the very disk that is full.
        let mut steps = 0;
        let mut print = |step: &Step| {
            steps += 1;
            let _ = print_step("step", &format!("{steps}."), step, out).and_then(|()| out.flush());
        };
        let report = if self.apply {
            plan.apply(&RealDisk, print).map_err(|error| self.reword(error))?
        } else {
            plan.steps().iter().for_each(&mut print);
            plan.report().clone()
        };
        if self.apply || steps == 0 {
            report
                .cautions(&self.server.options().configured(server.config()))
                .iter()
                .for_each(say::warning);
        }
        let _ = self.print_result(&report, steps, out).and_then(|()| out.flush());
        Ok(Exit::Done)
    }

    fn print_result(&self, report: &Report, steps: usize, out: &mut Output) -> Result<()> {
        let (is_ready, state) = (self.apply || steps == 0, report.verdict.state);
        if out.json {
            return out.object("prestart", |line| {
                line.boolean("ready", is_ready).number("steps", steps);
                match state.filter(|_| is_ready) {
                    Some(state) => line.hex("zxid", state.zxid.0).number("nodes", state.nodes),
                    None => line.null("zxid"),
                };
            });
        }
        match state {
            _ if !is_ready => out.line("Nothing was changed. With --apply, these steps make the server ready, and lose no transaction."),
            Some(state) => out.line(format_args!("The server is ready, with {} at {}.", counted(state.nodes, "node"), state.zxid)),
            None if report.is_healthy() => out.line("The server is ready. It has no data yet."),
            None => out.line("The server has no data yet. It is ready once its myid has been written."),
        }
    }

    /// One line for the cause, and one for the next step. The advice for a repair would name flags that
    /// this command lacks.
    fn reword(&self, error: Error) -> anyhow::Error {
        let Some(advice) = self.next_step(&error) else { return error.into() };
        let mut cause = error.to_string();
        if cause.len() > LONGEST_CAUSE {
            cause.replace_range(cause.floor_char_boundary(LONGEST_CAUSE).., "...");
        }
        Failure::bad_data(cause).advise(advice).into()
    }

    fn next_step(&self, error: &Error) -> Option<String> {
        let quoted = |path: &Path| shell::quoted(path.as_os_str().as_encoded_bytes());
        let config = quoted(&self.zoo_cfg);
        let plan = format!("`zkstore repair {config}` shows what would be lost");
        Some(match error {
            Error::NotReady { finding } => {
                let release = match self.server.server_version {
                    None => ". If it is only wrong for other releases than yours, add --server-version",
                    Some(_) => "",
                };
                format!("{}. `zkstore check {config}` shows all that is wrong{release}", finding.code.advice())
            }
            Error::NeedsLoss { has_logs: false, .. } => {
                format!("make sure that the dataLogDir is set, and is mounted. If the logs are really gone, {plan}")
            }
            Error::NeedsLoss { can_resync: true, .. } => format!(
                "if more than half of the members serve clients, run `zkstore repair {config} --resync --apply`, \
                 which loses nothing. Otherwise give another member's data or an archive as --peer. {plan}"
            ),
            Error::NeedsLoss { .. } => format!("give a backup or an archive as --peer. If there is none, {plan}"),
            Error::NoRoom { set_aside, .. } => match set_aside.first() {
                Some((largest, _)) => format!(
                    "enlarge the disk, or move away the files that were set aside earlier, such as {}",
                    Printable::path(largest)
                ),
                None => "enlarge the disk, or move other files off it. Do not delete a snapshot or a log".into(),
            },
            Error::Twins { misplaced, other } => format!(
                "see what each holds, as with `zkstore check {}` and `zkstore check {}`, and move one out of version-2",
                quoted(misplaced),
                quoted(other)
            ),
            _ if error.fs_cause().is_some_and(fs::Error::is_disk_full) => {
                "enlarge that disk, or move other files off it. A repair needs room in TMPDIR too".into()
            }
            _ if matches!(error.fs_cause(), Some(fs::Error::Io { path, .. }) if *path == env::temp_dir()) => {
                "a repair is rehearsed in a temporary folder, so set TMPDIR to one that can be written".into()
            }
            Error::ReadOnly { .. } => "mount it for writing. After a disk error, run fsck first".into(),
            Error::Config(zkstore::config::Error::NoFolder { .. }) => {
                "create the folder if this host is new, or else correct the configuration".into()
            }
            Error::Config(zkstore::config::Error::Fs(_)) => return None,
            Error::Config(_) => "correct the configuration".into(),
            _ => return None,
        })
    }
}
