#!/usr/bin/env python3
"""How sharp a derived tolerance is: honest kernels must never fail, and planted bugs should.

Prints Markdown tables, and exits with 1 if an honest kernel fails or a gross bug passes.
See docs/derived.md for the method.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIZES = [3] + [4**power for power in range(2, 11)]
FORMS = 6
# In the order of `enum Bug` in derived.cl, after NO_BUG.
BUGS = ["term", "tile", "halves", "1%", "+10%", "-10%", "zeros"]
GROSS_BUGS = ["+10%", "-10%", "zeros"]
# A bug counts as caught at a size if this share of the seeds fail.
CAUGHT_SHARE = 0.9


@dataclass(frozen=True)
class Operation:
    name: str
    expect: str
    outputs: int = 1
    # The inputs reach from 0, or from minus this, up to this. Sums of 2^20 then fit a half.
    top: float = 0.0625
    y_length: str = "1"


@dataclass(frozen=True)
class Precision:
    name: str
    scalar: str
    accumulator: str


OPERATIONS = [
    Operation("sum", "sum(k in 0..n, x[i0][k])"),
    Operation("dot", "sum(k in 0..n, x[i0][k] * y[i0][k])", top=0.25, y_length="n"),
    Operation("GEMM", "sum(k in 0..n, x[i0][k] * y[i0][2 * k + i2])", outputs=2, top=0.25, y_length="2 * n"),
    Operation("mean", "mean"),
    Operation("variance", "variance", top=0.25),
    Operation("softmax", "exp(x[i0][at] - top) / sum(k in 0..n, exp(x[i0][k] - top))", outputs=3, top=0.5),
    Operation("layer_norm", "(x[i0][at] - mean) / sqrt(variance)", outputs=3, top=0.25),
    Operation("scan", "sum(k in 0..(i2 == 0 ? n / 3 : n), x[i0][k])", outputs=2),
]
PRECISIONS = [
    Precision("half", "half", "half"),
    Precision("half, float total", "half", "float"),
    Precision("float", "float", "float"),
    Precision("double", "double", "double"),
]
BITS = {"half": 16, "float": 32, "double": 64}

SPEC = """
[defaults]
file      = {kernel}
global    = ["forms", "rows"]
local     = [1, 1]
defines   = {{ OPERATION = {index}, OUTPUTS = {op.outputs}, BITS = {bits}, TOTAL_BITS = {total_bits} }}
requires  = {requires}
tolerance = {{ accumulate = "{precision.accumulator}" }}
let.low      = "draw % 2 * -{op.top}"
let.at       = "i2 * (n - 1) / 2"
let.top      = "max(k in 0..n, x[i0][k])"
let.mean     = "sum(k in 0..n, x[i0][k]) / n"
let.variance = "sum(k in 0..n, (x[i0][k] - mean) * (x[i0][k] - mean)) / n"
args.count = {{ type = "int", value = "n" }}
args.fault = {{ type = "int", value = "bug" }}
args.x     = {{ type = "{precision.scalar}[rows][n]", range = ["low", {op.top}] }}
args.y     = {{ type = "{precision.scalar}[rows][{op.y_length}]", range = ["low", {op.top}] }}
args.o     = {{ type = "{precision.scalar}[rows][forms][{op.outputs}]", expect = "{op.expect}" }}
"""

# One seed to a case, so that each has a verdict of its own. Bug 0 is none: it shows what is void.
PLANTED_TEST = """
[test.planted]
matrix    = {{ draw = {draws}, bug = {bugs}, n = {sizes} }}
let.forms = 1
let.rows  = 1
"""

# Each row of the buffers is a seed, so that the device runs many at once. A wrong row fails its case.
HONEST_TEST = """
[test.honest_{size}]
matrix    = {{ draw = {draws}, bug = [0], n = [{size}] }}
let.forms = {forms}
let.rows  = {rows}
"""


@dataclass
class Results:
    # For each bug ("" for none) and size, how many of the single seeds had each verdict.
    planted: dict[tuple[str, int], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # How many seeds of the honest forms were in a case with each verdict.
    honest: Counter[str] = field(default_factory=Counter)
    wrong_verdicts: int = 0


def rows_of(size: int, options: argparse.Namespace) -> int:
    """How many seeds share a case: a divisor of half of them, since draws alternate between two ranges."""
    half = math.ceil(options.seeds / 2)
    most = max(1, options.case_terms // size)
    return max(rows for rows in range(1, half + 1) if half % rows == 0 and rows <= most)


def spec_for(op: Operation, precision: Precision, options: argparse.Namespace) -> str:
    sizes = [size for size in SIZES if size <= options.largest]
    spec = SPEC.format(
        kernel=json.dumps(str(HERE / "derived.cl")),
        op=op,
        index=OPERATIONS.index(op),
        precision=precision,
        bits=BITS[precision.scalar],
        total_bits=BITS[precision.accumulator],
        requires=json.dumps(["double"] if precision.scalar == "double" else []),
    )
    if options.bug_seeds:
        bugs = list(range(len(BUGS) + 1))
        spec += PLANTED_TEST.format(draws=list(range(options.bug_seeds)), bugs=bugs, sizes=sizes)
    if not options.seeds:
        return spec
    for size in sizes:
        rows = rows_of(size, options)
        draws = list(range(math.ceil(options.seeds / rows)))
        spec += HONEST_TEST.format(size=size, draws=draws, forms=FORMS, rows=rows)
    return spec


def run(op: Operation, precision: Precision, options: argparse.Namespace) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "study.toml"
        spec.write_text(spec_for(op, precision, options))
        command = [options.binary, "run", spec, "--device", options.device, "--format", "json"]
        command += ["--timeout", "600"]
        if options.jobs:
            command += ["--jobs", options.jobs]
        ran = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    results = Results()
    for case in json.loads(ran.stdout)["cases"]:
        axes = dict(axis.split("=") for axis in case["id"].rsplit("/", 1)[1].split(","))
        bug = ["", *BUGS][int(axes["bug"])]
        size = int(axes["n"])
        verdict = case["status"]
        if verdict == "error" and "void" in case.get("symptoms", []):
            verdict = "void"
        if case["test"] == "study/planted":
            results.planted[bug, size][verdict] += 1
        else:
            results.honest[verdict] += rows_of(size, options)
        if verdict not in allowed_verdicts(bug):
            results.wrong_verdicts += 1
            print(f"{op.name}, {precision.name}: {case['id']}: {verdict}", file=sys.stderr)
    return results


def allowed_verdicts(bug: str) -> set[str]:
    if not bug:
        return {"pass", "void"}
    return {"fail", "void"} if bug in GROSS_BUGS else {"pass", "fail", "void"}


def largest_size(results: Results, bug: str, verdict: str) -> int:
    """The largest size at which nearly all seeds have this verdict, or 0."""
    sizes = [
        size
        for (planted, size), counts in results.planted.items()
        if planted == bug and counts[verdict] >= CAUGHT_SHARE * counts.total()
    ]
    return max(sizes, default=0)


def size_text(size: int) -> str:
    if size >= 1024:
        return f"2^{size.bit_length() - 1}"
    return str(size) if size else "-"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/ocl-spec")
    parser.add_argument("--device", default="0")
    parser.add_argument("--seeds", type=int, default=1000, help="of the honest kernels")
    parser.add_argument("--bug-seeds", type=int, default=10, help="of each bug; the table comes from these")
    parser.add_argument("--case-terms", type=int, default=1 << 24, help="the most terms in a case's seeds")
    parser.add_argument("--jobs", help="passed on to ocl-spec")
    parser.add_argument("--largest", type=int, default=SIZES[-1], help="the most terms")
    parser.add_argument("--only", nargs="*", choices=[op.name for op in OPERATIONS])
    options = parser.parse_args()

    honest: Counter[str] = Counter()
    wrong = 0
    print("| type | operation | honest passes | " + " | ".join(BUGS) + " |")
    print("|---|---|" + "--:|" * (1 + len(BUGS)))
    for op in OPERATIONS:
        if options.only and op.name not in options.only:
            continue
        for precision in PRECISIONS:
            results = run(op, precision, options)
            sizes = [largest_size(results, "", "pass")]
            sizes += [largest_size(results, bug, "fail") for bug in BUGS]
            print(f"{op.name}, {precision.name}: honest seeds {dict(results.honest)}", file=sys.stderr)
            print(f"| {precision.name} | {op.name} | " + " | ".join(map(size_text, sizes)) + " |", flush=True)
            honest += results.honest
            wrong += results.wrong_verdicts
    print(f"\nHonest seeds, by their case's verdict: {dict(honest)}. Wrong verdicts: {wrong}.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
