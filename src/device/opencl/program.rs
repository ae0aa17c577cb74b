//! Builds OpenCL programs, and describes their kernels.

use super::context::OpenClContext;
use super::error::{NameCall, error_name};
use super::state::{may_hide_state, source_has_state, spirv_has_state};
use super::version::OpenClVersion;
use crate::device::source::c_string;
use crate::device::{
    BuildError, KernelInfo, KernelName, Parameter, ParameterType, Program, ProgramSource, Result,
};
use crate::spec::model::{Access, Space};
use cl3::program;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_OPERATION,
};
use opencl3::kernel::{self, Kernel};
use opencl3::types::{cl_context, cl_device_id, cl_int, cl_program};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

/// A program object. opencl3's own cannot hold one that an extension made, and its build asks for
/// the kernels' names, which Intel's driver refuses if there are none.
struct ProgramHandle(cl_program);

// SAFETY: OpenCL's calls on a program may come from any thread.
unsafe impl Send for ProgramHandle {}
// SAFETY: as above.
unsafe impl Sync for ProgramHandle {}

impl ProgramHandle {
    fn build(&self, device: cl_device_id, options: &str) -> std::result::Result<(), cl_int> {
        program::build_program(self.0, &[device], &c_string(options), None, ptr::null_mut())
    }

    /// Empty if the driver will not give it.
    fn log(&self, device: cl_device_id) -> String {
        let log = program::get_program_build_info(self.0, device, program::CL_PROGRAM_BUILD_LOG);
        log.map_or(String::new(), String::from).trim_end_matches(['\0', '\n']).into()
    }
}

impl Drop for ProgramHandle {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        let _ = unsafe { program::release_program(self.0) };
    }
}

pub(super) struct OpenClProgram {
    handle: ProgramHandle,
    /// Tells programs apart even if a driver reuses an address.
    pub serial: u64,
    /// Kept to build the program again, if it has variables that outlive a launch. Reloading its
    /// binary would be quicker, but is another path through the driver, and asking PoCL 7.1 for a
    /// binary loses the variables' first values.
    stateful_source: Option<ProgramSource>,
    context: OpenClContext,
}

impl OpenClProgram {
    pub fn build(
        context: &OpenClContext,
        source: &ProgramSource,
    ) -> std::result::Result<OpenClProgram, BuildError> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let handle = ProgramHandle(match &source.spirv {
            Some(module) => create_from_spirv(context, module)
                .map_err(|error| BuildError::Rejected(error.to_string()))?,
            None => program::create_program_with_source(context.handle.get(), &[&source.text])
                .called("clCreateProgramWithSource")?,
        });
        let device = context.device.id();
        let built = source.in_folder(|options| {
            // Asking for argument information must not fail a build, as on NVIDIA it does for a kernel with none.
            let has_signatures = source.wants_signatures
                && handle.build(device, &format!("-cl-kernel-arg-info {options}")).is_ok();
            if has_signatures { Ok(()) } else { handle.build(device, options) }
        });
        if let Err(code @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)) = built {
            let log = handle.log(device);
            return Err(BuildError::Rejected(format!("{log}\n{}", error_name(code))));
        }
        built.called("clBuildProgram")?;
        Ok(OpenClProgram {
            stateful_source: has_state(context, &handle, source).then(|| source.clone()),
            handle,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            context: context.clone(),
        })
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let created = cl3::kernel::create_kernel(self.handle.0, &c_string(name));
        created.map(Kernel::new).called("clCreateKernel")
    }
}

/// Before OpenCL 2.1 this is the extension `cl_khr_il_program`, whose function only the platform has.
fn create_from_spirv(context: &OpenClContext, module: &[u8]) -> Result<cl_program> {
    type CreateWithIl =
        unsafe extern "system" fn(cl_context, *const c_void, usize, *mut cl_int) -> cl_program;
    if context.version >= OpenClVersion::V2_1 {
        return program::create_program_with_il(context.handle.get(), module)
            .called("clCreateProgramWithIL");
    }
    let call = "clCreateProgramWithILKHR";
    let loader = cl3::load_library().as_ref().ok();
    let address = loader.and_then(|loader| {
        loader.clGetExtensionFunctionAddressForPlatform(
            context.platform.id(),
            c_string(call).as_ptr(),
        )
    });
    let address = address.filter(|address| !address.is_null());
    let address = address.ok_or(CL_INVALID_OPERATION).called(call)?;
    let mut status = 0;
    // SAFETY: the extension gives the function this type, and it only reads the module.
    let created = unsafe {
        let create = std::mem::transmute::<*mut c_void, CreateWithIl>(address);
        create(context.handle.get(), module.as_ptr().cast(), module.len(), &mut status)
    };
    if status == 0 { Ok(created) } else { Err(status).called(call) }
}

