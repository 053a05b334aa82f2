//! Where source text comes from: memory, the bundled headers or the disk. The host's own headers are never read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rucc_diag::SourceBytes;
use rucc_session::FileSystem;
use rustc_hash::FxHashMap;

use super::annotations;
use crate::worker::fit_to_stack;

/// The directory that the bundled headers appear to be in.
pub const BUNDLED: &str = "<bundled>";
/// The limit on nesting does not stop a file that includes itself twice.
const MOST_READS: usize = 50_000;
const LONGEST_CONDITION: usize = 100_000;
const LARGEST_FILE: u64 = 256 << 20;

macro_rules! headers {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../../include/", $name)))),+] };
}

const HEADERS: &[(&str, &str)] = headers! {
    "alloca.h" "assert.h" "ctype.h" "errno.h" "fenv.h" "float.h" "inttypes.h" "iso646.h" "klee/klee.h" "limits.h"
    "locale.h" "malloc.h" "math.h" "memory.h" "setjmp.h" "signal.h" "stdalign.h" "stdarg.h" "stdbool.h" "stddef.h"
    "stdint.h" "stdio.h" "stdlib.h" "stdnoreturn.h" "string.h" "strings.h" "sys/param.h" "sys/time.h" "sys/types.h"
    "tgmath.h" "time.h" "unistd.h"
};

/// Whether a bundled header declares this function or object.
pub fn is_standard(name: &str) -> bool {
    let declares = |text: &str| {
        text.match_indices(name)
            .any(|(at, _)| text[..at].ends_with([' ', '*']) && text[at + name.len()..].starts_with(['(', ',', ';']))
    };
    HEADERS.iter().any(|(_, text)| declares(text))
}

/// Reads each file once, however many units include it.
#[derive(Debug, Default)]
pub struct Files {
    known: Arc<Mutex<FxHashMap<PathBuf, File>>>,
    /// How many times the current unit has asked for a file.
    reads: AtomicUsize,
    /// Why a file that exists was first refused. The preprocessor takes any that it cannot read to be missing.
    pub refusal: OnceLock<String>,
}

#[derive(Clone, Debug)]
pub struct File {
    /// What reports show.
    pub text: Arc<str>,
    /// What the preprocessor reads. Every token is at the same place as in `text`.
    exposed: SourceBytes,
}

impl Files {
    /// The same files, for another unit.
    pub fn fork(&self) -> Self {
        Self { known: self.known.clone(), ..Self::default() }
    }

    pub fn insert(&self, path: &Path, text: &str) -> File {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let file = File { exposed: SourceBytes::new(annotations::expose(&text)), text: text.into() };
        self.known.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), file.clone());
        file
    }

    pub fn known(&self, path: &Path) -> Option<File> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).get(path).cloned()
    }

    fn load(&self, path: &Path) -> io::Result<File> {
        if let Ok(name) = path.strip_prefix(BUNDLED) {
            let header = HEADERS.iter().find(|header| name == Path::new(header.0));
            return Ok(self.insert(path, header.ok_or(io::ErrorKind::NotFound)?.1));
        }
        // A device or a pipe might never end.
        let metadata = std::fs::metadata(path)?;
        if !metadata.is_file() || metadata.len() > LARGEST_FILE {
            return Err(io::Error::other(format!("not a regular file of at most {} MB", LARGEST_FILE >> 20)));
        }
        let text = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
        check_conditions(&text).map_err(|reason| self.refuse(reason))?;
        Ok(self.insert(path, &text))
    }

    fn refuse(&self, reason: String) -> io::Error {
        io::Error::other(self.refusal.get_or_init(|| reason).clone())
    }
}

/// The preprocessor evaluates a condition by recursion, with no limit of its own.
fn check_conditions(text: &str) -> Result<(), String> {
    let most = fit_to_stack(LONGEST_CONDITION);
    let (mut start, mut length) = (None, 0);
    for (line, number) in text.lines().zip(1..) {
        let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
        if start.is_none() && directive.is_some_and(|it| it.starts_with("if") || it.starts_with("elif")) {
            (start, length) = (Some(number), 0);
        }
        length += line.len();
        if let Some(start) = start.filter(|_| length > most) {
            return Err(format!("the condition on line {start} has over {most} characters"));
        }
        start = start.filter(|_| line.ends_with('\\'));
    }
    Ok(())
}

impl FileSystem for Files {
    fn read(&self, path: &Path) -> io::Result<SourceBytes> {
        let file = self.known(path).map_or_else(|| self.load(path), Ok)?;
        if self.reads.fetch_add(1, Ordering::Relaxed) > MOST_READS {
            return Err(self.refuse(format!("a file may have at most {MOST_READS} includes")));
        }
        Ok(file.exposed)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.into())
    }
}
