//! Copies out the system: the locations that can be reached, and the variables and nodes that an event or a guard needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::cuts::{Home, Part, Storage};
use super::events::Catalogue;
use crate::graph::{Form, Graph, NodeId, Substitution, VariableId};
use crate::program::{Function, FunctionId, Instruction, Operand, Register, Role};
use crate::system::{Block, Edge, Event, Location, LocationId, System, Variable};
use crate::{Id, Table};

impl Builder<'_> {
    pub(super) fn finish(mut self) -> System {
        let (order, new_ids) = self.reachable();
        let is_needed = self.needed(&order);
        let mut graph = Graph::new(self.graph.meaning, self.graph.flush_to_zero);
        let mut copies = Substitution::new(&self.graph);
        // Locations share the variable for one piece of storage.
        let (mut variables, mut shared) = (Table::default(), FxHashMap::default());
        let (mut kept, mut register_names) = (FxHashMap::default(), FxHashMap::default());
        for (id, node) in self.graph.nodes().iter().filter(|(id, _)| is_needed[*id]) {
            let Form::Variable(old) = node.form else {
                copies.import(&mut graph, &self.graph, id);
                continue;
            };
            let storage = self.cuts.variables[old];
            let new = *shared.entry(storage).or_insert_with(|| {
                variables.push(Variable { name: self.variable_name(storage, &mut register_names), ty: storage.ty })
            });
            copies.set(id, graph.variable(new, storage.ty));
            kept.insert(old, (new, copies[id]));
        }
        // A variable is given a value by each edge that enters its location, unless it comes from there.
        let mut held: Table<LocationId, Vec<(VariableId, VariableId)>> = vec![Vec::new(); self.cuts.all.len()].into();
        for exit in order.iter().flat_map(|&location| &self.cuts.all[location].exits) {
            held[exit.to].extend(exit.values.iter().filter_map(|(old, _)| Some((kept.get(old)?.0, *old))));
        }
        for list in held.values_mut() {
            list.sort();
            list.dedup();
        }
        let locations = order.iter().map(|&location| {
            let cut = &mut self.cuts.all[location];
            let copy = |event: Event| Event {
                guard: copies[event.guard],
                span: event.span,
                action: event.action.map(|node| copies[node]),
            };
            let events = std::mem::take(&mut cut.events).into_iter().map(copy).collect();
            let edges = cut.exits.iter().map(|exit| {
                let given: FxHashMap<VariableId, NodeId> = exit.values.iter().copied().collect();
                let value = |(_, old): &(_, VariableId)| given.get(old).map_or(kept[old].1, |&node| copies[node]);
                let values = held[exit.to].iter().map(value).collect();
                Edge { guard: copies[exit.guard], to: Some(new_ids[&exit.to]), values }
            });
            let end = cut.ends.map(|guard| Edge { guard: copies[guard], to: None, values: Vec::new() });
            let variables = held[location].iter().map(|(new, _)| *new).collect();
            Location { span: cut.span, variables, block: Block { events, edges: edges.chain(end).collect() } }
        });
        let locations = locations.collect();
        let Catalogue { properties, names, origins: noted, .. } = self.catalogue;
        let mut origins: Table<NodeId, _> = vec![None; if noted.is_empty() { 0 } else { graph.nodes().len() }].into();
        for (old, span) in noted.into_iter().filter(|(old, _)| is_needed[*old]) {
            origins[copies[old]].get_or_insert(span);
        }
        System { graph, variables, locations, properties, names, origins }
    }

    /// The locations that the start leads to, nearest first, and their positions in that list.
    fn reachable(&self) -> (Vec<LocationId>, FxHashMap<LocationId, LocationId>) {
        let (mut order, mut done) = (vec![System::START], 0);
        let mut positions = FxHashMap::from_iter([(System::START, System::START)]);
        while let Some(&location) = order.get(done) {
            done += 1;
            for exit in &self.cuts.all[location].exits {
                positions.entry(exit.to).or_insert_with(|| {
                    order.push(exit.to);
                    LocationId::new(order.len() - 1)
                });
            }
        }
        (order, positions)
    }

    fn needed(&self, locations: &[LocationId]) -> Table<NodeId, bool> {
        let mut sources: Table<VariableId, Vec<NodeId>> = vec![Vec::new(); self.cuts.variables.len()].into();
        let mut pending = Vec::new();
        for cut in locations.iter().map(|&location| &self.cuts.all[location]) {
            pending.extend(cut.events.iter().flat_map(Event::roots));
            pending.extend(cut.exits.iter().map(|exit| exit.guard).chain(cut.ends));
            cut.exits.iter().flat_map(|exit| &exit.values).for_each(|&(variable, node)| sources[variable].push(node));
        }
        let mut is_needed: Table<NodeId, bool> = vec![false; self.graph.nodes().len()].into();
        let mut tables = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id], true) {
                pending.extend(self.graph[id].operands());
                match self.graph[id].form {
                    Form::Variable(variable) => pending.extend(&sources[variable]),
                    Form::Lookup(table) if tables.insert(table) => pending.extend(&self.graph[table]),
                    _ => {}
                }
            }
        }
        is_needed
    }

    fn variable_name(&self, storage: Storage, known: &mut RegisterNames) -> String {
        let name = match storage.home {
            Home::Rounding => "rounding".into(),
            Home::Cell(address, _) => self.name_of(address),
            Home::Register(context, register) => {
                let id = self.contexts.all[context].function;
                let function = &self.program.functions[id];
                let names = known.entry(id).or_insert_with(|| register_names(function));
                let unnamed = || format!("{}.{}", function.name, register.0);
                names.get(&register).cloned().unwrap_or_else(unnamed)
            }
        };
        match storage.part {
            Part::Value => name,
            Part::Initialised => format!("{name}.initialised"),
            Part::Object => format!("{name}.object"),
            Part::Index => format!("{name}.index"),
        }
    }
}

type RegisterNames = FxHashMap<FunctionId, FxHashMap<Register, String>>;

/// A register takes the name under which its value is observed, right where it is assigned.
fn register_names(function: &Function) -> FxHashMap<Register, String> {
    let mut names = FxHashMap::default();
    for block in function.blocks.values() {
        for (index, statement) in block.statements.iter().enumerate() {
            let Instruction::Observe { role: Role::Assigned, name, value } = statement.instruction else { continue };
            let copy = block.statements[..index].last().and_then(|before| match before.instruction {
                Instruction::Copy { to, from } if from == value || Operand::Register(to) == value => Some(to),
                _ => None,
            });
            if let (Some(register), _) | (None, Operand::Register(register)) = (copy, value) {
                names.entry(register).or_insert_with(|| function.labels[name].clone());
            }
        }
    }
    names
}
