//! A compiled module and its kernels.

use super::compiler::Compiled;
use super::symbols::{Entry, entries, has_state};
use super::{Context, entered};
use crate::device::{ApiError, ErrorKind, KernelInfo, Program, Result};
use cudarc::driver::sys::{CUfunction, CUfunction_attribute::*, CUmodule};
use std::ffi::CString;
use std::sync::Arc;

/// A warp, on every device so far.
const WARP: usize = 32;

pub(super) struct Module {
    context: Option<Context>,
    /// Null with no context.
    handle: CUmodule,
    entries: Vec<Entry>,
    compiled: Arc<Compiled>,
    has_state: bool,
}

// SAFETY: the driver's modules may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    pub fn load(context: Option<Context>, compiled: Arc<Compiled>) -> Result<Module> {
        let mut handle = std::ptr::null_mut();
        if context.is_some() {
            entered(context)?;
            let Compiled { ptx, cubin, .. } = &*compiled;
            let terminated = format!("{ptx}\0");
            let image = if cubin.is_empty() { terminated.as_bytes() } else { cubin };
            // SAFETY: the image is NVRTC's own output.
            handle = unsafe { cu_get!(cuModuleLoadData(image.as_ptr().cast())) }?;
        }
        let entries = entries(&compiled.ptx);
        Ok(Module { context, handle, entries, has_state: has_state(&compiled.ptx), compiled })
    }

    pub fn function(&self, symbol: &str) -> Result<CUfunction> {
        entered(self.context)?;
        let name = CString::new(symbol).unwrap_or_default();
        // SAFETY: the module is loaded, since there is a context.
        unsafe { cu_get!(cuModuleGetFunction(self.handle, name.as_ptr())) }
    }

    pub fn entry(&self, symbol: &str) -> Result<&Entry> {
        let missing = || ApiError::new("finding a kernel", "no PTX", ErrorKind::Refused);
        self.entries.iter().find(|entry| entry.symbol == symbol).ok_or_else(missing)
    }
}

impl Program for Module {
    fn kernel_names(&self) -> Vec<(String, String)> {
        let instances = &self.compiled.instances;
        let asked_for =
            |entry: &&Entry| instances.iter().any(|(_, symbol)| *symbol == entry.symbol);
        let others = self.entries.iter().filter(|entry| !asked_for(entry));
        let others = others.map(|entry| (entry.name.clone(), entry.symbol.clone()));
        instances.iter().cloned().chain(others).collect()
    }

    fn renewed(&self) -> Result<Option<Box<dyn Program>>> {
        if !self.has_state {
            return Ok(None);
        }
        Ok(Some(Box::new(Module::load(self.context, self.compiled.clone())?)))
    }

    fn describe(&self, symbol: &str) -> Result<KernelInfo> {
        let entry = self.entry(symbol)?;
        // The compiler alone knows a kernel's parameters, and none of its limits.
        let function = self.context.map(|_| self.function(symbol)).transpose()?;
        // SAFETY: the function is of this module.
        let read = |name| {
            function.map_or(Ok(0), |function| {
                unsafe { cu_get!(cuFuncGetAttribute(name, function)) }.map(|n: i32| n as usize)
            })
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

impl Drop for Module {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: every launch of its kernels has been waited for.
            let _ = entered(self.context).and_then(|_| unsafe { cu!(cuModuleUnload(self.handle)) });
        }
    }
}
