//! Random numbers that are addressed by a key and a position, and so need no state.

/// The SplitMix64 generator, addressed by position.
#[inline(always)]
pub fn hash(key: u64, position: u64) -> u64 {
    let mixed = key.wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// A key that depends on `seed` and `name` alone, on every machine and in every release.
pub fn seed_for(seed: u64, name: &[u8]) -> u64 {
    name.iter().fold(hash(seed, name.len() as u64), |key, &byte| hash(key, u64::from(byte) + 1))
}

/// A number below `bound`, from the high half of `random`.
#[inline(always)]
pub fn below(random: u64, bound: u32) -> u64 {
    ((random >> 32) * u64::from(bound)) >> 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_splitmix64() {
        assert_eq!([hash(0, 1), hash(0, 2)], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn a_bound_is_never_reached() {
        assert_eq!([below(0, 7), below(1 << 63, 7), below(u64::MAX, 7)], [0, 3, 6]);
    }
}
