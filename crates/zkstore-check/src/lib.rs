//! Find what is wrong with an Apache ZooKeeper data directory, and plan its repair.
