//! Versions of OpenCL and of OpenCL C.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub const V1_2: Version = Version { major: 1, minor: 2 };
    pub const V2_0: Version = Version { major: 2, minor: 0 };
    pub const V2_1: Version = Version { major: 2, minor: 1 };
    pub const V3_0: Version = Version { major: 3, minor: 0 };

    /// From `OpenCL 3.0 vendor's words` or `OpenCL C 1.2 vendor's words`.
    pub fn parse(text: &str) -> Option<Version> {
        let number = text.trim_start_matches(|c: char| !c.is_ascii_digit());
        let (major, rest) = number.split_once('.')?;
        let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        Some(Version { major: major.parse().ok()?, minor: minor.parse().ok()? })
    }

    /// From a `cl_version`.
    pub fn unpacked(bits: u32) -> Version {
        Version { major: bits >> 22, minor: bits >> 12 & 0x3ff }
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
