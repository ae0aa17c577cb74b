//! Binds what an image with `expect` must hold. The formula and its tolerance are about the colour
//! that the kernel writes, and the image has the code that such a colour may be converted to.

use super::acceptance::Wanted;
use super::argument::bind_indices;
use super::binder::Binder;
use super::image::stored_channels;
use super::keys::{self, Data, refuse};
use super::model::{Acceptance, Alternative, Argument, Outcome, Predicate};
use crate::formula::{Binding, Id, Node, Scope, Term};
use crate::value::{Channel, Encoding, Rounding, Scalar, TexelFormat};

/// The codes that one alternative of a colour may be stored as.
struct Codes {
    /// Those of the expected colour itself, the best first.
    plain: [Id; 3],
    /// The least and the greatest of any colour within the tolerance, if there is one.
    widened: Option<[Id; 2]>,
}

impl Binder<'_> {
    /// The image is in memory slot `after` once the kernel has run.
    pub(super) fn written_image(
        &mut self,
        keys: &keys::Argument,
        argument: &mut Argument,
        after: usize,
        test_has_floats: bool,
        outer: &Scope,
    ) -> Option<()> {
        let idle = ["check", "scratch", "expect_file"];
        refuse(
            &keys.written,
            &idle,
            "has no effect beside an image's `expect`",
            &mut self.problems,
        );
        let expect = keys.expect.as_ref()?;
        let Data::One(formula) = expect else {
            return self.fail(expect.span(), "expected a formula that gives a colour");
        };
        let texture = argument.image()?.texture;
        let format = texture.format;
        let colour = texture.colour();
        let mut scope = Scope::inside(outer);
        bind_indices(&mut scope, &argument.shape);
        let condition = keys.r#where.as_ref().and_then(|formula| self.condition(formula, &scope));
        let defined = condition.map(|term| self.in_all_lanes(&term));
        scope.bind_unless_taken("lane", Binding::Lanes(colour.lanes()));
        let wanted = Wanted {
            scalars: vec![colour.scalar; colour.lanes()],
            vector: false,
            tolerance: keys.tolerance.as_ref(),
            test_has_floats,
            defined: defined.map(Term::scalar),
        };
        let lanes = self.expect(formula, &wanted, &scope)?;

        let unjudged =
            || if format.is_packed() { Outcome::Written { defined } } else { Outcome::Anything };
        argument.outcomes = argument.leaves.iter().map(|_| unjudged()).collect();
        for (lane, channel) in stored_channels(format, colour.lanes()) {
            let wanted = &lanes[lane];
            if channel.packed.is_some() {
                let holds =
                    self.packed_channel(wanted, channel, format, argument.elements(), after);
                argument.predicates.push(Predicate { holds, defined, span: wanted.span.clone() });
            } else {
                argument.outcomes[channel.leaf] =
                    Outcome::Equal(self.plain_channel(wanted, channel, format));
            }
        }
        Some(())
    }

    fn codes_of(
        &mut self,
        colour: &Alternative,
        scalar: Scalar,
        channel: Channel,
        format: TexelFormat,
    ) -> Codes {
        let plain = self.graph.encoded(colour.value, channel, format);
        let Some(mut reach) = self.reach(colour, scalar) else {
            return Codes { plain, widened: None };
        };
        if !scalar.is_float() {
            let capped = self.graph.with_real("fmin", reach, f64::from(u32::MAX));
            reach = self.graph.integral(capped, Rounding::Down);
        }
        let ends =
            [("-", "min", "fmin"), ("+", "max", "fmax")].map(|(sign, of_integers, of_reals)| {
                let end = self.graph.call(sign, &[colour.value, reach]);
                let [_, one, other] = self.graph.encoded(end, channel, format);
                self.graph.call(
                    if self.graph.is_real(one) { of_reals } else { of_integers },
                    &[one, other],
                )
            });
        Codes { plain, widened: Some(ends) }
    }

    /// A channel that has a scalar of its own.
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
            let codes = self.codes_of(alternative, colour.scalar, channel, format);
            let mut found = codes.plain.map(Alternative::exactly).to_vec();
            found.extend(
                codes
                    .widened
                    .map(|ends| self.all_between(codes.plain[0], ends))
                    .unwrap_or_default(),
            );
            for alternative in found {
                if !stored.alternatives.contains(&alternative) {
                    stored.alternatives.push(alternative);
                }
            }
        }
        stored
    }

    /// Alternatives that together pass the codes from `least` to `greatest`, and no others.
    fn all_between(&mut self, best: Id, [least, greatest]: [Id; 2]) -> Vec<Alternative> {
        // One reaches from each end to the best code, or to the code before it. The best has its own.
        let mut found = Vec::new();
        for (end, inward) in [(least, "+"), (greatest, "-")] {
            let distance =
                self.graph.call("-", &if inward == "+" { [best, end] } else { [end, best] });
            let half = if self.graph.is_real(distance) {
                self.graph.with_real("*", distance, 0.5)
            } else {
                self.graph.with_int(">>", distance, 1)
            };
            let middle = self.graph.call(inward, &[end, half]);
            let abs = Some(self.graph.to_real(half));
            found.push(Alternative { abs, ..Alternative::exactly(middle) });
        }
        found
    }

    /// The condition on a channel that shares its scalar with the others.
    fn packed_channel(
        &mut self,
        colour: &Acceptance,
        channel: Channel,
        format: TexelFormat,
        texels: usize,
        after: usize,
    ) -> Id {
        let scalar = format.scalar();
        let index = self.graph.add(Node::Row { rows: texels as u64 });
        let stored = self.graph.add(Node::Load {
            slot: after,
            scalar,
            index,
            stride: scalar.size(),
            offset: 0,
        });
        let code = self.graph.channel_code(stored, channel);
        let always = self.graph.int(1);
        let never = self.graph.int(0);
        let mut holds = never;
        for alternative in &colour.alternatives {
            let codes = self.codes_of(alternative, colour.scalar, channel, format);
            let [least, greatest] = codes.widened.unwrap_or([codes.plain[1], codes.plain[2]]);
            let [above, below] =
                [[least, code], [code, greatest]].map(|pair| self.graph.call("<=", &pair));
            let between = self.graph.select(above, below, never);
            holds = self.graph.select(holds, always, between);
        }
        holds
    }
}
