"""The checks of kernels.toml, as a kernel author would write them with PyOpenCL and NumPy."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Floats = NDArray[np.float32]
HERE = Path(__file__).resolve().parent
RANDOM = np.random.default_rng(1)


def uniform(*shape: int) -> Floats:
    return RANDOM.random(shape, dtype=np.float32) * np.float32(2) - np.float32(1)


def launch(
    source: str, sizes: list[tuple[int, ...] | None], scalars: list[np.generic], arrays: list[Floats]
) -> Floats:
    """Gives the last array after the launch, and checks that the others are unchanged."""
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([devices[int(sys.argv[2])]])
    queue = cl.CommandQueue(context)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
    kernel = cl.Program(context, source).build().all_kernels()[0]
    kernel(queue, sizes[0], sizes[1], *scalars, *buffers)
    after = [np.empty_like(array) for array in arrays]
    for array, buffer in zip(after, buffers):
        cl.enqueue_copy(queue, array, buffer)
    assert all(np.array_equal(before, now) for before, now in zip(arrays[:-1], after))
    return after[-1]


def saxpy() -> bool:
    source = tomllib.loads((HERE / "kernels.toml").read_text())["test"]["saxpy"]["source"]
    x, y = uniform(1 << 26), uniform(1 << 26)
    got = launch(source, [x.shape, None], [np.float32(2.5)], [x, y])
    return bool(np.array_equal(got, (2.5 * x.astype(np.float64) + y).astype(np.float32)))


def gemm() -> bool:
    n = 1024
    source = "#define T float\n#define TILE 16\n" + (HERE / "../kernels/gemm.cl").read_text()
    a, b = uniform(n, n), uniform(n, n)
    got = launch(source, [(n, n), (16, 16)], [np.int32(n)] * 3, [a, b, np.full((n, n), np.nan, np.float32)])
    wide_a, wide_b = a.astype(np.float64), b.astype(np.float64)
    bound = ((1 + 2.0**-24) ** n - 1) * (np.abs(wide_a) @ np.abs(wide_b))
    return bool(np.all(np.abs(got - wide_a @ wide_b) <= bound))


if __name__ == "__main__":
    print("PASSED" if {"saxpy": saxpy, "gemm": gemm}[sys.argv[1]]() else "FAILED")
