//! Runs loops with the widest SIMD instructions that this processor has.

/// Calls `body` compiled for AVX-512, AVX2 or the baseline (which has NEON on AArch64).
///
/// Mark the closure `#[inline(always)]`: only inlined code gets the wider instructions.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt",
))]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Runs `body` for each lane of a block, vectorized.
macro_rules! each_lane {
    ($lane:ident => $body:expr) => {
        $crate::value::simd::vectorized(
            #[inline(always)]
            || {
                #[allow(clippy::needless_range_loop)]
                for $lane in 0..$crate::value::LANES {
                    $body;
                }
            },
        )
    };
}
pub(crate) use each_lane;

/// Like `each_lane!`, and tells whether `body` was true in any lane.
macro_rules! any_lane {
    ($lane:ident => $body:expr) => {
        $crate::value::simd::vectorized(
            #[inline(always)]
            || {
                let mut any = 0u64;
                #[allow(clippy::needless_range_loop)]
                for $lane in 0..$crate::value::LANES {
                    any |= u64::from($body);
                }
                any != 0
            },
        )
    };
}
pub(crate) use any_lane;

/// Asks the processor to start loading `bytes`, which will be read soon.
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64) {
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
        unsafe {
            std::arch::x86_64::_mm_prefetch(line.as_ptr().cast(), std::arch::x86_64::_MM_HINT_T1)
        };
    }
    let _ = bytes;
}
