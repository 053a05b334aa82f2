//! Turns a failed allocation, as under `ulimit -v`, into the verdict `unknown`. It would abort the process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long the supervisor gets to write its report. It may be the thread that is out of memory.
const WAIT: Duration = Duration::from_secs(1);

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

pub fn has_failed() -> bool {
    HAS_FAILED.load(Ordering::Relaxed)
}

#[inline]
fn or_give_up(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        HAS_FAILED.store(true, Ordering::Relaxed);
        std::thread::sleep(WAIT);
        std::process::exit(super::UNKNOWN.into());
    }
    block
}

// SAFETY: each call is passed on to the system's allocator as it is, and nothing here allocates or unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_give_up(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_give_up(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_give_up(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// To be called before any other thread has started.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn tune() {
    let (setting, value) = match fprec::address_space() {
        // glibc would reserve 64 MB for each thread. Its arenas get a quarter of the address space.
        Some(bytes) => (libc::M_ARENA_MAX, (bytes >> 28).clamp(1, 1024) as i32),
        // It would grow a thread's heap a few pages at a time, with a system call for each.
        None => (libc::M_TOP_PAD, 16 << 20),
    };
    // SAFETY: the call takes two integers, and no other thread is allocating.
    unsafe { libc::mallopt(setting, value) };
}
