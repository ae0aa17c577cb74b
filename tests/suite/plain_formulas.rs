//! Totals that are shared between elements still tell right kernels from wrong ones.

use crate::harness::Lab;

const SPEC: &str = r#"
[defaults]
tolerance = "derived"
source = """
kernel void scan(int bug, global const T *x, global T *y) {
    T total = 0;
    for (int k = 0; k < 9000; k++) y[k] = total += bug && k == 8500 ? x[k] + 1 : x[k];
}
kernel void softmax(int bug, global const T *x, global T *y) {
    int row = get_global_id(0), of = bug && row == 4 ? 3 : row;
    T top = -INFINITY, total = 0;
    for (int k = 0; k < 300; k++) top = fmax(top, x[of * 300 + k]);
    for (int k = 0; k < 300; k++) total += exp(x[of * 300 + k] - top);
    for (int k = 0; k < 300; k++) y[row * 300 + k] = exp(x[row * 300 + k] - top) / total;
}
kernel void attention(int bug, global const T *x, global const T *v, global T *y) {
    int row = get_global_id(0), column = get_global_id(1);
    T total = 0, sum = 0;
    for (int j = bug && row == 29 && column == 17; j < 30; j++) {
        T score = 0;
        for (int d = 0; d < 20; d++) score += x[row * 20 + d] * x[j * 20 + d];
        total += exp(score);
        sum += exp(score) * v[j * 20 + column];
    }
    y[row * 20 + column] = sum / total;
}
kernel void histogram(int bug, global const int *x, global int *y) {
    for (int k = bug; k < 5000; k++) y[x[k]]++;
}"""
types = "float"
"#;

const TESTS: [(&str, &str); 4] = [
    (
        "scan",
        "global = 1
        args.x = { type = 'T[9000]', range = [-1, 1] }
        args.y = { type = 'T[9000]', expect = 'sum(k in 0..i + 1, x[k])' }",
    ),
    (
        "softmax",
        "global = 5
        types = ['float', 'double']
        let.top = 'max(k in 0..300, x[i0][k])'
        args.x = { type = 'T[5][300]', range = [-4, 4] }
        args.y = { type = 'T[5][300]', expect = 'exp(x[i] - top) / sum(k in 0..300, exp(x[i0][k] - top))' }",
    ),
    (
        "attention",
        "global = [30, 20]
        let.'w(j)' = 'exp(sum(d in 0..20, x[i0][d] * x[j][d]))'
        args.x = { type = 'T[30][20]', range = [-0.5, 0.5] }
        args.v = { type = 'T[30][20]', range = [-1, 1] }
        args.y = { type = 'T[30][20]', expect = 'sum(j in 0..30, w(j) * v[j][i1]) / sum(j in 0..30, w(j))' }",
    ),
    (
        "histogram",
        "global = 1
        args.x = { type = 'int[5000]', range = [0, 599] }
        args.y = { type = 'int[600]', value = 0, expect = 'sum(k in 0..5000, x[k] == i)' }",
    ),
];

#[test]
fn a_fault_in_one_row_or_one_term_fails() {
    let mut spec = SPEC.to_owned();
    for (kernel, keys) in TESTS {
        for (bug, status) in ["pass", "fail"].into_iter().enumerate() {
            spec += &format!("[test.{status}_{kernel}]\nkernel = '{kernel}'\n");
            spec += &format!("args.bug = {{ type = 'int', value = {bug} }}\n{keys}\n");
        }
    }
    Lab::with(&spec).run("").assert_statuses_as_named();
}
