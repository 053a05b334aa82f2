//! Source files, places in them, and errors that point at a place.

use std::fmt;

use crate::{Table, ids};

ids!(FileId);

/// Every file that a program was read from.
pub type Sources = Table<FileId, SourceFile>;

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path as the user wrote it, or a name such as `<math.h>` or `--assume`.
    pub name: String,
    pub text: String,
}

impl SourceFile {
    /// Whether it is a header or a model that comes with fprec.
    pub fn is_bundled(&self) -> bool {
        self.name.starts_with('<') && self.name.ends_with('>')
    }
}

/// A stretch of one line. Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub length: u32,
}

/// A [`Span`] that no longer needs its [`Sources`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub length: u32,
    /// The whole source line, without its ending.
    pub text: String,
}

impl Place {
    pub fn of(span: Span, sources: &Sources) -> Self {
        let file = &sources[span.file];
        let text = file.text.lines().nth(span.line.saturating_sub(1) as usize).unwrap_or_default();
        Self { file: file.name.clone(), line: span.line, column: span.column, length: span.length, text: text.into() }
    }
}

/// Bad input: what is wrong with it, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub place: Option<Box<Place>>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None }
    }

    pub fn at(span: Span, sources: &Sources, message: impl Into<String>) -> Self {
        Self { message: message.into(), place: Some(Box::new(Place::of(span, sources))) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{}:{}:{}: ", place.file, place.line, place.column)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
