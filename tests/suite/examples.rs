//! Bugs planted in the example kernels, of the kinds that people write. Each must fail.

use crate::harness::{Lab, shipped};

/// Runs an example with each `(right, wrong)` pair replaced in turn, in its spec or in its kernel's file.
fn assert_each_fails(example: &str, selection: &str, bugs: &[(&str, &str)]) {
    let lab = Lab::on("intel");
    let spec = shipped(&format!("specs/examples/{example}.toml"));
    let file = format!("kernels/{example}.cl");
    let kernel = if spec.contains(&file) { shipped(&file) } else { String::new() };
    for (position, (right, wrong)) in [("", "")].iter().chain(bugs).enumerate() {
        assert!(spec.contains(right) || kernel.contains(right), "{example} has no `{right}`");
        let planted = spec.replacen(right, wrong, usize::from(kernel.is_empty()));
        lab.write(
            &format!("specs/{position}.toml"),
            planted.replace(&format!("../../{file}"), &format!("{position}.cl")),
        );
        lab.write(&format!("specs/{position}.cl"), kernel.replacen(right, wrong, 1));
    }
    let cases = lab.call(&format!("run specs --format json {selection}")).cases();
    let statuses = |position: usize| -> Vec<String> {
        let own = cases
            .iter()
            .filter(|case| case["id"].as_str().unwrap().starts_with(&format!("{position}/")));
        own.map(|case| case["status"].as_str().unwrap().to_string()).collect()
    };
    assert!(
        !statuses(0).is_empty() && statuses(0).iter().all(|status| status == "pass"),
        "{example}"
    );
    for (position, (_, wrong)) in bugs.iter().enumerate() {
        let found = statuses(position + 1);
        assert!(found.iter().any(|status| status == "fail"), "{example} with `{wrong}`: {found:?}");
    }
}

#[test]
fn bugs_in_the_matrix_product() {
    assert_each_fails(
        "gemm",
        "--type float --filter tile=16",
        &[
            ("start < k;", "start + TILE <= k;"),
            ("start < k;", "start < k - 1;"),
            ("j < TILE;", "j < TILE - 1;"),
            ("T total = 0;", "T total = 1e-4f;"),
            ("T total = 0;", "T total = row < m && column < n ? 0 * c[row * n + column] : 0;"),
            ("b_tile[j][x]", "b_tile[x][j]"),
            ("row < m && start + x < k ?", "row < m ?"),
            ("column < n && start + y < k ?", "column < n ?"),
            ("if (row < m && column < n) c", "if (row <= m && column < n) c"),
            ("if (row < m && column < n) c", "if (row < m && column < n - 1) c"),
            ("column] = total;", "column] += total;"),
            ("column] = total;", "column] = total * 1.0001f;"),
            ("total += a_tile[y][j]", "total += as_float(as_uint(a_tile[y][j]) & 0xffffe000)"),
        ],
    );
}

#[test]
fn bugs_in_the_reductions() {
    assert_each_fails(
        "reduction",
        "--filter size=128 --filter n=300",
        &[
            ("reach > 0;", "reach > 1;"),
            ("if (id < reach)", "if (id < reach && id != 37)"),
            ("= tile[0];", "= tile[0] + 0 * out[get_group_id(0)];"),
            (
                "x[get_global_id(0)] * y[get_global_id(0)];",
                "x[get_global_id(0)] * y[get_global_id(0)] + 0 * x[get_global_id(0) + 1];",
            ),
            (
                "x[get_global_id(0)] * y[get_global_id(0)];",
                "rint(x[get_global_id(0)] * y[get_global_id(0)]);",
            ),
            ("k < n; k++) total", "k < n - 1; k++) total"),
            ("k = 0; k < n; k++) total", "k = 1; k < n; k++) total"),
            ("k < n; k++) top", "k <= n; k++) top"),
            ("total = 0;", "total = 1e-2f;"),
            ("k < n; k++) out", "k <= n; k++) out"),
            ("- top) / total;", "- top) / (total + 0.01f);"),
        ],
    );
}

#[test]
fn bugs_in_the_scan() {
    assert_each_fails(
        "scan",
        "--filter groups=37,size=64",
        &[
            ("reach < size;", "reach < size / 2;"),
            ("id >= reach", "id > reach"),
            ("id == size - 1", "id == size - 2"),
            ("totals[get_group_id(0)] = tile[id]", "totals[get_group_id(0)] += tile[id]"),
            ("int group = 1;", "int group = 0;"),
            ("group < groups;", "group <= groups;"),
            ("get_group_id(0) > 0", "get_group_id(0) > 1"),
            ("if (get_group_id(0) > 0) ", ""),
        ],
    );
}

#[test]
fn bugs_in_the_histogram() {
    assert_each_fails(
        "histogram",
        "--filter n=65536",
        &[
            (
                "bin < 256; bin += get_local_size(0)) atomic_add",
                "bin < 255; bin += get_local_size(0)) atomic_add",
            ),
            ("in[get_global_id(0)]", "(in[get_global_id(0)] & 254)"),
            ("in[get_global_id(0)]", "in[get_global_id(0) + 1]"),
            ("atomic_add(bins + bin", "atomic_max(bins + bin"),
        ],
    );
}

