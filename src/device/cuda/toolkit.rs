//! Finds and loads NVRTC, and asks what it can compile for.

use cudarc::nvrtc::sys;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct NvrtcVersion {
    pub major: i32,
    pub minor: i32,
}

pub(super) fn toolkit_folder() -> PathBuf {
    let named = std::env::var_os("CUDA_PATH").unwrap_or("/usr/local/cuda".into());
    std::path::absolute(&named).unwrap_or(named.into())
}

/// NVRTC's built-ins and then NVRTC, as the toolkit at `CUDA_PATH` has them.
pub fn toolkit_libraries() -> Vec<PathBuf> {
    let names = if cfg!(windows) {
        ["nvrtc-builtins64_*", "nvrtc64_*"]
    } else {
        ["nvrtc-builtins", "nvrtc"]
    };
    names.into_iter().filter_map(find_library).collect()
}

fn find_library(name: &str) -> Option<PathBuf> {
    let root = glob::Pattern::escape(&toolkit_folder().to_string_lossy());
    ["lib64", "lib", "bin", "bin/x64"].into_iter().find_map(|folder| {
        let paths = glob::glob(&format!("{root}/{folder}/{DLL_PREFIX}{name}{DLL_SUFFIX}*")).ok()?;
        // Some toolkits also have an alternative build of NVRTC.
        paths.flatten().find(|path| !path.to_string_lossy().contains(".alt."))
    })
}

/// `None` if NVRTC is not installed.
pub(super) fn nvrtc_version() -> Option<NvrtcVersion> {
    // SAFETY: these are NVIDIA's libraries. Once loaded by path, the loader finds them by name.
    static PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe {
        for path in toolkit_libraries() {
            std::mem::forget(libloading::Library::new(path));
        }
        sys::is_culib_present()
    });
    if !*PRESENT {
        return None;
    }
    let mut version = NvrtcVersion { major: 0, minor: 0 };
    // SAFETY: the library is there.
    unsafe { sys::nvrtcVersion(&mut version.major, &mut version.minor) }.result().ok()?;
    Some(version)
}

/// The compute capabilities that the installed NVRTC compiles for, such as 90 for `sm_90`.
fn supported_capabilities() -> Option<Vec<u64>> {
    const FIRST_THAT_TELLS: NvrtcVersion = NvrtcVersion { major: 11, minor: 2 };
    nvrtc_version().filter(|&version| version >= FIRST_THAT_TELLS)?;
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
