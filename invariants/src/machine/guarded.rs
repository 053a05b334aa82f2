//! Ranges at the points of a program. Guards are chains of conjunctions that share their beginnings, so going from one
//! point to the next takes back and assumes only the conditions in which they differ.

use std::time::Instant;

use fprec_model::graph::{Graph, NodeId};
use fprec_model::{Op, Table, Type, clock};

use super::{Cause, Facts, Network, Range, Store};

/// The work that the consequences of one condition may take.
const CONDITION_WORK: usize = 30_000;

/// The conjunctions of a graph as a tree: each is below the operand that is the longer chain.
pub struct Chains(Table<NodeId, (NodeId, u32)>);

impl Chains {
    pub fn new(graph: &Graph) -> Self {
        let mut links = Table::<NodeId, (NodeId, u32)>::default();
        for (id, node) in graph.nodes().iter() {
            links.push(match graph.applied(id) {
                Some((Op::And, [a, b, _])) if node.ty == Type::Bool => {
                    let parent = if links[b].1 > links[a].1 { b } else { a };
                    (parent, links[parent].1 + 1)
                }
                _ => (Graph::TRUE, u32::from(id != Graph::TRUE)),
            });
        }
        Self(links)
    }

    /// The longest chain that both begin with.
    pub fn common(&self, mut a: NodeId, mut b: NodeId) -> NodeId {
        while a != b {
            if self.0[a].1 > self.0[b].1 { a = self.0[a].0 } else { b = self.0[b].0 }
        }
        a
    }
}

pub struct Guarded {
    store: Store,
    pub chains: Chains,
    /// The chain that is assumed, one link at each level.
    assumed: Vec<NodeId>,
    /// Whether the last link is impossible.
    is_dead: bool,
    /// Past it, no more of a guard is assumed.
    pub deadline: Option<Instant>,
}

impl Guarded {
    /// `known` gives what holds of a node in every run, if more is known than its type.
    pub fn new(
        graph: &Graph,
        slice: &[NodeId],
        libm_ulps: Option<f64>,
        known: impl Fn(NodeId) -> Option<Range>,
    ) -> Self {
        let ranges = slice.iter().map(|&id| known(id).unwrap_or(Range::top(graph[id].ty))).collect();
        let store = Store::new(Network::new(graph, slice, libm_ulps), ranges);
        Self { store, chains: Chains::new(graph), assumed: Vec::new(), is_dead: false, deadline: None }
    }

    /// The node's range in the runs where `guard` is true. It is empty only if there is no such run.
    pub fn range(&mut self, guard: NodeId, node: NodeId) -> Range {
        let cell = self.store.network.cell(node);
        self.enter(guard);
        self.is_dead = self.is_dead || self.store.reach(cell).is_err();
        if self.is_dead { Range::empty(self.store.range(cell).ty) } else { *self.store.range(cell) }
    }

    /// Whether both may be true.
    pub fn may_hold(&mut self, guard: NodeId, condition: NodeId) -> bool {
        let range = self.range(guard, condition);
        if range.is_empty() || range.is_point() {
            return range.holds_key(1);
        }
        self.store.push();
        let may = self.assume(condition, &Range::TRUE);
        self.store.backtrack(self.assumed.len());
        may
    }

    /// The ranges of `nodes` in the runs where `guard` is true and each of `given` is in its range, if there may be any.
    pub fn ranges(&mut self, guard: NodeId, given: &[(NodeId, Range)], nodes: &[NodeId]) -> Option<Vec<Range>> {
        let last = nodes.iter().copied().chain(given.iter().map(|it| it.0)).max().unwrap_or(Graph::TRUE);
        (!self.range(guard, last).is_empty()).then_some(())?;
        self.store.push();
        let holds = given.iter().all(|(node, range)| self.assume(*node, range));
        let ranges =
            holds.then(|| nodes.iter().map(|&node| *self.store.range(self.store.network.cell(node))).collect());
        self.store.backtrack(self.assumed.len());
        ranges
    }

    /// What holds of each node of the slice under no guard at all.
    pub fn unguarded(&self) -> Vec<Range> {
        forward(&self.store.network)
    }

    /// Done since the last call, in the units of a budget.
    pub fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.store.work)
    }

    fn enter(&mut self, guard: NodeId) {
        let shared = self.chains.common(guard, self.assumed.last().copied().unwrap_or(Graph::TRUE));
        let depth = self.chains.0[shared].1 as usize;
        if depth < self.assumed.len() {
            self.assumed.truncate(depth);
            self.store.backtrack(depth);
            self.is_dead = false;
        }
        let chain = std::iter::successors(Some(guard), |&link| Some(self.chains.0[link].0));
        let links: Vec<_> = chain.take_while(|&link| link != shared).collect();
        for link in links.into_iter().rev() {
            // Fewer assumptions only leave the ranges wider.
            if self.deadline.is_some_and(clock::is_past) {
                return;
            }
            // What the arms of a fork share is brought up to date below both.
            self.is_dead = self.is_dead || self.store.reach(self.store.network.cell(link)).is_err();
            if self.is_dead {
                return;
            }
            self.store.push();
            self.assumed.push(link);
            self.is_dead = !self.assume(link, &Range::TRUE);
        }
    }

    fn assume(&mut self, node: NodeId, range: &Range) -> bool {
        let narrowed = self.store.narrow(self.store.network.cell(node), range, Cause::Assumed);
        narrowed.and_then(|()| self.store.propagate(CONDITION_WORK)).is_ok()
    }
}

impl Facts {
    /// One pass forward. Variables may be anything.
    pub fn new(graph: &Graph, libm_ulps: Option<f64>) -> Self {
        let all: Vec<_> = graph.nodes().ids().collect();
        Self { ranges: forward(&Network::new(graph, &all, libm_ulps)).into(), libm_ulps }
    }
}

fn forward(network: &Network) -> Vec<Range> {
    let mut ranges = Vec::with_capacity(network.size());
    for cell in 0..network.size() {
        let operands = network.gather(cell, |operand| ranges.get(operand).copied().unwrap_or(Range::FALSE));
        ranges.push(network.forward(cell, &operands));
    }
    ranges
}
