//! A build's files and flags, from its `compile_commands.json`.

use std::path::{Path, PathBuf};

use fprec_frontend::{Compilation, UnmodelledFlag};
use serde::Deserialize;

use crate::{Build, Error, Target, text_file};

#[derive(Clone, Debug)]
pub struct Project {
    /// Of its C files.
    pub compilations: Vec<Compilation>,
    /// That of its first C file.
    pub target: Target,
    /// Whether some file may have `a*b+c` fused.
    pub fp_contract: bool,
    /// Those that its commands name with `@`.
    pub response_files: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// They let the compiler change floating-point results, or assume that there is no NaN or infinity.
const LOOSE_MATH: &str = "-ffast-math -Ofast -funsafe-math-optimizations -ffinite-math-only -fassociative-math \
    -freciprocal-math -fno-signed-zeros -fsingle-precision-constant -ffp-model=fast -ffp-model=aggressive \
    -fno-honor-nans -fno-honor-infinities -fapprox-func -mfpmath=387 -mfpmath=both -mlong-double-64 -mlong-double-128 \
    -mfpmath=sse,387 -mfpmath=sse+387 -mdaz-ftz -fdenormal-fp-math=preserve-sign -fdenormal-fp-math=positive-zero \
    -ffp-eval-method=double -ffp-eval-method=extended -mfp16-format=alternative -mpc32 -mpc64";
const OTHER_LAYOUT: &str = "-fpack-struct -fshort-wchar -mbig-endian -m16 -mx32 -mabi=ilp32 \
    -funsigned-bitfields -fno-signed-bitfields -mms-bitfields -malign-double";
const MOST_RESPONSE_FILES: usize = 100;
/// They run the compiler that the next word names.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "zig"];
const X86_WITHOUT_FMA: &str = "x86-64 x86-64-v2 i386 i486 i586 i686 pentium4 prescott nocona core2 nehalem westmere \
    sandybridge ivybridge atom bonnell silvermont goldmont k8 btver2";

impl Project {
    /// `path` is the file, or its directory. A `target` replaces the one that the commands imply.
    pub fn load(path: &Path, target: Option<Target>) -> Result<Self, Error> {
        let path = &Self::file(path);
        let commands: Vec<Command> = text_file::json(path)?;
        let here = std::env::current_dir().and_then(|it| it.canonicalize()).unwrap_or_default();
        let (mut compilations, mut response_files, mut target, mut fp_contract) =
            (Vec::new(), Vec::new(), target, false);
        for command in commands.into_iter().filter(|it| it.file.extension().is_some_and(|it| it == "c")) {
            let directory = path.parent().unwrap_or(Path::new("")).join(&command.directory);
            let locate = |name: &Path| {
                let whole = directory.join(name);
                let real = whole.canonicalize().unwrap_or(whole);
                Path::new(".")
                    .join(real.strip_prefix(&here).unwrap_or(&real))
                    .components()
                    .skip_while(|it| it.as_os_str() == ".")
                    .collect()
            };
            let bad = |problem| {
                Error::new(format!("{}: the command for {} {problem}", path.display(), command.file.display()))
            };
            let words = command.arguments.clone().or_else(|| shlex::split(command.command.as_ref()?));
            let (words, read) =
                with_response_files(words.ok_or_else(|| bad("is missing, or has an open quote"))?, &directory)?;
            response_files.extend(read);
            let words = in_short_form(words);
            let machine = MachineFlags(&words);
            let own = machine.target();
            let chosen = *target.get_or_insert(own.clone().unwrap_or_default());
            fp_contract |= machine.may_fuse(chosen);
            let unmodelled = machine.unmodelled(own, chosen);
            let mut flags = flags(&words, locate);
            flags.defines.extend(machine.keeps_enums_wide(chosen).then(|| Build::WIDE_ENUMS.into()));
            compilations.push(Compilation { file: locate(&command.file), flags, unmodelled });
        }
        match target.filter(|_| !compilations.is_empty()) {
            Some(target) => Ok(Self { compilations, target, fp_contract, response_files }),
            None => Err(Error::new(format!("{} compiles no .c file", path.display()))),
        }
    }

