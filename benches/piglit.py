#!/usr/bin/env python3
"""Runs piglit's program tests under its own tester and as imported specs, and compares them.

Prints the counts, the times, and every test whose verdicts differ. See docs/piglit.md.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ["tests/cl/program", "generated_tests/cl"]
TIMEOUT = 60


def without_cache(folder: str) -> dict[str, str]:
    return os.environ | {"POCL_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}


def their_verdicts(piglit: Path, file: dict[str, Any], cache: str) -> list[str]:
    """One for each test of the file. Those that the tester did not reach have the file's verdict."""
    command = [piglit / "bin/cl-program-tester", file["from"]]
    try:
        ran = subprocess.run(
            command, cwd=piglit, env=without_cache(cache), capture_output=True, timeout=TIMEOUT, check=False
        )
        printed, unfinished = ran.stdout.decode(errors="replace"), "crash"
    except subprocess.TimeoutExpired as expired:
        printed, unfinished = (expired.stdout or b"").decode(errors="replace"), "timeout"
    reached = re.findall(r'^PIGLIT: \{"subtest": .* : "(\w+)"\}\}$', printed, re.MULTILINE)
    whole = re.findall(r'^PIGLIT: \{"result": "(\w+)"', printed, re.MULTILINE) or [unfinished]
    return (reached + whole * len(file["tests"]))[: len(file["tests"])]


def kind(verdict: str) -> str:
    return verdict if verdict in ("pass", "skip") else "fail"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piglit", type=Path, help="the folder with piglit's bin, tests and generated_tests")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/ocl-spec")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    piglit, binary = arguments.piglit.resolve(), arguments.binary
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        command = [binary, "import", "piglit", *(piglit / name for name in FOLDERS), "--format", "json"]
        imported = subprocess.run([*command, "--out", f"{scratch}/specs"], capture_output=True, check=False)
        files = json.loads(imported.stdout)["files"]
        tests = [test for file in files for test in file["tests"]]
        carried = sum(test["id"] is not None for test in tests)
        print(f"imported {carried} of {len(tests)} tests in {time.perf_counter() - started:.1f} s")

        started = time.perf_counter()
        with ThreadPoolExecutor(arguments.jobs) as pool:
            each = pool.map(lambda file: their_verdicts(piglit, file, f"{scratch}/theirs"), files)
            theirs = [verdict for verdicts in each for verdict in verdicts]
        their_seconds = time.perf_counter() - started

        started = time.perf_counter()
        command = [binary, "run", f"{scratch}/specs", "--device", "0", "--format", "json"]
        options = ["--jobs", str(arguments.jobs), "--timeout", str(TIMEOUT)]
        environment = without_cache(f"{scratch}/ours")
        ran = subprocess.run([*command, *options], env=environment, capture_output=True, check=False)
        our_seconds = time.perf_counter() - started

    ours = {case["id"]: case for case in json.loads(ran.stdout)["cases"]}
    pairs = [(their, ours[test["id"]]) for their, test in zip(theirs, tests, strict=True) if test["id"]]
    for (their, our), count in Counter((kind(their), kind(case["status"])) for their, case in pairs).items():
        print(f"piglit {their}, ocl-spec {our}: {count}")
    parts = ("build", "device", "transfer", "host")
    seconds = [sum(case["seconds"][part] for case in ours.values()) for part in parts]
    shares = ", ".join(
        f"{part} {100 * s / sum(seconds):.0f}%" for part, s in zip(parts, seconds, strict=True)
    )
    print(
        f"piglit {their_seconds:.1f} s, ocl-spec {our_seconds:.1f} s, ratio {their_seconds / our_seconds:.1f}"
    )
    print(f"our workers' {sum(seconds):.1f} s: {shares}")
    for their, case in pairs:
        if kind(their) != kind(case["status"]):
            samples = [sample for output in case.get("outputs", []) for sample in output.get("samples", [])]
            wrong = [f"expected {sample['expected']}, got {sample['got']}" for sample in samples[:1]]
            print(f"{case['id']}: {their} / {case['status']}", case.get("message", ""), *wrong)


if __name__ == "__main__":
    main()
