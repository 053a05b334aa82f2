//! How often the entry is called, so that a step can be told as a time.

use std::str::FromStr;

use crate::{Finding, Report};

#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    hertz: f64,
    text: String,
}

impl FromStr for Rate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const UNITS: [(&str, f64); 3] = [("kHz", 1e3), ("MHz", 1e6), ("Hz", 1.0)];
        let with_unit = UNITS.into_iter().find_map(|(unit, factor)| Some((text.strip_suffix(unit)?, factor)));
        let (number, factor) = with_unit.unwrap_or((text, 1.0));
        let hertz = number.trim().parse::<f64>().ok().map(|it| it * factor).filter(|it| (1e-9..=1e12).contains(it));
        let hertz = hertz.ok_or("expected a frequency, such as 50Hz, 1kHz or 2.5MHz")?;
        Ok(Self { hertz, text: if with_unit.is_some() { text.into() } else { format!("{text}Hz") } })
    }
}

impl Rate {
    /// Notes on each violation after the first step how long it takes to come.
    pub fn annotate(&self, report: &mut Report) {
        report.findings.iter_mut().for_each(|finding| self.note(finding));
    }

    /// Likewise for one finding.
    pub fn note(&self, finding: &mut Finding) {
        if let Some(steps) = finding.evidence.as_ref().and_then(|it| it.steps).filter(|&steps| steps > 1) {
            let time = duration((steps - 1) as f64 / self.hertz);
            finding.notes.push(format!("at {}, it fails after {time}", self.text));
        }
    }
}

/// In the two largest units, rounded down.
fn duration(seconds: f64) -> String {
    const UNITS: [(&str, f64); 8] = [
        ("years", 365.0 * 86400e9),
        ("days", 86400e9),
        ("h", 3600e9),
        ("min", 60e9),
        ("s", 1e9),
        ("ms", 1e6),
        ("us", 1e3),
        ("ns", 1.0),
    ];
    let mut left = (seconds * 1e9).round().max(1.0);
    let mut parts = Vec::new();
    for (unit, size) in UNITS.into_iter().skip_while(move |&(_, size)| size > left).take(2) {
        let count = (left / size).floor();
        left -= count * size;
        let unit = if count == 1.0 && unit.len() > 3 { unit.trim_end_matches('s') } else { unit };
        parts.extend((count > 0.0).then(|| format!("{count} {unit}")));
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_as_people_say_them() {
        let times = [16_777.216, 0.25, 86_400.0, 4_294_967.296, 61.0].map(duration);
        assert_eq!(times, ["4 h 39 min", "250 ms", "1 day", "49 days 17 h", "1 min 1 s"]);
        assert_eq!("2.5 kHz".parse::<Rate>().map(|rate| rate.hertz), Ok(2500.0));
        assert!(["0", "-1Hz", "fast", "nan"].iter().all(|text| text.parse::<Rate>().is_err()));
    }
}
