//! Purge Apache ZooKeeper's old snapshots and logs without ever losing a restorable state.
