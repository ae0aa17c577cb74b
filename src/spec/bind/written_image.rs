//! Binds what an image with `expect` must hold. The formula and its tolerance are about the colour
//! that the kernel writes, and the image has the code that such a colour may be converted to.

use super::acceptance::OutputLanes;
use super::binder::Binder;
use super::image::stored_channels;
use super::names::{with_indices, with_lanes};
use crate::formula::{Id, Node, Scope, Term, WrittenCodes};
use crate::spec::file::keys::{ArgumentKeys, Data};
use crate::spec::model::{Acceptance, Alternative, Argument, Postcondition, Predicate};
use crate::value::{Channel, Encoding, Rounding, Scalar, TexelFormat};

/// The codes from one to another, both included.
#[derive(Clone, Copy)]
struct CodeRange {
    least: Id,
    greatest: Id,
}

/// The codes that one alternative of a colour may be stored as.
struct AllowedCodes {
    /// The code nearest to the expected colour.
    best: Id,
    /// What the conversion of that very colour may give.
    converted: CodeRange,
    /// The same for any colour within the tolerance, if there is one.
    widened: Option<CodeRange>,
}

impl Binder<'_> {
    /// Gives an image its postconditions. It is in memory at `slot` once the kernel has run.
    pub(super) fn add_written_image(
        &mut self,
        keys: &ArgumentKeys,
        expect: &Data,
        argument: &mut Argument,
        slot: usize,
        outer: &Scope,
    ) -> Option<()> {
        let why = "has no effect beside an image's `expect`";
        self.refuse(&keys.written, &["check", "scratch", "expect_file"], why);
        let formula = self.colour_formula(expect)?;
        let texture = argument.image().expect("the argument is an image").texture;
        let format = texture.format;
        let colour = texture.colour();
        let scope = with_indices(outer, &argument.shape);
        let defined = keys.r#where.as_ref().and_then(|formula| self.holds(formula, &scope));
        let output = OutputLanes {
            scalars: vec![colour.scalar; colour.lanes()],
            is_vector: false,
            written: None,
            tolerance: keys.own_tolerance(),
            defined: defined.map(Term::scalar),
        };
        let colours = self.expect(formula, &output, &with_lanes(&scope, colour.lanes()))?;

        // A packed leaf is judged by a predicate for each channel, and a leaf with no channel is padding.
        argument.outcomes.resize_with(argument.leaves.len(), || {
            if format.is_packed() {
                Postcondition::Written { defined }
            } else {
                Postcondition::Anything
            }
        });
        for (lane, channel) in stored_channels(format, colour.lanes()) {
            let colour = &colours[lane];
            if channel.packed.is_some() {
                let code = self.stored_code(channel, format, argument.elements(), slot);
                let holds = self.is_allowed(code, colour, channel, format);
                argument.predicates.push(Predicate { holds, defined, span: colour.span.clone() });
            } else {
                let stored = self.plain_channel(colour, channel, format);
                argument.outcomes[channel.leaf] = Postcondition::Equal(stored);
            }
        }
        Some(())
    }

    fn allowed_codes(
        &mut self,
        colour: &Alternative,
        scalar: Scalar,
        channel: Channel,
        format: TexelFormat,
    ) -> AllowedCodes {
        let WrittenCodes { best, least, greatest } =
            self.graph.encoded(colour.value, channel, format);
        let converted = CodeRange { least, greatest };
        let Some(mut reach) = self.reach(colour, scalar) else {
            return AllowedCodes { best, converted, widened: None };
        };
        if !scalar.is_float() {
            let capped = self.graph.build(reach.min(f64::from(u32::MAX)));
            reach = self.graph.integral(capped, Rounding::Down);
        }
        let lowest = self.graph.build(colour.value - reach);
        let codes = self.graph.encoded(lowest, channel, format);
        let least = self.graph.build(codes.least.min(codes.greatest));
        let highest = self.graph.build(colour.value + reach);
        let codes = self.graph.encoded(highest, channel, format);
        let greatest = self.graph.build(codes.least.max(codes.greatest));
        AllowedCodes { best, converted, widened: Some(CodeRange { least, greatest }) }
    }

    /// What must be stored for a channel that has a scalar of its own.
    fn plain_channel(
        &mut self,
        colour: &Acceptance,
        channel: Channel,
        format: TexelFormat,
    ) -> Acceptance {
        let mut stored = Acceptance { scalar: format.scalar(), ..colour.clone() };
        // Any device may flush the subnormals that it writes to an image.
        stored.flushing.result = format.encoding() == Encoding::Float;
        if format.scalar() == Scalar::Float {
            return stored;
        }
        stored.derived = false;
        stored.alternatives.clear();
        for alternative in &colour.alternatives {
            let AllowedCodes { best, converted, widened } =
                self.allowed_codes(alternative, colour.scalar, channel, format);
            for code in [best, converted.least, converted.greatest] {
                stored.allow(Alternative::exactly(code));
            }
            // One more reaches from each end to the best code, or to the code next to it.
            if let Some(CodeRange { least, greatest }) = widened {
                let radius = self.half_the_distance(least, best);
                let middle = self.graph.build(least + radius);
                stored.allow(self.within(radius, middle));
                let radius = self.half_the_distance(best, greatest);
                let middle = self.graph.build(greatest - radius);
                stored.allow(self.within(radius, middle));
            }
        }
        stored
    }

    /// For integers it is rounded down.
    fn half_the_distance(&mut self, from: Id, to: Id) -> Id {
        let distance = self.graph.build(to - from);
        let half = if self.graph.is_real(distance) { distance * 0.5 } else { distance >> 1 };
        self.graph.build(half)
    }

    fn within(&mut self, radius: Id, middle: Id) -> Alternative {
        Alternative { abs: Some(self.graph.to_real(radius)), ..Alternative::exactly(middle) }
    }

    /// The code of a packed channel, in texel `i` of the image at `slot`.
    fn stored_code(
        &mut self,
        channel: Channel,
        format: TexelFormat,
        texels: usize,
        slot: usize,
    ) -> Id {
        let scalar = format.scalar();
        let index = self.graph.add(Node::Row { rows: texels as u64 });
        let texel =
            self.graph.add(Node::Load { slot, scalar, index, stride: scalar.size(), offset: 0 });
        self.graph.channel_code(texel, channel)
    }

    /// The condition that some alternative of `colour` may be stored as `code`.
    fn is_allowed(
        &mut self,
        code: Id,
        colour: &Acceptance,
        channel: Channel,
        format: TexelFormat,
    ) -> Id {
        let mut holds = self.graph.int(0);
        for alternative in &colour.alternatives {
            let codes = self.allowed_codes(alternative, colour.scalar, channel, format);
            let CodeRange { least, greatest } = codes.widened.unwrap_or(codes.converted);
            let is_between = least.at_most(code).select(code.at_most(greatest), 0);
            holds = self.graph.build(holds.select(1, is_between));
        }
        holds
    }
}
