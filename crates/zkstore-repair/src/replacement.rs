//! Replacing all data of a stopped server.

use std::path::PathBuf;

use zkstore_check::{Epochs, Preflight, check};
use zkstore_config::read_myid;
use zkstore_format::Zxid;
use zkstore_fs::{AtomicFile, Destination, Disk, EpochFile, Layout, Ownership, Swap, Takeover};
use zkstore_restore::rewrite::{Rewrite, Written};

use crate::{Error, StartOptions};

/// A plan to put another state in the place of a server's data, or none. The old data is kept beside it.
#[derive(Debug)]
pub struct Replacement<'s> {
    server: &'s Preflight,
    layout: Layout,
    options: StartOptions,
    new_myid: Option<i64>,
}

impl<'s> Replacement<'s> {
    /// Plans to [install](Self::install) a state, and changes nothing. The server's folders need not exist.
    /// With no `myid`, a member keeps its own. It never gets that of the state's source.
    pub fn plan(
        server: &'s Preflight,
        myid: Option<i64>,
        options: &StartOptions,
    ) -> Result<Self, Error> {
        let plan = Replacement::of(server, myid, options)?;
        if let Some(ensemble) = server.config().ensemble(plan.options.server.judged()[0])? {
            let ids = Vec::from_iter(ensemble.servers.iter().map(|server| server.id));
            if myid.or_else(|| myid_in(&plan.layout)).is_none_or(|id| !ids.contains(&id)) {
                return Err(Error::NeedsMyid { ids });
            }
        }
        Ok(plan)
    }

    /// Plans to [empty](Self::empty) a member, and changes nothing.
    pub fn plan_resync(server: &'s Preflight, options: &StartOptions) -> Result<Self, Error> {
        let plan = Replacement::of(server, None, options)?;
        plan.may_be_emptied().map(|()| plan)
    }

    fn of(server: &'s Preflight, myid: Option<i64>, options: &StartOptions) -> Result<Self, Error> {
        let (config, options) =
            (server.config(), options.server(options.server.configured(server.config())));
        let layout =
            config.own_layout().map(|layout| layout.before_first_start().including_misplaced());
        let own = layout.as_ref().ok().and_then(myid_in);
        if let Some(report) = server.refusal(myid.or(own), &options.server) {
            return Err(Error::not_ready(&report));
        }
        if let Some(mistake) = config.misread_folder() {
            return Err(Error::Config(mistake.into()));
        }
        let layout = layout?;
        if let Some(folder) = Swap::new(&layout).fixed_folder() {
            return Err(Error::FixedFolder { folder: folder.to_owned() });
        }
        if let Some(finding) = server.denial(&layout)? {
            return Err(Error::NotReady { finding: finding.into() });
        }
        Ok(Replacement { server, layout, options, new_myid: myid.filter(|_| myid != own) })
    }

    /// The server's folders.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Each folder with old data, and the path at which it will be kept.
    pub fn old_folders(&self) -> Vec<(PathBuf, PathBuf)> {
        Swap::new(&self.layout).old_folders()
    }

    /// The `myid` that will be written, unless the server keeps its own.
    pub fn new_myid(&self) -> Option<i64> {
        self.new_myid
    }

    /// Whether it is known which user must get the files. If not, they go to the owner of their source.
    pub fn knows_user(&self) -> bool {
        self.server.knows_user(&self.layout)
    }

    /// The epoch that this member has promised to follow, if that is later than the epoch of the new
    /// state at `zxid`. It keeps that promise, and so cannot join a leader who was elected without it.
    pub fn later_epoch(&self, zxid: Zxid) -> Option<u32> {
        let epochs = Epochs::read(&self.layout);
        let promised = EpochFile::BOTH.into_iter().filter_map(|file| epochs.get(file)).max();
        promised.filter(|&epoch| epoch > zxid.epoch() && !self.options.server.is_standalone())
    }

    /// Brings back the old data if an earlier replacement was interrupted. Call it before a state is
    /// restored from that data.
    pub fn take_back_unfinished(&self, disk: &dyn Disk) -> Result<(), Error> {
        let Some(swap) = Swap::unfinished(&self.layout) else { return Ok(()) };
        let ownership = self.server.ownership(&self.layout, Ownership::default())?;
        let _takeover = self.take_over(disk, ownership)?;
        Ok(swap.take_back(disk)?)
    }

