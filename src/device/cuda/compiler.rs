//! Compiles CUDA and HIP code with NVRTC.

use crate::device::{ApiError, BuildError, ErrorKind, Recipe};
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr;
use std::sync::LazyLock;

const HIP: &str = include_str!("hip_runtime.h");
const C_LIBRARY: &str = include_str!("c_library.h");

/// The headers that kernels include and NVRTC lacks, by their names.
pub const HEADERS: &[(&[&str], &str)] = &[
    (
        &[
            "hip/hip_runtime.h",
            "hip/hip_runtime_api.h",
            "hip/hip_vector_types.h",
            "hip/hip_texture_types.h",
        ],
        HIP,
    ),
    (&["hip/hip_fp16.h"], "#include <cuda_fp16.h>\n"),
    (&["hip/hip_bf16.h"], "#include <cuda_bf16.h>\n"),
    (&["hip/hip_cooperative_groups.h"], "#include <cooperative_groups.h>\n"),
    (
        &[
            "cuda.h",
            "cuda_runtime.h",
            "cuda_runtime_api.h",
            "device_launch_parameters.h",
            "assert.h",
            "cassert",
            "float.h",
            "cfloat",
            "limits.h",
            "climits",
            "math.h",
            "cmath",
            "stddef.h",
            "cstddef",
            "stdint.h",
            "cstdint",
            "stdio.h",
            "cstdio",
            "stdlib.h",
            "cstdlib",
            "string.h",
            "cstring",
        ],
        C_LIBRARY,
    ),
];

fn toolkit() -> PathBuf {
    let named = std::env::var_os("CUDA_PATH").unwrap_or("/usr/local/cuda".into());
    std::path::absolute(&named).unwrap_or(named.into())
}

/// NVRTC's built-ins and then NVRTC, as the toolkit at `CUDA_PATH` has them.
pub fn toolkit_libraries() -> Vec<PathBuf> {
    let root = glob::Pattern::escape(&toolkit().to_string_lossy());
    let find = |name: &str| {
        let patterns = ["lib64", "lib", "bin", "bin/x64"]
            .map(|folder| format!("{root}/{folder}/{DLL_PREFIX}{name}{DLL_SUFFIX}*"));
        let mut found = patterns.iter().flat_map(|pattern| glob::glob(pattern)).flatten().flatten();
        found.find(|path| !path.to_string_lossy().contains(".alt."))
    };
    let names = if cfg!(windows) {
        ["nvrtc-builtins64_*", "nvrtc64_*"]
    } else {
        ["nvrtc-builtins", "nvrtc"]
    };
    names.into_iter().filter_map(find).collect()
}

/// The major and minor version of NVRTC, if it is installed.
pub(super) fn version() -> Option<[i32; 2]> {
    // SAFETY: these are NVIDIA's libraries. Once loaded by path, the loader finds them by name.
    static PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe {
        toolkit_libraries()
            .into_iter()
            .for_each(|path| std::mem::forget(libloading::Library::new(path)));
        sys::is_culib_present()
    });
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the library is there.
    let known = *PRESENT && unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().is_ok();
    known.then_some([major, minor])
}

/// The compute capabilities that the installed NVRTC compiles for, such as 90 for `sm_90`.
fn supported_capabilities() -> Option<Vec<u64>> {
    const FIRST_THAT_TELLS: [i32; 2] = [11, 2];
    version().filter(|&version| version >= FIRST_THAT_TELLS)?;
    let mut count = 0;
    // SAFETY: the library is there, and the list has the length that it asked for.
    unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count).result().ok()?;
        let mut list = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(list.as_mut_ptr()).result().ok()?;
        Some(list.into_iter().map(|capability| capability as u64).collect())
    }
}

/// Machine code if the compiler knows the GPU. Else PTX for the newest older one, which the driver compiles.
fn best_architecture(capability: u64, supported: &[u64]) -> Option<String> {
    let nearest = supported.iter().copied().filter(|&known| known <= capability).max()?;
    let kind = if nearest == capability { "sm" } else { "compute" };
    Some(format!("{kind}_{nearest}"))
}

