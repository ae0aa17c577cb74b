//! The shipped specs fail only what the standard forbids or the CTS rejects. Each test here puts
//! code of its own in place of a built-in: what a conforming driver may do must pass, and a fault must fail.

use crate::harness::{Lab, root, shipped};

/// One case of a shipped spec, and the device that it runs on.
struct Case {
    id: &'static str,
    /// A fault of the stand-in loader, which makes the device declare something else.
    device: Option<&'static str>,
}

fn case(id: &'static str) -> Case {
    Case { id, device: None }
}

impl Case {
    fn flushing(self) -> Case {
        Case { device: Some("float-flushes"), ..self }
    }

    fn embedded(self) -> Case {
        Case { device: Some("embedded"), ..self }
    }

    /// The status of the case once `edit` has changed the lines of its test.
    fn status_after(&self, edit: impl Fn(&str) -> String) -> String {
        let mut parts = self.id.split('/');
        let file = parts.next().unwrap();
        let header = format!("test.{}]\n", parts.next().unwrap());
        // The other tests are left out, since every run lints its whole spec.
        let mut spec = String::new();
        let mut tags = "";
        for table in shipped(&format!("specs/{file}.toml")).split("\n[").skip(1) {
            if let Some(test) = table.strip_prefix(&header) {
                tags = if test.contains(r#""quality""#) { "--tag quality" } else { "" };
                spec += &format!("\n[{header}{}", edit(test));
            } else if !table.starts_with("test") {
                spec += &format!("\n[{table}");
            }
        }

        let mut lab = Lab::on("intel");
        lab.fault = self.device;
        lab.write(&format!("{file}.toml"), spec);
        let selection = format!("--filter '{}*' {tags} --count 20000", self.id);
        let ran = lab.call(&format!("run {file}.toml {selection} --format json"));
        ran.case(self.id)["status"].as_str().unwrap().to_string()
    }

    /// The status with `expr` as the expression. It may call `flushed(x, least)`.
    fn computed_by(&self, expr: &str) -> String {
        self.status_after(|test| {
            let flushed = "#define flushed(x, least) (fabs(x) < (least) ? 0 * (x) : (x))";
            let others: Vec<&str> =
                test.lines().filter(|line| !line.starts_with("expr ")).collect();
            format!("source = '{flushed}'\nexpr = '{expr}'\n{}", others.join("\n"))
        })
    }

    /// The status with `new` in place of `old` in the kernel.
    fn with_code(&self, old: &str, new: &str) -> String {
        self.status_after(|test| {
            assert!(test.contains(old), "no `{old}` in {test}");
            test.replace(old, new)
        })
    }
}

#[test]
fn every_shipped_test_names_its_rule() {
    let mut lacking = Vec::new();
    let pattern = root().join("specs/**/*.toml");
    let paths: Vec<_> = glob::glob(pattern.to_str().unwrap()).unwrap().flatten().collect();
    assert!(paths.len() > 20);
    for path in paths {
        let document: toml::Table = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        // The examples test kernels of their own, which no standard describes.
        let is_example = path.parent().unwrap().ends_with("examples");
        let keys: &[&str] = if is_example { &["rule"] } else { &["rule", "section"] };
        for (name, test) in document["test"].as_table().unwrap() {
            for key in keys {
                let shared = document.get("defaults").and_then(|defaults| defaults.get(key));
                if test.get(key).or(shared).is_none() {
                    lacking.push(format!("{}: {name} has no {key}", path.display()));
                }
            }
        }
    }
    assert_eq!(lacking, [""; 0]);
}

#[test]
fn the_fast_geometric_functions_may_lose_small_lanes_under_flushing() {
    let forms = [
        ("geometric/fast_length/float4", "length(flushed(p, LEAST))"),
        ("geometric/fast_distance/float4", "length(flushed(p - q, LEAST))"),
        (
            "geometric/fast_normalize/float4",
            "all(p == 0) ? p : flushed(p, LEAST) / length(flushed(p, LEAST))",
        ),
    ];
    for (id, form) in forms {
        let allowed = form.replace("LEAST", "0x1p-63f");
        assert_eq!(case(id).flushing().computed_by(&allowed), "pass", "{id}");
        assert_eq!(case(id).computed_by(&allowed), "fail", "{id}");
        assert_eq!(
            case(id).flushing().computed_by(&form.replace("LEAST", "0x1p-60f")),
            "fail",
            "{id}"
        );
    }
    let only_squares = "all(p == 0) ? p : p / length(flushed(p, 0x1p-63f))";
    assert_eq!(
        case("geometric/fast_normalize/float4").flushing().computed_by(only_squares),
        "pass"
    );
}

#[test]
fn distance_may_lose_a_subnormal_difference_under_flushing() {
    let distance = || case("geometric/distance/float2");
    let flushes = "length(flushed(p - q, FLT_MIN))";
    assert_eq!(distance().flushing().computed_by(flushes), "pass");
    assert_eq!(distance().computed_by(flushes), "fail");
    assert_eq!(distance().flushing().computed_by("length(flushed(p - q, 0x1p-120f))"), "fail");
}

#[test]
fn an_unfused_mad_may_flush_its_product() {
    let flushes = "fabs(a * b) < FLT_MIN && fabs(fma(a, b * 0x1p10f, 0.0f)) < 0x1p-116f ? 0.0f + c : fma(a, b, c)";
    assert_eq!(case("math/mad/float").flushing().computed_by(flushes), "pass");
    assert_eq!(case("math/mad/float").computed_by(flushes), "fail");
    let too_much = "fabs(a * b) < 0x1p-120f ? 0.0f + c : fma(a, b, c)";
    assert_eq!(case("math/mad/float").flushing().computed_by(too_much), "fail");
}

#[test]
fn a_conversion_may_flush_what_is_subnormal_before_rounding() {
    let convert = || case("conversions/convert/double,to=float,mode=rtp");
    let flushes = "convert_float_rtp(flushed(x, FLT_MIN))";
    assert_eq!(convert().flushing().computed_by(flushes), "pass");
    assert_eq!(convert().computed_by(flushes), "fail");
    assert_eq!(convert().flushing().computed_by("convert_float_rtp(flushed(x, 0x1p-125))"), "fail");
}

#[test]
fn a_half_store_may_flush_its_operand_but_only_the_embedded_profile_its_result() {
    let store = || case("vload/vstore_half/float,form=vstore_half,mode=rtp");
    let below = |least: &str| format!("STORE(fabs(in[i]) < {least} ? 0 * in[i] : in[i],");
    assert_eq!(store().flushing().with_code("STORE(in[i],", &below("FLT_MIN")), "pass");
    assert_eq!(store().with_code("STORE(in[i],", &below("FLT_MIN")), "fail");
    assert_eq!(store().flushing().with_code("STORE(in[i],", &below("0x1p-14f")), "fail");
    assert_eq!(store().embedded().with_code("STORE(in[i],", &below("0x1p-14f")), "pass");
    assert_eq!(store().embedded().with_code("STORE(in[i],", &below("0x1p-13f")), "fail");
}

#[test]
fn a_plain_half_store_rounds_to_zero_only_on_a_device_that_does() {
    let id = "vload/vstore_half/float,form=vstore_half,mode=default";
    let truncating = Case { id, device: Some("half-rounds-to-zero") };
    assert_eq!(truncating.with_code("STORE(", "vstore_half_rtz("), "pass");
    assert_eq!(truncating.with_code("STORE(", "vstore_half_rtp("), "fail");
    assert_eq!(case(id).with_code("STORE(", "vstore_half_rtz("), "fail");
}

#[test]
fn only_the_embedded_profile_may_flush_a_half_load() {
    let load = || case("vload/vload_half/float,form=vload_half");
    let last = "(half *)own + SKIP);";
    let below = |least: &str| format!("{last} if (fabs(out[4 * i]) < {least}) out[4 * i] *= 0;");
    assert_eq!(load().embedded().with_code(last, &below("0x1p-14f")), "pass");
    assert_eq!(load().with_code(last, &below("0x1p-14f")), "fail");
    assert_eq!(load().embedded().with_code(last, &below("0x1p-13f")), "fail");
}

#[test]
fn doubles_with_the_precision_of_a_float_fail_only_the_quality_tests() {
    let rough = |call: &str| format!("{call} * (1 - 0x1p-26)");
    let calls = [
        (
            "commonfns/smoothstep/double",
            "commonfns/smoothstep_quality/double",
            "smoothstep(edge0, edge1, x)",
        ),
        ("commonfns/mix/double", "commonfns/mix_quality/double", "mix(x, y, a)"),
        ("geometric/dot/double3", "geometric/dot_quality/double3", "dot(p, q)"),
        ("geometric/cross/double3", "geometric/cross_quality/double3", "cross(p, q)"),
    ];
    for (default, quality, call) in calls {
        assert_eq!(case(default).computed_by(&rough(call)), "pass", "{default}");
        assert_eq!(case(default).computed_by(&format!("{call} * 0.99")), "fail", "{default}");
        assert_eq!(case(quality).computed_by(call), "pass", "{quality}");
        assert_eq!(case(quality).computed_by(&rough(call)), "fail", "{quality}");
    }
}

#[test]
fn a_half_smoothstep_is_held_only_to_its_ends() {
    let straight = "(half)clamp(((float)x - edge0) / ((float)edge1 - edge0), 0.0f, 1.0f)";
    assert_eq!(case("commonfns/smoothstep/half").computed_by(straight), "pass");
    assert_eq!(case("commonfns/smoothstep_quality/half").computed_by(straight), "fail");
    assert_eq!(case("commonfns/smoothstep/half").computed_by(&format!("1 - {straight}")), "fail");
}

#[test]
fn lgamma_is_held_only_to_its_edge_cases_and_its_sign() {
    let rough = "lgamma(x) * 1.1f";
    assert_eq!(case("math/lgamma/float").computed_by(rough), "pass");
    assert_eq!(case("math/lgamma_quality/float").computed_by(rough), "fail");
    assert_eq!(case("math/lgamma/float").computed_by("lgamma(x) + 1e-6f"), "fail");

    let with_sign = |sign: &str| {
        let pole = "x <= 0 && x == rint(x)";
        format!("(value = lgamma_r(x, &sign) * 1.1f, sign = {pole} ? 0 : {sign}, x)")
    };
    let both = case("math/lgamma_r/float,space=private");
    assert_eq!(both.computed_by(&with_sign("sign")), "pass");
    assert_eq!(both.computed_by(&with_sign("1")), "fail");
}

#[test]
fn functions_with_no_limit_need_only_exist() {
    let ran = Lab::on("intel").call("list $ROOT/specs/math.toml $ROOT/specs/commonfns.toml");
    for absent in ["/native", "/mad/half", "/mad/double", "/mix/half"] {
        assert!(!ran.stdout.contains(absent), "{absent} runs by default");
    }
    assert_eq!(case("math/native/float,f=sin").computed_by("sin(x) * 1.1f"), "fail");
    assert_eq!(case("math/mad_quality/double").computed_by("fma(a, b, c) * (1 - 0x1p-26)"), "fail");
    assert_eq!(case("commonfns/mix_quality/half").computed_by("mix(x, y, a) * 0.9h"), "fail");

    let exists = case("overloads/native/float3");
    assert_eq!(exists.with_code("native_tan", "native_sin"), "pass");
    assert_eq!(exists.with_code("native_tan", "native_missing"), "build-error");
}

#[test]
fn a_build_log_may_have_any_words() {
    let refused = case("work_items/kernels_return_void");
    assert_eq!(
        refused.with_code("kernel int wrong(void)", r"#error no\nkernel int wrong()"),
        "pass"
    );
    assert_eq!(refused.with_code("int wrong(void) { return 1; }", "void right(void) {}"), "fail");
}

#[test]
fn a_filter_in_eight_bits_fails_only_the_quality_test() {
    let default = case(
        "images/sample/shape=2d,data=UNORM_INT8,order=RGBA,coordinates=normalized,address=repeat,filter=linear",
    );
    let quality = case(
        "images/sample_quality/shape=2d,data=UNORM_INT8,order=RGBA,coordinates=normalized,address=repeat",
    );
    let cut_to = |case: &Case, steps: &str| {
        case.status_after(|test| {
            let read = "at[i].${shape.at});";
            let cut = format!("{read} colour[i] = floor(colour[i] * {steps}) / {steps};");
            // One format and shape is much less to lint.
            let when = r#"when = 'order == "RGBA" && shape.name == "2d"'"#;
            format!("{when}\n{}", test.replace(read, &cut))
        })
    };
    assert_eq!(cut_to(&default, "0x1p8f"), "pass");
    assert_eq!(cut_to(&default, "0x1p6f"), "fail");
    assert_eq!(cut_to(&quality, "0x1p20f"), "pass");
    assert_eq!(cut_to(&quality, "0x1p8f"), "fail");
}

#[test]
fn ilogb_of_zero_and_nan_is_what_the_device_declares() {
    let zero = case("math/ilogb_zero/float");
    assert_eq!(zero.computed_by("ilogb(x) == FP_ILOGB0"), "pass");
    let other = "(x == 0 ? FP_ILOGB0 ^ 1 : ilogb(x)) == FP_ILOGB0";
    assert_eq!(zero.computed_by(other), "fail");

    let nan = case("math/ilogb_nan/float");
    assert_eq!(nan.computed_by("ilogb(x) == FP_ILOGBNAN"), "pass");
    assert_eq!(nan.computed_by("(isnan(x) ? ~FP_ILOGBNAN : ilogb(x)) == FP_ILOGBNAN"), "fail");
}

#[test]
fn functions_that_move_bits_may_not_change_a_nan() {
    let calls = [
        ("relational/select/float4,mask=signed", "select(a, b, c)"),
        ("relational/conditional/float4", "(c ? b : a)"),
        ("relational/bitselect/float4", "bitselect(a, b, c)"),
        ("relational/shuffle/float4,m=4", "shuffle(x, mask)"),
        ("relational/shuffle2/float4,m=4", "shuffle2(x, y, mask)"),
        ("conversions/as_type/int4,to=float", "as_float4(x)"),
    ];
    for (id, call) in calls {
        assert_eq!(case(id).computed_by(call), "pass", "{id}");
        let flips_a_nan = format!("as_float4(as_int4({call}) ^ (isnan({call}) & INT_MIN))");
        assert_eq!(case(id).computed_by(&flips_a_nan), "fail", "{id}");
    }
    let flips = |value: &str| format!("as_float4(as_int4({value}) ^ (isnan({value}) & 1))");
    let load = "vload${N}(i, in + 1)";
    assert_eq!(case("vload/vloadn/float4").with_code(load, load), "pass");
    assert_eq!(case("vload/vloadn/float4").with_code(load, &flips(load)), "fail");
    let store = format!("({}, i, out + 1)", flips("in[i]"));
    assert_eq!(case("vload/vstoren/float4").with_code("(in[i], i, out + 1)", &store), "fail");
}

#[test]
fn copysign_gives_a_nan_its_sign() {
    let status = |expr: &str| {
        let spec = shipped("specs/math.toml");
        let edited = spec.replace(r#"expr = "copysign(x, y)""#, &format!("expr = '{expr}'"));
        assert_ne!(edited, spec);
        let ran = Lab::with(&edited).run("--filter 't/copysign/float4*' --count 20000");
        ran.case("t/copysign/float4")["status"].clone()
    };
    assert_eq!(status("copysign(x, y)"), "pass");
    assert_eq!(status("isnan(x) ? x : copysign(x, y)"), "fail");
}
