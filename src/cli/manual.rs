//! `fprec completions` and `fprec man`, both made from the declarations of the options.

use std::path::PathBuf;

use clap::Command;
use fprec::{Error, Sources, Verdict};

use super::output::{Destination, Directory};

#[derive(clap::Args)]
#[command(after_help = "Example: fprec completions bash > fprec.bash")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Example: fprec man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Write a page for each command here [default: print the main page]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl CompletionsArgs {
    pub fn execute(self, mut root: Command) -> Result<Verdict, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "fprec", &mut script);
        Destination::Stdout.write(&String::from_utf8_lossy(&script)).map(|()| Verdict::Safe)
    }
}

impl ManArgs {
    pub fn execute(self, root: Command) -> Result<Verdict, Error> {
        let mut root = root.disable_help_subcommand(true);
        root.build();
        let page = |command: &Command| {
            let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
            page.render(&mut text).expect("memory takes it");
            (PathBuf::from(page.get_filename()), String::from_utf8_lossy(&text).into_owned())
        };
        match self.directory.map(Directory::new).transpose()? {
            None => Destination::Stdout.write(&page(&root).1)?,
            Some(directory) => {
                let mut pages = [&root].into_iter().chain(root.get_subcommands()).map(page);
                pages.try_for_each(|(name, text)| directory.write(&name, &text, &Sources::default()))?;
            }
        }
        Ok(Verdict::Safe)
    }
}
