//! `zkstore archive` against a real MinIO and a real Garage.

mod case;
mod committed;
mod disaster;
mod garage;
mod s3;
mod troubles;

pub(super) use case::check as case;
pub(super) use disaster::check as disaster;
pub(super) use garage::check as garage;
pub(super) use s3::check as s3;
