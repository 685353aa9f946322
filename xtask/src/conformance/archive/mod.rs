//! `zkstore archive` against a real MinIO.

mod case;
mod disaster;
mod s3;

pub(super) use case::check as case;
pub(super) use disaster::check as disaster;
pub(super) use s3::check as s3;