    /// Puts the state in place, unless a server may be using the folders, or would not start on it.
    pub fn install(&self, disk: &dyn Disk, mut state: Rewrite<'_>) -> Result<Written, Error> {
        self.take_back_unfinished(disk)?;
        let ownership = self.server.ownership(&self.layout, state.format.ownership)?;
        let ownership = ownership.within(Ownership::of_layout(&self.layout));
        state.format = self.options.server.readable(state.format);
        state.format.ownership = ownership;
        state.settle()?;
        let epoch = state.tree().zxid().epoch();

        let takeover = self.take_over(disk, ownership)?;
        let swap = Swap::new(&self.layout);
        let incoming = Destination::new(swap.incoming());
        let mut written = state.write(disk, &incoming)?;
        let ready = self.fit(disk, &incoming.layout(), epoch, ownership);
        if let Err(error) =
            ready.and_then(|()| Ok(takeover.check_before_changing(self.layout.snapshot_dir())?))
        {
            return swap.discard_incoming().map_err(Error::from).and(Err(error));
        }
        // If that fails too, the next run takes it back.
        swap.put_in_place(disk, ownership).inspect_err(|_| drop(swap.take_back(disk)))?;
        written.snapshot =
            self.layout.snapshot_dir().join(written.snapshot.file_name().unwrap_or_default());
        Ok(written)
    }

    fn may_be_emptied(&self) -> Result<(), Error> {
        let has_leader = has_other_voter(self.server, &self.layout, &self.options);
        if has_leader { Ok(()) } else { Err(Error::Standalone) }
    }

    /// Leaves a member with no data, so that it copies the tree from its leader. That loses nothing only
    /// if the other members have a quorum without it.
    pub fn empty(&self, disk: &dyn Disk) -> Result<(), Error> {
        self.may_be_emptied()?;
        self.take_back_unfinished(disk)?;
        let ownership = self.server.ownership(&self.layout, Ownership::of_layout(&self.layout))?;
        let _takeover = self.take_over(disk, ownership)?;
        Ok(Swap::new(&self.layout).empty(disk, ownership)?)
    }

    fn take_over(&self, disk: &dyn Disk, ownership: Ownership) -> Result<Takeover, Error> {
        Swap::new(&self.layout).create_folders(disk, ownership)?;
        Ok(Takeover::begin(&self.layout, self.options.server_stopped)?)
    }

    /// Makes the new data this server's own, and sees that it starts on it.
    fn fit(
        &self,
        disk: &dyn Disk,
        new: &Layout,
        epoch: u32,
        ownership: Ownership,
    ) -> Result<(), Error> {
        if !self.options.server.is_standalone() {
            // The member keeps its promises, so the next epoch is later than any that a client has seen.
            let all = [new, &self.layout].map(Epochs::read);
            let promised = all
                .iter()
                .flat_map(|epochs| EpochFile::BOTH.map(|file| epochs.get(file)))
                .flatten();
            EpochFile::Accepted.write(disk, new, promised.fold(epoch, u32::max))?;
            EpochFile::Current.write(disk, new, epoch)?;
        }
        let report = check(new, &self.options.server)?;
        if !report.verdict.starts {
            return Err(Error::not_ready(&report));
        }
        let Some(id) = self.new_myid else { return Ok(()) };
        // Debian's is a link to a file beside the zoo.cfg.
        let myid = self.layout.myid_path();
        let myid = myid.canonicalize().unwrap_or(myid);
        let ownership = if myid.exists() { Ownership::of_file(&myid) } else { ownership };
        Ok(AtomicFile::put(disk, &myid, ownership, format!("{id}\n").as_bytes())?)
    }
}

/// Whether the server with this `layout` can have a leader other than itself.
pub(crate) fn has_other_voter(server: &Preflight, layout: &Layout, options: &StartOptions) -> bool {
    let Ok(Some(ensemble)) = server.config().ensemble(options.server.judged()[0]) else {
        return false;
    };
    let voters = Vec::from_iter(ensemble.servers.iter().filter(|server| !server.is_observer));
    match voters[..] {
        [only] => myid_in(layout).is_some_and(|own| own != only.id),
        _ => !voters.is_empty(),
    }
}

fn myid_in(layout: &Layout) -> Option<i64> {
    read_myid(&layout.myid()?).ok()
}
