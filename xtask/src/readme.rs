//! Makes `cargo test` compile the program in the README.
#![cfg_attr(doctest, doc = include_str!("../../README.md"))]
