//! The transition system in the language of HySAT and iSAT3.
//!
//! Every variable there has finite bounds, which hold at every step, and a bound that is too tight silently removes
//! runs. So the state's bounds are its invariants, the rest follow by outward interval evaluation, and where that gives
//! none the model is refused.

mod bounds;
mod syntax;

use std::fmt::Write;

use fprec_model::envelope::{Target, Transitions};
use fprec_model::terms::{Head, Sort, Status, TermId};
use fprec_model::{Error, Sources};

use self::syntax::{Syntax, needs_variable};
use super::layout::Layout;
use super::listing::{Labels, Listing};
use super::machine::{Machine, Part};
use super::plain::{Bounds, Plain};
use super::printer::status_name;

/// A system whose target is reached at depth k if one of the model's holds after k moves.
pub fn hysat(model: &Transitions, header: &[String], sources: &Sources) -> Result<String, Error> {
    let plain = Plain::bounded(Bounds { widest: bounds::WIDEST, cutoffs: model.cutoffs.clone() });
    let mut machine = Machine::new(model, plain);
    bounds::drop_ranges_that_bounds_state(&mut machine.plain);
    let cone = machine.cone(&[]);
    let labels = Labels::new(&model.labels, &model.terms, &machine.plain);
    bounds::check(&mut machine, &cone, &labels, sources)?;

    let mut layout = Layout::default();
    let named =
        layout.extend(&machine.plain, &cone, |id| labels.name(id).is_some() || needs_variable(&machine.plain, id));
    let types: Vec<_> = named.iter().map(|&id| bounds::declared_type(&mut machine.plain, id)).collect();
    let syntax = Syntax::new(&machine.plain, layout, &named, &labels, &cone);
    let mut writer = Writer {
        machine: &machine,
        syntax,
        labels: &labels,
        named: &named,
        listing: Listing::new("--", header, sources),
    };
    writer.declarations(model, &types);
    writer.listing.text += "\nINIT\npc = 0;\n\nTRANS\n";
    writer.moves();
    writer.listing.text += "\nTARGET\n";
    writer.targets();
    Ok(writer.listing.text)
}

struct Writer<'a> {
    machine: &'a Machine<'a>,
    syntax: Syntax<'a>,
    labels: &'a Labels<'a>,
    named: &'a [TermId],
    listing: Listing<'a>,
}

impl Writer<'_> {
    fn declarations(&mut self, model: &Transitions, types: &[String]) {
        self.listing.text += "\nDECL\n";
        if self
            .machine
            .plain
            .terms
            .all()
            .values()
            .any(|term| term.sort == Sort::Status && !matches!(term.head, Head::Status(_)))
        {
            for status in Status::ALL {
                let _ = writeln!(self.listing.text, "define {} = {};", status_name(status), status as i8);
            }
        }
        self.listing.text += &self.syntax.constants;
        self.listing.stations(&model.stations);
        let _ = writeln!(self.listing.text, "int [0, {}] pc;", model.stations.len().saturating_sub(1));
        for (is_state, comment) in [(true, "State."), (false, "Inputs, and what one step computes.")] {
            self.listing.section(comment);
            for (&id, ty) in self.named.iter().zip(types) {
                if self.machine.state.binary_search(&id).is_ok() == is_state && self.syntax.is_variable(id) {
                    let _ = writeln!(self.listing.text, "{ty} {};", self.syntax.text(id));
                }
            }
        }
    }

    fn moves(&mut self) {
        let machine = self.machine;
        self.definitions(&machine.moving_part());
        self.listing.section("Moves. A variable that a move leaves free is written before it is read again.");
        let mut cases = Vec::new();
        for (from, step) in machine.moves() {
            let guard = self.syntax.text(machine.plain.image(step.guard));
            let mut case = format!("((pc = {from}) and {guard} and (pc' = {})", step.to);
            for (variable, value) in machine.updates(step) {
                let _ = write!(
                    case,
                    "\n  and {}",
                    self.syntax.equation(&format!("{}'", self.syntax.text(variable)), value)
                );
            }
            cases.push(case + ")");
        }
        self.any_of(&cases);
    }

    fn targets(&mut self) {
        self.definitions(&self.machine.target_part());
        self.listing.section("Some property is violated.");
        let case = |(at, target): (usize, &Target)| {
            let comment = self.listing.comment_line(&format!("{} at {}", target.name, self.listing.place(target.span)));
            format!("{comment}((pc = {at}) and {})", self.syntax.text(self.machine.plain.image(target.term)))
        };
        self.any_of(&self.machine.targets().map(case).collect::<Vec<_>>());
    }

    /// The last step has a target and no move, so each section defines what it uses.
    fn definitions(&mut self, part: &Part) {
        let guarded = |id, constraint: String| match part.station(id) {
            Some(station) => format!("(pc = {station}) -> {constraint};\n"),
            None => constraint + ";\n",
        };
        self.listing.end_step();
        for &id in self.named.iter().filter(|&&id| part.holds(id)) {
            self.listing.text.extend(self.syntax.definition(id).map(|constraint| guarded(id, constraint)));
            if let Some(label) = self.labels.of_terms.get(&id) {
                self.listing.attribute(&label.name, label.span);
            }
        }
        if !part.conditions.is_empty() {
            self.listing.section("What inputs, roots, quotients and library functions must satisfy.");
        }
        self.listing.text.extend(part.conditions.iter().map(|&id| guarded(id, self.syntax.text(id))));
    }

    fn any_of(&mut self, cases: &[String]) {
        self.listing.text += &(if cases.is_empty() { "false".into() } else { cases.join(" or\n") } + ";\n");
    }
}
