//! Writes a replay as one C file that needs only an OpenCL loader, or CUDA's driver and NVRTC.
//!
//! The C is in the templates: `program.c.j2` has what all APIs share, and each API extends it.
//! They escape nothing, so a user's text goes into them only as a [`CString`] or as [`CLines`].

mod literal;
mod steps;

use crate::device::{Backend, DeviceInfo, Geometry, NVRTC_HEADERS, nvrtc_options};
use crate::run::{Replay, ReplayArgument, ReplayLaunch, Witness};
use askama::Template;
use literal::{CArray, CLines, CString, PrintedAs, acceptance_test};
use steps::{StepInC, flattened};

#[derive(Template)]
#[template(path = "repro/c/opencl.c.j2", escape = "none")]
struct OpenClReproducer<'a> {
    case: CaseInC<'a>,
    /// The platform that had the failure, which the program prefers.
    platform: &'a str,
}

#[derive(Template)]
#[template(path = "repro/c/cuda.c.j2", escape = "none")]
struct CudaReproducer<'a> {
    case: CaseInC<'a>,
    headers: Vec<UsedHeader>,
    options: Vec<String>,
}

/// One of the headers that NVRTC lacks, with the names by which the code may include it.
struct UsedHeader {
    names: Vec<&'static str>,
    text: &'static str,
}

struct CaseInC<'a> {
    replay: &'a Replay,
    arrays: Vec<CArray>,
    buffers: Vec<BufferInC>,
    steps: Vec<StepInC<'a>>,
}

struct BufferInC {
    /// Its position among the arguments, which numbers its variables.
    slot: usize,
    allocation: BufferAllocation,
}

enum BufferAllocation {
    Null,
    Plain,
    /// The window of a larger buffer, which has the same guard zones as in the case.
    Guarded {
        guard_bytes: usize,
    },
}

impl<'a> CaseInC<'a> {
    fn new(replay: &'a Replay) -> CaseInC<'a> {
        let mut arrays = Vec::new();
        let mut buffers = Vec::new();
        for (slot, argument) in replay.arguments.iter().enumerate() {
            if argument.local_bytes.is_some() {
                continue;
            }
            if !argument.bytes.is_empty() {
                arrays.push(CArray::new(format!("data{slot}"), argument, &argument.bytes));
            }
            if !argument.is_buffer {
                continue;
            }
            let allocation = if argument.bytes.is_empty() {
                BufferAllocation::Null
            } else if replay.needs_guards && argument.guard_bytes > 0 {
                arrays.push(CArray::new(format!("guard{slot}"), argument, &argument.guard_pattern));
                BufferAllocation::Guarded { guard_bytes: argument.guard_bytes }
            } else {
                BufferAllocation::Plain
            };
            buffers.push(BufferInC { slot, allocation });
        }
        if let Some(Witness::Contents { slot, bytes, .. }) = &replay.witness {
            arrays.push(CArray::new("wrong_result".into(), &replay.arguments[*slot], bytes));
        }
        CaseInC { replay, arrays, buffers, steps: flattened(replay, &replay.steps) }
    }

    fn has_until(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, StepInC::Until(_)))
    }

    fn argument(&self, slot: &usize) -> &'a ReplayArgument {
        &self.replay.arguments[*slot]
    }
}

fn used_headers(code: &str) -> Vec<UsedHeader> {
    let mut used = Vec::new();
    for header in NVRTC_HEADERS {
        let names = Vec::from_iter(header.names.iter().copied().filter(|name| code.contains(name)));
        if !names.is_empty() {
            used.push(UsedHeader { names, text: header.text });
        }
    }
    used
}

pub fn c_program(replay: &Replay, device: &DeviceInfo) -> String {
    let case = CaseInC::new(replay);
    match device.backend {
        Backend::OpenCl => OpenClReproducer { case, platform: &device.platform }.to_string(),
        Backend::Cuda => {
            // Options with an open quote cannot be split, and are left out.
            let options = nvrtc_options(&replay.options, device.architecture.as_deref());
            let options = options.unwrap_or_default();
            CudaReproducer { case, headers: used_headers(&replay.text), options }.to_string()
        }
    }
}
