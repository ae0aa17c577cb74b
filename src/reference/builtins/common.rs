//! The common, geometric and selection functions, and the model of a work-item.

use super::formulas;
use crate::reference::function::Function;
use crate::reference::operators::integers;

#[rustfmt::skip]
const FORMULAS: &[(&str, &str, &str)] = &[
    ("real min(real x, real y)", "The same as fmin.", "fmin(x, y)"),
    ("real max(real x, real y)", "The same as fmax.", "fmax(x, y)"),
    ("any clamp(any x, any least, any greatest)", "min(max(x, least), greatest).",
        "min(max(x, least), greatest)"),
    ("real degrees(real radians)", "Radians to degrees.", "radians * (180 / pi)"),
    ("real radians(real degrees)", "Degrees to radians.", "degrees * (pi / 180)"),
    ("real mix(real x, real y, real a)", "x + (y - x) a.", "x + (y - x) * a"),
    ("real step(real edge, real x)", "0 if x < edge, else 1.", "x < edge ? 0.0 : 1.0"),
    ("real smoothstep(real edge0, real edge1, real x)", "Hermite interpolation from 0 to 1.",
        "x <= edge0 ? 0.0 : x >= edge1 ? 1.0 : hermite_ramp((x - edge0) / (edge1 - edge0))"),
    ("real hermite_ramp(real t)", "", "t * t * (3 - 2 * t)"),
    ("real sigmoid(real x)", "The logistic function, 1 / (1 + exp(-x)).", "1 / (1 + exp(-x))"),
    ("real sign(real x)", "1, -1, a zero itself, or 0 for NaN.",
        "x > 0 ? 1.0 : x < 0 ? -1.0 : x == 0 ? x : 0.0"),

    ("any dot(any p, any q)", "Dot product.", "sum(p * q)"),
    ("real cross(real p, real q)", "Cross product of 3- or 4-vectors.",
        "width_of(p) == 3 ? p.yzx * q.zxy - p.zxy * q.yzx : [p.yzx * q.zxy - p.zxy * q.yzx, 0.0]"),
    ("real length(real p)", "Euclidean length.", "rescaled_length(p, safe_scale(max(fabs(p))))"),
    // Scaling changes no value, and keeps the squares of doubles within the range of the fast path.
    ("real safe_scale(real size)", "",
        "size > 0x1p450 ? (size > 0x1p900 ? 0x1p-900 : 0x1p-450) : size < 0x1p-400 ? 0x1p700 : 1.0"),
    ("real plain_length(real p)", "", "sqrt(sum(p * p))"),
    ("real rescaled_length(real p, real scale)", "", "plain_length(p * scale) / scale"),
    ("real distance(real p, real q)", "length(p - q).", "length(p - q)"),
    ("real normalize(real p)", "p at length 1; infinite lanes count as 1 and the others as 0.",
        "all(p == 0) ? p : any(isinf(p)) ? unit_length(isinf(p) ? sign(p) : 0 * p) : unit_length(p)"),
    ("real unit_length(real p)", "", "rescaled_unit(p * safe_scale(max(fabs(p))))"),
    ("real rescaled_unit(real p)", "", "p / plain_length(p)"),

    ("any select(any a, any b, int c)", "b where c is set (nonzero, or in a vector its top bit), else a.",
        "(width_of(c) == 1 ? c != 0 : top_bit(c)) ? b : a"),
    ("bool top_bit(int n)", "", "(n >> (bits_of(n) - 1) & 1) == 1"),
    ("int bitselect(int a, int b, int c)", "The bits of b where c has a 1, else those of a.",
        "a & ~c | b & c"),
    ("real bitselect(real a, real b, real c)", "The same on the bits of reals.",
        "as_type(a, bitselect(as_type(signed(a), a), as_type(signed(a), b), as_type(signed(a), c)))"),
    ("any shuffle(any x, int mask)", "The lanes of x that mask names.", "x[mask & (width_of(x) - 1)]"),
    ("any shuffle2(any x, any y, int mask)", "The lanes of x, then y, that mask names.",
        "shuffle([x, y], mask)"),

    ("int get_work_dim()", "The launch's dimensions.", "launch.dimensions"),
    ("int get_global_size(int d)", "The launch's size in dimension d.", "d < 3 ? launch.global[d] : 1"),
    ("int get_global_offset(int d)", "The launch's offset.", "d < 3 ? launch.offset[d] : 0"),
    ("int get_enqueued_local_size(int d)", "The launch's local size.", "d < 3 ? launch.local[d] : 1"),
    ("int get_num_groups(int d)", "The number of groups, a remainder group included.",
        "(get_global_size(d) + get_enqueued_local_size(d) - 1) / get_enqueued_local_size(d)"),
    ("int get_global_linear_id()", "The work-item that the element stands for: its index, or `let.work_item`.", "launch.item"),
    ("int unshifted_id(int d)", "",
        "d < 3 ? launch.item / [1, launch.global.x, launch.global.x * launch.global.y][d] % launch.global[d] : 0"),
    ("int get_global_id(int d)", "That work-item's global id.", "unshifted_id(d) + get_global_offset(d)"),
    ("int get_group_id(int d)", "Its group.", "unshifted_id(d) / get_enqueued_local_size(d)"),
    ("int get_local_id(int d)", "Its id in the group.", "unshifted_id(d) % get_enqueued_local_size(d)"),
    ("int get_local_size(int d)", "The size of its group, smaller in a remainder group.",
        "min(get_enqueued_local_size(d), get_global_size(d) - get_group_id(d) * get_enqueued_local_size(d))"),
    ("int get_local_linear_id()", "Its linear id in the group.",
        "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)"),
];

pub(crate) fn all() -> Vec<Function> {
    let extremes = [
        Function::integer("int min(int x, int y)", "y if y < x, else x.", |x, y| Ok(x.min(y)))
            .fast(integers!(|x, y| (x.min(y), false))),
        Function::integer("int max(int x, int y)", "y if x < y, else x.", |x, y| Ok(x.max(y)))
            .fast(integers!(|x, y| (x.max(y), false))),
    ];
    extremes.into_iter().chain(formulas(FORMULAS)).collect()
}
