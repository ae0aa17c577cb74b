//! `ocl-spec show`.

use super::options::{OneCase, RunOptions};
use super::output::{print, tell};
use super::{CommandResult, WORKERS, exit, progress};
use crate::plan::plan_programs;
use crate::session::{BoundCase, Config, Session, bind_case};
use crate::spec::model::{Form, Kernel, Launch, Passes, ReferenceSource, TestStep, View};

#[derive(clap::Args)]
pub struct ShowArgs {
    #[command(flatten)]
    case: OneCase,
    #[command(flatten)]
    running: RunOptions,
}

impl ShowArgs {
    pub fn run(&self) -> CommandResult {
        let config = self.running.applied_to(Config::default());
        let mut session = Session::with_workers(config.clone(), WORKERS, 1)?;
        let (suite, case) = self.case.find()?;
        let device = match session.device(&suite, case, &mut progress::on_stderr()) {
            Ok(device) => Some(device),
            Err(error) if config.device.is_some() => return Err(error.into()),
            Err(_) => {
                tell("no device: sizes that depend on one are for a nominal device");
                None
            }
        };
        let BoundCase { bound, skip } =
            bind_case(&suite, case, device.as_ref(), &config.build_options)?;
        let goal = config.settings(config.mode()).optimize_for(device.map(|device| device.kind));
        let source = plan_programs(&[&bound], goal).remove(0).source;

        let mut text = format!("case: {}\noptions: {}\n", suite.id(case), source.options.trim());
        if let Some(reason) = skip {
            text += &format!("skipped: {reason}\n");
        }
        text += &sizes(&bound.form, config.count);
        text += &match source.spirv {
            Some(module) => format!("SPIR-V module of {} bytes\n", module.len()),
            None => format!("\n{}", source.text),
        };
        print(&text)?;
        Ok(exit::SUCCESS)
    }
}

/// `elements` is the size of an expression test.
fn sizes(form: &Form, elements: u64) -> String {
    match form {
        Form::Expression(test) => {
            let items = elements.div_ceil(test.outputs[0].vector.lanes() as u64);
            format!("size: {elements} elements, in {items} work-items\n")
        }
        Form::Kernel(test) => {
            let mut text = String::new();
            for argument in &test.arguments {
                text += &format!("argument {}: {}\n", argument.name, argument.declared());
                if let Some(View { offset, pitches, .. }) = &argument.view {
                    text += &format!("  a view at offset {offset}, with pitches {pitches:?}\n");
                }
                if let Some(buffer) = argument.same_as {
                    text += &format!("  the same buffer as {}\n", test.arguments[buffer].name);
                }
            }
            text += &step_lines(test, &test.steps, "");
            match test.reference.as_ref().map(|reference| &reference.source) {
                Some(ReferenceSource::Kernel(kernel)) => {
                    text + "reference: " + &launch_line(&kernel.launch)
                }
                Some(ReferenceSource::Command(command)) => {
                    format!("{text}reference: {}\n", command.line())
                }
                None => text,
            }
        }
    }
}

/// A line for each step, after `indent`.
fn step_lines(test: &Kernel, steps: &[TestStep], indent: &str) -> String {
    let name = |buffer: &usize| &test.arguments[*buffer].name;
    let mut text = String::new();
    for step in steps {
        text += indent;
        text += &match step {
            TestStep::Launch(position) => launch_line(&test.launches[*position]),
            TestStep::Fill { buffer, element } => {
                let first = &test.arguments[*buffer].leaves[0];
                let value = first.scalar.decimal(first.scalar.read(element, first.offset));
                format!("fill {} with {value}\n", name(buffer))
            }
            TestStep::Copy { from, to } => format!("copy {} to {}\n", name(from), name(to)),
            TestStep::Group { steps, passes } => {
                let head = match passes {
                    Passes::Exactly(count) => format!("{count} times"),
                    Passes::Until { limit, .. } => {
                        format!("until its condition holds, at most {limit} times")
                    }
                };
                format!("{head}:\n{}", step_lines(test, steps, &format!("{indent}  ")))
            }
        };
    }
    text
}

fn launch_line(launch: &Launch) -> String {
    let mut line = match &launch.kernel {
        Some(name) => format!("launch {name}"),
        None => "launch".into(),
    };
    line += &format!(": global {:?}", launch.global);
    if let Some(local) = &launch.local {
        line += &format!(", local {local:?}");
    }
    if let Some(offset) = &launch.offset {
        line += &format!(", offset {offset:?}");
    }
    if launch.shared > 0 {
        line += &format!(", {} shared bytes", launch.shared);
    }
    if launch.repeat > 1 {
        line += &format!(", {} times", launch.repeat);
    }
    line + "\n"
}
