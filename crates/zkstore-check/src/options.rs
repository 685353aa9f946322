use std::time::Duration;

use derive_setters::Setters;
use zkstore_config::{Storage, ZooCfg};
use zkstore_format::Limits;
use zkstore_fs::ReadMode;
use zkstore_restore::{Certainty, SaveOptions};

use crate::Release;

/// The server that a directory is judged for, and the limits by which it is read.
#[derive(Debug, Clone, Copy, Default, Setters)]
pub struct Options {
    /// Names the server's release. With `None`, whatever stops any release from 3.8 on is an error.
    #[setters(into)]
    pub(crate) release: Option<Release>,
    /// Sets the server's `jute.maxbuffer`.
    #[setters(strip_option)]
    max_buffer: Option<u32>,
    #[setters(skip)]
    pub(crate) settings: Settings,
    /// Sets the sizes past which a file is not read.
    pub(crate) limits: Limits,
    /// Sets how long a check may wait to see whether a server is in the middle of a change. By default it
    /// does not wait, and may then report what a running server is about to finish.
    pub(crate) patience: Duration,
    /// Makes it an error if the last transaction is older than this.
    #[setters(into)]
    pub(crate) max_age: Option<Duration>,
}

/// What a server's configuration says. Where it is silent, the server is taken to be set up as the one that
/// wrote the files, since its JVM may have settings that nobody has told us of.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) storage: Storage,
    pub(crate) extended_types: Option<bool>,
    /// Such a server reads no epoch file.
    pub(crate) is_standalone: bool,
}

impl Options {
    /// ZooKeeper's default for `jute.maxbuffer`.
    pub const DEFAULT_MAX_BUFFER: u32 = 0xf_ffff;

    /// Takes the server's settings from its `zoo.cfg`, or from its system properties alone.
    #[must_use]
    pub fn configured(self, config: &ZooCfg) -> Options {
        let is_file = !config.path().as_os_str().is_empty();
        let is_standalone =
            is_file && matches!(config.as_java_reads().ensemble(self.judged()[0]), Ok(None));
        let settings = Settings {
            storage: *config.storage(),
            extended_types: config.extended_types(),
            is_standalone,
        };
        Options { settings, ..self }
    }

    /// Whether its configuration is known, and makes it no member of an ensemble.
    pub fn is_standalone(&self) -> bool {
        self.settings.is_standalone
    }

    /// The same `format`, with an end that this server can read.
    pub fn readable(&self, mut format: SaveOptions) -> SaveOptions {
        let has_digests = self.settings.storage.digest.unwrap_or(format.digest.is_some());
        if has_digests != format.digest.is_some() {
            (format.digest, format.last_zxid) = (None, false);
        }
        format
    }

    pub(crate) fn buffer_limit(&self) -> u32 {
        self.max_buffer.or(self.settings.storage.max_buffer).unwrap_or(Self::DEFAULT_MAX_BUFFER)
    }

    /// The sizes past which a file is not read.
    pub fn read_limits(&self) -> Limits {
        self.limits
    }

    /// The length of the longest record or value that every judged release reads.
    pub fn length_limit(&self) -> u64 {
        let limits =
            self.judged().into_iter().map(|release| release.length_limit(self.buffer_limit()));
        limits.flatten().min().unwrap_or(u64::MAX)
    }

    /// The releases of which a verdict says what they do.
    pub(crate) fn foretold(&self) -> Vec<Release> {
        self.release.map_or(Release::TURNING_POINTS.to_vec(), |one| vec![one])
    }

    /// The releases that must be able to start.
    pub fn judged(&self) -> Vec<Release> {
        self.release.map_or_else(|| Release::recent().collect(), |release| vec![release])
    }
}

/// A check or a repair must see every state, and asks for its certainty afterwards.
pub(crate) fn restoring(limits: Limits) -> zkstore_restore::Options {
    let options = zkstore_restore::Options::default().accept(Certainty::Contradicted);
    options.read_mode(ReadMode::Buffered).limits(limits)
}
