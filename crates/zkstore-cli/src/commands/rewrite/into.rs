//! Putting the state in the place of a server's data.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zkstore::check::Preflight;
use zkstore::format::Printable;
use zkstore::repair::Replacement;
use zkstore::tree::View;

use crate::args::JvmArgs;
use crate::output::{Object, Output, old_data};

#[derive(Debug, Args)]
#[command(next_help_heading = "Putting it in place")]
pub(super) struct IntoArgs {
    /// Replace the data of the stopped server that has this configuration. Its old data is kept aside
    #[arg(long, value_name = "ZOO_CFG", group = "target", conflicts_with_all = ["redact", "out_log_dir"])]
    into: Option<PathBuf>,

    /// Carry that out. Without it, --into only prints its plan
    #[arg(long, requires = "into")]
    pub(super) apply: bool,

    /// The server's user, who gets the files [default: the owner of its folders, or else zookeeper]
    #[arg(long, value_name = "NAME|UID", requires = "into")]
    user: Option<String>,

    #[command(flatten)]
    pub(super) jvm: JvmArgs,
}

impl IntoArgs {
    pub(super) fn server(&self) -> Result<Option<Preflight>> {
        let server = |path: &PathBuf| Ok(self.jvm.server_at(path)?.user(self.user.clone()));
        self.into.as_ref().map(server).transpose()
    }
}

/// What a replacement does, or has done, besides writing the state.
pub(super) struct Replaced {
    pub(super) is_applied: bool,
    folder: PathBuf,
    old: Vec<(PathBuf, PathBuf)>,
    myid: Option<i64>,
    later_epoch: Option<u32>,
    knows_user: bool,
}

impl Replaced {
    pub(super) fn by(replacement: &Replacement<'_>, state: &View, is_applied: bool) -> Replaced {
        let folder = replacement.layout().snapshot_dir().to_owned();
        Replaced {
            is_applied,
            folder,
            old: replacement.old_folders(),
            myid: replacement.new_myid(),
            later_epoch: replacement.later_epoch(state.zxid()),
            knows_user: replacement.knows_user(),
        }
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let epoch = self.later_epoch.map(|epoch| {
            format!("this member has accepted epoch {epoch}, so start it before those that have not, or it cannot join them")
        });
        let user = "nothing shows the server's user, so the files go to the owner of the source. Name another with --user";
        epoch.into_iter().chain((!self.knows_user).then(|| user.to_owned()))
    }

    pub(super) fn add_keys(&self, line: &mut Object<'_>) {
        old_data::add_keys(&self.old, self.is_applied, line.file("into", self.folder.as_path()));
    }

    pub(super) fn print(&self, view: &View, out: &mut Output) -> Result<()> {
        old_data::print(&self.old, self.is_applied, out)?;
        let verb = if self.is_applied { "Wrote" } else { "Will write" };
        self.myid.iter().try_for_each(|id| out.line(format_args!("{verb} {id} into myid")))?;
        match self.is_applied {
            true => Ok(()),
            false => out.line(format_args!(
                "Will write the state at zxid {} into {}",
                view.zxid(),
                Printable::path(&self.folder)
            )),
        }
    }
}
