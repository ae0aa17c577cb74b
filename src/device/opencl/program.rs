//! Builds OpenCL programs, and describes their kernels.

use super::state::{may_hide_state, source_has_state, spirv_has_state};
use super::version::Version;
use super::{Called, OpenCl, error_name};
use crate::device::{BuildError, KernelInfo, Parameter, Program, Recipe, Result};
use crate::spec::model::{Access, Space};
use cl3::program;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_OPERATION,
};
use opencl3::kernel::{self, Kernel};
use opencl3::types::{cl_context, cl_device_id, cl_int, cl_program};
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

/// A program object. opencl3's own cannot hold one that an extension made, and its build asks for
/// the kernels' names, which Intel's driver refuses if there are none.
struct Handle(cl_program);

// SAFETY: OpenCL's calls on a program may come from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    fn build(&self, device: cl_device_id, options: &str) -> std::result::Result<(), cl_int> {
        let options = CString::new(options).unwrap_or_default();
        program::build_program(self.0, &[device], &options, None, ptr::null_mut())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        let _ = unsafe { program::release_program(self.0) };
    }
}

/// What it takes to build a program again. Reloading its binary would be quicker, but is another
/// path through the driver, and asking PoCL 7.1 for a binary loses the variables' first values.
struct Origin {
    device: OpenCl,
    recipe: Recipe,
}

pub(super) struct Built {
    program: Handle,
    device: Device,
    /// Tells programs apart even if a driver reuses an address.
    pub serial: u64,
    /// `None` if the program has no variables that outlive a launch.
    origin: Option<Origin>,
}

impl OpenCl {
    /// Before OpenCL 2.1 this is the extension `cl_khr_il_program`, whose function only the platform has.
    fn create_from_spirv(&self, module: &[u8]) -> Result<cl_program> {
        type Create =
            unsafe extern "system" fn(cl_context, *const c_void, usize, *mut cl_int) -> cl_program;
        if self.version >= Version::V2_1 {
            return program::create_program_with_il(self.context.get(), module)
                .called("clCreateProgramWithIL");
        }
        let call = "clCreateProgramWithILKHR";
        let name = c"clCreateProgramWithILKHR".as_ptr();
        let address = (cl3::load_library().as_ref().ok())
            .and_then(|loader| {
                loader.clGetExtensionFunctionAddressForPlatform(self.platform.id(), name)
            })
            .filter(|address| !address.is_null());
        let address = address.ok_or(CL_INVALID_OPERATION).called(call)?;
        let mut status = 0;
        // SAFETY: the extension gives the function this type, and it only reads the module.
        let created = unsafe {
            let create = std::mem::transmute::<*mut c_void, Create>(address);
            create(self.context.get(), module.as_ptr().cast(), module.len(), &mut status)
        };
        if status == 0 { Ok(created) } else { Err(status).called(call) }
    }

    /// Whether a built program has variables that a launch could leave changed.
    fn has_state(&self, program: &Handle, recipe: &Recipe) -> bool {
        if let Some(module) = &recipe.spirv {
            return spirv_has_state(module);
        }
        // Some compilers take a newer language than their device declares.
        let can_declare = self.has_program_variables || recipe.options.contains("-cl-std=");
        if recipe.is_stateless || !can_declare {
            return false;
        }
        // The driver sees through macros and headers, but Intel's counts constants and literals too.
        let query = program::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
        let may_have_variables = || {
            self.version < Version::V2_0
                || program::get_program_build_data(program.0, self.device.id(), query)
                    .map_or(true, |size| size.iter().any(|&byte| byte != 0))
        };
        source_has_state(&recipe.text)
            || (may_hide_state(&recipe.text, &recipe.options) && may_have_variables())
    }

    pub(super) fn build_program(&self, recipe: &Recipe) -> std::result::Result<Built, BuildError> {
        let program = Handle(match &recipe.spirv {
            Some(module) => self
                .create_from_spirv(module)
                .map_err(|error| BuildError::Rejected(error.to_string()))?,
            None => program::create_program_with_source(self.context.get(), &[&recipe.text])
                .called("clCreateProgramWithSource")
                .map_err(BuildError::Api)?,
        });
        let device = self.device.id();
        let built = recipe.in_folder(|options| {
            // Asking for argument information must not fail a build, as on NVIDIA it does for a kernel with none.
            let informed = recipe.wants_signatures
                && program.build(device, &format!("-cl-kernel-arg-info {options}")).is_ok();
            if informed { Ok(()) } else { program.build(device, options) }
        });
        if let Err(code @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)) = built {
            let log =
                program::get_program_build_info(program.0, device, program::CL_PROGRAM_BUILD_LOG);
            let log = log.map(String::from).unwrap_or_default();
            let log = log.trim_end_matches(['\0', '\n']);
            return Err(BuildError::Rejected(format!("{log}\n{}", error_name(code))));
        }
        built.called("clBuildProgram").map_err(BuildError::Api)?;
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let origin = self
            .has_state(&program, recipe)
            .then(|| Origin { device: self.clone(), recipe: recipe.clone() });
        Ok(Built {
            program,
            device: self.device,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            origin,
        })
    }
}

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
        type_name,
        space,
    })
}

impl Built {
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
        cl3::kernel::create_kernel(self.program.0, &name).map(Kernel::new).called("clCreateKernel")
    }
}

impl Program for Built {
    fn kernel_names(&self) -> Vec<(String, String)> {
        program::get_program_info(self.program.0, program::CL_PROGRAM_KERNEL_NAMES)
            .map(String::from)
            .unwrap_or_default()
            .split_terminator(';')
            .map(|name| (name.into(), name.into()))
            .collect()
    }

    fn describe(&self, name: &str) -> Result<KernelInfo> {
        let (kernel, device, call) =
            (self.kernel(name)?, self.device.id(), "clGetKernelWorkGroupInfo");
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
        let Some(Origin { device, recipe }) = &self.origin else { return Ok(None) };
        match device.build_program(recipe) {
            Ok(built) => Ok(Some(Box::new(built))),
            Err(BuildError::Api(error)) => Err(error),
            Err(BuildError::Rejected(_)) => {
                Err(CL_BUILD_PROGRAM_FAILURE).called("a second clBuildProgram of the same code")
            }
        }
    }
}
