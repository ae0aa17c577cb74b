//! All integration tests, in one binary so that they link once.

mod formulas;
mod oracle;
mod references;
mod values;
