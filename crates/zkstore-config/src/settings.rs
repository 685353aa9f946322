//! Reading the settings about snapshots, logs and purges.

use std::time::Duration;

use zkstore_format::Compression;

use crate::keys::{EXTENDED_TYPES, MAX_BUFFER, PURGE_INTERVAL, RETAIN_COUNT};
use crate::value::{Expected, Value};
use crate::{Error, Mistake, Storage, ZooCfg};

const LEAST_RETAINED: u32 = 3;

impl ZooCfg {
    /// `autopurge.snapRetainCount`, raised to 3 as a server raises it.
    pub fn retain_count(&self) -> Result<usize, Error> {
        Ok(self.number(RETAIN_COUNT)?.unwrap_or(0).max(LEAST_RETAINED as i32) as usize)
    }

    /// `autopurge.purgeInterval`, which is zero for never. It is in hours, unless it ends in `ms`,
    /// `s`, `m`, `h` or `d`, as ZooKeeper 3.10 allows.
    pub fn purge_interval(&self) -> Result<Duration, Error> {
        Ok(self.interval_setting()?)
    }

    /// `extendedTypesEnabled`, which lets nodes have a time to live, if it is set.
    pub fn extended_types(&self) -> Option<bool> {
        Some(self.get_or_property(EXTENDED_TYPES)?.value.eq_ignore_ascii_case("true"))
    }

    pub(crate) fn interval_setting(&self) -> Result<Duration, Mistake> {
        let Some(entry) = self.get(PURGE_INTERVAL) else { return Ok(Duration::ZERO) };
        interval(&entry.value.to_ascii_lowercase()).ok_or_else(|| match entry.value.is_empty() {
            true => self.about(entry, "is empty").stops("StringIndexOutOfBoundsException"),
            false => self.not_a_number(entry),
        })
    }

    /// With it comes the first value that could not be read.
    pub(crate) fn read_storage(&mut self) -> (Storage, Option<Mistake>) {
        let mut reader = Reader { config: self, unreadable: None };
        reader.read(RETAIN_COUNT, |it| Ok(it.decimal().map(|n| it.at_least(LEAST_RETAINED, n))));
        let storage = Storage {
            datadir_autocreate: reader.read("datadir.autocreate", |it| it.flag()),
            db_autocreate: reader.read("db.autocreate", |it| it.flag()),
            trust_empty: reader.read("snapshot.trust.empty", |it| it.flag()),
            snap_count: reader.read("snapCount", |it| it.int().map(|n| it.at_least(2, n).into())),
            snap_size: reader.read("snapSizeLimitInKb", |it| it.long().map(kib)),
            max_batch: reader.read("maxBatchSize", |it| Ok(it.int()?.max(0) as usize)),
            preallocation: reader.read("preAllocSize", |it| it.decimal().map(kib)),
            force_sync: reader.read("forceSync", force_sync),
            slow_sync: reader.read("fsync.warningthresholdms", millis),
            log_size: reader.read("txnLogSizeLimitInKb", |it| it.long().map(kib)),
            max_buffer: reader.read(MAX_BUFFER, |it| it.int().map(|n| it.at_least(0, n))),
            digest: reader.read("digest.enabled", |it| it.flag()),
            last_zxid: reader.read("serializeLastProcessedZxid.enabled", |it| it.flag()),
            compression: reader.read("snapshot.compression.method", compression),
        };
        (storage, reader.unreadable)
    }
}

struct Reader<'a> {
    config: &'a mut ZooCfg,
    unreadable: Option<Mistake>,
}

impl Reader<'_> {
    fn read<T>(&mut self, key: &str, read: fn(&mut Value<'_>) -> Result<T, Expected>) -> Option<T> {
        let entry = self.config.get_or_property(key)?;
        let mut value = Value { text: &entry.value, surprise: None };
        let outcome = read(&mut value);
        if let Err(expected) = outcome {
            self.unreadable
                .get_or_insert(self.config.about(entry, format_args!("needs {expected}")));
            value.surprise(format!("is ignored, since it is not {expected}"));
        }
        let warning = value.surprise.map(|surprise| self.config.about(entry, surprise));
        let warning = warning.filter(|it| !self.config.warnings.contains(it));
        self.config.warnings.extend(warning);
        outcome.ok()
    }
}

fn kib(count: i64) -> u64 {
    count.max(0).unsigned_abs().saturating_mul(1024)
}

fn millis(value: &mut Value<'_>) -> Result<Duration, Expected> {
    Ok(Duration::from_millis(value.long()?.max(0).unsigned_abs()))
}

fn interval(text: &str) -> Option<Duration> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit_millis: u64 = match &text[number.len()..] {
        "ms" => 1,
        "s" => 1_000,
        "m" => 60_000,
        "h" | "" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    };
    let count = number.parse::<i32>().ok()?.max(0).unsigned_abs();
    Some(Duration::from_millis(u64::from(count) * unit_millis))
}

fn force_sync(value: &mut Value<'_>) -> Result<bool, Expected> {
    let is_on = value.text != "no";
    if is_on && !["yes", "true"].iter().any(|word| value.text.eq_ignore_ascii_case(word)) {
        value.surprise("is on, since ZooKeeper takes only no, in small letters, for off");
    }
    Ok(is_on)
}

fn compression(value: &mut Value<'_>) -> Result<Compression, Expected> {
    match value.text.to_ascii_lowercase().as_str() {
        "gz" => return Ok(Compression::Gzip),
        "snappy" => return Ok(Compression::Snappy),
        "" => {}
        _ => value.surprise("is off, since ZooKeeper knows only gz and snappy"),
    }
    Ok(Compression::None)
}
