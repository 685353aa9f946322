//! `object_store` behind blocking calls, with errors that a person can read.

use std::error::Error as StdError;
use std::fs::File;
use std::io;
use std::iter::{from_fn, successors};
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as ObjectPath;
use object_store::{
    GetResultPayload, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload,
};
use tokio::runtime::Runtime;
use zkstore_format::Printable;

use super::requests::read_part;
use super::{Download, Listed, Storage};
use crate::{Error, Refusal, Sse};

/// S3 takes 10,000 parts, so this allows for 160 GiB.
const PART_BYTES: u64 = 16 << 20;
const PARTS_IN_FLIGHT: usize = 3;
const DELETES_IN_FLIGHT: usize = 10;
const READ_BYTES: usize = 256 << 10;
const CONFLICT_ATTEMPTS: usize = 3;

type DeleteOne = dyn Fn(&str) -> BoxFuture<'static, object_store::Result<()>> + Send + Sync;
type Reopen = dyn Fn(&Sse) -> Result<Blocking, Error> + Send + Sync;

#[derive(derive_more::Debug, Clone)]
#[debug("{name}")]
pub(super) struct Blocking {
    objects: Arc<dyn ObjectStore>,
    runtime: Arc<Runtime>,
    name: String,
    /// Where its credentials come from, in words.
    pub(super) credentials: Option<&'static str>,
    /// Where `object_store` can only delete in batches, which not every account takes.
    pub(super) delete_one: Option<Arc<DeleteOne>>,
    pub(super) reopen: Option<Arc<Reopen>>,
}

impl Blocking {
    pub(super) fn new(objects: Arc<dyn ObjectStore>, name: String) -> Result<Blocking, Error> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime
            .map_err(|error| Error::Unavailable(format!("cannot start a thread: {error}")))?;
        Ok(Blocking {
            objects,
            runtime: Arc::new(runtime),
            name,
            credentials: None,
            delete_one: None,
            reopen: None,
        })
    }

    /// The objects and the folders that are in no folder.
    pub(super) fn list_top(&self) -> Result<(Vec<Listed>, Vec<ObjectPath>), Error> {
        let top = self.wait("list", self.objects.list_with_delimiter(None))?;
        Ok((top.objects.into_iter().map(listed).collect(), top.common_prefixes))
    }

    pub(super) fn list_in(
        &self,
        folder: Option<&ObjectPath>,
        offset: &str,
    ) -> Result<Vec<Listed>, Error> {
        let mut objects: Vec<Listed> = self.wait("list", async {
            let objects = match offset {
                "" => self.objects.list(folder),
                offset => self.objects.list_with_offset(folder, &offset.into()),
            };
            objects.map_ok(listed).try_collect().await
        })?;
        // Not every storage heeds the offset. And a "folder" that was made in a console is an object with no key.
        objects.retain(|object| *object.key > *offset);
        Ok(objects)
    }

    fn wait<T>(
        &self,
        action: &str,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Error> {
        self.runtime.block_on(request).map_err(|error| self.explain(action, &error))
    }

    /// `None` if nothing was written, and the object is not there either. S3 answers so while another
    /// put of that key is under way, and `object_store` does not tell that from an object that exists.
    async fn try_create(&self, key: &str, bytes: PutPayload) -> object_store::Result<Option<bool>> {
        use object_store::Error::{AlreadyExists, NotFound, Precondition};
        match self.objects.put_opts(&key.into(), bytes, PutMode::Create.into()).await {
            Ok(_) => Ok(Some(true)),
            Err(AlreadyExists { .. } | Precondition { .. }) => {
                match self.objects.head(&key.into()).await {
                    Err(NotFound { .. }) => Ok(None),
                    found => found.map(|_| Some(false)),
                }
            }
            Err(error) => Err(error),
        }
    }

    fn send_parts(&self, upload: &mut dyn MultipartUpload, path: &Path) -> Result<(), Error> {
        let file = File::open(path).map_err(Error::io("open", path))?;
        let parts = from_fn(|| read_part(&file, PART_BYTES as usize).transpose());
        let sent = stream::iter(parts).map(|part| {
            let request = part.map(|part| upload.put_part(part.into()));
            async {
                let request = request.map_err(Error::io("read", path))?;
                request.await.map_err(|error| self.explain("write to", &error))
            }
        });
        self.runtime.block_on(sent.buffer_unordered(PARTS_IN_FLIGHT).try_collect::<()>())?;
        self.wait("write to", upload.complete()).map(drop)
    }

    fn explain(&self, action: &str, error: &object_store::Error) -> Error {
        use Refusal::{Denied, Expired, WrongCredentials};
        let (why, cause) = cause_of(error);
        let message = format!("cannot {action} {}: {cause}", self.name);
        match (why, self.credentials) {
            (Some(why @ (Denied | Expired | WrongCredentials)), Some(source)) => Error::Refused {
                why,
                message: format!("{message} (the credentials come from {source})"),
            },
            (Some(why), _) => Error::Refused { why, message },
            (None, _) => Error::Unavailable(message),
        }
    }
}

