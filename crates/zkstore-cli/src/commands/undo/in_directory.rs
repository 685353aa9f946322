//! `undo --out`

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, bail};
use zkstore::log::millis_since_1970;
use zkstore::restore::Source;
use zkstore::restore::rewrite::Rewrite;
use zkstore::undo::Plan;

use super::Undo;

use crate::commands::rewrite::{NEW_EPOCH_ADVICE, print_written, write_directory};
use crate::failure::{Exit, Failure};
use crate::output::{Output, shapes};

impl Undo {
    pub(super) fn in_directory(
        &self,
        source: &Source,
        new: &Path,
        out: &mut Output,
    ) -> Result<Exit> {
        if source.is_one_file() {
            let advice = "give the dataDir, or a zoo.cfg";
            bail!(Failure::usage("one file does not tell the latest state").advise(advice));
        }
        let destination = self.for_server.destination(new)?;
        let subtree = self.read_subtree(source)?;
        let mut now =
            self.state.restore_at(source, None, self.selection(), self.state.options())?;
        let latest = now.tree.zxid();

        let plan = Plan::for_tree(&subtree, &now.tree, self.options());
        let mut rewrite = Rewrite::new(source, &mut now)?;
        rewrite.server_stopped = self.server_stopped;
        plan.graft(rewrite.edit()?, millis_since_1970(SystemTime::now()));
        let (snapshot, tree) = (write_directory(rewrite, &destination)?.snapshot, &now.tree);

        self.print_plan(&subtree, &plan, None, out)?;
        if out.json {
            out.object("state", |line| {
                shapes::state(line, tree);
                line.file("written", snapshot.as_path()).hex("source_zxid", latest.0);
            })?;
            return Ok(Exit::Done);
        }
        out.line("")?;
        print_written(&snapshot, tree, out)?;
        out.line(format_args!(
            "  it has the writes of the source up to {latest}, and none that the cluster made later"
        ))?;
        out.line(format_args!("  {NEW_EPOCH_ADVICE}"))?;
        if let Some(remark) =
            source.layout().and_then(|layout| self.for_server.inherited_myid(layout))
        {
            out.line(format_args!("  {remark}"))?;
        }
        Ok(Exit::Done)
    }
}
