#!/usr/bin/env python3
"""Times ocl-spec beside its peers, on the same device and with driver caches empty.

Prints Markdown tables. See docs/performance.md for what each comparison does.
"""

import argparse
import ctypes
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
BRUTE_FORCE = "sin exp log pow sqrt fabs fma sin:double pow:double"
WORKLOADS = "softmax layer_norm scan attention gemm stencil spmv histogram"
INTEGER_FUNCTIONS = (
    "clz ctz hadd rhadd mul_hi rotate clamp mad_sat mad_hi min max upsample "
    "abs abs_diff add_sat sub_sat mul24 mad24"
)


@dataclass
class Timed:
    seconds: float
    peak_mib: float
    stdout: str


def adopt_orphans() -> None:
    """ocl-spec may exit before its workers have, and then their memory is not counted as its own."""
    set_child_subreaper = 36
    if ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) != 0:
        sys.exit("cannot wait for the workers of ocl-spec")


def peak_of_orphans() -> int:
    """Waits for every process that is left, and gives the most KiB that one of them held."""
    peak = 0
    while True:
        try:
            peak = max(peak, os.wait4(-1, 0)[2].ru_maxrss)
        except ChildProcessError:
            return peak


@dataclass
class Bench:
    binary: Path
    cts: Path | None
    device: dict[str, Any]
    rounds: int

    def timed(self, command: Sequence[str | Path]) -> Timed:
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+", errors="replace") as out:
            environment = os.environ | {"POCL_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            environment["PYOPENCL_NO_CACHE"] = "1"
            # Every platform that these runs use has one device, so its index is the platform's too.
            environment["CL_PLATFORM_INDEX"] = str(self.device["index"])
            started = time.perf_counter()
            child = subprocess.Popen(command, env=environment, stdout=out, stderr=subprocess.DEVNULL)
            usage = os.wait4(child.pid, 0)[2]
            seconds = time.perf_counter() - started
            peak = max(usage.ru_maxrss, peak_of_orphans())
            out.seek(0)
            return Timed(seconds, peak / 1024, out.read())

    def ours(self, spec: str | Path, *options: str) -> Timed:
        device = ["--device", str(self.device["index"]), "--format", "json"]
        timed = self.timed([self.binary, "run", ROOT / "specs" / spec, *device, *options])
        if not any(case["checked"] for case in json.loads(timed.stdout)["cases"]):
            sys.exit(f"{spec} {options} checked nothing")
        return timed

    def theirs(self, program: str, *options: str) -> Timed:
        found = next(self.cts.rglob(program), None) if self.cts else None
        if found is None:
            sys.exit(f"{program} is not under --cts")
        timed = self.timed([found, *options])
        if "PASSED" not in timed.stdout and "FAILED" not in timed.stdout:
            sys.exit(f"{program} did not finish:\n{timed.stdout[-500:]}")
        return timed

    def compare(self, name: str, peer: Callable[[], Timed], ours: Callable[[], Timed]) -> float:
        """Runs the two in turn, and prints a row of medians."""
        pairs = [(peer(), ours()) for _ in range(self.rounds)]
        theirs, mine = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
        cases = json.loads(pairs[0][1].stdout)["cases"]
        parts = [
            sum(case["seconds"][part] for case in cases) for part in ("build", "device", "transfer", "host")
        ]
        shares = " / ".join(f"{100 * part / sum(parts):.0f}" for part in parts)
        # The CTS stops a test at its first failure, so then its time is too short.
        note = " (the peer failed)" if "FAILED" in pairs[0][0].stdout else ""
        print(f"| {name}{note} | {theirs:.2f} | {mine:.2f} | {theirs / mine:.1f} | {shares} |", flush=True)
        return theirs / mine


def header() -> None:
    print(
        "\n| work | peer, s | ocl-spec, s | ratio | % build / device / transfer / host |\n|---|--:|--:|--:|---|"
    )


def commonfns(bench: Bench, _: argparse.Namespace) -> None:
    header()
    threads = ["--num-worker-threads", str(CORES)]
    bench.compare(
        "commonfns", lambda: bench.theirs("test_commonfns", *threads), lambda: bench.ours("commonfns.toml")
    )


def non_uniform(bench: Bench, _: argparse.Namespace) -> None:
    header()
    peer = bench.theirs("test_non_uniform_work_group", "x", "all")
    bench.compare("non_uniform", lambda: peer, lambda: bench.ours("non_uniform.toml"))
    bench.compare(
        "non_uniform --tag large", lambda: peer, lambda: bench.ours("non_uniform.toml", "--tag", "large")
    )


def brute_force_one(bench: Bench, entry: str, reduction: int) -> float:
    function, _, scalar = entry.partition(":")
    scalar = scalar or "float"
    flags = [
        "-r",
        "-d" if scalar == "float" else "-f",
        *(["-g"] if "half" in bench.device["features"] else []),
    ]
    size = ["--exhaustive"]
    if reduction:
        # The CTS's wimpy mode takes 2^29 / reduction inputs, and half as many for double and for fma.
        flags += ["-w", f"-[{reduction}]"]
        size = ["--count", str(2**29 // reduction // (2 if scalar == "double" or function == "fma" else 1))]
    ours = ["--filter", f"math/{function}/", "--type", scalar, *size]
    name = f"{function} {scalar}, {size[-1].lstrip('-')}"
    return bench.compare(
        name,
        lambda: bench.theirs("test_bruteforce", *flags, function),
        lambda: bench.ours("math.toml", *ours),
    )


def brute_force(bench: Bench, arguments: argparse.Namespace) -> None:
    header()
    ratios = [brute_force_one(bench, entry, arguments.reduction) for entry in arguments.functions.split()]
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.1f} | |")


def suites(bench: Bench, arguments: argparse.Namespace) -> None:
    header()
    threads = ["--num-worker-threads", str(CORES)]
    integer_tests = [f"integer_{name}" for name in INTEGER_FUNCTIONS.split()]
    integer_filters = [
        f"--filter=integer/{name}{suffix}/"
        for name in INTEGER_FUNCTIONS.split()
        for suffix in ("", "_scalar")
    ]
    pairs = [
        ("int", "_sat", "rte", "float"),
        ("float", "", "rtz", "long"),
        ("float", "", "rtp", "double"),
        ("char", "_sat", "rtn", "uint"),
    ]
    conversions = [f"{to}{sat}_{mode}_{source}" for to, sat, mode, source in pairs]
    conversion_filters = [
        f"--filter=*/convert{sat}/{source}*,to={to},mode={rounding}" for to, sat, rounding, source in pairs
    ]
    work = [
        ("relationals", ["test_relationals", *threads], ["relational.toml"]),
        (
            "geometrics",
            ["test_geometrics", *threads],
            ["geometric.toml", "--count", "2^20", "--type", "float,double"],
        ),
        (
            "integers",
            ["test_integer_ops", *threads, *integer_tests],
            ["integer.toml", *integer_filters],
        ),
        (
            "conversions",
            ["test_conversions", *conversions],
            ["conversions.toml", "--count", "2^25", *conversion_filters],
        ),
    ]
    for name, peer, ours in work:
        if name in arguments.suites.split():
            bench.compare(name, partial(bench.theirs, *peer), partial(bench.ours, *ours))


def images(bench: Bench, _: argparse.Namespace) -> None:
    print("\n| reads | million samples | seconds | million samples per second |\n|---|--:|--:|--:|")
    peer = bench.theirs("test_image_streams", "2D", "read", "CL_RGBA", "NORMALIZED", "float", "debug_trace")
    kibibytes = sum(map(int, re.findall(r"reading results, (\d+) kbytes", peer.stdout)))
    rows = [("the CTS", kibibytes * 1024 / 16, peer.seconds)]
    for spec in ("benches/images.toml", "specs/images.toml"):
        timed = bench.ours(ROOT / spec)
        lanes = sum(case["checked"] for case in json.loads(timed.stdout)["cases"])
        rows.append((spec, lanes / 4, timed.seconds))
    for name, samples, seconds in rows:
        print(f"| {name} | {samples / 1e6:.1f} | {seconds:.2f} | {samples / 1e6 / seconds:.1f} |", flush=True)


def cuda(bench: Bench, arguments: argparse.Namespace) -> None:
    """The CUDA suites, and then CUDA's math beside the same work through OpenCL on `--device`."""
    devices = json.loads(subprocess.check_output([bench.binary, "devices", "--format", "json"]))["devices"]
    other = replace(bench, device=next(device for device in devices if device["language"] == "cuda"))
    print("\n| suite | cases by status | elements | seconds |\n|---|---|--:|--:|")
    for suite in ("hip_classes", "hip_math", "hip_textures"):
        timed = other.ours(f"{suite}.toml")
        cases = json.loads(timed.stdout)["cases"]
        statuses = dict(Counter(case["status"] for case in cases))
        print(f"| {suite} | {statuses} | {sum(case['checked'] for case in cases)} | {timed.seconds:.2f} |")
    header()
    for entry in [*arguments.functions.split(), "exp:double", "log:double"]:
        function, _, scalar = entry.partition(":")
        options = ["--filter", f"math/{function}/", "--type", scalar or "float", "--width=1", "--count=2^29"]
        peer = partial(bench.ours, "math.toml", *options)
        bench.compare(entry, peer, partial(other.ours, "hip_math.toml", *options))


def workload_pair(bench: Bench, name: str, times: int) -> tuple[Timed, Timed]:
    """The peer's run and ours, each the one of median time. Both must pass."""
    folder = ROOT / "benches"
    command = [sys.executable, str(folder / "numpy_peer.py"), name, str(bench.device["index"]), str(times)]
    peers, ours = [], []
    for _ in range(bench.rounds):
        peers.append(bench.timed(command))
        ours.append(bench.ours(folder / "kernels.toml", "--filter", f"*/{name}/*times={times}"))
        statuses = [case["status"] for case in json.loads(ours[-1].stdout)["cases"]]
        if "PASSED" not in peers[-1].stdout or statuses != ["pass"]:
            sys.exit(f"{name} did not pass: the peer says {peers[-1].stdout!r}, and ocl-spec {statuses}")
    peer, own = (sorted(runs, key=lambda run: run.seconds)[bench.rounds // 2] for runs in (peers, ours))
    return peer, own


def kernels(bench: Bench, arguments: argparse.Namespace) -> None:
    for times in (1, 10) if arguments.tenfold else (1,):
        print(f"\n| work, x{times} | NumPy, s | ocl-spec, s | ratio | NumPy, MiB | ocl-spec, MiB |")
        print("|---|--:|--:|--:|--:|--:|")
        ratios = []
        for name in arguments.workloads.split():
            peer, ours = workload_pair(bench, name, times)
            ratios.append(peer.seconds / ours.seconds)
            seconds = f"{peer.seconds:.2f} | {ours.seconds:.2f} | {ratios[-1]:.2f}"
            print(f"| {name} | {seconds} | {peer.peak_mib:.0f} | {ours.peak_mib:.0f} |", flush=True)
        print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} | | |")


def memory(bench: Bench, _: argparse.Namespace) -> None:
    print("\n| --count, of `mix` in float | seconds | peak MiB of any process |\n|---|--:|--:|")
    for count in ("2^24", "2^28"):
        timed = bench.ours("commonfns.toml", "--filter", "/mix/float", "--count", count)
        print(f"| {count} | {timed.seconds:.2f} | {timed.peak_mib:.0f} |", flush=True)


def runner(bench: Bench, _: argparse.Namespace) -> None:
    print("\n| cases | seconds | ms per case |\n|---|--:|--:|")
    source = 'source = "kernel void k(int n, global int *out) { out[get_global_id(0)] = n + %d; }"\n'
    rest = 'global = 4\nargs.n = { type = "int", value = "n" }\nargs.out = { type = "int[4]", expect = "n + %d" }\n'
    for name, tests, points in [
        ("100 of one kernel", 1, 100),
        ("100,000 of one kernel", 1, 100_000),
        ("1,000 different kernels", 1000, 1),
    ]:
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as spec:
            matrix = f"matrix.n = {list(range(points))}\n"
            spec.writelines(f"[test.t{test}]\n{source % test}{rest % test}{matrix}" for test in range(tests))
            spec.flush()
            seconds = bench.ours(spec.name).seconds
        print(f"| {name} | {seconds:.2f} | {1000 * seconds / (tests * points):.3f} |", flush=True)


def main() -> None:
    comparisons = {
        f.__name__: f
        for f in (commonfns, non_uniform, brute_force, suites, images, cuda, kernels, memory, runner)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparisons", nargs="+", choices=comparisons)
    parser.add_argument("--cts", type=Path, help="the folder of a built OpenCL-CTS")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/ocl-spec")
    parser.add_argument("--device", type=int, default=0, help="an index from `ocl-spec devices`")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--functions", default=BRUTE_FORCE, help="for brute_force and cuda")
    parser.add_argument("--workloads", default=WORKLOADS, help="for kernels")
    parser.add_argument("--tenfold", action="store_true", help="kernels also at ten times the size")
    parser.add_argument("--suites", default="relationals geometrics integers conversions", help="for suites")
    parser.add_argument(
        "--reduction", type=int, default=0, help="the CTS's wimpy factor; 0 for all 2^32 inputs"
    )
    arguments = parser.parse_args()
    adopt_orphans()
    listed = subprocess.check_output([arguments.binary, "devices", "--format", "json"])
    device = json.loads(listed)["devices"][arguments.device]
    print(f"{device['name']}, {device['platform']} {device['driver']}, {CORES} cores")
    for name in arguments.comparisons:
        comparisons[name](Bench(arguments.binary, arguments.cts, device, arguments.rounds), arguments)


if __name__ == "__main__":
    main()
