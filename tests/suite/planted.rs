//! Expression tests with faults planted in them: each must fail, and what is right must pass.

use crate::harness::{Lab, shipped};

#[test]
fn no_false_pass() {
    let ran = Lab::with(r#"
        [defaults]
        types = ["half", "float", "double"]
        widths = [1, 3, 16]
        args = { x = "Tn" }
        expect = "fabs(x)"
        [test]
        pass_right = { expr = "fabs(x)" }
        fail_at_minus_zero = { expr = "x < 0 ? -x : x" }
        fail_at_one_value = { expr = "x == (T)-0.5f ? x : fabs(x)" }
        fail_nan_for_a_number = { expr = "x == 1 ? (Tn)NAN : fabs(x)", tolerance = { abs = 1e30 } }
        fail_number_for_nan = { expr = "x != x ? (Tn)0 : fabs(x)", tolerance = { rel = 1e30 } }
        fail_infinity_for_a_number = { expr = "x == 1 ? (Tn)INFINITY : fabs(x)", tolerance = { ulp = 1000 } }
        fail_number_for_infinity = { expr = "fmin(fabs(x), (T)1)", where = "fabs(x) <= 1 || isinf(x)", tolerance = { abs = 1e30 } }
        pass_zeros_are_equal = { expr = "x < 0 ? -x : x", tolerance = { ulp = 0 } }
        fail_zeros_differ = { expr = "x < 0 ? -x : x", types = "float", tolerance = { ulp = 2, signed_zero = true } }
        pass_infinity_within_tolerance = { expr = "x == FLT_MAX ? (Tn)INFINITY : fabs(x)", types = "float", tolerance = { ulp = 1 } }
        fail_infinity_beyond_tolerance = { expr = "x == FLT_MAX ? (Tn)INFINITY : fabs(x)", types = "float", tolerance = { ulp = 0.9 } }
        fail_subnormal_flushed = { expr = "fabs(x) < FLT_MIN ? (Tn)0 : fabs(x)", types = "float" }
        pass_flush_is_allowed = { expr = "fabs(x) < FLT_MIN ? (Tn)0 : fabs(x)", types = "float", options = "-cl-denorms-are-zero" }
        pass_either = { expr = "-x", expect = "either(x, -x)" }
        fail_neither = { expr = "x + x", expect = "either(x, -x)" }
        error_nothing_meets_where = { expr = "x", where = "x != x && x == 1" }
        error_formula_divides_by_zero = { expr = "x", types = "int", expect = "x / x * x" }
        pass_strict_where = { expr = "fabs(x)", where = "x > 1234.5 && x < 1234.6", types = "float" }
        fail_inside_strict_where = { expr = "x > 1234.53f && x < 1234.57f ? -x : x", where = "x > 1234.5 && x < 1234.6", types = "float" }
        pass_all_64_bits = { expr = "x * x", types = "ulong", expect = "x * x" }
        fail_top_bit = { expr = "x << 1 >> 1", types = "ulong", expect = "x" }
        build-error_typo = { expr = "fabz(x)", types = "float" }

        # Whatever the buffer held before, and even where that is the expected value.
        [test.fail_never_written]
        types = ["uchar", "int"]
        expr = "x + (T)0 * y"
        expect = "x"
        matrix.byte = [0, 0xdb, 0x5a]
        args.x = "Tn"
        args.y = { type = "global Tn", expect = "T(byte * 0x01010101)" }

        [test.fail_changes_its_input]
        types = "int"
        expr = "(((global uchar *)ocl_spec_in)[500] = 1, x)"
        expect = "x"

        [test.fail_writes_before_its_results]
        types = "int"
        expr = "(ocl_spec_out[511] = 1, x)"
        expect = "x"
    "#).run("");
    ran.assert_statuses_as_named();
    assert_eq!(ran.code, 1);
    ran.assert_says("t/fail_never_written/uchar3,byte=219", "never written");
    assert_eq!(ran.case("t/fail_never_written/int,byte=219")["mismatches"], 131072);
    assert_eq!(ran.case("t/pass_strict_where/float3")["checked"], 131072);
    ran.assert_says("t/build-error_typo/float", "t.toml:29");
}

#[test]
fn the_limit_is_exact() {
    // Away from a power of two, adding to the bits moves a value by that many ulp.
    Lab::with(r#"
        [defaults]
        types = ["half", "float", "double"]
        widths = [1, 4]
        args = { x = { type = "Tn", range = [1.25, 1.75] } }
        expect = "x"
        expr = "as_${Tn}(as_${signed(Tn)}(as_${signed(Tn)}(x) + (${signed(T)})3))"
        [test]
        pass_at_the_limit = { tolerance.ulp = 3, when = "N > 1 || T != half" }
        fail_one_past = { tolerance.ulp = 2, when = "N > 1 || T != half" }
        fail_just_past = { tolerance.ulp = 2.9999999999, when = "N > 1 || T != half" }
        # The reference is off by less than a double can show.
        pass_finer_than_double = { expect = "x + 0x1p-80", tolerance.ulp = 3, types = "double" }
        fail_finer_than_double = { expect = "x - 0x1p-80", tolerance.ulp = 3, types = "double" }
        # Rounded through a double, this sum would tie and go down.
        fail_double_rounding = { expr = "x", expect = "x + 0x1p-24 + 0x1p-80", types = "float", args.x = { type = "Tn", value = 1 } }
    "#).run("--count 2000").assert_statuses_as_named();
}

#[test]
fn each_combination_of_hard_values_visits_each_lane() {
    Lab::with(r#"
        [test.fail_in_one_lane]
        types = "float"
        widths = [3, 16]
        matrix = { k = ["0", "2", "f"], scalar = ["Tn", "T"] }
        when = "N == 16 || k != 'f'"
        expr = "(x.s${k} = isnan(x.s${k}) && as_int(((Tn)y).s${k}) == 1 && z.s${k} == -FLT_MAX ? 0 : x.s${k}, x)"
        args = { x = "Tn", y = "${scalar}", z = "Tn" }
        expect = "x"
    "#).run("").assert_statuses_as_named();
}

/// Runs a shipped spec with each fault as a macro in place of the built-in, and expects it caught.
fn assert_caught(spec: &str, faults: &[(&str, &str, &str)]) {
    let mut document: toml::Table = shipped(spec).parse().unwrap();
    let mut planted = toml::Table::new();
    for (position, (name, parameters, wrong)) in faults.iter().enumerate() {
        let function = name.trim_end_matches("_scalar");
        // The Intel runtime's own `step` is wrong.
        let right = if function == "step" {
            "x < edge ? 0 : 1".into()
        } else {
            format!("{function}({parameters})")
        };
        for (status, body) in [("fail", wrong.to_string()), ("pass", right)] {
            let mut test = document["test"][name].as_table().unwrap().clone();
            let source = format!(
                "Tn planted({}) {{ return {body}; }}",
                parameters.split(", ").map(|p| format!("Tn {p}")).collect::<Vec<_>>().join(", ")
            );
            test.extend([
                ("source".into(), source.into()),
                ("types".into(), "float".into()),
                ("widths".into(), 1.into()),
            ]);
            test.insert("expr".into(), format!("planted({parameters})").into());
            test.entry("expect").or_insert(format!("{function}(x)").into());
            let tolerance =
                document["defaults"]["tolerance"].to_string().replace("${test}", function);
            test.entry("tolerance").or_insert(tolerance.parse::<toml::Value>().unwrap());
            planted.insert(format!("{status}_{position}_{name}"), test.into());
        }
    }
    document["test"] = planted.into();
    Lab::with(&document.to_string()).run("").assert_statuses_as_named();
}

#[test]
fn commonfns_catches_faults_at_the_edges() {
    assert_caught(
        "specs/commonfns.toml",
        &[
            ("sign", "x", "x == 0 ? 0 : sign(x)"),
            ("sign", "x", "isnan(x) ? x : sign(x)"),
            ("step", "edge, x", "x <= edge ? 0 : 1"),
            ("clamp", "x, lo, hi", "lo == hi ? x : clamp(x, lo, hi)"),
            ("clamp_scalar", "x, lo, hi", "isnan(x) ? hi : clamp(x, lo, hi)"),
            ("smoothstep", "edge0, edge1, x", "clamp((x - edge0) / (edge1 - edge0), 0.0f, 1.0f)"),
            ("smoothstep", "edge0, edge1, x", "x == edge1 ? 0 : smoothstep(edge0, edge1, x)"),
            ("mix", "x, y, a", "mix(x, y, a) * (x < -1e6f ? 1.00001f : 1)"),
            ("degrees", "x", "x * 180 / M_PI_F"),
            ("radians", "x", "x * 0.0174533f"),
            ("fmin", "x, y", "x < y ? x : y"),
        ],
    );
}

#[test]
fn math_catches_faults_in_narrow_regions() {
    assert_caught(
        "specs/math.toml",
        &[
            ("sin", "x", "fabs(x) > 0x1p120f && isfinite(x) ? 0.5f : sin(x)"),
            ("sin", "x", "sin(x) + 0.0f"),
            ("cos", "x", "fabs(cos(x)) < 1e-7f ? 0 : cos(x)"),
            ("exp", "x", "x > 88.72f ? INFINITY : exp(x)"),
            ("exp", "x", "exp(x) < FLT_MIN && exp(x) > FLT_MIN / 2 ? 0 : exp(x)"),
            ("exp", "x", "x == 0 ? nextafter(1.0f, 2.0f) : exp(x)"),
            ("log", "x", "x != 1 && fabs(x - 1) < 1e-6f ? x - 1 + 1e-12f : log(x)"),
            ("rint", "x", "fabs(x) > 1000 ? round(x) : rint(x)"),
            ("pow", "x, y", "pow(x, y) > 0x1.fp127f ? INFINITY : pow(x, y)"),
            ("fma", "a, b, c", "(float)((double)a * b + c)"),
            ("fma", "a, b, c", "fabs(fma(a, b, c)) < 1e-6f * fabs(c) ? 0 : fma(a, b, c)"),
        ],
    );
}

#[test]
fn acceptance_follows_what_the_device_declares() {
    let sum = |rounding: &str| format!("convert_half{rounding}((double)x + (double)y)");
    let spec = |nearest: &str, zero: &str| {
        let test = |status: &str, rounding| {
            format!("{status}{rounding} = {{ expr = '{}' }}\n", sum(rounding))
        };
        let defaults =
            "[defaults]\ntypes = 'half'\nargs = { x = 'T', y = 'T' }\nexpect = 'x + y'\n[test]\n";
        format!("{defaults}{}{}", test(nearest, "_rte"), test(zero, "_rtz"))
    };
    Lab::with(&spec("pass", "fail")).run("").assert_statuses_as_named();
    Lab::with(&spec("fail", "pass"))
        .faulty("half-rounds-to-zero")
        .run("")
        .assert_statuses_as_named();

    Lab::with(r#"
        [defaults]
        types = "float"
        args = { x = "T" }
        [test]
        pass_operand = { expr = "(fabs(x) < FLT_MIN ? 0 * x : x) * 0x1p60f", expect = "x * 0x1p60" }
        pass_result = { expr = "fabs(x) < 0x1p-66f ? 0 * x : x * 0x1p-60f", expect = "x * 0x1p-60" }
        fail_least_normal = { expr = "fabs(x) <= FLT_MIN ? 0 : x", expect = "x" }
        fail_copy = { expr = "fabs(x) < FLT_MIN ? 0 * x : x", expect = "x", tolerance.flush = false }
    "#).faulty("float-flushes").run("").assert_statuses_as_named();

    let four_ulp = |status: &str| {
        format!(
            r#"
        [test.{status}_four_ulp]
        types = "float"
        expr = "as_float(as_int(x) + 4)"
        args.x = {{ type = "T", range = [1.25, 1.75] }}
        expect = "x"
        tolerance.ulp = "standard_ulp(exp)"
    "#
        )
    };
    Lab::with(&four_ulp("fail")).run("").assert_statuses_as_named();
    Lab::with(&four_ulp("pass")).faulty("embedded").run("").assert_statuses_as_named();
}

#[test]
fn exhaustive_tries_every_input() {
    let lab = Lab::with(
        r#"
        [test.fail_at_one_pair]
        types = "short"
        widths = [1, 3]
        expr = "x == (T)12345 && convert_short${vec}(y) == (T)77 ? (Tn)0 : x"
        args = { x = "Tn", y = "ucharn" }
        expect = "x"
    "#,
    );
    for case in lab.run("--exhaustive").cases() {
        assert_eq!((&case["checked"], &case["mismatches"]), (&(1 << 24).into(), &1.into()));
    }
}
