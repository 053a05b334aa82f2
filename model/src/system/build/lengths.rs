//! Objects among the inputs whose length follows a count. The count is kept in the object's header as the very node that
//! the code was given, so that a test of an index against it also settles the access.

use super::Builder;
use super::cells::Cell;
use super::objects::{ObjectId, SIZE};
use super::pointer::{OFFSET, Offset};
use super::state::Scalar;
use crate::graph::{Graph, NodeId};
use crate::program::Extent;
use crate::{IntType, Op, Type};

impl Builder<'_> {
    pub(super) fn shorten(&mut self, object: ObjectId, count: NodeId, extent: Extent) {
        if extent.each == 0 {
            self.state.memory.remove(&(object, SIZE));
        } else {
            let cell = Cell::of(Scalar::Number(count), self.size_in_memory(self.graph[count].ty));
            self.objects.extents.insert(object, extent);
            self.write_if(Graph::TRUE, (object, SIZE), &[cell]);
        }
    }

    /// The count as an offset, and what it means, while the object is shortened.
    fn count_of(&mut self, object: ObjectId) -> Option<(NodeId, Extent)> {
        let extent = *self.objects.extents.get(&object)?;
        let (count, is_set) = self.header(object, SIZE);
        (is_set != Graph::FALSE).then(|| (self.graph.cast(IntType::OFFSET, count), extent))
    }

    pub(super) fn shortened_size(&mut self, object: ObjectId) -> Option<NodeId> {
        let (count, Extent { each, fixed }) = self.count_of(object)?;
        let [least, each, fixed] =
            [-fixed.div_euclid(each), each, fixed].map(|number| self.graph.int(IntType::OFFSET, number.into()));
        // The least count that leaves no negative size also keeps the product from wrapping.
        let is_empty = self.graph.exact(Op::Lt, Type::Bool, &[count, least]);
        let varying = self.graph.exact(Op::Mul, OFFSET, &[count, each]);
        let (size, zero) = (self.graph.exact(Op::Add, OFFSET, &[varying, fixed]), self.graph.zero(OFFSET));
        Some(self.graph.select(is_empty, zero, size))
    }

    /// Whether an access that ends here, inside the whole object, goes past what that has been shortened to.
    pub(super) fn is_past_shortened(&mut self, object: ObjectId, end: Offset) -> NodeId {
        let Some((count, Extent { each, fixed })) = self.count_of(object) else { return Graph::FALSE };
        // each × count + fixed < base + stride × index, divided through where the stride allows.
        let (stride, spare) =
            (i64::from(end.stride), (i128::from(end.base) - i128::from(fixed) - 1).div_euclid(each.into()));
        if stride % each != 0 {
            let (size, end) = (self.shortened_size(object).expect("it has a count"), self.bytes(end));
            return self.graph.exact(Op::Lt, Type::Bool, &[size, end]);
        }
        let last = self.bytes(end.rescaled(spare as i64, (stride / each) as u32));
        self.graph.exact(Op::Le, Type::Bool, &[count, last])
    }
}
