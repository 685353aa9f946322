//! Names and values. A small pair is packed into a page, after three bytes of lengths, and a large
//! one has an allocation of its own.

use std::sync::Arc;

use super::paged::Paged;
use super::{NONE, Slab, WarmUp, prefetch_lines};

/// Packed blobs are measured and addressed in units of this many bytes.
const UNIT: usize = 8;
const UNITS_PER_PAGE: usize = 2048;
const LARGEST_PACKED_UNITS: usize = 128;
const PREFIX_LEN: usize = 3;
const NULL_DATA: u16 = u16::MAX;
/// Marks the id of a large blob.
const LARGE: u32 = 1 << 31;

pub(crate) type BlobId = u32;

#[derive(Clone, Copy)]
pub(crate) struct Blob<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) data: Option<&'a [u8]>,
}

impl Blob<'_> {
    #[inline]
    fn units(&self) -> usize {
        (PREFIX_LEN + self.name.len() + self.data.map_or(0, <[u8]>::len)).div_ceil(UNIT)
    }
}

#[derive(Clone, Default)]
struct Large {
    bytes: Option<Arc<[u8]>>,
    name_len: usize,
    has_data: bool,
}

#[derive(Default)]
pub(crate) struct Blobs {
    pages: Paged<u8, { UNIT * UNITS_PER_PAGE }>,
    /// The first unit never used.
    end: usize,
    /// Freed blobs, by their size in units.
    vacant: Vec<Vec<BlobId>>,
    vacant_units: usize,
    large: Slab<Large>,
}

impl Blobs {
    pub(crate) fn share(&self) -> Blobs {
        Blobs {
            pages: self.pages.share(),
            end: self.end,
            vacant: Vec::new(),
            vacant_units: 0,
            large: self.large.share(),
        }
    }

    pub(crate) fn pool(&self) -> Arc<dyn WarmUp> {
        self.pages.pool()
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: BlobId) -> Blob<'_> {
        if id & LARGE != 0 {
            let large = &self.large[id & !LARGE];
            let (name, data) = large.bytes.as_deref().unwrap_or_default().split_at(large.name_len);
            return Blob { name, data: large.has_data.then_some(data) };
        }
        let bytes = self.packed(id);
        let (name_len, data_len) = lengths(bytes);
        let (name, rest) = bytes[PREFIX_LEN..].split_at(name_len);
        Blob { name, data: data_len.map(|len| &rest[..len]) }
    }

    #[inline(always)]
    pub(crate) fn prefetch<const LINES: usize>(&self, id: BlobId) {
        // A large one is in no page.
        let (page, start) = place(id);
        if page < self.pages.len() {
            prefetch_lines::<LINES, u8>(self.pages.page(page).as_ptr().wrapping_add(start));
        }
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, blob: Blob<'_>) -> BlobId {
        let data = blob.data.unwrap_or_default();
        let Some(id) = u8::try_from(blob.name.len()).ok().and_then(|_| self.allocate(blob.units()))
        else {
            return self.insert_large(blob);
        };
        let (page, start) = place(id);
        let (prefix, rest) = self.pages.page_mut(page)[start..].split_at_mut(PREFIX_LEN);
        let data_len = blob.data.map_or(NULL_DATA, |data| data.len() as u16).to_ne_bytes();
        prefix.copy_from_slice(&[blob.name.len() as u8, data_len[0], data_len[1]]);
        let (name, rest) = rest.split_at_mut(blob.name.len());
        name.copy_from_slice(blob.name);
        rest[..data.len()].copy_from_slice(data);
        id
    }

    /// Returns the lengths of its name and its data.
    #[inline(always)]
    pub(crate) fn remove(&mut self, id: BlobId) -> (usize, usize) {
        if id & LARGE != 0 {
            return self.remove_large(id);
        }
        let (name_len, data_len) = lengths(self.packed(id));
        let lengths = (name_len, data_len.unwrap_or(0));
        let units = (PREFIX_LEN + lengths.0 + lengths.1).div_ceil(UNIT);
        if self.vacant.len() <= units {
            self.vacant.resize_with(units + 1, Vec::new);
        }
        self.vacant[units].push(id);
        self.vacant_units += units;
        lengths
    }

    /// Whether so much is vacant, in sizes that nobody asks for, that repacking the blobs of
    /// `owners` places would pay.
    #[inline]
    pub(crate) fn is_mostly_vacant(&self, owners: usize) -> bool {
        self.vacant_units > (self.end / 2).max(owners).max(64 * UNITS_PER_PAGE)
    }

    /// Starts to repack: returns the packed blobs, each of which must then be [kept](Self::keep).
    pub(crate) fn take_packed(&mut self) -> Blobs {
        let (pages, large) = (self.pages.successor(), std::mem::take(&mut self.large));
        std::mem::replace(self, Blobs { pages, large, ..Blobs::default() })
    }

    pub(crate) fn keep(&mut self, old: &Blobs, id: BlobId) -> BlobId {
        if id == NONE || id & LARGE != 0 { id } else { self.insert(old.get(id)) }
    }

    #[cold]
    fn insert_large(&mut self, Blob { name, data }: Blob<'_>) -> BlobId {
        let bytes = Some([name, data.unwrap_or_default()].concat().into());
        LARGE | self.large.insert(Large { bytes, name_len: name.len(), has_data: data.is_some() })
    }

    #[cold]
    fn remove_large(&mut self, id: BlobId) -> (usize, usize) {
        let Large { bytes, name_len, .. } = self.large.remove(id & !LARGE);
        (name_len, bytes.map_or(0, |bytes| bytes.len() - name_len))
    }

    #[inline]
    fn packed(&self, id: BlobId) -> &[u8] {
        let (page, start) = place(id);
        &self.pages.page(page)[start..]
    }

    #[inline]
    fn allocate(&mut self, units: usize) -> Option<BlobId> {
        if units > LARGEST_PACKED_UNITS {
            return None;
        }
        if let Some(id) = self.vacant.get_mut(units).and_then(Vec::pop) {
            self.vacant_units -= units;
            return Some(id);
        }
        let capacity = self.pages.len() * UNITS_PER_PAGE;
        if self.end + units > capacity {
            if capacity >= LARGE as usize {
                return None;
            }
            self.pages.push();
            self.end = capacity.max(NONE as usize + 1);
        }
        self.end += units;
        Some((self.end - units) as BlobId)
    }
}

#[inline]
fn place(id: BlobId) -> (usize, usize) {
    (id as usize / UNITS_PER_PAGE, id as usize % UNITS_PER_PAGE * UNIT)
}

/// The lengths of the name and the data of the packed blob that these bytes start with.
#[inline(always)]
fn lengths(packed: &[u8]) -> (usize, Option<usize>) {
    let prefix = &packed[..PREFIX_LEN];
    let data_len = u16::from_ne_bytes([prefix[1], prefix[2]]);
    (prefix[0].into(), (data_len != NULL_DATA).then_some(data_len.into()))
}
