//! `fprec.toml`. Its keys are the long options, so each setting is declared once and read by the same parser.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};
use fprec::report::{self, Level};
use fprec::{Error, text_file};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::output::warn;

const NAME: &str = "fprec.toml";
const SCHEMA: &str = "1";
const PATHS: [&str; 5] = ["files", "project", "include-dir", "include", "baseline"];
/// These add to a more general table's values. Any other setting replaces them.
const LISTS: [&str; 7] = ["include-dir", "include", "define", "undefine", "range", "assume", "length"];
/// A file that came with someone else's code must not choose what is overwritten.
const NOT_IN_A_FILE: [&str; 6] = ["output", "reproducer", "config", "no-config", "help", "version"];
const NOT_FOR_A_FUNCTION: [&str; 18] = [
    "files",
    "project",
    "include-dir",
    "include",
    "define",
    "undefine",
    "std",
    "target",
    "function",
    "each-function",
    "baseline",
    "shard",
    "format",
    "jobs",
    "memory",
    "stats",
    "allow-unknown",
    "fp-contract",
];
/// A name that is this few keystrokes from another is taken for a slip.
const MOST_EDITS: usize = 2;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct ConfigArgs {
    /// Read settings from FILE [default: fprec.toml, here or in a directory above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no fprec.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

/// The command line, and the tables that lie under it.
pub struct Settings {
    root: Command,
    command: Command,
    given: Layer,
    pub path: PathBuf,
    text: String,
    general: Vec<Layer>,
    functions: Functions,
}

type Layer = Vec<Setting>;
/// Each table, with the place of its name.
type Functions = BTreeMap<String, (Layer, Range<usize>)>;

#[derive(Clone)]
struct Setting {
    key: String,
    values: Vec<OsString>,
    /// In the file.
    place: Option<Range<usize>>,
}

impl Settings {
    /// `None` if no file applies.
    pub fn find(root: impl FnOnce() -> Command, matches: &ArgMatches) -> Result<Option<Self>, Error> {
        let Some((name, matches)) = matches.subcommand() else { return Ok(None) };
        let is_wanted = matches.ids().any(|id| id == "no_config");
        let Some(ConfigArgs { config, no_config: false }) =
            is_wanted.then(|| ConfigArgs::from_arg_matches(matches).ok()).flatten()
        else {
            return Ok(None);
        };
        let above = |here: PathBuf| {
            let levels = here.ancestors().position(|directory| directory.join(NAME).is_file())?;
            Some(std::iter::repeat_n("..", levels).chain([NAME]).collect())
        };
        let Some(path) = config.or_else(|| above(std::env::current_dir().ok()?)) else { return Ok(None) };
        let mut root = root();
        root.build();
        let command = root.find_subcommand(name).expect("it was just parsed").clone();
        let given = command.get_arguments().filter_map(|argument| {
            let id = argument.get_id().as_str();
            let values = matches.get_raw(id).filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine))?;
            Some(Setting { key: key_of(argument).into(), values: values.map(OsString::from).collect(), place: None })
        });
        let (given, text) = (given.collect(), text_file::read(&path)?);
        let mut settings = Self { root, command, given, path, text, general: Vec::new(), functions: BTreeMap::new() };
        (settings.general, settings.functions) = settings.tables()?;
        Ok(Some(settings))
    }

    pub fn has_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    /// The last of this key, outside the functions' tables.
    fn setting(&self, key: &str) -> Option<&Setting> {
        self.general.iter().chain([&self.given]).flatten().rfind(|setting| setting.key == key)
    }

    fn named_function(&self) -> Option<&str> {
        self.setting("function")?.values.first()?.to_str()
    }

    /// Whether the code that is read is all that the file is about, and not some files picked from it.
    fn covers_the_project(&self) -> bool {
        let Some(picked) = self.given.iter().find(|setting| setting.key == "files") else { return true };
        let own = self.general.iter().flatten().rfind(|setting| setting.key == "files");
        let real = |path: &Path| path.canonicalize().ok();
        let is_picked = |path: &Path| {
            real(path).is_some_and(|path| {
                picked.values.iter().filter_map(|it| real(it.as_ref())).any(|it| path.starts_with(it))
            })
        };
        self.setting("project").is_some()
            || own.map_or_else(|| is_picked(&self.path), |own| own.values.iter().all(|it| is_picked(it.as_ref())))
    }

    /// Points at each table that names none of the `defined` functions. In a run on part of a project a table may be for
    /// another part, so there it takes a name that is nearly that of a function with no table.
    pub fn warn_of_stray_tables(&self, defined: &[String]) {
        let names = defined.iter().map(String::as_str).chain(self.named_function());
        let names: BTreeSet<_> = names.flat_map(|name| [name, without_file(name)]).collect();
        let is_whole = self.covers_the_project();
        for (name, (_, place)) in self.functions.iter().filter(|(name, _)| !names.contains(name.as_str())) {
            let others = names.iter().filter(|other| !self.functions.contains_key(**other));
            let distances =
                others.map(|other| (strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase()), other));
            let nearest = distances.min().filter(|&(edits, _)| edits <= MOST_EDITS.min(name.len() / 3));
            if is_whole || nearest.is_some() {
                let Error { message, place } =
                    self.error(place.clone(), format!("this table has no effect: the code has no function `{name}`"));
                let hint = nearest.map(|(_, other)| format!("did you mean `{other}`?")).unwrap_or_default();
                warn(report::snippet(Level::WARNING, &message, place.as_deref(), &hint, &[]).trim_end());
            }
        }
    }

    /// The arguments with this entry, or else with the one that the settings name.
    pub fn matches(&self, function: Option<&str>) -> Result<ArgMatches, Error> {
        let function = function.or_else(|| self.named_function());
        let table = function.and_then(|it| self.functions.get(it).or_else(|| self.functions.get(without_file(it))));
        let table = table.map(|(layer, _)| layer);
        let mut merged = Layer::new();
        for setting in self.general.iter().chain(table).chain([&self.given]).flatten() {
            let is_list = LISTS.contains(&setting.key.as_str());
            merged.retain(|earlier| is_list || earlier.key != setting.key);
            for earlier in merged.iter_mut().filter(|it| it.key == setting.key && it.key != "assume") {
                let name = |value: &OsString| value.to_string_lossy().split('=').next().map(|it| it.trim().to_owned());
                earlier.values.retain(|old| setting.values.iter().all(|new| name(new) != name(old)));
            }
            merged.push(setting.clone());
        }
        self.parse(&merged).map_err(|problem| {
            let mut alone =
                merged.iter().filter_map(|it| Some((it.place.clone()?, self.parse(std::slice::from_ref(it)).err()?)));
            let (place, problem) = alone.next().unwrap_or((0..0, problem));
            self.error(place, problem)
        })
    }

    fn parse(&self, settings: &[Setting]) -> Result<ArgMatches, String> {
        let (mut words, mut files) =
            (vec![self.root.get_name().into(), self.command.get_name().into()], vec![OsString::from("--")]);
        for Setting { key, values, .. } in settings {
            let Some(argument) = self.command.get_arguments().find(|it| key_of(it) == key) else { continue };
            match (argument.get_action(), &values[..]) {
                _ if argument.is_positional() => files.extend(values.iter().cloned()),
                (ArgAction::SetTrue, [value]) if value == "true" => words.push(format!("--{key}").into()),
                (ArgAction::SetTrue, [value]) if value == "false" => {}
                // One option takes the whole list, as `--checks` does.
                (ArgAction::Set, _) => {
                    words.push([format!("--{key}=").into(), values.join(",".as_ref())].into_iter().collect())
                }
                _ => words
                    .extend(values.iter().map(|value| [format!("--{key}=").as_ref(), &**value].into_iter().collect())),
            }
        }
        let parsed = self.root.clone().try_get_matches_from(words.into_iter().chain(files));
        parsed
            .map_err(|error| error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into())
    }

    fn tables(&self) -> Result<(Vec<Layer>, Functions), Error> {
        let document =
            DeTable::parse(&self.text).map_err(|it| self.error(it.span().unwrap_or_default(), it.message()))?;
        let (mut top, mut of_command, mut functions) = (DeTable::new(), Layer::new(), BTreeMap::new());
        let all: Vec<_> =
            self.root.get_subcommands().filter(|it| it.get_arguments().any(|it| key_of(it) == "config")).collect();
        for (key, value) in document.into_inner() {
            match (&**key.get_ref(), all.iter().find(|command| command.get_name() == key.get_ref())) {
                ("schema", _) if self.text[value.span()] == *SCHEMA => {}
                ("schema", _) => return Err(self.error(value.span(), format!("this fprec reads schema {SCHEMA}"))),
                ("functions", _) => {
                    for (name, table) in self.table(&value)? {
                        functions.insert(
                            name.get_ref().to_string(),
                            (self.layer(self.table(table)?, &all, &NOT_FOR_A_FUNCTION)?, name.span()),
                        );
                    }
                }
                (name, Some(command)) => {
                    let layer = self.layer(self.table(&value)?, &[command], &[])?;
                    of_command.extend(layer.into_iter().filter(|_| name == self.command.get_name()));
                }
                _ => _ = top.insert(key, value),
            }
        }
        Ok((vec![self.layer(&top, &all, &[])?, of_command], functions))
    }

    fn table<'a, 't>(&self, value: &'a Spanned<DeValue<'t>>) -> Result<&'a DeTable<'t>, Error> {
        value.get_ref().as_table().ok_or_else(|| self.error(value.span(), "expected a table"))
    }

    fn layer(&self, table: &DeTable, commands: &[&Command], barred: &[&str]) -> Result<Layer, Error> {
        let setting = |(key, value): (&Spanned<_>, &Spanned<DeValue>)| {
            let name: &str = AsRef::as_ref(key.get_ref());
            let exists = commands.iter().flat_map(|command| command.get_arguments()).any(|it| key_of(it) == name);
            let problem = match name {
                _ if !exists => "is not a setting; the settings are the long options of --help",
                _ if NOT_IN_A_FILE.contains(&name) => "can only be given on the command line",
                _ if barred.contains(&name) => "holds for the whole project, not for one function",
                _ => "",
            };
            if !problem.is_empty() {
                return Err(self.error(key.span(), format!("`{name}` {problem}")));
            }
            let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items);
            let values = items.iter().map(|item| self.word(name, item)).collect::<Result<_, _>>()?;
            Ok(Setting { key: name.into(), values, place: Some(value.span()) })
        };
        table.iter().map(setting).collect()
    }

    /// A number stays as it was written, since `0.1` is exact on the command line too.
    fn word(&self, key: &str, value: &Spanned<DeValue>) -> Result<OsString, Error> {
        match value.get_ref() {
            DeValue::String(text) if PATHS.contains(&key) => {
                Ok(self.path.parent().unwrap_or(Path::new("")).join(&**text).into())
            }
            DeValue::String(text) => Ok(text.to_string().into()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
                Ok(self.text[value.span()].replace('_', "").into())
            }
            _ => Err(self.error(value.span(), "expected a string, a number, a Boolean, or a list of them")),
        }
    }

    fn error(&self, place: Range<usize>, message: impl Into<String>) -> Error {
        text_file::error_at(&self.path, &self.text, place, message)
    }
}

/// `file.c:name` is also `name`.
fn without_file(function: &str) -> &str {
    function.rsplit_once(':').map_or(function, |(_, name)| name)
}

fn key_of(argument: &Arg) -> &str {
    argument.get_long().unwrap_or(argument.get_id().as_str())
}

/// The arguments for one of several entries, if there are settings.
pub fn for_function<A: FromArgMatches>(settings: Option<&Settings>, function: &str) -> Result<Option<A>, Error> {
    let Some(settings) = settings.filter(|settings| settings.has_functions()) else { return Ok(None) };
    let own = settings.matches(Some(function))?.remove_subcommand();
    own.map(|(_, own)| A::from_arg_matches(&own)).transpose().map_err(|error| Error::new(error.to_string()))
}
