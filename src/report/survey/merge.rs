//! The shards of a survey, put together again.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::document::{Document, Item};
use crate::finding::keep_the_first;
use crate::report::printable;
use crate::report::table::table;
use crate::survey::Shard;
use crate::{Error, Status, Verdict, text_file};

impl Document {
    /// Every shard must be there once, or a missing one would pass as clean. Reports that are not shards are joined as they are.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut parts =
            paths.iter().map(|path| Ok((text_file::json::<Self>(path)?, path))).collect::<Result<Vec<_>, Error>>()?;
        parts.sort_by_key(|(part, _)| part.shard.map(|shard| shard.index));
        let whole = |shard: Option<Shard>| shard.map(|it| (it.count, it.entries));
        let last = whole(parts.last().and_then(|(part, _)| part.shard));
        let count = last.map(|(count, _)| count);
        for (index, (part, path)) in (1..).zip(&parts) {
            let problem = match part.shard {
                _ if part.schema != 1 => format!("has schema {}, and this fprec reads 1", part.schema),
                shard if whole(shard) != last => "is not a shard of the same audit as the others".into(),
                Some(shard) if shard.index < index => format!("repeats shard {}/{}", shard.index, shard.count),
                _ => continue,
            };
            return Err(Error::new(format!("{} {problem}", path.display())));
        }
        let has = |index| parts.iter().any(|(part, _)| part.shard.is_some_and(|shard| shard.index == index));
        if let Some((count, missing)) = count.and_then(|count| Some((count, (1..=count).find(|&index| !has(index))?))) {
            return Err(Error::new(format!("shard {missing}/{count} is missing")));
        }
        let mut parts = parts.into_iter();
        let (mut all, _) = parts.next().ok_or(Error::new("there is no report to merge"))?;
        for (part, path) in parts {
            for (name, text) in part.sources {
                if all.sources.get(&name).is_some_and(|known| *known != text) {
                    return Err(Error::new(format!("{} is of another version of {name}", path.display())));
                }
                all.sources.insert(name, text);
            }
            all.findings.extend(part.findings);
            all.accepted.extend(part.accepted);
            all.gaps.extend(part.gaps);
            all.skipped.extend(part.skipped);
            all.assumptions.extend(part.assumptions);
            all.entries.extend(part.entries);
            all.values.extend(part.values);
        }
        all.drop_repeats();
        let is_open = all.gaps.iter().any(|it| !it.in_baseline) || all.skipped.iter().any(|it| !it.in_baseline);
        all.verdict = Verdict::of(all.findings.iter().map(|item| item.status), is_open);
        Ok(all)
    }

    /// A check that entries of several shards reach keeps its worst finding.
    fn drop_repeats(&mut self) {
        let key = |item: &Item| (item.at.clone(), item.kind.clone(), item.subject.clone());
        let mut items = std::mem::take(&mut self.findings);
        items.append(&mut self.accepted);
        items.sort_by_cached_key(|item| (key(item), Reverse(item.status), item.is_accepted(), item.rank()));
        items.dedup_by_key(|item| key(item));
        (self.findings, self.accepted) = items.into_iter().partition(|item| !item.is_accepted());
        self.gaps.sort();
        self.gaps.dedup();
        self.skipped.sort();
        self.skipped.dedup();
        keep_the_first(&mut self.assumptions);
    }

    /// A line for each check that is not proved.
    pub fn text(&self) -> String {
        let with = |status| self.findings.iter().filter(move |item| item.status == status);
        let rows =
            [(Status::Violated, "violated"), (Status::Unknown, "unknown")].into_iter().flat_map(|(status, word)| {
                with(status).map(|it| {
                    vec![word.into(), it.kind.clone(), format!("{}:{}", it.at.file, it.at.line), it.message.clone()]
                })
            });
        let lines = self.caveats().into_iter().map(|line| printable(&line) + "\n");
        table(&rows.collect::<Vec<_>>()) + &lines.collect::<String>() + &self.counts().line(self.verdict)
    }

    pub(super) fn caveats(&self) -> Vec<String> {
        let gaps = self.gaps.iter().map(|it| format!("not followed: {}:{}: {}", it.at.file, it.at.line, it.reason));
        let skipped = self.skipped.iter().map(|it| format!("skipped {}: {}", it.name, it.reason));
        gaps.chain(skipped).chain(self.assumptions.iter().map(|it| format!("assumed: {it}"))).collect()
    }
}
