//! Options from ZooKeeper's own keys.

use std::path::PathBuf;
use std::time::Duration;

use zkstore_format::Compression;
use zkstore_retention::{Policy, parse_purge_interval};
use zkstore_tree::DigestForm;

use crate::{Error, Options};

impl Options {
    /// Builds options from the keys of a `zoo.cfg` or from ZooKeeper's system properties, with or
    /// without the prefix `zookeeper.`.
    ///
    /// `dataDir` is required. Keys that are not about storage are ignored, and the last of a
    /// repeated key counts.
    ///
    /// ```
    /// let settings = [("dataDir", "/var/lib/zookeeper"), ("tickTime", "2000"), ("snapCount", "5000")];
    /// assert_eq!(zkstore_db::Options::from_settings(settings)?.snap_count, 5000);
    /// # Ok::<(), zkstore_db::Error>(())
    /// ```
    pub fn from_settings(
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Options, Error> {
        let mut options = Options::new("");
        for (key, value) in settings {
            let key = key.as_ref().trim();
            let set =
                options.set(key.strip_prefix("zookeeper.").unwrap_or(key), value.as_ref().trim());
            set.map_err(|expected| Error::BadSetting { key: key.to_owned(), expected })?;
        }
        if options.data_dir.as_os_str().is_empty() {
            return Err(Error::BadSetting { key: "dataDir".to_owned(), expected: "a directory" });
        }
        Ok(options)
    }

    /// An error is what the key takes.
    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let signed = || value.parse::<i64>().map_err(|_| "a whole number");
        let count = || value.parse::<u32>().map_err(|_| "a whole number that is not negative");
        // A size that is not positive switches its limit off.
        let kib =
            || signed().map(|kib| (kib > 0).then_some(kib.unsigned_abs().saturating_mul(1024)));
        let flag = || match value.to_ascii_lowercase().as_str() {
            "true" | "yes" => Ok(true),
            "false" | "no" => Ok(false),
            _ => Err("true or false"),
        };
        match key {
            "dataDir" => self.data_dir = value.into(),
            "dataLogDir" => self.data_log_dir = (!value.is_empty()).then(|| PathBuf::from(value)),
            "datadir.autocreate" => self.datadir_autocreate = flag()?,
            "db.autocreate" => self.db_autocreate = flag()?,
            "snapshot.trust.empty" => self.trust_empty = flag()?,
            "snapCount" => self.snap_count = count()?.max(2).into(),
            "snapSizeLimitInKb" => self.snap_size = kib()?,
            "maxBatchSize" => self.max_batch = count()? as usize,
            "autopurge.snapRetainCount" => self.retention = Policy::from_retain_count(signed()?),
            "autopurge.purgeInterval" => {
                self.purge_interval =
                    parse_purge_interval(value).map_err(|_| "a number of hours")?
            }
            "preAllocSize" => self.log.preallocation = kib()?.unwrap_or(0),
            "forceSync" => self.log.force_sync = flag()?,
            "fsync.warningthresholdms" => {
                self.log.slow_sync = Duration::from_millis(count()?.into())
            }
            "txnLogSizeLimitInKb" => self.log.roll_at = kib()?,
            "jute.maxbuffer" => {
                let bytes = value
                    .strip_prefix("0x")
                    .map_or_else(count, |hex| u32::from_str_radix(hex, 16).map_err(|_| "a size"))?;
                self.log.largest_record = (bytes as usize).saturating_add(1024);
            }
            "digest.enabled" => self.snapshot.digest = flag()?.then_some(DigestForm::Utf8),
            "serializeLastProcessedZxid.enabled" => self.snapshot.last_zxid = flag()?,
            "snapshot.compression.method" => {
                self.snapshot.compression = match value {
                    "" => Compression::None,
                    "gz" => Compression::Gzip,
                    "snappy" => Compression::Snappy,
                    _ => return Err("gz, snappy or nothing"),
                }
            }
            _ => {}
        }
        Ok(())
    }
}
