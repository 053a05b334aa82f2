//! Byte-addressed memory with provenance.
//!
//! A pointer is an address and the identity of the object that it was derived from, so an access past one object never
//! lands in the next. A pointer rebuilt from an integer or from bytes gets the identity of the object at its address.

use std::ops::Range;
use std::sync::Arc;

use super::ideal::Shadow;
use super::object::{OVERHEAD, Object, Page, UNINITIALISED};
use super::{Limit, Stop};
use crate::program::{self, FunctionId, Global, GlobalId, Input, Owner};
use crate::{Id, Table, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pointer {
    pub address: u64,
    /// 0 for null and functions. Otherwise an index from 1, and for a stack object a serial number in the top half.
    pub provenance: u64,
}

/// The provenance of an address that no object has, and that of a dead object.
const FORGED: u64 = u64::MAX;
const DEAD: u64 = u64::MAX - 1;
/// Addresses below this are taken to be null plus an offset. Functions come next.
const NULL_PAGE: u64 = Input::FIRST_DEVICE;
const ALIGNMENT: u64 = 16;
/// The most bytes that a copy holds at once.
const CHUNK: u64 = 4096;

impl Pointer {
    pub fn function(id: FunctionId) -> Self {
        Self { address: NULL_PAGE + ALIGNMENT * u64::from(id.0), provenance: 0 }
    }

    pub fn as_function(self) -> Option<FunctionId> {
        let id = FunctionId::new((self.address.checked_sub(NULL_PAGE)? / ALIGNMENT) as usize);
        (Self::function(id).address == self.address).then_some(id)
    }

    #[inline]
    pub fn from_cell(cell: u128) -> Self {
        Self { address: cell as u64, provenance: (cell >> 64) as u64 }
    }

    #[inline]
    pub fn cell(self) -> u128 {
        u128::from(self.provenance) << 64 | u128::from(self.address)
    }

    pub fn is_device(self) -> bool {
        self.provenance == FORGED
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { address: self.address.wrapping_add(bytes), ..self }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Loaded {
    pub bits: u128,
    /// The bits of uninitialised bytes, which read as zeros.
    pub missing: u128,
    /// That of every byte, or else 0.
    pub provenance: u64,
}

/// Objects in order of address. Those from `live` on are dead, and wait to be used again.
#[derive(Default)]
struct Region<'p> {
    objects: Vec<Object<'p>>,
    live: usize,
    start: u64,
    end: u64,
}

pub(super) struct Memory<'p> {
    /// The globals, then the heap.
    heap: Region<'p>,
    stack: Region<'p>,
    serial: u32,
    /// The provenances of the caller's objects that have been freed.
    freed_inputs: Vec<u64>,
    pub used: u64,
    limit: u64,
}

impl<'p> Memory<'p> {
    pub fn new(pointer_bytes: u8, limit: u64) -> Self {
        // Clear of the addresses that microcontrollers give their peripherals.
        let [heap, stack, end] =
            if pointer_bytes < 8 { [0x6000_0000, 0xc000_0000, 0xe000_0000] } else { [1 << 44, 1 << 62, 1 << 63] };
        let region = |start, end| Region { start, end, ..Region::default() };
        Self {
            heap: region(heap, stack),
            stack: region(stack, end),
            serial: 0,
            freed_inputs: Vec::new(),
            used: 0,
            limit,
        }
    }

    /// A new uninitialised object.
    pub fn allocate(&mut self, name: &'p str, size: u64, on_stack: bool) -> Result<Pointer, Stop> {
        let region = if on_stack { &mut self.stack } else { &mut self.heap };
        let last = region.objects[..region.live].last();
        let address = last.map_or(region.start, |last| (last.address + last.size + 1).next_multiple_of(ALIGNMENT));
        if size >= region.end.saturating_sub(address) {
            return Err(Stop::Limit(Limit::Memory));
        }
        if region.live == region.objects.len() {
            region.objects.push(Object::default());
        }
        let object = &mut region.objects[region.live];
        region.live += 1;
        self.serial = self.serial % (u32::MAX - 1) + 1;
        let provenance = u64::from(if on_stack { self.serial } else { 0 }) << 32 | region.live as u64;
        object.clear(UNINITIALISED, &mut self.used);
        (object.name, object.address, object.size, object.provenance) = (name, address, size, provenance);
        object.valid = size;
        self.used += OVERHEAD;
        self.check_limit().map(|()| Pointer { address, provenance })
    }

    #[inline]
    pub fn check_limit(&self) -> Result<(), Stop> {
        if self.used > self.limit { Err(Stop::Limit(Limit::Memory)) } else { Ok(()) }
    }

    pub fn stack_height(&self) -> usize {
        self.stack.live
    }

    #[inline]
    pub fn pop_stack(&mut self, height: usize) {
        for object in &mut self.stack.objects[height..self.stack.live] {
            object.provenance = DEAD;
            object.clear(UNINITIALISED, &mut self.used);
            self.used -= OVERHEAD;
        }
        self.stack.live = height;
    }

    /// The first objects are those of `globals`.
    pub fn free(&mut self, pointer: Pointer, globals: &Table<GlobalId, Arc<Global>>) -> Result<(), Stop> {
        if pointer.address == 0 {
            return Ok(());
        }
        let is_on_heap = (1..=self.heap.live as u64).contains(&pointer.provenance);
        let global = is_on_heap.then(|| globals.get(GlobalId::new(pointer.provenance as usize - 1))).flatten();
        let on_heap = is_on_heap && global.is_none_or(|global| global.owner != Owner::Program);
        match self.find(pointer) {
            Ok((object, _)) if on_heap && global.is_some() && object.address == pointer.address => {
                object.provenance = DEAD;
                self.freed_inputs.push(pointer.provenance);
                Ok(())
            }
            Ok((object, used)) if on_heap && object.address == pointer.address => {
                object.clear(UNINITIALISED, used);
                *object = Object::dead(object.address, object.size, DEAD);
                Ok(())
            }
            Err(_) if on_heap => Err(Stop::BadAccess("this memory was already freed".into())),
            _ => Err(Stop::BadAccess("the pointer that is freed did not come from an allocation".into())),
        }
    }

    /// Makes the objects that pointers among the inputs point to valid again.
    pub fn restore_inputs(&mut self) {
        for provenance in self.freed_inputs.drain(..) {
            self.heap.objects[provenance as usize - 1].provenance = provenance;
        }
    }

    /// Whether or not it has been freed.
    pub fn shorten(&mut self, global: GlobalId, bytes: i128) {
        let object = &mut self.heap.objects[global.index()];
        object.valid = bytes.clamp(0, object.size.into()) as u64;
    }

    pub fn rewind(&mut self, pointer: Pointer, stride: u32) -> Pointer {
        let Ok((object, _)) = self.find(pointer) else { return pointer };
        let offset = pointer.address.wrapping_sub(object.address) as i64;
        Pointer { address: object.address + offset.rem_euclid(stride.into()) as u64, ..pointer }
    }

    /// How many bytes from the pointer on may be read, or written.
    pub fn room(&mut self, pointer: Pointer, writes: bool) -> u64 {
        let found = self.find(pointer).ok().filter(|(object, _)| !(writes && object.read_only));
        found.map_or(0, |(object, _)| object.valid.saturating_sub(pointer.address.wrapping_sub(object.address)))
    }

    /// The pointer that an integer converts to.
    pub fn pointer_at(&self, address: u64) -> Pointer {
        let region = if address < self.stack.start { &self.heap } else { &self.stack };
        let live = &region.objects[..region.live];
        let before = live[..live.partition_point(|object| object.address <= address)].last();
        let provenance = match before.filter(|object| address - object.address <= object.size) {
            Some(object) => object.provenance,
            None if address < NULL_PAGE => 0,
            None => FORGED,
        };
        Pointer { address, provenance }
    }

    /// The live object that the pointer was derived from, and the count of memory in use.
    #[inline]
    pub fn find(&mut self, pointer: Pointer) -> Result<(&mut Object<'p>, &mut u64), Stop> {
        let region = if pointer.provenance >> 32 == 0 { &mut self.heap } else { &mut self.stack };
        match region.objects.get_mut((pointer.provenance as u32 as usize).wrapping_sub(1)) {
            Some(object) if object.provenance == pointer.provenance => Ok((object, &mut self.used)),
            _ => Err(no_object(pointer)),
        }
    }

    /// Visits the part of each page that an access covers, with the number of bytes before it.
    #[inline]
    fn access(
        &mut self,
        pointer: Pointer,
        count: u64,
        write: bool,
        mut visit: impl FnMut(&mut Page, Range<usize>, usize),
    ) -> Result<(), Stop> {
        let limit = self.limit;
        let (object, used) = self.find(pointer)?;
        let offset = offset_of(object, pointer, count, write)?;
        let mut done = 0;
        while done < count {
            let (page, range) = object.part(offset + done, count - done, used);
            let length = range.len() as u64;
            visit(page, range, done as usize);
            done += length;
            if *used > limit {
                return Err(Stop::Limit(Limit::Memory));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn load(&mut self, pointer: Pointer, size: u8) -> Result<Loaded, Stop> {
        let (mut bytes, mut missing, mut provenance) = ([0; 16], 0, 0);
        self.access(pointer, size.into(), false, |page, range, done| {
            for (index, &cell) in (done..).zip(&page.cells[range.clone()]) {
                bytes[index & 15] = cell as u8;
                if cell == UNINITIALISED {
                    missing |= 0xff << (8 * index);
                }
            }
            let notes = page.provenances.get(range).unwrap_or(&[0]);
            let expected = if done == 0 { notes[0] } else { provenance };
            provenance = if notes.iter().all(|&note| note == expected) { expected } else { 0 };
        })?;
        Ok(Loaded { bits: u128::from_le_bytes(bytes), missing, provenance })
    }

    /// The register's cell for bytes that were loaded at this type.
    #[inline]
    pub fn cell_for(&self, ty: Type, Loaded { bits, provenance, .. }: Loaded) -> u128 {
        match ty {
            Type::Int(int) => int.wrap(bits as i128) as u128,
            Type::Pointer if provenance == 0 => self.pointer_at(bits as u64).cell(),
            Type::Pointer => Pointer { address: bits as u64, provenance }.cell(),
            _ => bits,
        }
    }

    pub fn load_shadow(&mut self, pointer: Pointer, size: u8) -> Result<Shadow, Stop> {
        let mut shadow = Shadow::default();
        self.access(pointer, size.into(), false, |page, range, _| {
            page.shadows.get(range).unwrap_or_default().iter().for_each(|byte| shadow.merge(byte));
        })?;
        Ok(shadow)
    }

    #[inline]
    pub fn store(
        &mut self,
        pointer: Pointer,
        size: u8,
        bits: u128,
        provenance: u64,
        shadow: &Shadow,
    ) -> Result<(), Stop> {
        if pointer.is_device() {
            return Ok(());
        }
        let bytes = bits.to_le_bytes();
        self.access(pointer, size.into(), true, |page, range, done| {
            page.write(range, &bytes[done..], provenance, shadow)
        })
    }

    /// Sets each byte to a cell. Filling a whole object touches nothing.
    pub fn fill(&mut self, pointer: Pointer, cell: u16, count: u64) -> Result<(), Stop> {
        if count == 0 || pointer.is_device() {
            return Ok(());
        }
        let (object, used) = self.find(pointer)?;
        if offset_of(object, pointer, count, true)? == 0 && count == object.size {
            object.clear(cell, used);
            return Ok(());
        }
        self.access(pointer, count, true, |page, range, _| {
            page.cells[range.clone()].fill(cell);
            page.annotate(range, 0, &Shadow::default());
        })
    }

    /// As `memmove`.
    pub fn copy(&mut self, to: Pointer, from: Pointer, count: u64) -> Result<(), Stop> {
        if count == 0 {
            return Ok(());
        }
        offset_of(self.find(from)?.0, from, count, false)?;
        if to.is_device() {
            return Ok(());
        }
        offset_of(self.find(to)?.0, to, count, true)?;
        let chunks = count.div_ceil(CHUNK);
        for index in 0..chunks {
            let start = CHUNK * if to.address > from.address { chunks - 1 - index } else { index };
            let length = CHUNK.min(count - start);
            let mut held = Page::default();
            self.access(from.plus(start), length, false, |page, range, _| held.append(page, range))?;
            self.access(to.plus(start), length, true, |page, range, done| page.copy_from(range, &held, done))?;
        }
        Ok(())
    }
}

#[inline]
fn offset_of(object: &Object, pointer: Pointer, count: u64, write: bool) -> Result<u64, Stop> {
    let offset = pointer.address.wrapping_sub(object.address);
    if offset > object.valid || count > object.valid - offset || (write && object.read_only) {
        return Err(refusal(object, offset as i64, count, write));
    }
    Ok(offset)
}

#[cold]
fn refusal(object: &Object, offset: i64, count: u64, write: bool) -> Stop {
    if object.is_guessed {
        return Stop::Unmodelled(program::Object::beyond_guess(object.name));
    }
    let name = if object.name.is_empty() { "an allocation".into() } else { format!("`{}`", object.name) };
    let size_is = if object.valid < object.size { program::Object::SHORTENED } else { "whose size is" };
    let access = if write { "write" } else { "read" };
    Stop::BadAccess(match write && object.read_only {
        true => format!("{name} is read-only"),
        false => format!("a {count}-byte {access} at offset {offset} is outside {name}, {size_is} {}", object.valid),
    })
}

#[cold]
fn no_object(pointer: Pointer) -> Stop {
    match pointer.provenance {
        FORGED => {
            Stop::Unmodelled(format!("a pointer or a block that is read from the fixed address {:#x}", pointer.address))
        }
        0 => Stop::BadAccess("the pointer is null".into()),
        DEAD | ..=0xffff_ffff => Stop::BadAccess("this memory was freed".into()),
        _ => Stop::BadAccess("the pointer outlived the call that its object belonged to".into()),
    }
}
