//! The reference sampler against reads worked out by hand, and against kernels with planted faults.

use crate::harness::Lab;

/// The kernel only copies `claim`, so these judge the reference and not a driver.
#[test]
fn the_reference_gives_what_the_standards_equations_do() {
    // The image has the rows 10 20 30 40 and 50 60 70 80.
    let worked = [
        ("clamp_to_edge", "1.9, 0.0", 20.0, 30.0),
        ("clamp_to_edge", "2.0, 1.0", 70.0, 60.0),
        ("clamp_to_edge", "-5.0, 9.0", 50.0, 0.0),
        ("clamp", "-0.1, 0.0", 0.0, 10.0),
        ("clamp", "4.0, 0.0", 0.0, 40.0),
        ("linear clamp_to_edge strict", "1.0, 0.5", 15.0, 15.2),
        ("linear clamp_to_edge strict", "1.75, 1.25", 52.5, 52.8),
        // The CTS allows 2^-7 of the largest of the four texels, which is 70 here.
        ("linear clamp_to_edge", "1.75, 1.25", 53.04, 53.06),
        ("linear clamp_to_edge", "0.0, 0.0", 10.0, 2.5),
        ("linear clamp", "0.0, 0.0", 2.5, 10.0),
        ("linear clamp_to_edge bits=20", "1.0, 0.5", 15.0, 15.01),
        ("normalized repeat", "1.3, -0.25", 60.0, 70.0),
        ("normalized mirrored_repeat", "1.3, -0.25", 30.0, 60.0),
        ("normalized linear repeat", "0.0, 0.25", 25.0, 10.0),
        ("normalized linear mirrored_repeat", "0.0, 0.25", 10.0, 25.0),
        // At a texel's edge, either neighbour.
        ("normalized clamp_to_edge", "0.5, 0.25", 20.0, 25.0),
        ("normalized clamp_to_edge", "0.5, 0.25", 30.0, 40.0),
        // The CTS lets a normalized coordinate be a tenth of a texel off.
        ("normalized clamp_to_edge", "0.52, 0.25", 20.0, 40.0),
        ("normalized clamp_to_edge", "0.53, 0.25", 30.0, 20.0),
        ("normalized clamp_to_edge strict", "0.52, 0.25", 30.0, 20.0),
        ("normalized none", "0.0, 0.99", 50.0, 10.0),
    ];
    let test = |name: String, sampler: &str, at: &str, claim: f64| {
        format!(
            r#"[test.{name}]
            source = "kernel void k(read_only image2d_t image, float claim, global float4 *out) {{ *out = (float4)(claim, 0, 0, 1); }}"
            global = 1
            args.image = {{ type = "image2d_t[2][4]", format = "R FLOAT", value = "10 * i + 10" }}
            args.claim = {{ type = "float", value = {claim:?} }}
            args.out = {{ type = "float4[1]", expect = 'read_image(image, "{sampler}", [{at}])' }}
            "#
        )
    };
    let both = |(n, (sampler, at, right, wrong)): (usize, (&str, &str, f64, f64))| {
        test(format!("pass_{n}"), sampler, at, right)
            + &test(format!("fail_{n}"), sampler, at, wrong)
    };
    Lab::with(&worked.into_iter().enumerate().map(both).collect::<String>())
        .run("")
        .assert_statuses_as_named();
}

