//! The flags that reach any archive, whichever command names it.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use clap::Args;
use zkstore::archive::{Key, Settings};
use zkstore::format::{Limits, Printable};

use super::read_secret_file;
use crate::failure::Failure;

const KEY_VARIABLE: &str = "ZKSTORE_KEY_FILE";

static GIVEN: OnceLock<AccessArgs> = OnceLock::new();
/// It is read once, since its file may be a pipe.
static KEY: OnceLock<Key> = OnceLock::new();

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Archives")]
pub(crate) struct AccessArgs {
    /// The key of an encrypted archive, as `age-keygen` makes it. Nothing else is encrypted [default: $ZKSTORE_KEY_FILE]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    key_file: Option<PathBuf>,

    /// If the environment names no credentials, ask the host's metadata service for them
    #[arg(long, global = true, hide_short_help = true)]
    instance_credentials: bool,
}

impl AccessArgs {
    pub(crate) fn apply(self) -> Result<()> {
        // Otherwise a backup would look encrypted, and be plain.
        let has_url = std::env::args_os().any(|word| word.to_string_lossy().contains("://"));
        if self.key_file.is_some() && !has_url {
            bail!(Failure::usage("--key-file is only for an archive, and no URL was given"));
        }
        GIVEN.get_or_init(|| self);
        Ok(())
    }

    fn key(&self) -> Result<Option<Key>> {
        let named = || std::env::var_os(KEY_VARIABLE).filter(|path| !path.is_empty());
        let Some(path) = self.key_file.clone().or_else(|| named().map(PathBuf::from)) else {
            return Ok(None);
        };
        if let Some(key) = KEY.get() {
            return Ok(Some(key.clone()));
        }
        let refusal =
            |why: String| Failure::usage(why).advise("`age-keygen -o FILE` makes a key file");
        if path.to_string_lossy().contains("AGE-SECRET-KEY-") {
            return Err(
                refusal("give the path of the key's file, and not the key itself".into()).into()
            );
        }
        let key = Key::parse(&read_secret_file(&path)?)
            .map_err(|why| refusal(format!("cannot use {}: {why}", Printable::path(&path))))?;
        Ok(Some(KEY.get_or_init(|| key).clone()))
    }
}

pub(crate) fn archive_settings(limits: Limits) -> Result<Settings> {
    let (given, mut settings) = (GIVEN.get_or_init(AccessArgs::default), Settings::default());
    (settings.key, settings.instance_credentials) = (given.key()?, given.instance_credentials);
    settings.limits = limits;
    Ok(settings)
}

/// An empty variable may be a mistake in a script, and a plain archive can never be encrypted.
pub(crate) fn writers_settings(limits: Limits) -> Result<Settings> {
    let settings = archive_settings(limits)?;
    if settings.key.is_none() && std::env::var_os(KEY_VARIABLE).is_some() {
        let refusal = Failure::usage(format!("{KEY_VARIABLE} is empty"));
        bail!(
            refusal.advise("set it to the key's file. For an archive with no encryption, unset it")
        );
    }
    Ok(settings)
}
