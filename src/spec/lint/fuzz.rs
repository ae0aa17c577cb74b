//! Damaged formulas, types and specs give a result or a message, and never a panic.
//! `OCL_SPEC_FUZZ_ROUNDS` asks for a longer run.

use crate::spec::{Source, Suite};
use crate::value::oracle::Random;
use std::path::Path;

const PIECES: &str = "( ) [ ] { } ${ , . .. : ? - ! ~ << >> % / * & == \\ \" ' # \n é 0 1 3 -1 1e999 0x 0x1p9999 4294967295 \
    9223372036854775807 18446744073709551616 nan inf i lane T Tn float3 long16 half local const NULL repeat random \
    buffer image sampler tolerance ulp either( sum(k read_image( levels tex3D image2d_t [test] [config] /*! !*/";

/// `text` with a few parts cut, doubled or replaced.
fn damaged(text: &str, random: &mut Random) -> String {
    let pieces: Vec<&str> = PIECES.split(' ').collect();
    let mut text = text.to_string();
    for _ in 0..1 + random.bits() % 3 {
        let start = text.floor_char_boundary(random.bits() as usize % (text.len() + 1));
        let word = text[start..].find(|c: char| !c.is_alphanumeric()).unwrap_or(0);
        let end = text.ceil_char_boundary(start + [0, 1, word, 12][random.bits() as usize % 4]);
        let new = match random.bits() % 5 {
            0 => String::new(),
            1 => text[start..end].repeat(1 + random.bits() as usize % 300),
            _ => pieces[random.bits() as usize % pieces.len()].into(),
        };
        text.replace_range(start..end, &new);
    }
    text
}

/// Some of the inputs must be accepted and some refused, or the damage reaches too little.
pub fn fuzz(seeds: &[&str], accepts: impl Fn(&str) -> bool + std::panic::RefUnwindSafe + Sync) {
    let rounds =
        std::env::var("OCL_SPEC_FUZZ_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let mut random = Random(rounds as u64);
    let inputs = seeds.iter().cycle().take(rounds).map(|seed| damaged(seed, &mut random));
    let survives = |input: &String| {
        std::panic::catch_unwind(|| accepts(input)).unwrap_or_else(|_| panic!("on {input:?}"))
    };
    let with_room =
        rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(crate::run::STACK_BYTES);
    let accepted = with_room.build().unwrap().install(|| inputs.filter(survives).count());
    assert!(accepted > 0 && accepted < rounds, "{accepted} of {rounds} were accepted");
}

fn lints(spec: String) -> bool {
    Suite::new(vec![Source::new(Path::new("t.toml"), spec)]).is_ok()
}

fn kernel_test(language: &str, argument: &str, expect: &str) -> String {
    let image = if argument.contains("image") || argument.contains("tex") {
        ", format = 'RG FLOAT'"
    } else {
        ""
    };
    let levels =
        if argument.contains("tex") { ", levels = 2, sampler = 'normalized linear'" } else { "" };
    let [argument, expect] = [argument, expect].map(toml::Value::from);
    format!(
        "struct.S.fields = {{ a = 'int', b = 'float3[2]' }}\n[test.t]\nlanguage = '{language}'\ntypes = 'float'\nsource = ''\n\
         global = 1\nargs.x = {{ type = {argument}{image}{levels} }}\nargs.out = {{ type = 'float2[4]', expect = {expect} }}"
    )
}

#[test]
fn formulas() {
    let seeds = [
        "x[i] < 0.5 ? either(sin(x[i][1].x), -0x1p-3) : sum(k in 0..4, x[k].y * [1, 2][lane])",
        "convert_uchar_sat_rte(as_float(1 << 20) / ${sizeof(S)}) + nextafter(T(pi), inf) * (7 % 3 ^ ~i)",
        "float2(length(x[i % 2].yx), pown(erfcinv(0.25), 3) + j0(40.0)) + get_global_id(0)",
    ];
    fuzz(&seeds, |formula| lints(kernel_test("opencl", "float2[2][2]", formula)));
    let fetches = [
        "read_image_grad(x, [i, 1, 2, 0.5], 0.25, [1, 0, 0])",
        "read_image_lod(x, float4(i), i * 0.5)",
        "gather_image(x, 0.5, 1).xy",
    ];
    fuzz(&fetches, |formula| {
        ["texCubemapLayered[2][6][4][4]", "tex2D[4][4]"]
            .iter()
            .any(|kind| lints(kernel_test("cuda", kind, formula)))
    });
}

#[test]
fn types() {
    let seeds = [
        "const global unsigned(Tn)[2 * 3][N]",
        "local S[4]",
        "read_only image2d_array_t[2][3][4]",
        "${wider(T)}3",
    ];
    fuzz(&seeds, |declared| lints(kernel_test("opencl", declared, "1")));
    fuzz(&["texCubemap[6][8][8]", "tex1DLayered[3][16]", "float3[2]"], |declared| {
        lints(kernel_test("cuda", declared, "1"))
    });
}

#[test]
fn whole_specs() {
    let specs = [
        include_str!("../../../specs/classes.toml"),
        include_str!("../../../specs/work_items.toml"),
        include_str!("../../../specs/examples/histogram.toml"),
    ];
    fuzz(&specs, |spec| lints(spec.into()));
}
