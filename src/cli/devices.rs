//! `ocl-spec devices`.

use super::Outcome;
use super::lint::TextFormat;
use super::output::{print, tell};
use super::session::{INTERRUPTED, device_lines};
use crate::device::DeviceInfo;
use crate::run::{WorkerEntry, WorkerPool};
use crate::value::{Rounding, Scalar};

#[derive(clap::Args)]
pub struct Devices {
    /// With `json`, every feature and limit
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
}

fn describe(device: &DeviceInfo) -> String {
    let float = |scalar: Scalar| {
        let rules = device.arithmetic.rules(scalar);
        let quirks = [
            (rules.flushes, " (no subnormals)"),
            (rules.rounding == Rounding::Zero, " (rounds to zero)"),
        ];
        let present = scalar == Scalar::Float || device.features.contains(scalar.name());
        present.then(|| {
            [scalar.name()]
                .into_iter()
                .chain(quirks.iter().filter(|quirk| quirk.0).map(|quirk| quirk.1))
                .collect::<String>()
        })
    };
    let others = ["images", "non_uniform", "sub_groups", "spirv"]
        .into_iter()
        .filter(|name| device.features.contains(*name));
    let features: Vec<String> = [Scalar::Half, Scalar::Float, Scalar::Double]
        .into_iter()
        .filter_map(float)
        .chain(others.map(String::from))
        .collect();
    format!(
        "{}\n   {}: {}\n",
        device_lines(std::slice::from_ref(device)),
        format!("{:?}", device.kind).to_lowercase(),
        features.join(", ")
    )
}

impl Devices {
    pub fn run(&self) -> Outcome {
        let mut pool = WorkerPool::start(WorkerEntry::BeforeMain, 1, &INTERRUPTED)?;
        let builds_cuda = pool.devices_and_compilers()?.iter().any(|device| !device.launches);
        let note = builds_cuda.then(|| {
            "NVRTC is here with no GPU, so `run --build-only` can compile CUDA code\n".into()
        });
        let devices = pool.devices()?.to_vec();
        let troubles = pool.troubles();
        troubles.iter().for_each(|trouble| tell(trouble));
        print(&match self.format {
            TextFormat::Human => devices.iter().map(describe).chain(note).collect(),
            TextFormat::Json => {
                format!("{:#}\n", serde_json::json!({ "version": 1, "devices": devices }))
            }
        })?;
        Ok(0)
    }
}