#[test]
fn bugs_in_the_stencil() {
    assert_each_fails(
        "stencil",
        "--filter w=67,h=45",
        &[
            ("in[at + w]", "in[at + w + 1]"),
            ("- 4 * in[at]", "- 4.0001f * in[at]"),
            ("out[at] =", "out[at] +="),
            ("in[at - w] +", "in[at - w] + 0 * in[at - 2 * w] +"),
        ],
    );
}

#[test]
fn bugs_in_attention() {
    assert_each_fails(
        "attention",
        "--filter n=70",
        &[
            ("key <= row", "key < max(row, 1)"),
            ("total * rescale + weight", "total + weight"),
            ("sums[c] * rescale", "sums[c]"),
            ("sqrt((float)D)", "sqrt(D + 0.01f)"),
        ],
    );
}

#[test]
fn bugs_in_the_quantized_product() {
    assert_each_fails(
        "quantized",
        "--filter blocks=12",
        &[
            ("uchar codes[16]; }", "char codes[16]; }"),
            ("x[32 * b + j + 16]", "x[32 * b + j + 15]"),
            ("w[b].scale * part", "w[b & ~1].scale * part"),
        ],
    );
}

#[test]
fn bugs_in_the_sparse_product() {
    assert_each_fails(
        "sparse",
        "--filter n=1000",
        &[
            ("k < starts[row + 1]", "k <= starts[row + 1]"),
            ("x[columns[k]];", "x[(uchar)columns[k]];"),
            ("y[row] = total;", "if (starts[row] < starts[row + 1]) y[row] = total;"),
        ],
    );
}

#[test]
fn bugs_in_the_recursive_filter() {
    assert_each_fails(
        "filter",
        "--filter width=500",
        &[
            ("float state = 0;", "float state = x[start];"),
            ("(1 - a) * state;", "0.9001f * state;"),
            ("(1 - a) * state;", "(1 - a) * (k % 256 ? state : 0);"),
        ],
    );
}

#[test]
fn bugs_in_the_hashes() {
    assert_each_fails(
        "hash",
        "--filter length=700",
        &[
            ("(hash ^ text[k]) * 16777619;", "hash * 16777619 ^ text[k];"),
            ("(hash ^ text[k])", "(hash ^ (char)text[k])"),
            ("low = (low + text[k]) % 65521;", "low = (low + text[k]) % 65536;"),
        ],
    );
}

#[test]
fn bugs_in_the_sort() {
    assert_each_fails(
        "sort",
        "--filter size=64",
        &[
            ("run <= size", "run < size"),
            ("min(own, other) :", "min((uint)own, (uint)other) :"),
            // The rows are still in order, but have lost values.
            ("= row[id];\n}", "= row[id] & ~1;\n}"),
        ],
    );
}

#[test]
fn bugs_in_the_search() {
    assert_each_fails(
        "search",
        "",
        &[
            ("edge < 2;", "edge < 1;"),
            ("best < level[vertex])", "best < level[vertex] && vertex == 0)"),
            ("best < level[vertex])", "best <= level[vertex])"),
        ],
    );
}

#[test]
fn a_recurrence_a_fold_and_a_search_need_no_host_code() {
    let spec = r#"
[test.smooth]
source = """
kernel void smooth(int n, global const float *x, global float *y) {
    float state = 0;
    for (int k = 0; k < n; k++) y[k] = 2 * (state = 0.25f * x[k] + 0.75f * state);
}"""
global      = 1
tolerance   = "derived"
array.state = { type = "real[1000]", value = "0.25 * x[i] + (i > 0 ? 0.75 * state[i - 1] : 0)" }
args.n = { value = 1000 }                                    # a scalar's type comes from the signature
args.x = { type = "float[1000]", value = "normal(0, 4)" }    # also random(low, high), whole if both are
args.y = { type = "float[1000]", expect = "2 * state[i]" }

[test.hash]
source = """
kernel void hash(global const uchar *text, global uint *out, global int *top) {
    int row = get_global_id(0), best = 0;
    uint h = 2166136261;
    for (int k = 0; k < 40; k++) {
        h = (h ^ text[row * 40 + k]) * 16777619;
        if (text[row * 40 + k] >= text[row * 40 + best]) best = k;
    }
    out[row] = h;
    top[row] = best;
}"""
global    = 100
args.text = "uchar[100][40]"
args.out  = { type = "uint[100]", expect = "fold(k in 0..40, h = 2166136261, uint((h ^ text[i][k]) * 16777619))" }
args.top  = { type = "int[100]", expect = "argmax(k in 0..40, text[i][k])" }   # any index of a tie passes
"#;
    assert_eq!(Lab::with(spec).run("").code, 0);
    let planted =
        spec.replace("0.75f * state", "0.7501f * state").replace("] >= text", "] <= text");
    let ran = Lab::with(&planted).run("");
    assert!(ran.cases().iter().all(|case| case["status"] == "fail"), "{}", ran.stdout);
}