/// Whether it is a refusal, and its innermost cause in words. The outer ones can have a secret in a URL.
pub(super) fn cause_of(error: &(dyn StdError + 'static)) -> (Option<Refusal>, String) {
    let chain = || successors(Some(error), |&cause| cause.source());
    let is_denied = |cause: &io::Error| cause.kind() == io::ErrorKind::PermissionDenied;
    let why = match chain().find_map(|cause| cause.downcast_ref()) {
        Some(Error::Refused { why, message }) => return (Some(*why), message.clone()),
        Some(other) => return (None, other.to_string()),
        None => chain().filter_map(|cause| cause.downcast_ref()).any(is_denied),
    };
    let cause = chain().last().map(ToString::to_string).unwrap_or_default();
    (why.then_some(Refusal::FolderDenied), Printable(cause.as_bytes()).to_string())
}

fn listed(object: ObjectMeta) -> Listed {
    let stored_at = object.last_modified.timestamp_millis();
    Listed { key: object.location.into(), size: object.size, stored_at }
}

impl Storage for Blocking {
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        self.list_in(None, offset)
    }

    fn get(&self, key: &str) -> Result<Download, Error> {
        let payload = match self.runtime.block_on(self.objects.get(&key.into())) {
            Ok(object) => object.payload,
            Err(object_store::Error::NotFound { .. }) => {
                return Err(Error::Missing(key.to_owned()));
            }
            Err(error) => return Err(self.explain(&format!("read {key} from"), &error)),
        };
        let storage = self.clone();
        Ok(match payload {
            GetResultPayload::Stream(mut parts) => Box::new(from_fn(move || {
                storage
                    .wait("read from", parts.try_next())
                    .map(|part| part.map(Vec::from))
                    .transpose()
            })),
            // Through the runtime, a file would come in parts of 8 KiB.
            GetResultPayload::File(file, path) => Box::new(from_fn(move || {
                let failed = |error| {
                    Error::Unavailable(zkstore_fs::Error::io("read", &path)(error).to_string())
                };
                read_part(&file, READ_BYTES).map_err(failed).transpose()
            })),
        })
    }

    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error> {
        let payload = PutPayload::from(bytes);
        for _ in 0..CONFLICT_ATTEMPTS {
            if let Some(is_new) = self.wait("write to", self.try_create(key, payload.clone()))? {
                return Ok(is_new);
            }
        }
        let message =
            format!("cannot write to {}: it reports a conflict, but lacks {key}", self.name);
        Err(Error::Unavailable(message))
    }

    fn upload(&self, key: &str, path: &Path) -> Result<(), Error> {
        if path.metadata().map_err(Error::io("read", path))?.len() <= PART_BYTES {
            return self
                .create(key, std::fs::read(path).map_err(Error::io("read", path))?)
                .map(drop);
        }
        let mut upload = self.wait("write to", self.objects.put_multipart(&key.into()))?;
        self.send_parts(&mut *upload, path)
            .inspect_err(|_| drop(self.runtime.block_on(upload.abort())))
    }

    fn delete(&self, keys: &[String]) -> Result<(), Error> {
        let delete = async |key: &String| match &self.delete_one {
            Some(delete) => delete(key).await,
            None => match self.objects.delete(&key.as_str().into()).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                outcome => outcome,
            },
        };
        let outcomes = stream::iter(keys).map(delete).buffered(DELETES_IN_FLIGHT);
        self.wait("delete from", outcomes.try_collect())
    }

    fn with_sse(&self, sse: &Sse) -> Result<Option<Arc<dyn Storage>>, Error> {
        self.reopen.as_ref().map(|reopen| Ok(Arc::new(reopen(sse)?) as _)).transpose()
    }
}
