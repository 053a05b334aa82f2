//! The options that say what code to analyse.

use std::path::PathBuf;

use fprec::{Build, Entry, Error, Input, Project, Steps, Target};

use super::config::ConfigArgs;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Code")]
pub struct InputArgs {
    /// C source files, or directories of them
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take files and flags from a compile_commands.json
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// Look for headers in DIR
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', long = "undefine", value_name = "NAME")]
    undefines: Vec<String>,
    /// Read FILE before each source file
    #[arg(long = "include", value_name = "FILE")]
    includes: Vec<PathBuf>,
    /// The C standard, as GCC names it [default: gnu17]
    #[arg(long)]
    std: Option<String>,
    /// Decides sizes, the sign of char and the format of long double [default: the project's, or x86_64-linux-gnu]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Target>,
    /// The entry [default: main, or the only function that no other calls]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The range of an input, such as x=-1:1, 's->kp=0:5' or 'a[*]=0:1'
    #[arg(long = "range", value_name = "NAME=LO:HI")]
    ranges: Vec<String>,
    /// A precondition, such as 'lo < hi'
    #[arg(long = "assume", value_name = "EXPR", allow_hyphen_values = true)]
    assumptions: Vec<String>,
    /// How many elements a pointer parameter points to
    #[arg(long = "length", value_name = "NAME=N")]
    lengths: Vec<String>,
    /// Call this function once, before the entry
    #[arg(long, value_name = "NAME")]
    init: Option<String>,
    /// Call the entry this many times, with fresh inputs
    #[arg(long, value_name = "N|forever")]
    steps: Option<Steps>,
    #[command(flatten)]
    settings: ConfigArgs,
}

impl InputArgs {
    pub fn input(&self) -> Result<Input, Error> {
        let Self { files, include_dirs, defines, undefines, includes, std, target, .. } = self.clone();
        let mut build = Build { files, include_dirs, defines, undefines, includes, std, ..Build::default() };
        let (mut target, mut fp_contract) = (target, None);
        if let Some(path) = &self.project {
            let project = Project::load(path, target)?;
            (build.project, target, fp_contract) =
                (project.compilations, Some(project.target), Some(project.fp_contract));
        } else if build.files.is_empty() {
            return Err(Error::new("name the C files or their directory, or give --project"));
        }
        build.target = target.unwrap_or_default();
        Ok(Input { build, entry: self.entry(), fp_contract })
    }

    pub fn input_observing(&self, names: &[String]) -> Result<Input, Error> {
        let input = self.input()?;
        Ok(Input { entry: Entry { observed: names.into(), ..input.entry }, ..input })
    }

    pub fn entry(&self) -> Entry {
        let Self { function, ranges, assumptions, lengths, init, steps, .. } = self.clone();
        Entry { function, init, steps, ranges, assumptions, lengths, ..Entry::default() }
    }
}
