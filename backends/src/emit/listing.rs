//! The order of a file's definitions, and the comments that tie them to the source.

use fprec_model::envelope::{Label, Station};
use fprec_model::terms::{Head, TermId, Terms};
use fprec_model::{FileId, Sources, Span, Table};
use fprec_numerics::Rational;
use rustc_hash::FxHashMap;

use super::layout::is_long;
use super::plain::Plain;

const QUOTED_CHARS: usize = 100;

/// The labels of the terms that were translated.
pub struct Labels<'a> {
    pub of_terms: FxHashMap<TermId, &'a Label>,
    /// The model's own constants, such as δ.
    pub constants: Vec<(&'a str, Rational)>,
}

impl<'a> Labels<'a> {
    pub fn new(labels: &'a [Label], source: &Terms, plain: &Plain) -> Self {
        let (mut of_terms, mut constants) = (FxHashMap::default(), Vec::new());
        for label in labels {
            match (source.constant(label.term), label.span) {
                (Some(value), None) if *value > Rational::ZERO && !value.is_one() => {
                    constants.push((label.name.as_str(), value.clone()));
                }
                // A name would hide a short number, wherever else it occurs.
                (Some(value), _) if !is_long(value) => {}
                _ => {
                    let is_compound = |&id: &TermId| !matches!(plain.terms[id].head, Head::Symbol(_) | Head::Truth(_));
                    if let Some(id) = plain.find(label.term).filter(is_compound) {
                        of_terms.entry(id).or_insert(label);
                    }
                }
            }
        }
        Self { of_terms, constants }
    }

    pub fn name(&self, id: TermId) -> Option<&'a str> {
        self.of_terms.get(&id).map(|label| label.name.as_str())
    }
}

/// Writes comments. A step's comment goes above the unnamed terms that lead up to it.
pub struct Listing<'a> {
    pub text: String,
    marker: &'static str,
    sources: &'a Sources,
    lines: Table<FileId, Vec<&'a str>>,
    /// Where the text that no step has claimed starts.
    unclaimed: usize,
    /// The line of the last comment, and the first name under it.
    step: Option<((FileId, u32), &'a str)>,
}

impl<'a> Listing<'a> {
    pub fn new(marker: &'static str, header: &[String], sources: &'a Sources) -> Self {
        let lines = sources.values().map(|file| file.text.lines().map(str::trim).collect()).collect();
        let mut listing = Self { text: String::new(), marker, sources, lines, unclaimed: 0, step: None };
        header.iter().for_each(|line| listing.comment(line));
        listing
    }

    pub fn comment(&mut self, comment: &str) {
        let line = self.comment_line(comment);
        self.text += &line;
    }

    /// Starts a part of the file, after a blank line.
    pub fn section(&mut self, comment: &str) {
        self.text.push('\n');
        self.comment(comment);
        self.end_step();
    }

    pub fn end_step(&mut self) {
        (self.unclaimed, self.step) = (self.text.len(), None);
    }

    /// Starts the section that declares the program counter, and says what its values stand for.
    pub fn stations(&mut self, stations: &[Station]) {
        self.section("The program counter.");
        for (number, station) in stations.iter().enumerate() {
            self.comment(&format!("{number}: {}", self.place(station.span)));
        }
    }

    /// Says that what was written since the last call computes `name`, at `span`.
    pub fn attribute(&mut self, name: &'a str, span: Option<Span>) {
        let Some(span) = span else { return };
        // A name that comes round again is the next pass of a loop.
        if self.step.is_none_or(|(line, first)| line != (span.file, span.line) || first == name) {
            self.step = Some(((span.file, span.line), name));
            let comment = format!("\n{}", self.comment_line(&self.place(span)));
            self.text.insert_str(self.unclaimed, &comment);
        }
        self.unclaimed = self.text.len();
    }

    /// The file, the line number and the line.
    pub fn place(&self, span: Span) -> String {
        let line = self.lines[span.file].get((span.line as usize).wrapping_sub(1)).unwrap_or(&"");
        let quoted: String = line.chars().take(QUOTED_CHARS).collect();
        format!("{}:{}  {quoted}", self.sources[span.file].name, span.line)
    }

    /// No character that any reader takes for the end of a line gets through.
    pub fn comment_line(&self, comment: &str) -> String {
        let printable = comment.replace(|c: char| c.is_control() || c.is_whitespace(), " ");
        format!("{} {printable}", self.marker).trim_end().to_owned() + "\n"
    }
}
