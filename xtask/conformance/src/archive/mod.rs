//! `zkstore archive` against real storages, and against mocks of what cannot run here.

mod by_hand;
mod case;
mod committed;
mod credentials;
mod disaster;
mod garage;
pub(crate) mod isolated;
mod issuer;
mod s3;
mod servers;
mod storages;
mod tls;
mod troubles;
mod writes;

pub(crate) use by_hand::check as by_hand;
pub(crate) use case::check as case;
pub(crate) use disaster::check as disaster;
pub(crate) use garage::check as garage;
pub(crate) use s3::check as s3;
