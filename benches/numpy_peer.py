"""The checks of kernels.toml, as a kernel author would write them with PyOpenCL and NumPy.

Usage: numpy_peer.py WORKLOAD DEVICE_INDEX TIMES
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Sizes = tuple[int, ...]
HERE = Path(__file__).resolve().parent
RANDOM = np.random.default_rng(1)


def uniform(*shape: int, top: float = 1) -> Floats:
    return RANDOM.random(shape, dtype=np.float32) * np.float32(2 * top) - np.float32(top)


class Device:
    def __init__(self, index: int, source: str) -> None:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        self.context = cl.Context([devices[index]])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, source).build()

    def upload(self, *arrays: NDArray[Any]) -> list[cl.Buffer]:
        return [cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]

    def floats(self, count: int) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * count)

    def launch(self, name: str, sizes: Sizes, *args: int | cl.Buffer, local: Sizes | None = None) -> None:
        values = [np.int32(arg) if isinstance(arg, int) else arg for arg in args]
        cl.Kernel(self.program, name)(self.queue, sizes, local, *values)

    def download(self, buffer: cl.Buffer, shape: Sizes, dtype: type = np.float32) -> NDArray[Any]:
        array: NDArray[Any] = np.empty(shape, dtype)
        cl.enqueue_copy(self.queue, array, buffer)
        return array


def softmax_of(x: NDArray[np.float64]) -> NDArray[np.float64]:
    grown = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(grown / grown.sum(axis=-1, keepdims=True))


def softmax(device: Device, times: int) -> None:
    x = uniform(4096 * times, 4096, top=4)
    y = device.floats(x.size)
    device.launch("softmax", x.shape[:1], 4096, *device.upload(x), y)
    assert_allclose(device.download(y, x.shape), softmax_of(x.astype(np.float64)), rtol=1e-4)


def layer_norm(device: Device, times: int) -> None:
    x, gain, bias = uniform(4096 * times, 4096), uniform(4096), uniform(4096)
    y = device.floats(x.size)
    device.launch("layer_norm", x.shape[:1], 4096, *device.upload(x, gain, bias), y)
    wide = x.astype(np.float64)
    normal = (wide - wide.mean(axis=1, keepdims=True)) / np.sqrt(wide.var(axis=1, keepdims=True) + 1e-5)
    assert_allclose(device.download(y, x.shape), normal * gain + bias, rtol=1e-4, atol=1e-5)


def scan(device: Device, times: int) -> None:
    x = uniform(times << 24)
    inputs = (x.size // 4096, device.upload(x)[0], device.floats(4096))
    y = device.floats(x.size)
    device.launch("scan_totals", (4096,), *inputs)
    device.launch("scan_parts", (4096,), *inputs, y)
    assert_allclose(device.download(y, x.shape), np.cumsum(x, dtype=np.float64), rtol=1e-4, atol=0.1)


def attention(device: Device, times: int) -> None:
    heads, tokens = 4 * times, 512
    q, k, v = (uniform(heads, tokens, 64) for _ in range(3))
    o = device.floats(q.size)
    device.launch("attention", (heads * tokens,), tokens, *device.upload(q, k, v), o)
    scores = q.astype(np.float64) @ k.astype(np.float64).transpose(0, 2, 1) * 0.125
    assert_allclose(device.download(o, q.shape), softmax_of(scores) @ v, rtol=1e-4, atol=1e-6)


def gemm(device: Device, times: int) -> None:
    m, n = 1024 * times, 1024
    a, b = uniform(m, n), uniform(n, n)
    c = device.floats(m * n)
    device.launch("gemm", (n, m), m, n, n, *device.upload(a, b), c, local=(16, 16))
    wanted = a.astype(np.float64) @ b.astype(np.float64)
    assert_allclose(device.download(c, (m, n)), wanted, rtol=1e-4, atol=1e-4)


def stencil(device: Device, times: int) -> None:
    rows, width = 4096 * times, 4096
    x = uniform(rows + 2, width + 2)
    y = device.floats(rows * width)
    device.launch("stencil", (width, rows), width, *device.upload(x), y)
    wide = x.astype(np.float64)
    around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
    wanted = 0.5 * wide[1:-1, 1:-1] + 0.125 * around
    assert_allclose(device.download(y, (rows, width)), wanted, rtol=1e-5, atol=1e-6)


def spmv(device: Device, times: int) -> None:
    rows = times << 20
    row = np.arange(rows + 1, dtype=np.int32)
    starts = 16 * row - row % 4 * (4 - row % 4)
    columns = RANDOM.integers(0, 65536, 16 * rows, dtype=np.int32)
    values, x = uniform(16 * rows), uniform(65536)
    y = device.floats(rows)
    device.launch("spmv", (rows,), *device.upload(starts, columns, values, x), y)
    wanted = np.add.reduceat(values * x.astype(np.float64)[columns], starts[:-1])
    assert_allclose(device.download(y, (rows,)), wanted, rtol=1e-5, atol=1e-5)


def histogram(device: Device, times: int) -> None:
    data = RANDOM.integers(0, 256, times << 24, dtype=np.uint8)
    buffers = device.upload(data, np.zeros(256, np.uint32))
    device.launch("histogram", (256,), data.size // 256, *buffers)
    assert_array_equal(device.download(buffers[1], (256,), np.uint32), np.bincount(data, minlength=256))


def main() -> None:
    name, index, times = sys.argv[1:]
    checks = (softmax, layer_norm, scan, attention, gemm, stencil, spmv, histogram)
    source = (HERE / "workloads.cl").read_text()
    if name == "gemm":
        source = "#define T float\n#define TILE 16\n" + (HERE / "../kernels/gemm.cl").read_text()
    {check.__name__: check for check in checks}[name](Device(int(index), source), int(times))
    print("PASSED")


if __name__ == "__main__":
    main()
