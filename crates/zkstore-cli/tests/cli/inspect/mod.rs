//! Commands that answer questions about a state or its history.
