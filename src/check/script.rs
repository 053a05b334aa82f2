//! The questions of `check`, written out as one SMT-LIB script.

use std::fmt::Write;

use fprec_backends::machine::smt::Script;
use fprec_model::graph::Graph;
use fprec_model::program::StuckTest;

use super::CheckOptions;
use super::stage::{Stage, Target};
use crate::report::{location, printable};
use crate::{Error, Program, Stats};

const UNWIND: u32 = 8;

/// The program in QF_BVFP, with one query for each check. Unless `ask_proved`, those that ranges prove are only listed.
pub fn ieee_model(program: &Program, options: &CheckOptions, ask_proved: bool) -> Result<String, Error> {
    options.check_kinds()?;
    let mut options = options.clone();
    options.effort.engine = ask_proved.then(|| "smt".into());
    let unwind = options.effort.unwind.unwrap_or(UNWIND);
    let program = &*options.machine.prepare(program, options.checks, StuckTest::Repeats);
    let stage = Stage::new(program, &options, unwind, |_| false, &mut Stats::default())?;
    let (graph, system) = (&stage.unrolling.graph, &stage.system);
    let goals =
        stage.targets.iter().zip(&stage.schedule.races).map(|(&(target, span), race)| (target, span, race.goal));
    let goals: Vec<_> = goals.filter(|&(target, _, goal)| target != Target::Run && goal != Graph::FALSE).collect();
    let script = Script::new(graph, &graph.cone(goals.iter().map(|goal| goal.2)), &stage.schedule.facts);

    let mut text = format!(
        "; `{}` bit for bit, with each loop of unknown length unwound {unwind} times.\n\
         ; The program is safe if every query is unsat. A sat may rest on a library's or an undefined result.\n",
        printable(&program.functions[program.entry].name)
    );
    program.assumptions.iter().for_each(|assumption| _ = writeln!(text, "; assumed: {}", printable(assumption)));
    let about = |span, what: &str| printable(&format!("{}: {what}", location(span, &program.sources)));
    for (id, property) in system.properties.iter() {
        if goals.binary_search_by_key(&Target::Property(id), |goal| goal.0).is_err() {
            let _ = writeln!(
                text,
                "; proved: {}",
                about(property.span, &format!("{} `{}`", property.kind, property.subject))
            );
        }
    }
    let _ = write!(text, "{}{}", Script::LOGIC, script.text());
    for &(target, span, goal) in &goals {
        let (span, what) = match target {
            Target::Property(id) => {
                let property = &system.properties[id];
                (property.span, format!("{} `{}`", property.kind, property.subject))
            }
            Target::Cutoff(name) => (span, format!("not followed: {}", system.names[name])),
            Target::Run => continue,
        };
        let _ = write!(
            text,
            "\n; {}\n(push 1)\n(assert {})\n(check-sat)\n(pop 1)\n",
            about(span, &what),
            script.term(goal)
        );
    }
    Ok(text)
}
