//! Findings that a team has accepted: by a comment beside the code, or by keeping an earlier report as a baseline.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use fprec_frontend::comments;
use fprec_model::{FileId, Sources, Span};
use serde::Deserialize;

use super::Survey;
use crate::{Error, Kind, Kinds, Status, text_file};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Acceptance {
    /// With its reason.
    Comment(String),
    Baseline,
}

/// By the line that each is about.
pub type Allowances = BTreeMap<(FileId, u32), Vec<(Kinds, String)>>;

/// Reads each `// fprec: allow(kind, ...) reason`. It is about its own line, or if it stands alone, the next line of code.
pub fn allowances(sources: &Sources) -> Result<Allowances, Error> {
    let mut found = Allowances::new();
    for (file, source) in sources.iter().filter(|(_, source)| source.text.contains("fprec:")) {
        let code = without_comments(&source.text);
        let (lines, mut position, mut line) = (Vec::from_iter(code.lines()), 0, 0);
        for (place, inside) in comments(&source.text) {
            let Some(request) = inside.trim().strip_prefix("fprec:") else { continue };
            line += code[std::mem::replace(&mut position, place.start)..place.start].matches('\n').count();
            let allowance = parse_allowance(request.trim())
                .map_err(|problem| text_file::error_at(Path::new(&source.name), &source.text, place, problem))?;
            let about = (line..lines.len()).find(|&line| !lines[line].trim().is_empty()).unwrap_or(line);
            found.entry((file, about as u32 + 1)).or_default().push(allowance);
        }
    }
    Ok(found)
}

/// That of the comment which allows the finding, if there is one.
pub fn reason_for<'a>(allowances: &'a Allowances, finding: &crate::Finding) -> Option<&'a String> {
    let on_line = allowances.get(&(finding.span.file, finding.span.line))?;
    on_line.iter().find(|(kinds, _)| kinds.contains(finding.kind)).map(|(_, reason)| reason)
}

fn parse_allowance(request: &str) -> Result<(Kinds, String), String> {
    let parts = request.strip_prefix("allow").and_then(|rest| rest.trim_start().strip_prefix('(')?.split_once(')'));
    let (kinds, reason) = parts.ok_or("expected `fprec: allow(KIND) reason`")?;
    let kinds = kinds.split(',').map(|kind| kind.trim().parse::<Kind>()).collect::<Result<_, _>>()?;
    match reason.trim() {
        "" => Err("say why it is allowed: `fprec: allow(KIND) reason`".into()),
        reason => Ok((kinds, reason.into())),
    }
}

/// Each byte of a comment becomes a space, so that everything stays in its place.
fn without_comments(text: &str) -> String {
    let mut code = text.to_owned();
    for (place, _) in comments(text) {
        let blank: String = text[place.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        code.replace_range(place, &blank);
    }
    code
}

/// Names a place by the code on its line, so that the name survives moved lines, new indentation and new comments.
/// Baselines store these names: their form cannot change.
pub struct Fingerprints<'a> {
    sources: &'a Sources,
    /// Paths under it are relative, wherever the checkout is.
    here: PathBuf,
    /// Each line as written, and without comments.
    lines: HashMap<FileId, Vec<(&'a str, String)>>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, here: std::env::current_dir().unwrap_or_default(), lines: HashMap::new() }
    }

    pub fn of_finding(&mut self, finding: &crate::Finding) -> String {
        format!("{}|{}|{}", finding.kind, finding.function, self.of_place(finding.span))
    }

    pub fn of_place(&mut self, span: Span) -> String {
        const AROUND: usize = 80;
        let source = &self.sources[span.file];
        let lines = self.lines.entry(span.file).or_insert_with(|| {
            source.text.lines().zip(without_comments(&source.text).lines().map(String::from)).collect()
        });
        let (written, code) = lines.get(span.line.saturating_sub(1) as usize).map_or(("", ""), |it| (it.0, &it.1));
        let column = written.char_indices().nth(span.column.saturating_sub(1) as usize).map_or(code.len(), |it| it.0);
        let (before, after) = code.split_at(code.floor_char_boundary(column));
        let is_ink = |it: &char| !it.is_whitespace();
        let before: Vec<_> = before.chars().rev().filter(is_ink).take(AROUND).collect();
        let marked = before.into_iter().rev().chain(['@']).chain(after.chars().filter(is_ink).take(AROUND));
        let name =
            Path::new(&source.name).strip_prefix(&self.here).map_or((&source.name).into(), Path::to_string_lossy);
        format!("{}|{}", name.trim_start_matches("./"), marked.collect::<String>())
    }
}

