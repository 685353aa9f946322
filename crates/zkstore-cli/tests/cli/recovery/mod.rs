//! Commands that find what is wrong with a directory, and mend it.
