//! What the checker accepts, and how it refuses the rest.

use super::image::ReadFunction;
use super::intrinsic::{Intrinsic, intrinsic_names};
use crate::diagnostic::Span;
use crate::formula::testing::scope_of_columns;
use crate::formula::{Checker, Graph, parse};
use crate::reference::{self, Body};
use crate::value::{Arithmetic, Scalar};

/// For a formula of a float `x`: the constant in the first lane of each alternative, or its problems.
fn checked(text: &str) -> Vec<String> {
    let scope = scope_of_columns(&[Scalar::Float]);
    let mut graph = Graph::default();
    let mut checker = Checker::new(&mut graph, &scope, Arithmetic::default());
    let terms = checker.alternatives(&parse(text, Span::clone).unwrap());
    if !checker.problems.is_empty() {
        return checker.problems.into_iter().map(|problem| problem.message).collect();
    }
    let constants = terms.unwrap().into_iter().map(|term| graph.as_constant(term.lane(0)).unwrap());
    constants.map(|number| number.to_string()).collect()
}

#[test]
fn each_combination_of_choices_is_one_alternative() {
    assert_eq!(
        checked("either(10, 20) + either(1, either(2, 3))"),
        ["11", "12", "13", "21", "22", "23"]
    );
    assert_eq!(checked("either(1, 2) * 0"), ["0"]);
    assert_eq!(checked("0 ? either(1, 2) : either(3, 4)"), ["3", "4"]);
    let many = ["either(0, 1)"; 6].join(" + ");
    assert_eq!(checked(&many), ["`either` gives more than 32 alternatives here"]);
}

#[test]
fn in_a_branch_that_is_ruled_out_only_the_names_must_be_right() {
    assert_eq!(checked("is_float(x) ? 1 : x % 2"), ["1"]);
    assert_eq!(checked("is_float(x) ? 1 : 2.5"), ["1.0"]);
    assert_eq!(checked("is_float(x) ? 1 : w"), ["unknown name `w`"]);
    assert_eq!(checked("0 && sinn(x)"), ["unknown function `sinn`"]);
    assert_eq!(checked("1 || get_work_dim()"), ["1"]);
}

#[test]
fn a_branch_that_is_ruled_out_takes_no_part_in_later_choices() {
    assert_eq!(checked("(0 ? either(1, 2) : 5) + either(1, 2, 3)"), ["6", "7", "8"]);
}

#[test]
fn types_have_properties() {
    for (text, wanted) in [
        ("sizeof(float3) + width_of(char8)", "24"),
        ("max_of(unsigned(x))", "4294967295"),
        ("min_of(wider(signed(uchar)))", "-32768"),
        ("bits_of(char(1) << long(1))", "8"),
        ("as_uint(1.0f)", "1065353216"),
        ("convert_uchar_sat_rtp(254.1) + convert_char_sat(nan)", "255"),
        ("unsigned(int2) == 'uint2'", "1"),
    ] {
        assert_eq!(checked(text), [wanted], "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    for (text, wanted) in [
        ("x % 2", "`%` needs an integer where it has a real"),
        ("pow(x)", "`pow` takes 2 arguments, not 1"),
        ("either()", "wrong number of arguments"),
        ("[1, 2] + [1, 2, 3]", "vectors of 2 and 3 lanes do not mix"),
        ("[1, 2].z", "a value of 2 lanes has no `.z`"),
        ("[1, 2][x]", "an index must be an integer, but this is a real"),
        ("bit_xor(k in 0..2, x)", "`bit_xor` needs integers"),
        ("as_long(x)", "this needs a value of a type as large as long"),
        ("epsilon_of(int)", "`epsilon_of` needs a floating type, not int"),
        ("clz(1)", "in `clz`: this has no device type"),
        ("read_image(x, 0)", "this is not an image argument with an input"),
        ("gather_image(x, 0)", "this is `gather_image(texture, coordinates, channel)`"),
    ] {
        assert_eq!(checked(text), [wanted], "{text}");
    }
}

#[test]
fn all_that_is_documented_can_be_called() {
    for name in intrinsic_names() {
        assert!(Intrinsic::named(name).is_some() || ReadFunction::named(name).is_some(), "{name}");
    }
    for function in reference::documented() {
        if let Body::Formula(text) = function.body {
            assert!(parse(text, Span::clone).is_ok(), "{}", function.name);
        }
    }
}
