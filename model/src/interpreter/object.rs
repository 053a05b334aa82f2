//! The bytes of one object, in pages that cost nothing until they are touched.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::code::{bits_of, bytes_of};
use super::ideal::Shadow;
use crate::Type;
use crate::program::Initial;

const PAGE: u64 = 1024;

/// The cell of a byte that has no value yet. Any other cell is its byte.
pub(super) const UNINITIALISED: u16 = 0x100;

/// What an object's own record counts for, against the limit on memory.
pub(super) const OVERHEAD: u64 = 64;

#[derive(Default)]
pub(super) struct Object<'p> {
    pub name: &'p str,
    pub address: u64,
    pub size: u64,
    /// The bytes that may be accessed: all, unless it has been shortened.
    pub valid: u64,
    /// What pointers into it carry. It changes when the object dies.
    pub provenance: u64,
    pub read_only: bool,
    /// Whether its size is a guess.
    pub is_guessed: bool,
    /// The cell of every byte in an untouched page.
    blank: u16,
    /// What is written over those cells when a page is first touched.
    pub table: Option<Literals<'p>>,
    first: Page,
    rest: FxHashMap<u64, Page>,
    touched: u64,
}

/// An initialiser that holds only numbers. A run seldom reads more than a little of a large one.
#[derive(Clone, Copy)]
pub(super) struct Literals<'p> {
    entries: &'p [(u64, Initial)],
    with_ideals: bool,
}

#[derive(Default)]
pub(super) struct Page {
    pub cells: Vec<u16>,
    /// For each byte, the provenance of the pointer that it is part of, or 0. Empty while all are 0.
    pub provenances: Vec<u64>,
    /// Empty while no byte has one.
    pub shadows: Vec<Shadow>,
}

impl Object<'_> {
    /// An object that only keeps its addresses from being used again.
    pub fn dead(address: u64, size: u64, provenance: u64) -> Self {
        Self { address, size, provenance, ..Self::default() }
    }

    /// Makes every byte `blank`, and gives back the memory counted in `used`.
    #[inline]
    pub fn clear(&mut self, blank: u16, used: &mut u64) {
        (self.blank, self.table) = (blank, None);
        self.first.cells.clear();
        self.first.provenances.clear();
        self.first.shadows.clear();
        if self.size > PAGE {
            self.rest = FxHashMap::default();
        }
        *used -= std::mem::take(&mut self.touched);
    }

    /// The page that holds `offset`, and as many of the `count` bytes from there as lie in it.
    #[inline]
    pub fn part(&mut self, offset: u64, count: u64, used: &mut u64) -> (&mut Page, Range<usize>) {
        let (number, start) = (offset / PAGE, offset % PAGE);
        let page = if number == 0 { &mut self.first } else { self.rest.entry(number).or_default() };
        if page.cells.is_empty() {
            let length = PAGE.min(self.size - number * PAGE);
            page.cells.resize(length as usize, self.blank);
            if let Some(table) = self.table {
                table.write(page, number * PAGE);
            }
            self.touched += length;
            *used += length;
        }
        (page, start as usize..PAGE.min(start + count) as usize)
    }
}

impl<'p> Literals<'p> {
    pub fn of(entries: &'p [(u64, Initial)], with_ideals: bool) -> Option<Self> {
        let is_number =
            |it: &Initial| matches!(it, Initial::Literal(literal) if !matches!(literal.ty, Type::Pointer | Type::Real));
        entries.iter().all(|(_, it)| is_number(it)).then_some(Self { entries, with_ideals })
    }

    /// Into the page that begins at `start`.
    #[cold]
    fn write(self, page: &mut Page, start: u64) {
        let end = start + page.cells.len() as u64;
        let first = self.entries.partition_point(|(offset, _)| offset + size_of::<u128>() as u64 <= start);
        for (offset, initial) in self.entries[first..].iter().take_while(|(offset, _)| *offset < end) {
            let Initial::Literal(literal) = initial else { continue };
            let (from, to) = (start.max(*offset), end.min(offset + u64::from(bytes_of(literal.ty, 0))));
            if from < to {
                let (bits, range) = (bits_of(literal.value), (from - start) as usize..(to - start) as usize);
                let shadow = if self.with_ideals { Shadow::of(literal) } else { Shadow::default() };
                let bytes = shadow.exposed(literal.ty, bits).to_le_bytes();
                page.write(range, &bytes[(from - offset) as usize..], 0, &shadow);
            }
        }
    }
}

impl Page {
    #[inline]
    pub fn write(&mut self, range: Range<usize>, bytes: &[u8], provenance: u64, shadow: &Shadow) {
        self.cells[range.clone()].iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = byte.into());
        self.annotate(range, provenance, shadow);
    }

    #[inline]
    pub fn annotate(&mut self, range: Range<usize>, provenance: u64, shadow: &Shadow) {
        fill(&mut self.provenances, self.cells.len(), range.clone(), &provenance, provenance == 0);
        fill(&mut self.shadows, self.cells.len(), range, shadow, shadow.is_none());
    }

    pub fn append(&mut self, other: &Page, range: Range<usize>) {
        let end = self.cells.len();
        self.cells.resize(end + range.len(), 0);
        self.copy_from(end..self.cells.len(), other, range.start);
    }

    pub fn copy_from(&mut self, range: Range<usize>, other: &Page, start: usize) {
        let source = start..start + range.len();
        self.cells[range.clone()].copy_from_slice(&other.cells[source.clone()]);
        copy(&mut self.provenances, self.cells.len(), range.clone(), other.provenances.get(source.clone()));
        copy(&mut self.shadows, self.cells.len(), range, other.shadows.get(source));
    }
}

#[inline]
fn fill<T: Clone + Default>(notes: &mut Vec<T>, length: usize, range: Range<usize>, note: &T, is_default: bool) {
    if !(is_default && notes.is_empty()) {
        notes.resize(length, T::default());
        notes[range].fill(note.clone());
    }
}

fn copy<T: Clone + Default>(notes: &mut Vec<T>, length: usize, range: Range<usize>, source: Option<&[T]>) {
    match source {
        Some(source) => {
            notes.resize(length, T::default());
            notes[range].clone_from_slice(source);
        }
        None => fill(notes, length, range, &T::default(), true),
    }
}