/// The value of `-arch` for a GPU; `None` if there is no NVRTC, or it has dropped GPUs so old.
pub(super) fn architecture(capability: u64) -> Option<String> {
    best_architecture(capability, &supported_capabilities()?)
}

pub(super) struct Compiled {
    pub ptx: String,
    /// The machine code; empty if the options asked for a virtual architecture.
    pub cubin: Vec<u8>,
    /// The recipe's instances, with their symbols.
    pub instances: Vec<(String, String)>,
}

struct Unit(nvrtcProgram);

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn checked(call: &'static str, result: nvrtcResult) -> Result<(), BuildError> {
    let error = |_| ApiError::new(call, format!("{result:?}"), ErrorKind::Fatal);
    result.result().map_err(error).map_err(BuildError::Api)
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

impl Unit {
    fn new(text: &str) -> Result<Unit, BuildError> {
        let each =
            HEADERS.iter().flat_map(|(names, text)| names.iter().map(move |name| (name, text)));
        let (names, texts): (Vec<_>, Vec<_>) =
            each.map(|(name, text)| (c_string(name), c_string(text))).unzip();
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
        Ok(Unit(program))
    }

    fn output(
        &self,
        size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>, BuildError> {
        let (mut length, call) = (0, "reading NVRTC's output");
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

/// The user's options, and the device's architecture unless they name one.
pub fn nvrtc_options(own: &str, architecture: Option<&str>) -> Option<Vec<String>> {
    let mut options = shlex::split(own)?;
    if !options.iter().any(|option| option.starts_with("-arch") || option.starts_with("--gpu-arch"))
    {
        options.extend(architecture.map(|architecture| format!("-arch={architecture}")));
    }
    options.extend(
        ["include", "include/cccl"].map(|folder| format!("-I{}", toolkit().join(folder).display())),
    );
    Some(options)
}

pub(super) fn compile(recipe: &Recipe, architecture: Option<&str>) -> Result<Compiled, BuildError> {
    let (unit, text) = (Unit::new(&recipe.text)?, |bytes: Vec<u8>| {
        String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n']).to_string()
    });
    for instance in &recipe.instances {
        // SAFETY: NVRTC copies the string.
        checked("nvrtcAddNameExpression", unsafe {
            sys::nvrtcAddNameExpression(unit.0, c_string(instance).as_ptr())
        })?;
    }
    let result = recipe.in_folder(|options| {
        let options: Vec<_> =
            nvrtc_options(options, architecture)?.iter().map(|o| c_string(o)).collect();
        // SAFETY: the list is of the length given.
        Some(unsafe {
            sys::nvrtcCompileProgram(unit.0, options.len() as i32, pointers(&options).as_ptr())
        })
    });
    match result.ok_or(BuildError::Rejected("a quote in the options is not closed".into()))? {
        refused @ (nvrtcResult::NVRTC_ERROR_COMPILATION
        | nvrtcResult::NVRTC_ERROR_INVALID_OPTION) => {
            let log = text(unit.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?);
            return Err(BuildError::Rejected(format!("{log}\n{refused:?}")));
        }
        result => checked("nvrtcCompileProgram", result)?,
    }
    let instances = recipe.instances.iter().map(|name| Ok((name.clone(), unit.symbol(name)?)));
    Ok(Compiled {
        ptx: text(unit.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?),
        cubin: unit.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?,
        instances: instances.collect::<Result<_, _>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::best_architecture;

    #[test]
    fn the_architecture_is_one_that_the_compiler_has() {
        let best = |capability| best_architecture(capability, &[75, 80, 90, 120]);
        assert_eq!(best(90).as_deref(), Some("sm_90"));
        assert_eq!(best(103).as_deref(), Some("compute_90"));
        assert_eq!(best(130).as_deref(), Some("compute_120"));
        assert_eq!(best(70), None);
    }
}
