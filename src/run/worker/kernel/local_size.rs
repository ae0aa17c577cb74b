//! Gives a local size to a launch that has none, where it cannot be left to the driver.

use crate::device::{DeviceInfo, KernelInfo};
use crate::plan::default_local_size;
use crate::spec::model::Launch;

pub(super) fn settle_local_size(launch: &mut Launch, kernel: &KernelInfo, device: &DeviceInfo) {
    if launch.local.is_none() {
        launch.local = default_local_size(launch, kernel, device.backend.language());
    }
    // Oclgrind would make each work-item a group, in which no barrier can be missing.
    if launch.local.is_none() && device.is_oclgrind() {
        launch.local = Some(group_that_shows_races(&launch.global, kernel.max_work_group_size));
    }
}

/// A work-group that divides `global`. Along each axis it has several work-items, for races within
/// a group, and if it can it leaves several groups, for races between them.
fn group_that_shows_races(global: &[usize], kernel_limit: usize) -> Vec<usize> {
    let usual_side = match global.iter().filter(|&&items| items > 1).count() {
        0 | 1 => 64,
        2 => 8,
        _ => 4,
    };
    let mut room = kernel_limit;
    let mut group = Vec::new();
    for &items in global {
        let mut divisors = (2..=room.min(items)).filter(|&size| items.is_multiple_of(size));
        let usual = divisors.clone().rfind(|&size| size <= usual_side && size < items);
        let size = usual.or_else(|| divisors.next()).unwrap_or(1);
        room /= size;
        group.push(size);
    }
    group
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_has_several_work_items_where_the_range_allows() {
        let group = |global: &[usize]| group_that_shows_races(global, 1024);
        assert_eq!(group(&[64]), [32]);
        assert_eq!(group(&[1, 4096]), [1, 64]);
        assert_eq!(group(&[64, 6]), [8, 3]);
        assert_eq!(group(&[2 * 257]), [2]);
        assert_eq!(group(&[257, 7]), [257, 1]);
        assert_eq!(group(&[1031]), [1]);
    }
}
