//! The transition system in VMT-LIB: SMT-LIB definitions, annotated as the state, the start, the step and the property.

use std::fmt::Write;

use fprec_model::Sources;
use fprec_model::envelope::Transitions;
use fprec_model::terms::{Head, Sort, TermId};
use rustc_hash::FxHashMap;

use super::listing::{Labels, Listing};
use super::machine::{Machine, Part};
use super::plain::Plain;
use super::printer::{Logic, Printer, junction, literal};

/// A system whose property 0 fails after k steps if a target holds after k moves.
pub fn vmt(model: &Transitions, header: &[String], sources: &Sources) -> String {
    let machine = Machine::new(model, Plain::default());
    let (plain, cone) = (&machine.plain, machine.cone(&machine.initial));
    let labels = Labels::new(&model.labels, &model.terms, plain);
    let mut listing = Listing::new(";", header, sources);
    let mut printer = Printer::new(Logic::default().with(plain, &cone), &mut listing.text);
    printer.name_constants(&labels.constants, &plain.terms, &cone, &mut listing.text);
    let named = printer.layout.extend(plain, &cone, |id| labels.name(id).is_some());
    let mut writer = Writer { machine: &machine, printer, listing, next: FxHashMap::default() };

    writer.counter(model);
    let targets = machine.target_part();
    let (symbols, terms): (Vec<_>, _) =
        named.into_iter().partition(|&id| matches!(plain.terms[id].head, Head::Symbol(_)));
    // A property may mention only state, so the inputs that it reads are state whose next value is free.
    let (state, inputs) =
        symbols.into_iter().partition(|id| machine.state.binary_search(id).is_ok() || targets.holds(*id));
    writer.declare(state, inputs);
    writer.listing.end_step();
    for id in terms {
        writer.printer.define(plain, id, labels.name(id), &mut writer.listing.text);
        if let Some(label) = labels.of_terms.get(&id) {
            writer.listing.attribute(&label.name, label.span);
        }
    }
    writer.start();
    writer.step();
    writer.property(&targets);
    writer.listing.text + "(assert true)\n"
}

struct Writer<'a> {
    machine: &'a Machine<'a>,
    printer: Printer,
    listing: Listing<'a>,
    /// The name of each state variable's next value.
    next: FxHashMap<TermId, String>,
}

impl<'a> Writer<'a> {
    fn counter(&mut self, model: &Transitions) {
        self.listing.stations(&model.stations);
        let (name, sort) = (self.printer.names.fresh("pc"), self.printer.logic.written(Sort::Int));
        let _ = writeln!(self.listing.text, "(declare-fun {name} () {sort:?})");
        self.declare_next(&name, sort);
    }

    fn declare(&mut self, state: Vec<TermId>, inputs: Vec<TermId>) {
        let plain = &self.machine.plain;
        self.listing.section("State, and the inputs that the property reads.");
        for id in state {
            self.printer.define(plain, id, None, &mut self.listing.text);
            let next = self.declare_next(&self.text(id), self.printer.sort_of(plain, id));
            self.next.insert(id, next);
        }
        if !inputs.is_empty() {
            self.listing.section("Other inputs.");
        }
        inputs.into_iter().for_each(|id| self.printer.define(plain, id, None, &mut self.listing.text));
    }

    fn declare_next(&mut self, name: &str, sort: Sort) -> String {
        let next = self.printer.names.fresh(&format!("{name}.next"));
        let _ = writeln!(self.listing.text, "(declare-fun {next} () {sort:?})");
        let _ = writeln!(self.listing.text, "(define-fun $state.{name} () {sort:?} (! {name} :next {next}))");
        next
    }

    fn start(&mut self) {
        let ranges = self.machine.initial.iter().map(|&id| self.text(id));
        let start: Vec<_> = [self.at("pc", 0)].into_iter().chain(ranges).collect();
        self.annotate("The start.", "init", &junction("and", &start), ":init true");
    }

    fn step(&mut self) {
        let (machine, mut moves) = (self.machine, Vec::new());
        self.listing.section("Moves. A variable that a move leaves free is written before it is read again.");
        for (index, (from, step)) in machine.moves().enumerate() {
            let mut parts =
                vec![self.at("pc", from), self.text(machine.plain.image(step.guard)), self.at("pc.next", step.to)];
            for (variable, value) in machine.updates(step) {
                let mut update = format!("(= {} ", self.next[&variable]);
                self.printer.write(&machine.plain, value, self.printer.sort_of(&machine.plain, variable), &mut update);
                parts.push(update + ")");
            }
            let _ = writeln!(self.listing.text, "(define-fun $move.{index} () Bool {})", junction("and", &parts));
            moves.push(format!("$move.{index}"));
        }
        self.annotate("One step.", "trans", &self.any_of(&machine.moving_part(), &moves), ":trans true");
    }

    fn property(&mut self, part: &Part) {
        let mut violations = Vec::new();
        self.listing.end_step();
        for (at, target) in self.machine.targets() {
            let (name, holds) =
                (self.printer.names.fresh(&target.name), self.text(self.machine.plain.image(target.term)));
            let at = self.at("pc", at);
            let _ = writeln!(self.listing.text, "(define-fun {name} () Bool (and {at} {holds}))");
            self.listing.attribute(&target.name, Some(target.span));
            violations.push(name);
        }
        let safe = format!("(not {})", self.any_of(part, &violations));
        self.annotate("No property is violated.", "safe", &safe, ":invar-property 0");
    }

    /// That the part's conditions hold, and one of `cases`.
    fn any_of(&self, part: &Part, cases: &[String]) -> String {
        let guarded = |&id: &TermId| match part.station(id) {
            Some(station) => format!("(=> {} {})", self.at("pc", station), self.text(id)),
            None => self.text(id),
        };
        junction("and", &part.conditions.iter().map(guarded).chain([junction("or", cases)]).collect::<Vec<_>>())
    }

    fn annotate(&mut self, comment: &str, name: &str, body: &str, annotation: &str) {
        self.listing.section(comment);
        let _ = writeln!(self.listing.text, "(define-fun ${name} () Bool (! {body} {annotation}))");
    }

    /// The counter's names are taken first, so they are `pc` and `pc.next`.
    fn at(&self, counter: &str, station: usize) -> String {
        let mut text = format!("(= {counter} ");
        literal(&station.into(), self.printer.logic.written(Sort::Int), &mut text);
        text + ")"
    }

    fn text(&self, id: TermId) -> String {
        self.printer.text(&self.machine.plain, id)
    }
}