/// Whether a built program has variables that a launch could leave changed.
fn has_state(context: &OpenClContext, built: &ProgramHandle, source: &ProgramSource) -> bool {
    if let Some(module) = &source.spirv {
        return spirv_has_state(module);
    }
    // Some compilers take a newer language than their device declares.
    let can_declare = context.has_program_variables || source.options.contains("-cl-std=");
    if source.is_stateless || !can_declare {
        return false;
    }
    // The driver sees through macros and headers, but Intel's counts constants and literals too.
    let query = program::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
    let may_have_variables = || {
        context.version < OpenClVersion::V2_0
            || program::get_program_build_data(built.0, context.device.id(), query)
                .map_or(true, |size| size.iter().any(|&byte| byte != 0))
    };
    source_has_state(&source.text)
        || (may_hide_state(&source.text, &source.options) && may_have_variables())
}

/// `None` if the driver does not tell.
fn parameter(kernel: &Kernel, position: u32) -> Option<Parameter> {
    let space = match kernel.get_arg_address_qualifier(position).ok()? {
        kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL => Space::Global,
        kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT => Space::Constant,
        kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
        _ => Space::Private,
    };
    let type_name = kernel.get_arg_type_name(position).ok().filter(|name| !name.is_empty())?;
    let access = match kernel.get_arg_access_qualifier(position).ok()? {
        kernel::CL_KERNEL_ARG_ACCESS_READ_ONLY => Some(Access::Read),
        kernel::CL_KERNEL_ARG_ACCESS_WRITE_ONLY => Some(Access::Write),
        kernel::CL_KERNEL_ARG_ACCESS_READ_WRITE => Some(Access::ReadWrite),
        _ => None,
    };
    let qualifiers = kernel.get_arg_type_qualifier(position).unwrap_or(0);
    Some(Parameter {
        is_const: qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0,
        access,
        name: kernel.get_arg_name(position).unwrap_or_default(),
        r#type: ParameterType::parse(&type_name),
        space,
    })
}

impl Program for OpenClProgram {
    fn kernels(&self) -> Vec<KernelName> {
        // Intel's driver refuses this query if there are no kernels.
        let names = program::get_program_info(self.handle.0, program::CL_PROGRAM_KERNEL_NAMES);
        let names = names.map_or(String::new(), String::from);
        let kernel = |name: &str| KernelName { written: name.into(), symbol: name.into() };
        names.split_terminator(';').map(kernel).collect()
    }

    fn describe(&self, symbol: &str) -> Result<KernelInfo> {
        let kernel = self.kernel(symbol)?;
        let device = self.context.device.id();
        let call = "clGetKernelWorkGroupInfo";
        let count = kernel.num_args().called("clGetKernelInfo")?;
        Ok(KernelInfo {
            parameter_count: count as usize,
            parameters: (0..count).map(|position| parameter(&kernel, position)).collect(),
            parameter_sizes: Vec::new(),
            max_work_group_size: kernel.get_work_group_size(device).called(call)?,
            preferred_multiple: kernel.get_work_group_size_multiple(device).called(call)?,
            local_memory: kernel.get_local_mem_size(device).called(call)?,
            required_size: kernel
                .get_compile_work_group_size(device)
                .called(call)?
                .try_into()
                .unwrap_or_default(),
        })
    }

    fn renewed(&self) -> Result<Option<Box<dyn Program>>> {
        let Some(source) = &self.stateful_source else { return Ok(None) };
        match OpenClProgram::build(&self.context, source) {
            Ok(built) => Ok(Some(Box::new(built))),
            Err(BuildError::Api(error)) => Err(error),
            Err(BuildError::Rejected(_)) => {
                Err(CL_BUILD_PROGRAM_FAILURE).called("a second clBuildProgram of the same code")
            }
        }
    }
}
