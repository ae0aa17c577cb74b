//! Compiles CUDA and HIP code with NVRTC.

use super::headers::NVRTC_HEADERS;
use super::toolkit::toolkit_folder;
use crate::device::source::c_string;
use crate::device::{ApiError, BuildError, ErrorKind, KernelName, ProgramSource};
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use std::ffi::{CStr, CString, c_char};
use std::ptr;

pub(super) struct NvrtcOutput {
    pub ptx: String,
    /// The machine code; empty if the options asked for a virtual architecture.
    pub cubin: Vec<u8>,
    /// The kernels that the source asked for as `instances`.
    pub instances: Vec<KernelName>,
}

struct NvrtcProgram(nvrtcProgram);

impl Drop for NvrtcProgram {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn checked(call: &'static str, result: nvrtcResult) -> Result<(), BuildError> {
    match result {
        nvrtcResult::NVRTC_SUCCESS => Ok(()),
        _ => Err(ApiError::new(call, format!("{result:?}"), ErrorKind::Fatal).into()),
    }
}

/// NVRTC's text without the null character and the empty lines at its end.
fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(['\0', '\n']).into()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

impl NvrtcProgram {
    fn new(text: &str) -> Result<NvrtcProgram, BuildError> {
        let mut names = Vec::new();
        let mut texts = Vec::new();
        for header in NVRTC_HEADERS {
            for name in header.names {
                names.push(c_string(name));
                texts.push(c_string(header.text));
            }
        }
        let mut program = ptr::null_mut();
        // SAFETY: the lists are of the length given, and NVRTC copies all the strings.
        checked("nvrtcCreateProgram", unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                c_string(text).as_ptr(),
                c"kernel.cu".as_ptr(),
                names.len() as i32,
                pointers(&texts).as_ptr(),
                pointers(&names).as_ptr(),
            )
        })?;
        Ok(NvrtcProgram(program))
    }

    fn compile(&self, options: &[String]) -> Result<(), BuildError> {
        let options: Vec<CString> = options.iter().map(|option| c_string(option)).collect();
        // SAFETY: the list is of the length given.
        let result = unsafe {
            sys::nvrtcCompileProgram(self.0, options.len() as i32, pointers(&options).as_ptr())
        };
        match result {
            nvrtcResult::NVRTC_ERROR_COMPILATION | nvrtcResult::NVRTC_ERROR_INVALID_OPTION => {
                let log = self.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
                Err(BuildError::Rejected(format!("{}\n{result:?}", trimmed(&log))))
            }
            _ => checked("nvrtcCompileProgram", result),
        }
    }

    /// One of the compiler's products, by the pair of calls that give its size and its bytes.
    fn output(
        &self,
        size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>, BuildError> {
        let call = "reading NVRTC's output";
        let mut length = 0;
        // SAFETY: the program is alive.
        checked(call, unsafe { size(self.0, &mut length) })?;
        let mut bytes = vec![0u8; length];
        if length > 0 {
            // SAFETY: `bytes` has the size that NVRTC asked for.
            checked(call, unsafe { get(self.0, bytes.as_mut_ptr().cast()) })?;
        }
        Ok(bytes)
    }

    fn symbol(&self, instance: &str) -> Result<String, BuildError> {
        let mut symbol = ptr::null();
        // SAFETY: on success `symbol` is a string that lives as long as the program.
        unsafe {
            let found = sys::nvrtcGetLoweredName(self.0, c_string(instance).as_ptr(), &mut symbol);
            checked("nvrtcGetLoweredName", found)?;
            Ok(CStr::from_ptr(symbol).to_string_lossy().into())
        }
    }
}

/// The user's options, the device's architecture unless they name one, and the toolkit's headers.
/// `None` if a quote is not closed.
pub fn nvrtc_options(own: &str, architecture: Option<&str>) -> Option<Vec<String>> {
    let mut options = shlex::split(own)?;
    let names_one =
        |option: &String| option.starts_with("-arch") || option.starts_with("--gpu-arch");
    if let Some(architecture) = architecture
        && !options.iter().any(names_one)
    {
        options.push(format!("-arch={architecture}"));
    }
    for folder in ["include", "include/cccl"] {
        options.push(format!("-I{}", toolkit_folder().join(folder).display()));
    }
    Some(options)
}

pub(super) fn compile(
    source: &ProgramSource,
    architecture: Option<&str>,
) -> Result<NvrtcOutput, BuildError> {
    let program = NvrtcProgram::new(&source.text)?;
    for instance in &source.instances {
        // SAFETY: NVRTC copies the string.
        checked("nvrtcAddNameExpression", unsafe {
            sys::nvrtcAddNameExpression(program.0, c_string(instance).as_ptr())
        })?;
    }
    source.in_folder(|options| match nvrtc_options(options, architecture) {
        Some(options) => program.compile(&options),
        None => Err(BuildError::Rejected("a quote in the options is not closed".into())),
    })?;
    let ptx = trimmed(&program.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?);
    let cubin = program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?;
    let mut instances = Vec::new();
    for written in &source.instances {
        instances.push(KernelName { written: written.clone(), symbol: program.symbol(written)? });
    }
    Ok(NvrtcOutput { ptx, cubin, instances })
}

#[cfg(test)]
mod tests {
    use super::nvrtc_options;

    #[test]
    fn the_users_architecture_replaces_the_devices() {
        let options = |own| nvrtc_options(own, Some("sm_90"));
        assert_eq!(options("'-DA=1 + 2'").unwrap()[..2], ["-DA=1 + 2", "-arch=sm_90"]);
        assert!(!options("--gpu-architecture=sm_80").unwrap().contains(&"-arch=sm_90".into()));
        assert_eq!(options("'-DA"), None);
    }
}
