//! History, sizes, statistics and differences of Apache ZooKeeper data, offline.