/// What an earlier report had.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// How many findings had each fingerprint and status.
    counts: HashMap<(String, Status), usize>,
    gaps: HashSet<String>,
    skipped: HashSet<String>,
}

#[derive(Deserialize)]
struct StoredReport {
    schema: u64,
    findings: Vec<Stored>,
    #[serde(default)]
    accepted: Vec<Stored>,
    #[serde(default)]
    gaps: Vec<Stored>,
    #[serde(default)]
    skipped: Vec<Stored>,
}

#[derive(Deserialize)]
struct Stored {
    fingerprint: Option<String>,
    status: Option<Status>,
    name: Option<String>,
    accepted_by: Option<String>,
}

impl Baseline {
    /// Reads a JSON report of `audit`, `check` or `merge`.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let StoredReport { schema, findings, accepted, gaps, skipped } = text_file::json(path)?;
        if schema != 1 {
            return Err(Error::new(format!("{} has schema {schema}, and this fprec reads 1", path.display())));
        }
        let mut counts = HashMap::new();
        // A finding comes back when its comment goes.
        let kept = findings.into_iter().chain(accepted).filter(|it| it.accepted_by.as_deref() != Some("comment"));
        kept.filter_map(|it| it.fingerprint.zip(it.status)).for_each(|key| *counts.entry(key).or_default() += 1);
        let gaps = gaps.into_iter().filter_map(|gap| gap.fingerprint).collect();
        Ok(Self { counts, gaps, skipped: skipped.into_iter().filter_map(|it| it.name).collect() })
    }
}

impl Survey {
    pub(super) fn allow(&mut self, allowances: &Allowances) {
        self.accept(|finding| reason_for(allowances, finding).cloned().map(Acceptance::Comment));
    }

    /// Accepts what the baseline had. A check that was unknown there and is violated now is new.
    pub fn forgive(&mut self, baseline: &Baseline) {
        let (sources, mut counts) = (self.report.sources.clone(), baseline.counts.clone());
        let mut fingerprints = Fingerprints::new(&sources);
        for (now, before) in [
            (Status::Violated, Status::Violated),
            (Status::Unknown, Status::Unknown),
            (Status::Unknown, Status::Violated),
        ] {
            self.accept(|finding| {
                let key = (finding.status == now).then(|| (fingerprints.of_finding(finding), before))?;
                let left = counts.get_mut(&key)?;
                *left = left.checked_sub(1)?;
                Some(Acceptance::Baseline)
            });
        }
        let is_known = |gap: &mut crate::Gap| baseline.gaps.contains(&fingerprints.of_place(gap.span));
        self.known_gaps.extend(self.report.gaps.extract_if(.., is_known));
        // An entry that had no turn may hold any new fault.
        for skipped in self.skipped.iter_mut().filter(|skipped| skipped.error.message != super::NO_TURN) {
            skipped.is_known |= baseline.skipped.contains(&skipped.name);
        }
    }

    fn accept(&mut self, mut acceptance: impl FnMut(&crate::Finding) -> Option<Acceptance>) {
        for finding in std::mem::take(&mut self.report.findings) {
            match (finding.status != Status::Proved).then(|| acceptance(&finding)).flatten() {
                Some(acceptance) => self.accepted.push((finding, acceptance)),
                None => self.report.findings.push(finding),
            }
        }
    }
}
