//! `ocl-spec devices`.

use super::options::TextFormat;
use super::output::{print, print_json, tell};
use super::{CommandResult, WORKERS, exit};
use crate::device::{DeviceInfo, OclgrindSetup};
use crate::run::WorkerPool;
use crate::session::{INTERRUPTED, device_line};
use crate::value::{Rounding, Scalar};

/// What the short form lists besides the float types.
const NOTABLE_FEATURES: [&str; 4] = ["images", "non_uniform", "sub_groups", "spirv"];

#[derive(clap::Args)]
pub struct DevicesArgs {
    /// With `json`, every feature and limit
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
}

impl DevicesArgs {
    pub fn run(&self) -> CommandResult {
        let mut pool = WorkerPool::start(WORKERS, OclgrindSetup::Listed, 1, &INTERRUPTED)?;
        let has_lone_compiler = pool.devices_and_compilers()?.iter().any(|device| !device.launches);
        let devices = pool.devices()?.to_vec();
        for trouble in pool.troubles() {
            tell(trouble);
        }
        match self.format {
            TextFormat::Json => print_json("devices", devices)?,
            TextFormat::Human => {
                let mut text: String = devices.iter().map(describe).collect();
                if has_lone_compiler {
                    text +=
                        "NVRTC is here with no GPU, so `run --build-only` can compile CUDA code\n";
                }
                print(&text)?;
            }
        }
        Ok(exit::SUCCESS)
    }
}

fn describe(device: &DeviceInfo) -> String {
    let mut features = Vec::new();
    for scalar in [Scalar::Half, Scalar::Float, Scalar::Double] {
        if scalar == Scalar::Float || device.features.contains(scalar.name()) {
            features.push(describe_float(device, scalar));
        }
    }
    for name in NOTABLE_FEATURES {
        if device.features.contains(name) {
            features.push(name.into());
        }
    }
    let kind = format!("{:?}", device.kind).to_lowercase();
    format!("{}\n   {kind}: {}\n", device_line(device), features.join(", "))
}

/// The type's name, and how the device departs from IEEE 754 in it.
fn describe_float(device: &DeviceInfo, scalar: Scalar) -> String {
    let rules = device.arithmetic.rules(scalar);
    let mut text = scalar.name().to_string();
    if rules.flushes {
        text += " (no subnormals)";
    }
    if rules.rounding == Rounding::Zero {
        text += " (rounds to zero)";
    }
    text
}
