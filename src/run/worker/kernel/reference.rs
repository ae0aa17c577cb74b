//! Gets the expected values of a case from its reference, once for all of its runs and threads.

use super::prepared::PreparedKernel;
use super::reference_command::run_command;
use super::reference_kernel::ReferenceDevices;
use crate::run::outcome::Outcome;
use crate::run::protocol::Phase;
use crate::run::worker::context::EarlyEnd;
use crate::spec::model::ReferenceSource;
use crate::verify::Location;
use std::sync::Arc;

pub(crate) struct ReferenceValues {
    /// The expected values of each argument that has them from the reference, and nothing for the others.
    pub by_argument: Vec<Vec<u8>>,
    /// What the reference was and where it ran, for the report.
    pub note: String,
}

impl PreparedKernel<'_> {
    /// Runs the test's reference, if it has one, and keeps its values.
    pub fn run_reference(&mut self, devices: &mut ReferenceDevices) -> Result<(), EarlyEnd> {
        let Some(reference) = &self.test.reference else { return Ok(()) };
        let link = self.context.link;
        link.begin(Phase::Reference, vec![self.case]);
        let computed = match &reference.source {
            ReferenceSource::Kernel(kernel) => devices.run_kernel(self, kernel),
            ReferenceSource::Command(command) => run_command(self, command),
        };
        let values = match computed {
            Ok(values) => Ok(values),
            // The parent blames the reference for this, since the phase is still the reference's.
            Err(EarlyEnd::Device(error)) => return Err(error.into()),
            Err(EarlyEnd::Outcome(outcome)) => {
                let key = || Location::new(&self.context.spec.source, &reference.span);
                Err(Outcome { location: Some(outcome.location.unwrap_or_else(key)), ..*outcome })
            }
        };
        link.begin(Phase::Run, vec![self.case]);
        self.from_reference = Some(Arc::new(values?));
        Ok(())
    }
}
