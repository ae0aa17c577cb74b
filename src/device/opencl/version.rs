//! Versions of OpenCL and of OpenCL C.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpenClVersion {
    pub major: u32,
    pub minor: u32,
}

impl OpenClVersion {
    pub const V1_2: OpenClVersion = OpenClVersion { major: 1, minor: 2 };
    pub const V2_0: OpenClVersion = OpenClVersion { major: 2, minor: 0 };
    pub const V2_1: OpenClVersion = OpenClVersion { major: 2, minor: 1 };
    pub const V3_0: OpenClVersion = OpenClVersion { major: 3, minor: 0 };
    pub const V3_1: OpenClVersion = OpenClVersion { major: 3, minor: 1 };

    /// As `requires` and `-cl-std` name this version of OpenCL C, such as `CL2.0`.
    pub fn feature_name(self) -> String {
        format!("CL{self}")
    }

    /// From `OpenCL 3.0 vendor's words` or `OpenCL C 1.2 vendor's words`.
    pub fn parse(text: &str) -> Option<OpenClVersion> {
        let number = text.trim_start_matches(|c: char| !c.is_ascii_digit());
        let (major, rest) = number.split_once('.')?;
        let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        Some(OpenClVersion { major: major.parse().ok()?, minor: minor.parse().ok()? })
    }

    /// From a `cl_version`.
    pub fn unpacked(bits: u32) -> OpenClVersion {
        OpenClVersion { major: bits >> 22, minor: bits >> 12 & 0x3ff }
    }
}

impl std::fmt::Display for OpenClVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_text_and_from_bits() {
        assert_eq!(OpenClVersion::parse("OpenCL 3.0 CUDA 12.8"), Some(OpenClVersion::V3_0));
        assert_eq!(OpenClVersion::parse("OpenCL C 1.2.7"), Some(OpenClVersion::V1_2));
        assert_eq!(OpenClVersion::parse("OpenCL 3"), None);
        assert_eq!(OpenClVersion::unpacked(3 << 22 | 1 << 12 | 5).feature_name(), "CL3.1");
    }
}