    /// The file that [`Project::load`] reads for this path.
    pub fn file(path: &Path) -> PathBuf {
        if path.is_dir() { path.join("compile_commands.json") } else { path.into() }
    }
}

/// Also gives the files. A response file may name others, and so itself.
fn with_response_files(words: Vec<String>, directory: &Path) -> Result<(Vec<String>, Vec<PathBuf>), Error> {
    let (mut all, mut pending, mut files) = (Vec::new(), Vec::from_iter(words.into_iter().rev()), Vec::new());
    while let Some(word) = pending.pop() {
        let Some(path) = word.strip_prefix('@').map(|name| directory.join(name)) else {
            all.push(word);
            continue;
        };
        let bad = |problem: &str| Error::new(format!("{} {problem}", path.display()));
        files.push(path.clone());
        if files.len() > MOST_RESPONSE_FILES {
            return Err(bad(&format!("is one of over {MOST_RESPONSE_FILES} response files in one command")));
        }
        pending
            .extend(shlex::split(&text_file::read(&path)?).ok_or_else(|| bad("has an open quote"))?.into_iter().rev());
    }
    Ok((all, files))
}

/// Starts at the compiler, with what it hands to its preprocessor unwrapped, and long options as the usual ones.
fn in_short_form(words: Vec<String>) -> Vec<String> {
    const LONG: [(&str, &str); 6] = [
        ("--define-macro", "-D"),
        ("--undefine-macro", "-U"),
        ("--include-directory", "-I"),
        ("--include", "-include"),
        ("--imacros", "-imacros"),
        ("--std", "-std="),
    ];
    let words = words.iter().skip_while(|word| LAUNCHERS.contains(&program_name(word)));
    let words = words.filter(|word| !matches!(word.as_str(), "-Xclang" | "-Xpreprocessor"));
    let unwrapped =
        words.flat_map(|word| word.strip_prefix("-Wp,").map_or(vec![&**word], |list| list.split(',').collect()));
    let shorten = |word: &str| {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        LONG.iter().find(|(long, _)| *long == name).map_or(word.into(), |(_, short)| format!("{short}{value}"))
    };
    unwrapped.map(shorten).collect()
}

fn program_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".exe")
}

/// What the preprocessor needs.
fn flags(words: &[String], locate: impl Fn(&Path) -> PathBuf) -> Build {
    const WITH_VALUES: [&str; 9] =
        ["-isystem", "-idirafter", "-iquote", "-include", "-imacros", "-std=", "-I", "-D", "-U"];
    let (mut build, mut words) = (Build::default(), words.iter());
    while let Some(word) = words.next() {
        let Some(flag) = WITH_VALUES.into_iter().find(|flag| word.starts_with(flag) && word != "-include-pch") else {
            continue;
        };
        let Some(value) = Some(&word[flag.len()..]).filter(|it| !it.is_empty()).or_else(|| Some(words.next()?)) else {
            break;
        };
        let name = |define: &str| define.split(['=', '(']).next().map(String::from);
        if matches!(flag, "-D" | "-U") {
            [&mut build.defines, &mut build.undefines]
                .into_iter()
                .for_each(|list| list.retain(|it| name(it) != name(value)));
        }
        match flag {
            "-D" => build.defines.push(value.into()),
            "-U" => build.undefines.push(value.into()),
            "-std=" => build.std = Some(value.into()),
            "-I" => build.include_dirs.push(locate(value.as_ref())),
            "-iquote" => build.quote_dirs.push(locate(value.as_ref())),
            // A toolchain's own C library must not replace the bundled headers.
            "-isystem" | "-idirafter" => build.late_include_dirs.push(locate(value.as_ref())),
            _ => build.includes.push(Some(locate(value.as_ref())).filter(|it| it.exists()).unwrap_or(value.into())),
        }
    }
    build
}

struct MachineFlags<'a>(&'a [String]);

