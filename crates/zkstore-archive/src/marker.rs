//! The object that every archive has, and from which its format and its key are known.

use std::io::{BufReader, Read};

use zkstore_format::Printable;

use crate::archive::KnownFormat;
use crate::archive_format::is_marker;
use crate::key::ObjectKey;
use crate::storage::{DownloadReader, Listed};
use crate::{Archive, Error, Format, Key};

const MARKER_TEXT: &[u8] =
    b"This is an archive of Apache ZooKeeper's history. zkstore reads and writes it.\n";
const AGE_MAGIC: &[u8] = b"age-encryption.org/";

impl Archive {
    /// How it is stored. It lists the archive only if no other call has done so.
    pub fn format(&self) -> Result<Format, Error> {
        if self.known_format().is_none() {
            self.catalog()?;
        }
        Ok(self.listed_format())
    }

    /// That of the last listing, or else the one that a new archive gets.
    pub(crate) fn listed_format(&self) -> Format {
        self.known_format().as_ref().map_or(self.new_format(), |known| known.format)
    }

    fn new_format(&self) -> Format {
        if self.settings().key.is_some() { Format::ZstdAge } else { Format::Zstd }
    }

    /// The key for objects of this format. Whoever gives a key must neither send a plain object, nor
    /// trust one, since anybody can make that.
    pub(crate) fn key_for(&self, format: Format) -> Result<Option<&Key>, Error> {
        match (format.is_encrypted(), &self.settings().key) {
            (true, None) => Err(Error::KeyNeeded),
            (false, Some(_)) => Err(Error::NotEncrypted),
            (_, key) => Ok(key.as_ref()),
        }
    }

    /// Finds the format from a whole listing. If it is encrypted, it makes sure of the key.
    pub(crate) fn learn_format(&self, objects: &[Listed]) -> Result<Format, Error> {
        let marker = only_marker(objects)?;
        let is_known = |known: &KnownFormat| marker.is_some() && known.marker.as_ref() == marker;
        if let Some(known) = self.known_format().clone().filter(is_known) {
            return Ok(known.format);
        }
        let fits = |format: &Format| marker.is_none_or(|marker| marker.key == format.marker());
        let last_packed =
            |format: Format| objects.iter().rfind(|object| is_packed_in(format, object));
        let stated = match marker {
            Some(_) if fits(&Format::Gzip) => Some(Format::Gzip),
            Some(marker) => match self.read(&marker.key)? {
                text if text == MARKER_TEXT => Some(Format::Zstd),
                bytes => bytes.starts_with(AGE_MAGIC).then_some(Format::ZstdAge),
            },
            None => None,
        };
        // The loss of one small object must not lock an archive.
        let named =
            || Format::NEWEST_FIRST.into_iter().filter(fits).find(|&it| last_packed(it).is_some());
        let format = stated.or_else(named).unwrap_or(self.new_format());
        if let Some(key) = self.key_for(format)? {
            self.prove_key(key, marker.into_iter().chain(last_packed(format)))?;
        }
        *self.known_format() = Some(KnownFormat { format, marker: marker.cloned() });
        Ok(format)
    }

    /// One object that opens is enough, since another may be damaged.
    fn prove_key<'a>(
        &self,
        key: &Key,
        objects: impl Iterator<Item = &'a Listed>,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        for object in objects {
            let download = DownloadReader::new(self.storage().get(&object.key)?);
            match key.decrypting(BufReader::new(download)).map_err(Error::in_object(&object.key)) {
                Ok(_) => return Ok(()),
                Err(Error::Damaged { .. }) => outcome = Err(Error::WrongKey),
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    /// Writes the marker until the storage says that it exists. All that keeps writers apart relies on that answer.
    pub(crate) fn prove_storage(&self) -> Result<(), Error> {
        let format = self.listed_format();
        let content = match self.key_for(format)? {
            Some(key) => key.encrypt(MARKER_TEXT, |_| Vec::new()).map_err(Error::packing)?,
            None => MARKER_TEXT.to_vec(),
        };
        let create = || self.storage().create(&format.marker(), content.clone());
        if create()? && create()? { Err(Error::Overwrites) } else { Ok(()) }
    }

    /// No restore needs what the marker holds, but a change of it is a sign of trouble.
    pub(crate) fn verify_marker(&self) -> Result<(), Error> {
        let (format, mut text) = (self.listed_format(), Vec::new());
        let (name, stored) = (format.marker(), self.read(&format.marker())?);
        match self.key_for(format)? {
            Some(key) => {
                let read = key.decrypting(&stored[..]).and_then(|mut it| it.read_to_end(&mut text));
                read.map_err(Error::in_object(&name))?;
            }
            None => text = stored,
        }
        let damaged = Error::Damaged { key: name, why: "it is not what was written".into() };
        if text == MARKER_TEXT { Ok(()) } else { Err(damaged) }
    }
}

fn only_marker(objects: &[Listed]) -> Result<Option<&Listed>, Error> {
    let markers = Vec::from_iter(objects.iter().filter(|object| is_marker(&object.key)));
    let is_known = |key: &str| Format::NEWEST_FIRST.iter().any(|format| format.marker() == key);
    if let Some(later) = markers.iter().find(|marker| !is_known(&marker.key)) {
        let name = Printable(later.key.as_bytes());
        return Err(Error::NotAnArchive(format!(
            "this archive has the format {name}, which needs a later zkstore"
        )));
    }
    match markers[..] {
        [_, _, ..] => Err(Error::NotAnArchive(
            "archives of format 1 and of format 2 were both begun at this URL".into(),
        )),
        _ => Ok(markers.first().copied()),
    }
}

/// Whether this is a snapshot or a log of that format.
fn is_packed_in(format: Format, object: &Listed) -> bool {
    object.key.ends_with(format.suffix()) && ObjectKey::parse(&object.key, 0, format).is_some()
}
