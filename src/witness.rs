//! Witnesses in files: one on its own, or those in a JSON report.

use std::collections::BTreeMap;
use std::path::Path;

use fprec_model::Witness;
use serde::{Deserialize, Serialize};

use crate::machine::ROUNDING;
use crate::{Error, Kind, Rounding};

const SCHEMA: u64 = 1;

/// The inputs of one run, as text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredWitness {
    #[serde(default)]
    schema: u64,
    /// The entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Of the fault that it shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// How many calls of the entry it takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    inputs: Vec<StoredInput>,
    /// For some names: how many of their last values repeat.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub periods: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredInput {
    name: String,
    value: String,
}

/// What is read of a report.
#[derive(Deserialize)]
struct Envelope {
    schema: Option<u64>,
    findings: Option<Vec<StoredFinding>>,
}

#[derive(Deserialize)]
struct StoredFinding {
    kind: Option<String>,
    entry: Option<String>,
    witness: Option<StoredWitness>,
}

impl StoredWitness {
    pub fn new(witness: &Witness, steps: u64, function: &str, kind: Option<Kind>) -> Self {
        let inputs =
            witness.inputs.iter().map(|(name, value)| StoredInput { name: name.clone(), value: value.exact() });
        let (function, kind) = (Some(function.into()), kind.map(|kind| kind.to_string()));
        Self {
            schema: SCHEMA,
            function,
            kind,
            steps: Some(steps),
            inputs: inputs.collect(),
            periods: witness.periods.clone(),
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it is plain data") + "\n"
    }

    /// Reads a witness file, or the `number`-th witness of a report, counting from 1.
    pub fn load(path: &Path, number: usize) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        let witness = text.and_then(|text| Self::parse(text.trim_start_matches('\u{feff}'), number));
        witness.map_err(|problem| Error::new(format!("cannot read a witness from {}: {problem}", path.display())))
    }

    fn parse(text: &str, number: usize) -> Result<Self, String> {
        let envelope: Envelope = serde_json::from_str(text).map_err(|error| error.to_string())?;
        match envelope.schema {
            Some(SCHEMA) => {}
            Some(other) => return Err(format!("its schema is {other}, and this fprec reads {SCHEMA}")),
            None => return Err(format!("it lacks `\"schema\": {SCHEMA}`")),
        }
        let of_finding = |it: StoredFinding| Some(Self { kind: it.kind, function: it.entry, ..it.witness? });
        let all: Vec<Self> = match envelope.findings {
            Some(findings) => findings.into_iter().filter_map(of_finding).collect(),
            None => vec![serde_json::from_str(text).map_err(|error| error.to_string())?],
        };
        let count = all.len();
        all.into_iter().nth(number.wrapping_sub(1)).ok_or_else(|| match count {
            0 => "no finding in it has a witness".into(),
            _ => format!("it has no witness {number}; the last is {count}"),
        })
    }

    /// Takes out the first rounding mode, if the witness chooses one.
    pub fn take_rounding(&mut self) -> Option<Rounding> {
        let first = self.inputs.first().filter(|input| input.name == ROUNDING)?;
        let mode = *Rounding::MODES.get(first.value.parse::<usize>().ok()?)?;
        self.inputs.remove(0);
        Some(mode)
    }

    /// Names and values, as [`crate::RunOptions::inputs`] takes them.
    pub fn inputs(&self) -> impl Iterator<Item = (String, String)> {
        self.inputs.iter().map(|input| (input.name.clone(), input.value.clone()))
    }
}
