//! Where a report goes, and in what format. A file appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, ValueEnum};
use fprec::{Error, Project, Sources};

use super::supervisor::{self, Phase};

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct OutputArgs {
    /// The report's format [default: by the extension of -o, or else text]
    #[arg(long)]
    format: Option<Format>,
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Html,
    Csv,
}

impl Format {
    /// Takes only these, and has the help list only these.
    pub fn among(offered: &[Self]) -> impl TypedValueParser<Value = Self> + use<> {
        PossibleValuesParser::new(offered.iter().filter_map(Self::to_possible_value))
            .try_map(|it| Self::from_str(&it, false))
    }
}

impl OutputArgs {
    /// One of the formats that the command has.
    pub fn format(&self, offered: &[Format]) -> Result<Format, Error> {
        let by_extension = || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(by_extension).unwrap_or(Format::Text);
        let name = |format: &Format| format!("{format:?}").to_lowercase();
        let choices = offered.iter().map(name).collect::<Vec<_>>().join(", ");
        match offered.contains(&format) {
            true => Ok(format),
            false => {
                Err(Error::new(format!("this command has no {} report; its formats are {choices}", name(&format))))
            }
        }
    }

    pub fn destination(&self, sources: &Sources) -> Result<Destination, Error> {
        Destination::new(self.output.as_deref(), sources)
    }
}

/// A place to write to. It is made before the work, so that a bad path fails at once.
pub enum Destination {
    Stdout,
    /// A device, a pipe or an open descriptor, which must not be replaced.
    Stream(PathBuf),
    /// With links followed.
    File(PathBuf),
}

impl Destination {
    /// Refuses any of the sources. As they are known, this also tells the supervisor that the reading is over.
    pub fn new(path: Option<&Path>, sources: &Sources) -> Result<Self, Error> {
        supervisor::enter(Phase::Analysing);
        let Some(path) = path.filter(|path| *path != Path::new("-")) else { return Ok(Self::Stdout) };
        let real = fs::canonicalize(path).ok();
        if real.as_ref().is_some_and(|real| sources.values().any(|source| may_be_same(source.name.as_ref(), real))) {
            return Err(cannot_write(path, "it is one of the source files"));
        }
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(cannot_write(path, "it is a directory")),
            Ok(found) if is_descriptor || !found.is_file() => Ok(Self::Stream(path.into())),
            Ok(found) if found.permissions().readonly() => Err(cannot_write(path, "it is read-only")),
            _ if !directory_of(path).is_dir() => Err(cannot_write(path, "its directory does not exist")),
            _ => Ok(Self::File(real.unwrap_or(path.into()))),
        }
    }

    pub fn write(&self, text: &str) -> Result<(), Error> {
        supervisor::enter(Phase::Writing);
        self.send(text)
    }

    /// A reader that has gone away, as `head` does, is not an error.
    pub fn send(&self, text: &str) -> Result<(), Error> {
        let send = |stream: &mut dyn Write| stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        let (path, outcome) = match self {
            Self::Stdout => (Path::new("standard output"), send(&mut io::stdout().lock())),
            Self::Stream(path) => {
                (&**path, File::options().append(true).open(path).and_then(|mut file| send(&mut file)))
            }
            Self::File(path) => (&**path, replace(path, text)),
        };
        match outcome {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(path, error)),
            _ => Ok(()),
        }
    }
}

/// A directory for files whose names fprec chooses. It is made before the work, so that a bad path fails at once.
pub struct Directory(PathBuf);

impl Directory {
    pub fn new(path: PathBuf) -> Result<Self, Error> {
        fs::create_dir_all(&path).map_err(|error| cannot_write(&path, error))?;
        Ok(Self(path))
    }

    pub fn write(&self, name: &Path, text: &str, sources: &Sources) -> Result<(), Error> {
        let path = self.0.join(name);
        Self::new(directory_of(&path).into())?;
        Destination::new(Some(&path), sources)?.write(text)
    }
}

/// A source's name has lost the bytes that are not UTF-8. If that hides its file, any file of its name may be it.
fn may_be_same(source: &Path, real: &Path) -> bool {
    let name = |path: &Path| path.file_name().map(|name| name.to_string_lossy().into_owned());
    match fs::canonicalize(source) {
        Ok(source) => source == real,
        Err(_) => source.to_string_lossy().contains(char::REPLACEMENT_CHARACTER) && name(source) == name(real),
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // Created as any file is, so that the umask decides its permissions.
    let mut file = tempfile::Builder::new().make_in(directory_of(path), |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write {}: {reason}", path.display()))
}

/// A line on standard error. If that fails there is nowhere left to say so.
pub fn warn(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// As a shell would take it, for a page to say how it was made.
pub fn command_line() -> String {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    format!("fprec {}", shlex::try_join(words.iter().map(String::as_str)).expect("an argument holds no NUL"))
}

/// Refuses an output that is a file of settings or earlier results which the same command reads.
pub fn protect_inputs(matches: &ArgMatches, settings: Option<&Path>) -> Result<(), Error> {
    let Some((_, matches)) = matches.subcommand() else { return Ok(()) };
    let paths = |id: &'static str| matches.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
    let Some((output, real)) = paths("output").find_map(|path| Some((path, path.canonicalize().ok()?))) else {
        return Ok(());
    };
    let reads_baseline = matches.try_get_one::<bool>("no_baseline").ok().flatten() != Some(&true);
    let named = ["witness", "reports"].into_iter().chain(reads_baseline.then_some("baseline")).flat_map(paths).cloned();
    let response_files = |path| Project::load(path, None).map_or(Vec::new(), |project| project.response_files);
    let of_project = paths("project").flat_map(|path| [vec![Project::file(path)], response_files(path)].concat());
    let mut inputs = named.chain(of_project).chain(settings.map(PathBuf::from));
    match inputs.any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
        true => Err(cannot_write(output, "it is one of the input files")),
        false => Ok(()),
    }
}
