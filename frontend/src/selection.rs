//! Which files a build stands for, and the flags of each.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fprec_model::Sources;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::{DirEntry, WalkDir};

use crate::read::{Reader, Unit};
use crate::{Build, Compilation, Error, Result, UnmodelledFlag};

#[derive(Clone, Debug)]
pub struct Selected {
    pub path: PathBuf,
    pub flags: Build,
    /// Those of the project's further commands for this file.
    pub other_flags: Vec<Build>,
    pub unmodelled: Option<UnmodelledFlag>,
    /// Asked for by name, so an error in it is the end.
    pub is_named: bool,
    /// False if it only supplies what other files call.
    pub offers_entries: bool,
}

pub fn select(build: &Build) -> Result<Vec<Selected>> {
    let mut common = Build { files: Vec::new(), project: Vec::new(), ..build.clone() };
    let mut wanted = Vec::new();
    for path in &build.files {
        if !path.is_dir() {
            wanted.push((path.clone(), true));
            continue;
        }
        let (found, before) = (walk(path)?, wanted.len());
        wanted.extend(found.iter().filter(|file| has_extension(file, "c")).map(|file| (file.clone(), false)));
        if wanted.len() == before {
            return Err(Error::new(format!("there is no .c file under {}", path.display())));
        } else if build.project.is_empty() {
            common.late_include_dirs.extend(header_directories(path, &found));
        }
    }
    wanted.extend(build.texts.iter().map(|text| (text.0.clone().into(), true)));

    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let mut compilations = FxHashMap::<_, Vec<_>>::default();
    build.project.iter().for_each(|it| compilations.entry(identity(&it.file)).or_default().push(it));
    let is_whole_project = wanted.is_empty();
    let wanted = wanted.into_iter().map(|(path, is_named)| (path, is_named, true));
    let others = build.project.iter().map(|it| (it.file.clone(), false, is_whole_project));
    let mut seen = FxHashSet::default();
    let selected = wanted.chain(others).filter_map(|(path, is_named, offers_entries)| {
        let real = identity(&path);
        let all = compilations.get(&real).map_or(&[][..], Vec::as_slice);
        let compilation = all.first();
        // A project knows which files of a directory are built.
        let is_built = is_named || compilation.is_some() || build.project.is_empty();
        (is_built && seen.insert(real)).then(|| Selected {
            path,
            flags: compilation.map_or_else(|| common.clone(), |own| on_top_of(own, &common)),
            other_flags: all.iter().skip(1).map(|own| on_top_of(own, &common)).collect(),
            unmodelled: all.iter().filter_map(|it| it.unmodelled.clone()).min_by_key(|it| it.only_floats),
            is_named,
            offers_entries,
        })
    });
    let selected: Vec<_> = selected.collect();
    match build.files.first().filter(|_| !selected.iter().any(|file| file.offers_entries)) {
        Some(path) => Err(Error::new(format!("the project builds no .c file under {}", path.display()))),
        None => Ok(selected),
    }
}

/// A `.c` file that another includes is a part of that one, unless it was named.
pub fn drop_included(results: &mut Vec<(Selected, Result<Unit>)>, sources: &Sources) {
    let units = results.iter().flat_map(|(_, unit)| unit);
    let included = units.flat_map(|unit| unit.files().iter().filter(|&&file| file != unit.file));
    let names = included.map(|&file| Path::new(&sources[file].name)).filter(|name| has_extension(name, "c"));
    let parts: FxHashSet<_> = names.filter_map(|name| name.canonicalize().ok()).collect();
    let is_part = |path: &Path| !parts.is_empty() && path.canonicalize().is_ok_and(|real| parts.contains(&real));
    results.retain(|(file, _)| file.is_named || !is_part(&file.path));
}

/// Whether all of the project's commands for the file compile the same tokens.
pub fn has_one_meaning<'a>(reader: &mut Reader<'a>, file: &'a Selected) -> bool {
    let mut spellings = |flags| {
        reader.configure(flags).ok()?;
        let (tokens, _) = reader.preprocess(&file.path, rucc_base::Interner::new()).ok()?;
        Some(Vec::from_iter(tokens.list.iter().map(|token| tokens.spelling(token).to_owned())))
    };
    file.other_flags.is_empty() || {
        let first = spellings(&file.flags);
        file.other_flags.iter().all(|flags| spellings(flags) == first)
    }
}

fn on_top_of(Compilation { flags: own, .. }: &Compilation, common: &Build) -> Build {
    let name = |define: &String| define.split(['=', '(']).next().map(String::from);
    let is_kept = |theirs: &&String| common.defines.iter().all(|ours| name(ours) != name(theirs));
    Build {
        quote_dirs: [&common.quote_dirs[..], &own.quote_dirs].concat(),
        include_dirs: [&common.include_dirs[..], &own.include_dirs].concat(),
        late_include_dirs: [&common.late_include_dirs[..], &own.late_include_dirs].concat(),
        defines: own.defines.iter().filter(is_kept).chain(&common.defines).cloned().collect(),
        undefines: own.undefines.iter().filter(is_kept).chain(&common.undefines).cloned().collect(),
        includes: [&own.includes[..], &common.includes].concat(),
        std: common.std.clone().or(own.std.clone()),
        ..common.clone()
    }
}

/// Every file under the directory that is not hidden, in order.
fn walk(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let root = directory.canonicalize().unwrap_or_default();
    let is_wanted = |entry: &DirEntry| {
        let overlaps = |real: PathBuf| real.starts_with(&root) || root.starts_with(real);
        let is_repeat =
            entry.path_is_symlink() && entry.file_type().is_dir() && entry.path().canonicalize().is_ok_and(overlaps);
        entry.depth() == 0 || !is_repeat && !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    // A link may lead nowhere, or round in a circle.
    let is_dead_end =
        |error: &walkdir::Error| error.loop_ancestor().is_some() || error.path().is_some_and(|it| !it.exists());
    let entries = WalkDir::new(directory).follow_links(true).into_iter().filter_entry(is_wanted);
    for entry in entries.filter(|entry| !entry.as_ref().is_err_and(is_dead_end)) {
        let entry = entry.map_err(|error| Error::new(format!("cannot read {}: {error}", directory.display())))?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    files.sort();
    Ok(files)
}

/// Where a tree keeps its headers. A directory is left out if another has a header of the same name, so that a guess
/// never picks the wrong one.
fn header_directories(root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let headers = || files.iter().filter(|file| has_extension(file, "h"));
    let mut counts = FxHashMap::<Option<&OsStr>, usize>::default();
    headers().for_each(|header| *counts.entry(header.file_name()).or_default() += 1);
    let ambiguous: FxHashSet<_> = headers().filter(|it| counts[&it.file_name()] > 1).map(|it| it.parent()).collect();
    let root = root.strip_prefix(".").unwrap_or(root);
    let around = headers().flat_map(|header| header.ancestors().skip(1).take(2));
    let mut seen = FxHashSet::default();
    let is_usable =
        |it: &&Path| it.starts_with(root) && !ambiguous.contains(&Some(*it)) && seen.insert(it.to_path_buf());
    around.filter(is_usable).map(Path::to_owned).collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}
