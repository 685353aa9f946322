//! The check before a start: the configuration and the server's user, besides the data.

mod myid;
mod settings;

use std::path::Path;

use zkstore_config::ZooCfg;
use zkstore_fs::{Layout, Ownership, Swap};

use crate::check::check_data;
use crate::{
    Code, Epochs, Error, Finding, Options, Report, Severity, Start, Survey, Verdict, access,
};

/// A server as its `zoo.cfg` describes it.
#[derive(Debug, Clone, derive_setters::Setters)]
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
    /// Reads the settings that decide whether a server starts, with [those of its JVM](ZooCfg::with_jvm_flags).
    /// It keeps no password.
    pub fn read(zoo_cfg: &Path) -> Result<Preflight, zkstore_config::Error> {
        Ok(Preflight::new(ZooCfg::read(zoo_cfg)?.with_jvm_flags()))
    }

    /// For the server with just these settings.
    pub fn new(config: ZooCfg) -> Preflight {
        Preflight { config, user: None }
    }

    /// Its settings.
    pub fn config(&self) -> &ZooCfg {
        &self.config
    }

    /// Does a [`check`](crate::check) of `layout`, which holds this server's data, and adds all else that
    /// would stop the server or soon harm it. The folders may be empty, or not there yet.
    pub fn check(&self, layout: &Layout, options: &Options) -> Result<Report, Error> {
        let (layout, options) =
            (&layout.clone().before_first_start(), &options.configured(&self.config));
        let mut report = if Preflight::is_new(layout, options) {
            of_new_server(layout, options)
        } else {
            check_data(layout, options)?
        };
        let mut of_folders = access::of_server(layout, self.user.as_deref())?;
        of_folders.extend(Swap::unfinished(layout).filter(|swap| !swap.is_done()).map(|swap| {
            let message =
                "the server's data was being replaced by this, and may be half moved away";
            Finding::new(Severity::Error, Code::RestoreUnfinished, message)
                .at(&swap.incoming(), None)
        }));
        report.add_first(options, |release| {
            [settings::find(&self.config, layout, release), of_folders.clone()].concat()
        });
        Ok(report)
    }

    /// Whether `layout` has no data, not even under another name than a server gives its files.
    pub fn is_new(layout: &Layout, options: &Options) -> bool {
        let has_none = |survey: Survey| survey.newer_strays().next().is_none();
        layout.list().is_ok_and(|listing| listing.is_empty())
            && Survey::read(layout, options.limits).is_ok_and(has_none)
    }

    /// Finds the server's data on this machine, and [checks](Self::check) it. `log_dir` overrides the
    /// `dataLogDir`. There are no folders if a server stops before it looks for them.
    pub fn find_and_check(
        &self,
        log_dir: Option<&Path>,
        options: &Options,
    ) -> Result<(Report, Option<Layout>), Error> {
        match self.config.layout_before_start(log_dir) {
            Ok(layout) => Ok((self.check(&layout, options)?, Some(layout))),
            Err(error) => Ok((self.refusal(None, options).ok_or(error)?, None)),
        }
    }

    /// The report on the settings alone, if a server stops at them. It needs no folder.
    pub fn refusal(&self, myid: Option<i64>, options: &Options) -> Option<Report> {
        let verdict = Verdict::new(false, None, options, |_| Start::Wrong);
        let mut report = Report { findings: Vec::new(), verdict, measures: Default::default() };
        report.add_first(options, |release| settings::refusals(&self.config, release, myid));
        (!report.verdict.starts && self.config.solr_data().is_none()).then_some(report)
    }

    /// What would keep the server's user from any data in `layout`, even from new files of its own.
    pub fn denial(&self, layout: &Layout) -> Result<Option<Finding>, Error> {
        access::beside_the_data(layout, self.user.as_deref())
    }

    /// Whether anything says which user the server with this `layout` runs as.
    pub fn knows_user(&self, layout: &Layout) -> bool {
        access::future_owner(layout, self.user.as_deref()).is_ok_and(|owner| owner.is_some())
    }

    /// Makes `of_source` fit for files that this server must use in `layout`. If no user was named and
    /// nothing there shows one, it is the user `zookeeper`, if this host has that user.
    pub fn ownership(&self, layout: &Layout, of_source: Ownership) -> Result<Ownership, Error> {
        let owner = access::future_owner(layout, self.user.as_deref())?;
        Ok(owner.map_or(of_source, |(user, group)| of_source.handed_to(user, group)))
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
