//! The thread that writes to the store.

use zkstore_db::{Error as StoreError, Store};
use zkstore_format::{Txn, Zxid};
use zkstore_tree::Tree;

use crate::backlog::Item;
use crate::observer::zxid_in;
use crate::status::Shared;
use crate::{Error, lineage};

pub(crate) fn serve(store: &Store, shared: &Shared) -> Result<(), Error> {
    let write = |items: Vec<Item>| {
        items.into_iter().try_for_each(|item| match item {
            Item::Txns(payloads) => append(store, &payloads),
            Item::Tree(tree) => install(store, *tree, shared),
        })?;
        store.sync()?;
        shared.update(|status| status.zxid = store.last_logged_zxid());
        Ok(())
    };
    std::iter::from_fn(|| shared.backlog.drain(write)).collect()
}

fn append(store: &Store, payloads: &[Vec<u8>]) -> Result<(), Error> {
    let epoch_of = |payload: &[u8]| zxid_in(payload).map(Zxid::epoch);
    for of_one_epoch in payloads.chunk_by(|one, next| epoch_of(one) == epoch_of(next)) {
        let last = store.last_logged_zxid().unwrap_or_default();
        // With no digests, only a snapshot can show a later reader that the old epoch is whole.
        if Txn::decode(&of_one_epoch[0])
            .is_ok_and(|txn| txn.digest.is_none() && txn.header.zxid != last.next())
        {
            store.save()?;
        }
        store.append_committed(of_one_epoch).map_err(|error| explain(error, store))?;
    }
    Ok(())
}

fn explain(error: StoreError, store: &Store) -> Error {
    let cause = if let StoreError::Poisoned(cause) = &error { &**cause } else { &error };
    match cause {
        StoreError::Diverged(zxid) => {
            Error::Diverged(format!("its transaction {zxid} has the digest of another tree"))
        }
        StoreError::Format(_) | StoreError::Tree(_) => Error::Unusable(
            store.last_logged_zxid().map_or(Zxid::ZERO, Zxid::next),
            cause.to_string(),
        ),
        _ => error.into(),
    }
}

fn install(store: &Store, tree: Tree, shared: &Shared) -> Result<(), Error> {
    let Some(last) = store.last_logged_zxid() else { return Ok(store.install(tree)?) };
    store.read(|ours| lineage::check(ours, &tree)).map_err(Error::Diverged)?;
    if tree.zxid() > last {
        tracing::warn!(after = %last, to = %tree.zxid(), "the leader sent its tree in place of the transactions");
        store.install(tree)?;
        shared.update(|status| status.gaps += 1);
    }
    Ok(())
}
