//! The part of replay that needs no tree: from a block of records to a batch.

use parking_lot::Mutex;
use zkstore_format::{Limits, Txn};
use zkstore_log::{Block, Record};
use zkstore_tree::{Batch, Tree};

use crate::ErrorKind;

/// A block whose transactions are ready to apply.
pub(crate) struct Prepared {
    pub(crate) block: Block,
    pub(crate) batch: Batch,
    /// What is wrong with the first record that is not in the batch.
    pub(crate) failure: Option<ErrorKind>,
}

/// Prepares blocks for one tree, on any thread.
pub(crate) struct Preparer {
    empty: Batch,
    limits: Limits,
    spares: Mutex<Vec<Batch>>,
    /// Unmapping takes time, which the thread that applies should not spend.
    spent: Mutex<Vec<Block>>,
}

impl Preparer {
    pub(crate) fn new(tree: &Tree, limits: Limits) -> Preparer {
        Preparer { empty: tree.batch(), limits, spares: Mutex::default(), spent: Mutex::default() }
    }

    #[inline(never)]
    pub(crate) fn prepare(&self, block: Block) -> Prepared {
        let spent = std::mem::take(&mut *self.spent.lock());
        drop(spent);
        let spare = self.spares.lock().pop();
        let (mut batch, home) = (spare.unwrap_or_else(|| self.empty.another()), block.as_bytes());
        let mut fault = None;
        for record in block.records() {
            if let Err(found) = self.add(record.frame.payload, &mut batch, home) {
                fault = Some(found);
                break;
            }
        }
        // The record is found again, since keeping each one at hand would slow the loop.
        let failure =
            fault.and_then(|fault| Some(fault.in_record(&block.records().nth(batch.remaining())?)));
        Prepared { block, batch, failure }
    }

    /// Keeps its memory for a later block.
    pub(crate) fn give_back(&self, Prepared { block, mut batch, .. }: Prepared) {
        batch.clear();
        self.spares.lock().push(batch);
        self.spent.lock().push(block);
    }

    #[inline(always)]
    fn add(&self, payload: &[u8], batch: &mut Batch, mut home: &[u8]) -> Result<(), RecordFault> {
        if !self.limits.is_surely_within(payload.len()) {
            self.check_limits(payload)?;
        }
        let txn = Txn::decode(payload).map_err(RecordFault::Unreadable)?;
        batch.push(&txn, &mut home).map_err(RecordFault::Unapplicable)
    }

    /// It decodes for itself, so that the usual transaction can stay in registers.
    #[cold]
    fn check_limits(&self, payload: &[u8]) -> Result<(), RecordFault> {
        let txn = Txn::decode(payload).map_err(RecordFault::Unreadable)?;
        self.limits.check_txn(&txn).map_err(RecordFault::OverLimit)
    }
}

enum RecordFault {
    Unreadable(zkstore_format::Error),
    OverLimit(zkstore_format::Error),
    Unapplicable(zkstore_tree::Error),
}

impl RecordFault {
    #[cold]
    fn in_record(self, record: &Record<'_>) -> ErrorKind {
        match self {
            RecordFault::Unreadable(cause) => ErrorKind::Log(record.unreadable(cause)),
            RecordFault::OverLimit(cause) => {
                ErrorKind::OverLimit { location: record.location(), cause }
            }
            RecordFault::Unapplicable(cause) => {
                ErrorKind::Unapplicable { location: record.location(), cause }
            }
        }
    }
}
