//! A compiled module and its kernels.

use super::compiler::NvrtcOutput;
use super::context::{PrimaryContext, entered};
use super::symbols::{PtxKernel, entries, has_state};
use crate::device::source::c_string;
use crate::device::{ApiError, ErrorKind, KernelInfo, KernelName, Program, Result};
use cudarc::driver::sys::{CUfunction, CUfunction_attribute::*, CUmodule};
use std::sync::Arc;

/// A warp, on every device so far.
const WARP: usize = 32;

pub(super) struct CudaProgram {
    context: Option<PrimaryContext>,
    /// Null with no context.
    handle: CUmodule,
    entries: Vec<PtxKernel>,
    compiled: Arc<NvrtcOutput>,
    has_state: bool,
}

// SAFETY: the driver's modules may be used from any thread.
unsafe impl Send for CudaProgram {}
// SAFETY: as above.
unsafe impl Sync for CudaProgram {}

impl CudaProgram {
    pub fn load(
        context: Option<PrimaryContext>,
        compiled: Arc<NvrtcOutput>,
    ) -> Result<CudaProgram> {
        let mut handle = std::ptr::null_mut();
        if let Some(context) = context {
            context.enter()?;
            let NvrtcOutput { ptx, cubin, .. } = &*compiled;
            let terminated = format!("{ptx}\0");
            let image = if cubin.is_empty() { terminated.as_bytes() } else { cubin };
            // SAFETY: the image is NVRTC's own output.
            handle = unsafe { cu_get!(cuModuleLoadData(image.as_ptr().cast())) }?;
        }
        let entries = entries(&compiled.ptx);
        Ok(CudaProgram { context, handle, entries, has_state: has_state(&compiled.ptx), compiled })
    }

    pub fn function(&self, symbol: &str) -> Result<CUfunction> {
        entered(self.context)?;
        let name = c_string(symbol);
        // SAFETY: the module is loaded, since there is a context.
        unsafe { cu_get!(cuModuleGetFunction(self.handle, name.as_ptr())) }
    }

    pub fn entry(&self, symbol: &str) -> Result<&PtxKernel> {
        let missing = || ApiError::new("finding a kernel", "no PTX", ErrorKind::Refused);
        self.entries.iter().find(|entry| entry.symbol == symbol).ok_or_else(missing)
    }
}

impl Program for CudaProgram {
    fn kernels(&self) -> Vec<KernelName> {
        // An instance keeps the spelling that it was asked for by.
        let instances = &self.compiled.instances;
        let mut names = instances.clone();
        for entry in &self.entries {
            if !instances.iter().any(|instance| instance.symbol == entry.symbol) {
                names
                    .push(KernelName { written: entry.name.clone(), symbol: entry.symbol.clone() });
            }
        }
        names
    }

    fn renewed(&self) -> Result<Option<Box<dyn Program>>> {
        if !self.has_state {
            return Ok(None);
        }
        Ok(Some(Box::new(CudaProgram::load(self.context, self.compiled.clone())?)))
    }

    fn describe(&self, symbol: &str) -> Result<KernelInfo> {
        let entry = self.entry(symbol)?;
        // The compiler alone knows a kernel's parameters, and none of its limits.
        let function = self.context.map(|_| self.function(symbol)).transpose()?;
        let read = |name| match function {
            // SAFETY: the function is of this module.
            Some(function) => {
                unsafe { cu_get!(cuFuncGetAttribute(name, function)) }.map(|n: i32| n as usize)
            }
            None => Ok(0),
        };
        Ok(KernelInfo {
            parameter_count: entry.sizes.len(),
            parameters: entry.parameters.clone(),
            parameter_sizes: entry.sizes.clone(),
            max_work_group_size: read(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            preferred_multiple: WARP,
            local_memory: read(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as u64,
            required_size: [0; 3],
        })
    }
}

impl Drop for CudaProgram {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: every launch of its kernels has been waited for.
            let _ = entered(self.context).and_then(|_| unsafe { cu!(cuModuleUnload(self.handle)) });
        }
    }
}
