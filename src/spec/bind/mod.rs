//! Binding: resolves the keys of one case, for one device, into the types of `model`.
//!
//! It starts in `case`. All the other files add methods to the one `Binder`, each for some keys.

mod acceptance;
mod argument;
mod array;
mod binder;
mod case;
mod citation;
mod code;
mod constant;
mod contents;
mod coverage;
mod distinct;
mod expression;
mod features;
mod files;
mod image;
mod kernel;
mod launch;
mod names;
mod nmse;
mod parameter;
mod postcondition;
mod reference;
mod requirements;
mod second_name;
mod step;
mod step_flow;
mod texture;
mod ties;
mod tolerance;
mod types;
mod view;
mod written_image;

pub use features::MANDATORY_IN_2_0;
