//! What to compile, for which machine, and where a run starts.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Source files, and the flags that a C compiler would get.
#[derive(Clone, Debug, Default)]
pub struct Build {
    /// A directory stands for the `.c` files under it.
    pub files: Vec<PathBuf>,
    /// Searched only for `#include "..."`, and before `include_dirs`.
    pub quote_dirs: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// Searched after the bundled headers.
    pub late_include_dirs: Vec<PathBuf>,
    /// `N` or `N=5`.
    pub defines: Vec<String>,
    pub undefines: Vec<String>,
    /// Read before each file, as with `-include`.
    pub includes: Vec<PathBuf>,
    /// As GCC's `-std` takes it. The default is `gnu17`.
    pub std: Option<String>,
    pub target: Target,
    /// Files in memory, by name and text, compiled like `files`.
    pub texts: Vec<(String, String)>,
    /// The files of a project. If `files` is not empty, the others only supply what those call.
    pub project: Vec<Compilation>,
}

/// How a project compiles one file.
#[derive(Clone, Debug, Default)]
pub struct Compilation {
    pub file: PathBuf,
    /// Its directories, macros and standard. Those of the whole [`Build`] apply on top.
    pub flags: Build,
    pub unmodelled: Option<UnmodelledFlag>,
}

/// A compiler flag under which the code may not mean what C says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnmodelledFlag {
    pub flag: String,
    /// Code without floating point is unaffected.
    pub only_floats: bool,
}

impl Build {
    /// Among `defines`, it says that enums are as wide as `int`, on a target that would narrow them. It is Arm's own macro.
    pub const WIDE_ENUMS: &str = "__ARM_SIZEOF_MINIMAL_ENUM=4";

    /// The C that a file stands for, if it is valid FPCore.
    pub fn fpcore_as_c(&self, path: &Path) -> Option<String> {
        let text = Self::is_fpcore(path).then(|| std::fs::read(path))?.ok()?;
        let text = String::from_utf8_lossy(&text);
        Some(crate::fpcore::Translation::new(text.trim_start_matches('\u{feff}'), self.target).ok()?.text)
    }

    /// Whether a file is read as FPCore, and not as C.
    pub(crate) fn is_fpcore(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fpcore"))
    }
}

/// The function to analyse, and what is known of its inputs.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub function: Option<String>,
    /// Called once, before the first call of the entry.
    pub init: Option<String>,
    pub steps: Option<Steps>,
    /// Such as `x=-1:1`, `s->kp=0:5`, `a[*]=0:1` and `q.*=-1:1`.
    pub ranges: Vec<String>,
    /// Preconditions in ACSL.
    pub assumptions: Vec<String>,
    /// How many elements a pointer points to, such as `p=16`.
    pub lengths: Vec<String>,
    /// Also call this function, and assert that the two agree.
    pub against: Option<Against>,
    /// Names that are also observed where a whole struct is assigned, and after a call that is given their address.
    pub observed: Vec<String>,
}

/// A second implementation of the entry. With neither allowance, results must be the same bit for bit, or both NaN.
#[derive(Clone, Debug, Default)]
pub struct Against {
    pub function: String,
    /// How many floats apart two results may be.
    pub ulps: Option<u32>,
    /// How far apart they may be in value.
    pub tolerance: Option<fprec_numerics::Rational>,
}

/// How many times the entry is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    Count(u64),
    Forever,
}

impl FromStr for Steps {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(count) if count > 0 => Ok(Self::Count(count)),
            _ if text == "forever" => Ok(Self::Forever),
            _ => Err("expected a positive number or `forever`".into()),
        }
    }
}

/// The machine, which decides sizes, the sign of `char` and the format of `long double`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    #[default]
    X86_64,
    /// With SSE arithmetic: no excess precision.
    I686,
    Aarch64,
    Arm,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::X86_64, Self::I686, Self::Aarch64, Self::Arm];

    pub const fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-linux-gnu",
            Self::I686 => "i686-linux-gnu",
            Self::Aarch64 => "aarch64-linux-gnu",
            Self::Arm => "arm-none-eabi",
        }
    }

    pub const fn long_double(self) -> fprec_numerics::Format {
        use fprec_numerics::Format;
        match self {
            Self::X86_64 | Self::I686 => Format::X87,
            Self::Aarch64 => Format::Quad,
            Self::Arm => Format::Double,
        }
    }

    /// Whether GCC gives an enumeration the narrowest type that holds its values.
    pub const fn has_short_enums(self) -> bool {
        matches!(self, Self::Arm)
    }

    /// Whether a compiler may fuse a multiplication and an addition without being given a flag for it.
    pub const fn has_fma(self) -> bool {
        matches!(self, Self::Aarch64 | Self::Arm)
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|target| target.triple() == text);
        found.ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::triple).join(", ")))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.triple())
    }
}
