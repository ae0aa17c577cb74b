//! OLD forms, kept until their users have moved.
#![allow(non_upper_case_globals)]

use super::*;
use crate::device::{BaseType, DeviceInfo, KernelInfo, ParameterType, ProgramSource};
use crate::diagnostic::Problem;
use crate::spec::model::{Bound, Kernel, Launch};
use crate::spec::{Case, Suite, Target};
use crate::value::{Language, Vector};

impl OptimizeFor {
    pub const QuickBuild: Self = Self::BuildTime;
    pub const QuickRun: Self = Self::RunTime;
}
impl Workload {
    pub fn share(suite: &Suite, sized: &[(Case, u64)], shard: Option<Shard>) -> Vec<Workload> {
        let sized: Vec<_> =
            sized.iter().map(|&(case, elements)| SizedCase { case, elements }).collect();
        Workload::of_shard(suite, &sized, shard)
    }
}
pub struct Dialect {
    pub language: Language,
    pub kernel: &'static str,
    pub global: &'static str,
    pub local_variable: &'static str,
    pub global_id: &'static str,
}
impl Dialect {
    pub fn of(language: Language) -> Dialect {
        let crate::value::KernelSyntax { kernel, global, local_variable, global_id, .. } =
            language.facts().syntax;
        Dialect { language, kernel, global, local_variable, global_id }
    }
    pub fn spelled(&self, vector: Vector) -> String {
        self.language.spelled(vector)
    }
}
pub struct Planned {
    pub recipe: ProgramSource,
    pub members: Vec<(usize, EntryPoint)>,
}
pub fn programs(cases: &[&Bound], goal: OptimizeFor) -> Vec<Planned> {
    plan_programs(cases, goal)
        .into_iter()
        .map(|p| Planned {
            recipe: p.source,
            members: p.cases.into_iter().map(|c| (c.position, c.entry)).collect(),
        })
        .collect()
}
pub fn route(
    suite: &Suite,
    cases: &[Case],
    matching: &[&DeviceInfo],
    every: bool,
) -> Vec<(DeviceInfo, Vec<Case>)> {
    let usage = if every { DeviceUse::All } else { DeviceUse::BestOfEachLanguage };
    assign_devices(suite, cases, matching, usage).into_iter().map(|a| (a.device, a.cases)).collect()
}
pub fn foreign(language: Language, device: &DeviceInfo) -> Option<String> {
    check_compiler(language, device).err().map(|reason| reason.to_string())
}
pub fn unsupported(bound: &mut Bound, device: &DeviceInfo) -> Option<String> {
    check_support(bound, device).err().map(|reason| reason.to_string())
}
pub struct Excess {
    pub reason: String,
    pub is_group_size: bool,
}
pub fn beyond_limits(test: &Kernel, kernels: &[KernelInfo], target: &Target) -> Option<Excess> {
    check_limits(test, kernels, target)
        .err()
        .map(|e| Excess { reason: e.to_string(), is_group_size: e.is_work_group_size() })
}
pub fn mismatch(
    test: &Kernel,
    launch: &Launch,
    name: &str,
    kernel: &KernelInfo,
) -> Option<Problem> {
    check_signature(test, launch, name, kernel).err()
}
pub fn built_in(name: &str) -> Option<Vector> {
    if let BaseType::BuiltIn(vector) = ParameterType::parse(name).base {
        Some(vector)
    } else {
        None
    }
}
