//! From a `Program` to a `System`, by symbolic execution from cut point to cut point.
//!
//! One *run* executes all paths out of one location together, in an order in which paths meet as early as they can.
//! It ends at cut points, each of which keeps a *template*: a state whose scalars are constants or variables. A location
//! is run again whenever an arrival makes its template more general.

mod access;
mod calls;
mod cells;
mod control;
mod cuts;
mod events;
mod finish;
mod fusing;
mod jumps;
mod lengths;
mod loops;
mod members;
mod objects;
mod outline;
mod paths;
mod pointer;
mod state;
mod statements;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use fprec_numerics::Rounding;
use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::{ContextId, Contexts, Frame};
use self::cuts::Cuts;
use self::events::Catalogue;
pub use self::events::{is_named, spelling};
use self::jumps::Jumps;
use self::objects::{Address, ObjectId, Objects};
pub(crate) use self::outline::Outline;
use self::paths::{Position, PositionId};
use self::pointer::Pointer;
use self::state::{Scalar, State};
use super::{Event, LocationId, NameId, System};
use crate::graph::{Graph, Meaning, NodeId};
use crate::program::{BlockId, FunctionId, Program};
use crate::{Error, Kinds, Span, Table};

const LOOP_UNWOUND: &str = "a loop may run more often than it was unwound";
const RECURSION_DEEP: &str = "a recursion that depends on inputs may go more than 8 deep";
const RECURSION_UNWOUND: &str = "a recursion may go deeper than it was unwound";

#[derive(Clone, Debug)]
pub struct Options {
    pub meaning: Meaning,
    pub checks: Kinds,
    /// If not empty, only these values have a `precision` property. `y` also stands for `y[i]` and `s->y`.
    pub observe: Vec<String>,
    /// With nothing to observe by name: every output has a `precision` property, and no other value has.
    pub only_outputs: bool,
    /// The mode at the start. `None` is any of the four, as an input named `rounding`.
    pub rounding: Option<Rounding>,
    pub flush_to_zero: bool,
    /// Whether a product that went through a call or through memory may be fused with a sum, as after inlining.
    /// [`Program::with_fusing`] covers the others.
    pub may_fuse: bool,
    /// Whether to keep `Observe` events and origins.
    pub trace: bool,
    /// Whether operations name their rounding mode in every meaning, and not only in the machine's.
    pub keep_modes: bool,
    /// Make no cut points: run the body of a loop that is not counted this many times, then cut the run off.
    pub unwind: Option<u32>,
    /// With `unwind`: each call of the entry has a cut point all the same.
    pub keep_steps: bool,
    /// Past it, every run is cut off where it stands.
    pub deadline: Option<Instant>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            meaning: Meaning::Machine,
            checks: Kinds::NONE,
            observe: Vec::new(),
            only_outputs: false,
            rounding: Some(Rounding::NearestEven),
            flush_to_zero: false,
            may_fuse: false,
            trace: false,
            keep_modes: false,
            unwind: None,
            keep_steps: false,
            deadline: None,
        }
    }
}

impl Options {
    fn cuts_at_steps(&self) -> bool {
        self.unwind.is_none() || self.keep_steps
    }
}

impl System {
    pub fn build(program: &Program, options: &Options) -> Result<Self, Error> {
        events::check_observed_names(program, &options.observe)?;
        let mut builder = Builder::new(program, options);
        builder.explore();
        Ok(builder.finish())
    }

    /// Whether a larger [`Options::unwind`] would move the cut-off that has this reason.
    pub fn needs_deeper(&self, reason: NameId) -> bool {
        [LOOP_UNWOUND, RECURSION_UNWOUND, RECURSION_DEEP].contains(&self.names[reason].as_str())
    }
}

struct Builder<'a> {
    program: &'a Program,
    options: &'a Options,
    /// It collects garbage too; the system gets a copy of what is needed.
    graph: Graph,
    outlines: FxHashMap<FunctionId, Rc<Outline<'a>>>,
    contexts: Contexts,
    objects: Objects,
    cuts: Cuts,
    catalogue: Catalogue,
    jumps: Jumps,
    /// With [`Options::may_fuse`]: the products that have been passed, returned or stored.
    escaped: FxHashSet<NodeId>,
    run: Run<'a>,
    /// Of the paths that are being executed now.
    state: State,
    site: Site,
    span: Span,
    /// Instructions executed and memory cells visited, in all runs.
    work: u64,
    /// The amount of work at which to look at the limits next.
    checkpoint: u64,
    /// Why nothing more is executed.
    exhausted: Option<&'static str>,
}

/// A statement of a function. The terminator comes after a block's last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Site {
    block: BlockId,
    statement: u32,
}

/// What lasts for the execution of one location's block.
#[derive(Default)]
struct Run<'a> {
    frames: Vec<Frame<'a>>,
    /// The registers whose values no other block and no call outlives, for all frames.
    scratch: Vec<Scalar>,
    positions: Table<PositionId, Position>,
    events: Vec<Event>,
    /// The values that a `precision` property watches, each with the guard under which it does.
    watched: FxHashSet<(NodeId, NodeId)>,
    arrivals: BTreeMap<LocationId, Vec<State>>,
    /// Where paths end.
    ends: Vec<PositionId>,
    /// How far apart the constants were that the current basic block has compared.
    gap: f64,
    written: Vec<Address>,
    /// For each place that allocates, the first of its objects that may be unused.
    next_instances: FxHashMap<(ContextId, Site), u32>,
    /// The numeric addresses that objects were given, and the pointers that integers were made from.
    addresses: FxHashMap<ObjectId, NodeId>,
    exposed: FxHashMap<NodeId, Pointer>,
}

impl<'a> Builder<'a> {
    fn new(program: &'a Program, options: &'a Options) -> Self {
        let mut graph = Graph::new(options.meaning, options.flush_to_zero);
        Self {
            program,
            options,
            outlines: FxHashMap::default(),
            contexts: Contexts::new(program.start),
            objects: Objects::new(&mut graph),
            graph,
            cuts: Cuts::default(),
            catalogue: Catalogue::default(),
            jumps: Jumps::default(),
            escaped: FxHashSet::default(),
            run: Run::default(),
            state: State::default(),
            site: Site { block: BlockId(0), statement: 0 },
            span: program.functions[program.entry].span,
            work: 0,
            checkpoint: 0,
            exhausted: None,
        }
    }
}
