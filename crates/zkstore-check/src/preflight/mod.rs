//! The check before a start: the configuration and the server's user, besides the data.

#[cfg_attr(not(unix), path = "no_access.rs")]
mod access;

mod settings;

use std::cmp::Reverse;
use std::path::Path;

use zkstore_config::ZooCfg;
use zkstore_fs::Layout;

use crate::{Code, Epochs, Error, Finding, Options, Report, Severity, Start, Verdict, check};

/// A server as its `zoo.cfg` describes it.
#[derive(Debug, derive_setters::Setters)]
pub struct Preflight {
    #[setters(skip)]
    config: ZooCfg,
    /// Names the user that the server runs as, or gives that user's number. With `None` it is the
    /// first owner of the server's folders and files who is not root.
    ///
    /// Permissions are judged only on Unix. Elsewhere, naming a user makes the check fail.
    #[setters(into)]
    user: Option<String>,
}

impl Preflight {
    /// Reads the settings that decide whether a server starts. It keeps no password.
    pub fn read(zoo_cfg: &Path) -> Result<Preflight, zkstore_config::Error> {
        Ok(Preflight { config: ZooCfg::read(zoo_cfg)?, user: None })
    }

    /// Does a [`check`] of `layout`, which holds this server's data, and adds all else that would stop
    /// the server or soon harm it. The folders may be empty, or not there yet.
    pub fn check(&self, layout: &Layout, options: &Options) -> Result<Report, Error> {
        let layout = &layout.clone().before_first_start();
        let mut found = settings::find(&self.config, layout, options.judged()[0]);
        found.extend(access::find(layout, self.user.as_deref())?);

        let is_new = layout.list().is_ok_and(|listing| listing.is_empty());
        let mut report =
            if is_new { of_new_server(layout, options) } else { check(layout, options)? };
        // A server meets these before it reads any data.
        if let Some(text) = found.iter().find_map(|finding| finding.server_error.clone()) {
            let Verdict { restorable, state, .. } = report.verdict;
            report.verdict =
                Verdict::new(restorable, state, options, |_| Start::Refused(text.clone()));
        }
        report.findings.splice(..0, found);
        report.findings.sort_by_key(|finding| Reverse(finding.severity));
        Ok(report)
    }
}

fn of_new_server(layout: &Layout, options: &Options) -> Report {
    let message = "there is no snapshot and no log: a member copies the tree from its leader, \
                   and a lone server starts empty";
    let finding = Finding::new(Severity::Warning, Code::EmptyState, message);
    let mut findings = Epochs::read(layout).check(Default::default(), options);
    let refusal = findings.iter().find_map(|finding| finding.server_error.clone());
    findings.push(finding.at(layout.snapshot_dir(), None));
    let start = |_| refusal.clone().map_or(Start::Right, Start::Refused);
    Report {
        findings,
        verdict: Verdict::new(false, None, options, start),
        measures: Default::default(),
    }
}
