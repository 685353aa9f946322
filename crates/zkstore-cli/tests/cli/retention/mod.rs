//! Commands that keep a directory small, and copies of it safe.
