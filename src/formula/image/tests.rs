//! Reads of one small image, against values worked out by hand.

use super::{ImageRead, ReadKind};
use crate::formula::{Exact, Graph, Id, Inputs, Memory};
use crate::value::{Language, Sampler, TexelFormat, Texture};

/// A row of four floats, 10, 20, 40 and 80, read at `x`: the value, and its absolute limit if it has
/// one. `way` is taken wherever a device has a choice.
fn read(words: &str, x: f64, way: usize) -> (f64, Option<f64>) {
    let format = TexelFormat::parse("R FLOAT").unwrap();
    let mut graph = Graph::default();
    let read = ImageRead {
        name: "image",
        memory: &Memory { slot: 0, element: format.element(), shape: vec![4] },
        texture: Texture { format, axes: 1, layered: false, cube: false, levels: 0, sampler: None },
        sampler: Sampler::parse(words, Language::OpenCl).unwrap(),
        sampler_words: words,
        coordinates: vec![graph.real(x)],
        kind: ReadKind::Plain,
        embedded: false,
    };
    let colour = read.build(&mut graph, &mut |_| way);
    let texels = [10f32, 20.0, 40.0, 80.0];
    let inputs = Inputs { columns: &[], memory: &[bytemuck::cast_slice(&texels)] };
    let value = |id: Id| Exact::new(&graph, 0).value(id, inputs).unwrap().to_wide().to_f64();
    (value(colour.lanes[0]), colour.tolerance.abs.first().copied().map(value))
}

#[test]
fn each_addressing_mode_finds_its_texel_outside_the_image() {
    for (mode, before, after) in [
        ("clamp_to_edge", 10.0, 80.0),
        ("clamp", 0.0, 0.0),
        ("repeat", 40.0, 20.0),
        ("mirrored_repeat", 20.0, 40.0),
    ] {
        let words = format!("normalized nearest {mode}");
        assert_eq!(read(&words, -0.375, 0), (before, None), "{mode}");
        assert_eq!(read(&words, 1.375, 0), (after, None), "{mode}");
    }
}

#[test]
fn only_a_normalized_read_may_take_either_texel_at_an_edge() {
    assert_eq!([0, 1].map(|way| read("normalized nearest clamp", 0.5, way).0), [40.0, 20.0]);
    assert_eq!([0, 1].map(|way| read("unnormalized nearest clamp", 2.0, way).0), [40.0, 40.0]);
}

#[test]
fn a_blend_is_held_to_the_limit_of_the_cts() {
    let (value, limit) = read("unnormalized linear clamp", 1.75, 0);
    assert_eq!(value, 25.0);
    assert!((limit.unwrap() - 40.0 / 128.0).abs() < 1e-4, "{limit:?}");
}
