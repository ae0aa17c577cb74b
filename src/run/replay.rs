//! Everything that a reproducer needs to do what a case did, without ocl-spec.

use crate::spec::model::{Launch, TestStep};
use crate::value::Scalar;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replay {
    /// The program as it is built.
    pub text: String,
    pub options: String,
    pub instances: Vec<String>,
    pub arguments: Vec<ReplayArgument>,
    pub launches: Vec<ReplayLaunch>,
    pub steps: Vec<TestStep>,
    pub loops: LoopCounts,
    pub witness: Option<Witness>,
    /// Whether the failure may depend on what lies around the buffers.
    pub needs_guards: bool,
    /// For an expression test, the first wrong work-item.
    pub item: Option<WorkItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplayLaunch {
    /// The kernel's name in the program.
    pub symbol: String,
    pub launch: Launch,
}

/// What the groups with `until` did in one run. A reproducer cannot evaluate their formulas, so it
/// makes the same passes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoopCounts {
    /// For each time that such a group began, how many passes it made.
    pub passes: Vec<usize>,
    /// The position in `passes` of the one after which the run went no further.
    pub stopped_in: Option<usize>,
}

/// One work-item of an expression test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkItem {
    /// The bits of each lane of each input.
    pub inputs: Vec<Vec<u64>>,
    pub wrong_lane: usize,
}

/// One scalar of an element.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReplayLeaf {
    /// In bytes, from the start of the element.
    pub offset: usize,
    pub scalar: Scalar,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplayArgument {
    pub name: String,
    /// Its type, as the spec would write it.
    pub declared: String,
    pub is_buffer: bool,
    /// The size, if it is local memory.
    pub local_bytes: Option<usize>,
    /// Before the launches, without guard zones; empty for local memory and null.
    pub bytes: Vec<u8>,
    /// The size of each of a buffer's guard zones.
    pub guard_bytes: usize,
    /// What repeats in them, from the buffer's end on, and up to its start.
    pub guard_pattern: Vec<u8>,
    pub leaves: Vec<ReplayLeaf>,
    /// The size of an element.
    pub stride: usize,
}

/// One thing in a buffer that shows the failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Witness {
    /// A scalar whose rank is in none of the accepted ranges.
    Value {
        slot: usize,
        offset: usize,
        scalar: Scalar,
        label: String,
        expected: String,
        accepted: Vec<[u64; 2]>,
        accepts_nan: bool,
    },
    /// A byte outside the buffer, relative to its start, that was overwritten.
    Stray { slot: usize, offset: isize },
    /// Contents that break a rule which only a spec can state.
    Contents { slot: usize, bytes: Vec<u8>, rule: String },
}
