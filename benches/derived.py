#!/usr/bin/env python3
"""How sharp a derived tolerance is: honest kernels must never fail, and planted bugs should.

Prints Markdown tables, and exits with 1 if an honest kernel fails or a gross bug passes.
See docs/derived.md for the method.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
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
    x_length: str = "n"
    y_length: str = "1"


@dataclass(frozen=True)
class Precision:
    name: str
    scalar: str
    accumulator: str


OPERATIONS = [
    Operation("sum", "sum(k in 0..n, x[k])"),
    Operation("dot", "sum(k in 0..n, x[k] * y[k])", top=0.25, y_length="n"),
    Operation("GEMM", "sum(k in 0..n, x[k] * y[2 * k + i1])", outputs=2, top=0.25, y_length="2 * n"),
    Operation("mean", "mean"),
    Operation("variance", "variance", top=0.25),
    Operation("softmax", "exp(x[at] - top) / sum(k in 0..n, exp(x[k] - top))", outputs=3, top=0.5),
    Operation("layer_norm", "(x[at] - mean) / sqrt(variance)", outputs=3, top=0.25),
    Operation("scan", "i1 == 0 ? sum(k in 0..n / 3, x[k]) : sum(k in 0..n, x[k])", outputs=2),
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
global    = "forms"
local     = 1
defines   = {{ OPERATION = {index}, OUTPUTS = {op.outputs}, BITS = {bits}, TOTAL_BITS = {total_bits} }}
requires  = {requires}
tolerance = {{ accumulate = "{precision.accumulator}" }}
let.low      = "draw % 2 * -{op.top}"
let.at       = "i1 * (n - 1) / 2"
let.top      = "max(k in 0..n, x[k])"
let.mean     = "sum(k in 0..n, x[k]) / n"
let.variance = "sum(k in 0..n, (x[k] - mean) * (x[k] - mean)) / n"
args.count = {{ type = "int", value = "n" }}
args.fault = {{ type = "int", value = "bug" }}
args.x     = {{ type = "{precision.scalar}[{op.x_length}]", range = ["low", {op.top}] }}
args.y     = {{ type = "{precision.scalar}[{op.y_length}]", range = ["low", {op.top}] }}
args.o     = {{ type = "{precision.scalar}[forms][{op.outputs}]", expect = "{op.expect}" }}

[test.honest]
matrix    = {{ draw = {draws}, bug = [0], n = {sizes} }}
let.forms = {forms}

[test.planted]
matrix    = {{ draw = {bug_draws}, bug = {bugs}, n = {sizes} }}
let.forms = 1
"""

# For each bug ("" for none) and size, how many cases had each verdict.
Verdicts = dict[tuple[str, int], Counter[str]]


def spec_for(op: Operation, precision: Precision, options: argparse.Namespace) -> str:
    return SPEC.format(
        kernel=json.dumps(str(HERE / "derived.cl")),
        op=op,
        index=OPERATIONS.index(op),
        precision=precision,
        bits=BITS[precision.scalar],
        total_bits=BITS[precision.accumulator],
        requires=json.dumps(["double"] if precision.scalar == "double" else []),
        sizes=[size for size in SIZES if size <= options.largest],
        forms=FORMS,
        draws=list(range(options.seeds)),
        bugs=list(range(1, len(BUGS) + 1)),
        bug_draws=list(range(options.bug_seeds)),
    )


def run(op: Operation, precision: Precision, options: argparse.Namespace) -> Verdicts:
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "study.toml"
        spec.write_text(spec_for(op, precision, options))
        command = [options.binary, "run", spec, "--device", options.device, "--format", "json"]
        ran = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    verdicts: Verdicts = defaultdict(Counter)
    for case in json.loads(ran.stdout)["cases"]:
        axes = dict(axis.split("=") for axis in case["id"].rsplit("/", 1)[1].split(","))
        verdict = case["status"]
        if verdict == "error" and "could not have failed" in case["message"]:
            verdict = "void"
        bug = ["", *BUGS][int(axes["bug"])]
        verdicts[bug, int(axes["n"])][verdict] += 1
        if verdict not in allowed_verdicts(bug):
            print(f"{op.name}, {precision.name}: {case['id']}: {verdict}", file=sys.stderr)
    return verdicts


def allowed_verdicts(bug: str) -> set[str]:
    if not bug:
        return {"pass", "void"}
    return {"fail", "void"} if bug in GROSS_BUGS else {"pass", "fail", "void"}


def largest_size(verdicts: Verdicts, bug: str, verdict: str) -> int:
    """The largest size at which nearly all seeds have this verdict, or 0."""
    sizes = [
        size
        for (planted, size), counts in verdicts.items()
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
    parser.add_argument("--bug-seeds", type=int, default=10)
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
            verdicts = run(op, precision, options)
            sizes = [largest_size(verdicts, "", "pass")]
            sizes += [largest_size(verdicts, bug, "fail") for bug in BUGS]
            print(f"| {precision.name} | {op.name} | " + " | ".join(map(size_text, sizes)) + " |", flush=True)
            for (bug, _), counts in verdicts.items():
                wrong += sum(
                    count for verdict, count in counts.items() if verdict not in allowed_verdicts(bug)
                )
                if not bug:
                    honest += counts
    print(f"\nHonest cases: {dict(honest)}. Wrong verdicts: {wrong}.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