impl MachineFlags<'_> {
    /// The last that starts so.
    fn value(&self, prefix: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|word| word.strip_prefix(prefix))
    }

    fn last_of(&self, names: &str) -> Option<&str> {
        self.0.iter().rev().map(String::as_str).find(|word| names.split_whitespace().any(|name| name == *word))
    }

    fn compiler(&self) -> &str {
        self.0.first().map_or("", |word| program_name(word))
    }

    /// From a flag, or else from the compiler's name.
    fn triple(&self) -> Option<&str> {
        let given = self.value("--target=").or_else(|| Some(&self.0.windows(2).rfind(|it| it[0] == "-target")?[1]));
        let prefixed = ["-gcc", "-clang", "-cc"].iter().find_map(|end| Some(self.compiler().split_once(end)?.0));
        given.into_iter().chain(prefixed).find(|it| !it.is_empty())
    }

    /// The error is the word that names a target without a model.
    fn target(&self) -> Result<Target, String> {
        let compiler = self.compiler();
        let is_known = |part| matches!(part, "gcc" | "clang" | "cc" | "c89" | "c99" | "armclang" | "mpicc");
        // Another compiler has other flags, and other defaults: Intel's starts with fast math.
        if !compiler.split('-').any(is_known) || compiler.starts_with("clang-cl") {
            return Err(compiler.into());
        }

        let is_32_bit = self.last_of("-m32 -m64") == Some("-m32");
        let cpu = self.value("-mcpu=").or(self.value("-march=").filter(|it| it.starts_with("arm")));
        let starts = |word: &str, starts: &str| starts.split(' ').any(|start| word.starts_with(start));
        // Apple's Arm has a signed `char` and a short `long double`.
        let has_other_types = |triple: &str| {
            starts(triple, "armeb thumbeb aarch64_be arm64-apple arm64e-apple aarch64-apple")
                || ["mingw", "windows", "gnux32"].iter().any(|part| triple.contains(part))
        };
        match (self.triple(), cpu) {
            (Some(triple), _) if has_other_types(triple) => Err(triple.into()),
            (Some(triple), _) if starts(triple, "aarch64 arm64") => Ok(Target::Aarch64),
            (Some(triple), _) if starts(triple, "arm thumb") => Ok(Target::Arm),
            (Some(triple), _) if starts(triple, "i386 i486 i586 i686") => Ok(Target::I686),
            (Some(triple), _) if !triple.starts_with("x86_64") => Err(triple.into()),
            (None, Some(cpu))
                if starts(cpu, "cortex-m cortex-r arm7 arm9 arm11 armv5 armv6 armv7 armv8-m armv8.1-m") =>
            {
                Ok(Target::Arm)
            }
            (None, Some(cpu)) if ["5", "7", "8", "9", "15", "17"].contains(&cpu.trim_start_matches("cortex-a")) => {
                Ok(Target::Arm)
            }
            (None, Some(cpu)) if starts(cpu, "cortex- neoverse apple armv8 armv9") => Ok(Target::Aarch64),
            (None, Some(cpu)) => Err(format!("-mcpu={cpu}")),
            _ => Ok(if is_32_bit { Target::I686 } else { Target::X86_64 }),
        }
    }

    /// GCC stops fusing under `-std=c99` and the like, but Clang does not, so only `-ffp-contract=off` rules it out.
    fn may_fuse(&self, target: Target) -> bool {
        let by_architecture =
            self.value("-march=").is_some_and(|name| X86_WITHOUT_FMA.split_whitespace().all(|old| old != name));
        let by_flag = self.last_of("-mfma -mno-fma").map(|flag| flag == "-mfma");
        // These have fused instructions of their own.
        let is_implied = ["-mfma4", "-mxop", "-mavx512", "-mavx10"].iter().any(|flag| self.value(flag).is_some())
            || self.0.windows(2).any(|pair| pair[0] == "-arch" && pair[1].starts_with("arm"));
        self.value("-ffp-contract=") != Some("off")
            && (target.has_fma() || is_implied || by_flag.unwrap_or(by_architecture))
    }

    /// Whether the command is for 32-bit Arm, and yet leaves enums as wide as `int`: only GCC for bare metal narrows them.
    fn keeps_enums_wide(&self, target: Target) -> bool {
        let is_other = self.compiler().contains("clang") || self.triple().is_some_and(|it| it.contains("linux"));
        target.has_short_enums() && self.target() == Ok(target) && is_other && self.last_of("-fshort-enums").is_none()
    }

    fn unmodelled(&self, own: Result<Target, String>, chosen: Target) -> Option<UnmodelledFlag> {
        let is_x86 = matches!(chosen, Target::X86_64 | Target::I686);
        let sign = self.last_of("-fsigned-char -fno-unsigned-char -funsigned-char -fno-signed-char");
        let sign = sign.filter(|&flag| matches!(flag, "-fsigned-char" | "-fno-unsigned-char") != is_x86);
        let enums = self.last_of("-fshort-enums -fno-short-enums");
        let enums = enums.filter(|flag| (*flag == "-fshort-enums") != chosen.has_short_enums());
        let packing = self.value("-fpack-struct=").map(|_| "-fpack-struct");
        let layout = match own {
            Err(word) => Some(word),
            // Nothing in a native compiler's command says what the host is.
            Ok(own) if own != chosen && own != Target::default() => Some(own.triple().into()),
            Ok(_) => self.last_of(OTHER_LAYOUT).or(sign).or(enums).or(packing).map(String::from),
        };
        let last_switch = self.last_of("-ffast-math -fno-fast-math");
        let is_in_force = |word: &&String| *word != "-ffast-math" || last_switch == Some(word);
        let loose = self.0.iter().filter(is_in_force).find(|word| LOOSE_MATH.split_whitespace().any(|it| it == *word));
        let uses_x87 = chosen == Target::I686 && self.value("-mfpmath=") != Some("sse");
        let floats = loose.cloned().or(uses_x87.then(|| "-mfpmath=387".into()));
        let of_layout = layout.map(|flag| UnmodelledFlag { flag, only_floats: false });
        of_layout.or(floats.map(|flag| UnmodelledFlag { flag, only_floats: true }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_decide_the_machine() {
        for (command, target, fuses, unmodelled) in [
            ("/usr/bin/cc -O2", Target::X86_64, false, None),
            ("gcc-12 -march=native", Target::X86_64, true, None),
            ("gcc -march=haswell -ffp-contract=off", Target::X86_64, false, None),
            ("ccache /opt/bin/arm-none-eabi-gcc -funsigned-char", Target::Arm, true, None),
            ("gcc -mcpu=cortex-m4 -fsigned-char", Target::Arm, true, Some("-fsigned-char")),
            ("clang -target aarch64-linux-gnu -Ofast", Target::Aarch64, true, Some("-Ofast")),
            ("gcc -mcpu=cortex-a53 -ffast-math -fno-fast-math", Target::Aarch64, true, None),
            ("gcc -mavx512vl", Target::X86_64, true, None),
            ("cc -arch arm64", Target::X86_64, true, None),
            ("clang --target=arm64-apple-macos13", Target::X86_64, false, Some("arm64-apple-macos13")),
            ("gcc -m32", Target::I686, false, Some("-mfpmath=387")),
            ("gcc -m32 -msse2 -mfpmath=sse", Target::I686, false, None),
            ("avr-gcc -Os", Target::X86_64, false, Some("avr")),
            ("C:/VC/bin/cl.exe /DN=2", Target::X86_64, false, Some("cl")),
            ("icx -O2", Target::X86_64, false, Some("icx")),
            ("gcc my-cc.c -fno-signed-char", Target::X86_64, false, Some("-fno-signed-char")),
            ("gcc -fpack-struct=2", Target::X86_64, false, Some("-fpack-struct")),
        ] {
            let words = in_short_form(shlex::split(command).unwrap());
            let flags = MachineFlags(&words);
            let found = flags.unmodelled(flags.target(), target).map(|it| it.flag);
            let all = (flags.target().unwrap_or_default(), flags.may_fuse(target), found.as_deref());
            assert_eq!(all, (target, fuses, unmodelled), "{command}");
        }
    }
}
