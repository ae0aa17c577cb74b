//! `ocl-spec show`.

use super::Outcome;
use super::options::{OneCase, Running};
use super::output::{print, tell};
use super::session::Session;
use crate::device::{DeviceInfo, DeviceKind};
use crate::plan;
use crate::spec::model::{Bound, Form};
use crate::spec::{Case, Suite, Target};
use miette::miette;
use std::fmt::Write;

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    case: OneCase,
    #[command(flatten)]
    running: Running,
}

/// The case on `device`, or on a nominal one, and why the device would skip it.
pub fn bound(
    suite: &Suite,
    case: Case,
    device: Option<&DeviceInfo>,
    options: &str,
) -> miette::Result<(Bound, Option<String>)> {
    let target = device.map_or_else(
        || Target { options: options.into(), ..Target::nominal() },
        |device| device.target(options),
    );
    let mut bound = suite.specs[case.spec].bind(case, &target).map_err(|problems| {
        miette!(
            "{}",
            problems
                .first()
                .map_or("the sizes of this case need a real device", |problem| &problem.message)
        )
    })?;
    let skip = device.and_then(|device| plan::unsupported(&mut bound, device));
    Ok((bound, skip))
}

impl Show {
    pub fn run(&self) -> Outcome {
        let mut session = Session::with_workers(&self.running, 1)?;
        let (suite, case) = self.case.find()?;
        let device = match session.device(&suite, case) {
            Err(_) if self.running.building.device.is_none() => None,
            device => Some(device?),
        };
        if device.is_none() {
            tell("no device: sizes that depend on one are for a nominal device");
        }
        let (bound, skip) =
            bound(&suite, case, device.as_ref(), &self.running.building.build_options)?;
        let recipe = plan::programs(
            &[&bound],
            session.settings.aim(device.is_some_and(|device| device.kind == DeviceKind::Cpu)),
        )
        .remove(0)
        .recipe;
        let mut text = format!("case: {}\noptions: {}\n", suite.id(case), recipe.options.trim());
        text.extend(skip.map(|reason| format!("skipped: {reason}\n")));
        match &bound.form {
            Form::Expression(test) => {
                let elements = session.settings.count;
                let items = elements.div_ceil(test.outputs[0].vector.lanes() as u64);
                let _ = writeln!(text, "size: {elements} elements, in {items} work-items");
            }
            Form::Kernel(test) => {
                text.extend(test.arguments.iter().map(|argument| {
                    format!("argument {}: {}\n", argument.name, argument.declared())
                }));
                for launch in &test.launches {
                    let _ = write!(
                        text,
                        "launch{}: global {:?}",
                        launch.kernel.as_ref().map(|name| format!(" {name}")).unwrap_or_default(),
                        launch.global
                    );
                    text.extend(
                        [("local", &launch.local), ("offset", &launch.offset)].iter().filter_map(
                            |(name, sizes)| Some(format!(", {name} {:?}", sizes.as_ref()?)),
                        ),
                    );
                    text.extend(
                        (launch.shared > 0).then(|| format!(", {} shared bytes", launch.shared)),
                    );
                    text += &if launch.repeat > 1 {
                        format!(", {} times\n", launch.repeat)
                    } else {
                        "\n".into()
                    };
                }
            }
        }
        text += &recipe.spirv.map_or(format!("\n{}", recipe.text), |module| {
            format!("SPIR-V module of {} bytes\n", module.len())
        });
        print(&text)?;
        Ok(0)
    }
}
