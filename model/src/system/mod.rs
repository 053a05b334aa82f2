//! F-Soft's form of a program: a program counter over cut points, scalar variables, and one block of parallel
//! assignments for each edge. Calls are inlined and memory is gone.

mod build;
mod text;
mod unroll;

pub(crate) use build::Outline;
pub use build::{Options, is_named, spelling};
pub use unroll::{Step, Unrolling};

use crate::graph::{Graph, NodeId, VariableId};
use crate::program::{FunctionId, Role};
use crate::{Kind, Span, Table, Type, ids};

ids!(LocationId, PropertyId, NameId);

#[derive(Clone, Debug)]
pub struct System {
    pub graph: Graph,
    pub variables: Table<VariableId, Variable>,
    /// Every run begins at [`System::START`], which has no variables and no edge into it.
    pub locations: Table<LocationId, Location>,
    pub properties: Table<PropertyId, Property>,
    /// Names of observed values, and reasons for cut-offs.
    pub names: Table<NameId, String>,
    /// With [`Options::trace`]: where the source first computes each node, if it does.
    pub origins: Table<NodeId, Option<Span>>,
}

impl System {
    pub const START: LocationId = LocationId(0);
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// From the source where there is one: `total`, `s->state[2]`. Not unique.
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub span: Span,
    /// The variables that have a value here.
    pub variables: Vec<VariableId>,
    pub block: Block,
}

/// All that can happen from one cut point to the next.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// In an order that every run follows.
    pub events: Vec<Event>,
    /// Their guards exclude each other. A run that takes none has failed an assumption or met a cut-off.
    pub edges: Vec<Edge>,
}

impl Block {
    /// Every node that the block mentions.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.events.iter().flat_map(Event::roots).chain(self.edges.iter().flat_map(Edge::roots))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// Whether a run that enters the block gets here, with every assumption so far met.
    pub guard: NodeId,
    pub span: Span,
    pub action: Action,
}

impl Event {
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.action.node().into_iter().chain([self.guard])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The run consumes this `Read` node's input.
    Read(NodeId),
    Observe {
        role: Role,
        name: NameId,
        value: NodeId,
    },
    /// The property is violated if this Boolean is true.
    Fails(PropertyId, NodeId),
    /// The property is about the rounding error in this node: a value's precision, or the stability of a test or a cast.
    Watch(PropertyId, NodeId),
    /// The system does not follow the run any further, for this reason. If that can happen, nothing is proved.
    Cutoff(NameId),
}

impl Action {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Read(node) | Self::Observe { value: node, .. } | Self::Fails(_, node) | Self::Watch(_, node) => {
                Some(node)
            }
            Self::Cutoff(_) => None,
        }
    }

    /// The same action on another node.
    pub fn map(mut self, image: impl FnOnce(NodeId) -> NodeId) -> Self {
        if let Self::Read(node) | Self::Observe { value: node, .. } | Self::Fails(_, node) | Self::Watch(_, node) =
            &mut self
        {
            *node = image(*node);
        }
        self
    }
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub guard: NodeId,
    /// `None` ends the run: by a return, an exit or a failed assertion.
    pub to: Option<LocationId>,
    /// One for each variable of the target, in its order.
    pub values: Vec<NodeId>,
}

impl Edge {
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.values.iter().copied().chain([self.guard])
    }
}

/// One check at one place in the source, reached through one chain of calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Property {
    pub kind: Kind,
    /// Inside a bundled function, the user's call of it; likewise `function`.
    pub span: Span,
    pub function: FunctionId,
    /// The calls that lead to `function` from the entry, outermost first.
    pub calls: Vec<Span>,
    /// The value's name for `precision`, an assertion's text, or else the operation: `/`, `sqrtf`, `cast`.
    pub subject: String,
}
