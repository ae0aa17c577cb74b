//! What binding needs to know of a device.

use crate::value::Arithmetic;

/// A limit of the device, or of a built kernel, that formulas can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceLimit {
    /// The device's largest work-group, lowered to the kernel's own once that is built.
    AdjustedWorkGroupSize,
    MaxWorkGroupSize,
    /// The only limit with several values: one for each of three dimensions.
    MaxWorkItemSizes,
    ComputeUnits,
    LocalMemSize,
    GlobalMemSize,
    MaxMemAllocSize,
    MaxConstantBufferSize,
    AddressBits,
    ComputeCapability,
    KernelMaxWorkGroupSize,
    KernelPreferredSizeMultiple,
    KernelLocalMemSize,
}

/// Each limit, its name in formulas, and its value on the nominal device.
const LIMITS: [(DeviceLimit, &str, &[u64]); 13] = [
    (DeviceLimit::AdjustedWorkGroupSize, "max_work_group_size", &[256]),
    (DeviceLimit::MaxWorkGroupSize, "device.max_work_group_size", &[256]),
    (DeviceLimit::MaxWorkItemSizes, "device.max_work_item_sizes", &[256, 256, 64]),
    (DeviceLimit::ComputeUnits, "device.compute_units", &[8]),
    (DeviceLimit::LocalMemSize, "device.local_mem_size", &[32768]),
    (DeviceLimit::GlobalMemSize, "device.global_mem_size", &[1 << 32]),
    (DeviceLimit::MaxMemAllocSize, "device.max_mem_alloc_size", &[1 << 30]),
    (DeviceLimit::MaxConstantBufferSize, "device.max_constant_buffer_size", &[65536]),
    (DeviceLimit::AddressBits, "device.address_bits", &[64]),
    (DeviceLimit::ComputeCapability, "device.compute_capability", &[0]),
    (DeviceLimit::KernelMaxWorkGroupSize, "kernel.max_work_group_size", &[256]),
    (DeviceLimit::KernelPreferredSizeMultiple, "kernel.preferred_work_group_size_multiple", &[32]),
    (DeviceLimit::KernelLocalMemSize, "kernel.local_mem_size", &[0]),
];

impl DeviceLimit {
    pub fn all() -> impl Iterator<Item = DeviceLimit> {
        LIMITS.into_iter().map(|(limit, ..)| limit)
    }

    /// Its name in formulas, such as `device.compute_units`.
    pub fn name(self) -> &'static str {
        let (_, name, _) = LIMITS[self as usize];
        name
    }

    pub fn parse(name: &str) -> Option<DeviceLimit> {
        Self::all().find(|limit| limit.name() == name)
    }
}

/// The values of every [`DeviceLimit`]. They start as those of the nominal device.
#[derive(Clone, Debug)]
pub struct DeviceLimitValues([Vec<u64>; LIMITS.len()]);

#[derive(Clone, Debug)]
pub struct Target {
    pub arithmetic: Arithmetic,
    pub device_name: String,
    pub platform_name: String,
    pub limits: DeviceLimitValues,
    /// The work-group size that the kernel requires, once it is built.
    pub required_size: Option<[usize; 3]>,
    /// Whether the kernel is built, so that its limits are real.
    pub built: bool,
    /// Build options for every test.
    pub options: String,
    /// The device is made up, so a size that fails on it proves nothing.
    pub nominal: bool,
}

impl Target {
    /// The made-up device for which lint binds every case.
    pub fn nominal() -> Target {
        Target {
            arithmetic: Arithmetic::default(),
            device_name: String::new(),
            platform_name: String::new(),
            limits: DeviceLimitValues(LIMITS.map(|(.., nominal)| nominal.to_vec())),
            required_size: None,
            built: false,
            options: String::new(),
            nominal: true,
        }
    }

    /// A limit that is one number.
    pub fn value(&self, limit: DeviceLimit) -> u64 {
        self.values(limit)[0]
    }

    pub fn values(&self, limit: DeviceLimit) -> &[u64] {
        &self.limits.0[limit as usize]
    }

    pub fn set_limit(&mut self, limit: DeviceLimit, values: &[u64]) {
        self.limits.0[limit as usize] = values.to_vec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        for (limit, name, nominal) in LIMITS {
            assert_eq!(limit.name(), name);
            assert_eq!(Target::nominal().values(limit), nominal);
        }
    }
}
