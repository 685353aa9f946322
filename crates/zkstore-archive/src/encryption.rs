//! The key of an encrypted archive. Each snapshot and each log is a file of `age`.

use std::fmt;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use age::stream::StreamWriter;
use age::{DecryptError, Decryptor, Encryptor, Identity, Recipient, pq, x25519};
use sha2::{Digest, Sha256};

use crate::Error;

/// An age identity, as `age-keygen` makes it. It both encrypts and decrypts.
///
/// Its public key is stored nowhere. So whoever can write to the storage still cannot forge an object.
#[derive(Clone)]
pub struct Key {
    identity: Arc<dyn Identity + Send + Sync>,
    recipient: Arc<dyn Recipient + Send + Sync>,
    secret_hash: [u8; 32],
    /// No header that it writes is longer.
    longest_header: usize,
}

impl Key {
    /// Reads the bytes of a key file, which has one key and any number of comments.
    pub fn parse(file: &[u8]) -> Result<Key, Error> {
        let (text, ..) = encoding_rs::UTF_8.decode(file);
        let refuse = |why: &str| Err(Error::BadSetting(why.to_owned()));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines = Vec::from_iter(lines.filter(|line| !line.starts_with('#')));
        let is_secret = |line: &&&str| line.starts_with("AGE-SECRET-KEY-");
        match lines[..] {
            [] => refuse("it has no key"),
            [line] if let Ok(key) = line.parse::<x25519::Identity>() => {
                Ok(Key::new(key.to_public(), key, line, 400))
            }
            [line] if let Ok(key) = line.parse::<pq::Identity>() => {
                Ok(Key::new(key.to_public(), key, line, 1900))
            }
            [line] if is_secret(&&line) => refuse("its key is cut short or mistyped"),
            _ if lines.iter().filter(is_secret).count() > 1 => {
                refuse("it has several keys, and an archive has only one")
            }
            [line, ..] if line.starts_with("age1") => {
                refuse("it has a public key, and an archive needs the secret one")
            }
            [line, ..] if line.starts_with("age-encryption") || line.contains("BEGIN AGE") => {
                refuse("it is itself encrypted, so decrypt it with `age -d` first")
            }
            _ => refuse(
                "it must have one line that starts with AGE-SECRET-KEY-, and else only comments",
            ),
        }
    }

    fn new(
        recipient: impl Recipient + Send + Sync + 'static,
        identity: impl Identity + Send + Sync + 'static,
        secret: &str,
        longest_header: usize,
    ) -> Key {
        let secret_hash = Sha256::digest(secret).into();
        Key {
            identity: Arc::new(identity),
            recipient: Arc::new(recipient),
            secret_hash,
            longest_header,
        }
    }

    /// The file is whole only after `finish`.
    pub(crate) fn encrypting<W: Write>(&self, output: W) -> io::Result<StreamWriter<W>> {
        let recipients = std::iter::once(&*self.recipient as &dyn Recipient);
        Encryptor::with_recipients(recipients).map_err(io::Error::other)?.wrap_output(output)
    }

    /// `age` gives each header a random length, and an archive tells logs apart by their sizes. So
    /// `padding` is asked for the bytes that make up for it, which follow the content.
    pub(crate) fn encrypt(
        &self,
        content: &[u8],
        padding: impl FnOnce(usize) -> Vec<u8>,
    ) -> io::Result<Vec<u8>> {
        let written = std::cell::RefCell::new(Vec::new());
        let mut file = self.encrypting(Appender(&written))?;
        let padding = padding(self.longest_header.saturating_sub(written.borrow().len()));
        file.write_all(content).and_then(|()| file.write_all(&padding))?;
        file.finish()?;
        Ok(written.into_inner())
    }

    pub(crate) fn decrypting<R: BufRead>(&self, input: R) -> io::Result<impl Read + use<R>> {
        let keys = std::iter::once(&*self.identity as &dyn Identity);
        let file = Decryptor::new_buffered(input).and_then(|file| file.decrypt(keys));
        file.map_err(|error| match error {
            DecryptError::Io(cause) => cause,
            _ => io::Error::other("it was not encrypted with this key, or has been changed"),
        })
    }

    /// A checksum in a name would let anybody test a guess at the content. This one does not.
    pub(crate) fn disguise(&self, checksum: u32) -> u32 {
        let hash = Sha256::new_with_prefix(self.secret_hash).chain_update(checksum.to_be_bytes());
        let [a, b, c, d, ..]: [u8; 32] = hash.finalize().into();
        u32::from_be_bytes([a, b, c, d])
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key")
    }
}

/// A writer whose bytes can be looked at while it is in use.
struct Appender<'a>(&'a std::cell::RefCell<Vec<u8>>);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
