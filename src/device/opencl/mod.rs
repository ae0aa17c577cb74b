//! The OpenCL backend. The loader is opened at run time, so building needs no SDK.

mod capabilities;
mod image;
mod queue;

pub use capabilities::enumerate;

use super::{
    ApiError, BuildError, Device, DeviceInfo, DeviceKind, ErrorKind, KernelInfo, Parameter,
    Program, Queue, Recipe, Result,
};
use crate::spec::model::{Access, Image, Space};
use opencl3::context::Context;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_DEVICE, ClError,
};
use opencl3::kernel::{self, Kernel};
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering};

/// Names the call that an error code came from.
trait Called<T> {
    fn called(self, call: &'static str) -> Result<T>;
}

impl<T, E: Into<ClError>> Called<T> for std::result::Result<T, E> {
    fn called(self, call: &'static str) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            let waits = ["Finish", "Read", "Map"].iter().any(|part| call.contains(part));
            let kind = match error_name(code) {
                "CL_INVALID_IMAGE_SIZE" => ErrorKind::TooLarge,
                "CL_INVALID_COMMAND_QUEUE" => ErrorKind::Fatal,
                name if name.starts_with("CL_INVALID_") && !waits => ErrorKind::Refused,
                _ => ErrorKind::Fatal,
            };
            let known = Some(error_name(code)).filter(|name| name.starts_with("CL_"));
            ApiError { call, name: known.map_or(format!("error code {code}"), String::from), kind }
        })
    }
}

fn error_name(code: i32) -> &'static str {
    cl3::error_codes::error_text(code)
}

pub struct OpenCl {
    device: opencl3::device::Device,
    context: Context,
    /// Mapping a buffer costs nothing.
    shares_memory: bool,
}

struct Built {
    program: opencl3::program::Program,
    device: opencl3::device::Device,
    /// Tells programs apart even if a driver reuses an address.
    serial: u64,
}

impl OpenCl {
    pub fn open(info: &DeviceInfo) -> Result<OpenCl> {
        let found = capabilities::devices()?.into_iter().nth(info.ordinal);
        let (_, device) = found.ok_or(CL_INVALID_DEVICE).called("clGetDeviceIDs")?;
        let context = Context::from_device(&device).called("clCreateContext")?;
        Ok(OpenCl { device, context, shares_memory: info.kind == DeviceKind::Cpu })
    }
}

impl Device for OpenCl {
    fn build(&self, recipe: &Recipe) -> std::result::Result<Box<dyn Program>, BuildError> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let created = match &recipe.spirv {
            Some(module) => opencl3::program::Program::create_from_il(&self.context, module)
                .called("clCreateProgramWithIL")
                .map_err(|error| BuildError::Rejected(error.to_string())),
            None => opencl3::program::Program::create_from_source(&self.context, &recipe.text)
                .called("clCreateProgramWithSource")
                .map_err(BuildError::Api),
        };
        let program = created?;
        let built = recipe.in_folder(|options| {
            // opencl3's own call also asks for the kernels' names, which Intel's driver refuses if there are none.
            let build = |options: &str| {
                let options = CString::new(options).unwrap_or_default();
                cl3::program::build_program(
                    program.get(),
                    &[self.device.id()],
                    &options,
                    None,
                    std::ptr::null_mut(),
                )
                .map_err(ClError)
            };
            // Asking for argument information must not fail a build, as on NVIDIA it does for a kernel with none.
            let informed =
                recipe.wants_signatures && build(&format!("-cl-kernel-arg-info {options}")).is_ok();
            if informed { Ok(()) } else { build(options) }
        });
        match built {
            Ok(()) => Ok(Box::new(Built {
                program,
                device: self.device,
                serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            })),
            Err(ClError(code @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS))) => {
                let log = program.get_build_log(self.device.id()).unwrap_or_default();
                Err(BuildError::Rejected(format!(
                    "{}\n{}",
                    log.trim_end_matches(['\0', '\n']),
                    error_name(code)
                )))
            }
            Err(error) => Err(error).called("clBuildProgram").map_err(BuildError::Api),
        }
    }

    fn has_format(&self, image: &Image) -> Result<bool> {
        image::is_supported(&self.context, image)
    }

    fn queue(&self) -> Result<Box<dyn Queue + '_>> {
        Ok(Box::new(queue::CommandQueue::new(self)?))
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
    fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::create(&self.program, &name.replace('\0', " ")).called("clCreateKernel")
    }
}

impl Program for Built {
    fn kernel_names(&self) -> Vec<(String, String)> {
        self.program
            .get_kernel_names()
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
}
