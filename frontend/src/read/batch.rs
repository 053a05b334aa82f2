//! Reads the files of a build on all cores. Sources are numbered as if the files were read in order.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::{Expanded, Reader, Unit};
use crate::Result;
use crate::selection::Selected;
use crate::worker::{self, Watch};

/// Each holds its own copy of its headers until the sources are merged.
const FILES_AT_ONCE: usize = 128;

/// One result for each file. All that they include is added to the sources of `reader`.
pub fn read_all(reader: &mut Reader, files: &[Selected], watch: &Watch) -> Result<Vec<Result<Unit>>> {
    let pool = (files.len() > 1).then(|| worker::pool(rayon::current_num_threads().min(files.len()))).transpose()?;
    Ok(files.chunks(FILES_AT_ONCE).flat_map(|files| read_some(reader, files, watch, pool.as_ref())).collect())
}

fn read_some(reader: &mut Reader, files: &[Selected], watch: &Watch, pool: Option<&ThreadPool>) -> Vec<Result<Unit>> {
    let mut expanded = map(pool, files.iter().collect(), |file| {
        let own = reader.fork(&file.flags);
        (file, own.map(|mut own| (watch.during(&file.path, || Expanded::new(&mut own, &file.path)), own)))
    });
    for (text, own) in expanded.iter_mut().flat_map(|(_, it)| it) {
        let ids = reader.adopt(std::mem::take(&mut own.sources));
        let tokens = text.iter_mut().flat_map(|text| &mut text.tokens.list);
        tokens.for_each(|token| token.span.file = ids[token.span.file]);
    }
    map(pool, expanded, |(file, expanded)| {
        let (text, own) = expanded?;
        watch.during(&file.path, || Unit::parse(text?, &own, &reader.sources))
    })
}

fn map<T: Send, U: Send>(pool: Option<&ThreadPool>, items: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    match pool {
        Some(pool) => pool.install(|| items.into_par_iter().with_max_len(1).map(work).collect()),
        None => items.into_iter().map(work).collect(),
    }
}