#[test]
fn planted_faults_in_reads_fail() {
    let faults = [
        ("pass_right", "normalized linear mirrored_repeat", "read_imagef(image, sampler, p)"),
        ("pass_right_border", "normalized clamp", "read_imagef(image, sampler, p)"),
        (
            "fail_half_a_texel",
            "normalized repeat",
            "read_imagef(image, sampler, p + (float4)(0.5f / 13, 0, 0, 0))",
        ),
        (
            "fail_half_a_texel_filtered",
            "normalized linear repeat",
            "read_imagef(image, sampler, p + (float4)(0, 0.5f / 7, 0, 0))",
        ),
        ("fail_wrap_for_mirror", "normalized mirrored_repeat", "read_imagef(image, wrap, p)"),
        (
            "fail_border_alpha",
            "normalized clamp",
            "p.x < -0.1f ? (float4)(0, 0, 0, 1) : read_imagef(image, sampler, p)",
        ),
        ("fail_swapped_channels", "normalized repeat", "read_imagef(image, sampler, p).zyxw"),
        ("fail_two_percent", "normalized linear repeat", "read_imagef(image, sampler, p) * 1.02f"),
        (
            "fail_layer",
            "normalized repeat",
            "read_imagef(image, sampler, (float4)(p.xy, floor(p.z), 0))",
        ),
    ];
    let test = |(name, sampler, read): (&str, &str, &str)| {
        format!(
            r#"[test.{name}]
            matrix.data = ["UNORM_INT8", "HALF_FLOAT", "FLOAT"]
            source = """
            constant sampler_t wrap = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
            kernel void k(read_only image2d_array_t image, sampler_t sampler, global const float4 *at, global float4 *out) {{
                float4 p = at[get_global_id(0)];
                out[get_global_id(0)] = {read};
            }}"""
            global = 1000
            args.image = {{ type = "image2d_array_t[3][7][13]", format = "RGBA ${{data}}", value = "(4 * i + lane) * 97 % 251 / 250.0" }}
            args.sampler = {{ type = "sampler_t", sampler = "{sampler}" }}
            args.at = {{ type = "float4[1000]", range = [-3, 3] }}
            args.out = {{ type = "float4[1000]", expect = "read_image(image, sampler, at[i])" }}
            "#
        )
    };
    let ran = Lab::with(&faults.map(test).concat()).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_two_percent/data=FLOAT", "with weight");
    assert!(
        !ran.stdout.contains(r#""name":"image""#) && !ran.stdout.contains(r#""name": "image""#)
    );
}

#[test]
fn planted_faults_in_writes_fail() {
    let faults = [
        ("pass_right", "write_imagef(image, x, in[x])"),
        ("fail_truncates", "write_imagef(image, x, floor(in[x] * 31) / 31)"),
        ("fail_does_not_saturate", "write_imagef(image, x, in[x] - floor(in[x]))"),
        ("fail_swapped_channels", "write_imagef(image, x, in[x].zyxw)"),
        ("fail_last_texel_unwritten", "if (x < 99) write_imagef(image, x, in[x])"),
    ];
    let test = |(name, write): (&str, &str)| {
        format!(
            r#"[test.{name}]
            matrix.format = ["RGBA UNORM_INT8", "BGRA UNORM_INT8", "RGBA SNORM_INT16", "RGBA HALF_FLOAT"]
            source = "kernel void k(global const float4 *in, write_only image1d_t image) {{ int x = get_global_id(0); {write}; }}"
            global = 100
            args.in = {{ type = "float4[100]", range = [-2, 2] }}
            args.image = {{ type = "image1d_t[100]", format = "${{format}}", expect = "in[i]" }}
            "#
        )
    };
    Lab::with(&faults.map(test).concat()).run("").assert_statuses_as_named();
}

#[test]
fn a_signed_write_saturates_to_either_code_for_minus_one() {
    Lab::with(r#"
        [defaults]
        matrix.data = [{ name = "SNORM_INT8", one = 127 }, { name = "SNORM_INT16", one = 32767 }]
        source = "kernel void k(write_only image1d_t image) { write_imagef(image, 0, (float4)(${code}.0f / ${data.one})); }"
        global = 1
        args.image = { type = "image1d_t[1]", format = "RGBA ${data.name}", expect = "colour" }
        let.colour = -1.5
        [test]
        pass_as_the_cts = { let.code = "-data.one" }
        pass_as_the_standard = { let.code = "-2 * data.one" }
        fail_one_code_short = { let.code = "1 - data.one" }
        fail_one_code_past_minus_one = { let.code = "-2 * data.one", let.colour = -1 }
    "#).run("").assert_statuses_as_named();
}

#[test]
fn the_embedded_profile_converts_a_code_within_two_ulp() {
    // 70 / 255 is 0.55 ulp above 0x1.191918p-2, so the float below that is 1.55 ulp off.
    let spec = |two_ulp: &str| {
        format!(
            r#"
            [defaults]
            source = "kernel void k(read_only image1d_t image, global float4 *out) {{ *out = as_float(as_int(0x1.191918p-2f) + ${{steps}}); }}"
            global = 1
            args.image = {{ type = "image1d_t[1]", format = "RGBA UNORM_INT8", value = "70 / 255.0" }}
            args.out = {{ type = "float4[1]", expect = "read_image(image, 0)" }}
            [test]
            pass_nearest = {{ let.steps = 1 }}
            {two_ulp}_between_the_limits = {{ let.steps = -1 }}
            fail_beyond_both = {{ let.steps = 3 }}
            "#
        )
    };
    Lab::with(&spec("fail")).run("").assert_statuses_as_named();
    Lab::with(&spec("pass")).faulty("embedded").run("").assert_statuses_as_named();
}

#[test]
fn texels_come_from_a_png() {
    let lab = Lab::with(
        r#"[test.pass_png]
        source = "kernel void k(read_only image2d_t image, global float4 *out) { out[get_global_id(0)] = read_imagef(image, (int2)(get_global_id(0), 0)); }"
        global = 2
        args.image = { type = "image2d_t[1][2]", format = "BGRA UNORM_INT8", file = "two.png" }
        args.out = { type = "float4[2]", expect = [1, 0, 0, 1, 0, 1, 1, 1] }"#,
    );
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[255, 0, 0, 0, 255, 255]).unwrap();
    lab.write("two.png", file);
    lab.run("").assert_statuses_as_named();
}
