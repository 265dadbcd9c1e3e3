"""Times PyTorch on the work that ocl4dnn_bench times, and prints the same rows."""

from __future__ import annotations

import argparse
import copy
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.synchronize import Barrier, Lock
from pathlib import Path

import torch
from torch import Tensor
from torch._inductor import config as inductor

sys.path.insert(0, str(Path(__file__).parent.parent / "test" / "models"))
from architectures import architectures, untrained

SIZES = [(4096, 4096, 4096), (1024, 1024, 1024), (197, 3072, 768), (32, 4096, 4096), (1, 4096, 4096)]
CALLS = 20


def median_milliseconds(action: Callable[[], object]) -> float:
    action()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 1000 and len(times) < 1000):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def capture(work: Callable[[], Tensor], calls: int) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            result = work()
    return graph, result


def print_figure(work: str, who: str, milliseconds: float, result: Tensor, expected: Tensor) -> None:
    error = torch.dist(result.double().cpu(), expected.cpu()) / expected.norm().cpu()
    print(f"figure\t{work}\t{who}\t{milliseconds:.4g}\tms\t{error:.1e}", flush=True)


def configure() -> None:
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    # This folds batch norm.
    inductor.freezing = True


def time_model(argument: str, compiled: Barrier, turn: Lock) -> None:
    """From a pageable FP32 host tensor to a host tensor, as for the plugin, with each form in a CUDA graph."""
    configure()
    file, _, size = argument.partition(":")
    name = Path(file).stem
    construct, shape = architectures(small=False)[name]
    batch = int(size or shape[0])
    model = untrained(construct, shape).cuda()
    host = torch.randn(batch, *shape[1:])
    device = host.cuda()
    expected = copy.deepcopy(model).double()(device.double())
    last = torch.channels_last if device.dim() == 4 else torch.contiguous_format
    floats = torch.compile(copy.deepcopy(model))
    halves = torch.compile(copy.deepcopy(model).half().to(memory_format=last))
    forms: dict[str, Callable[[], Tensor]] = {
        "cuDNN": lambda: model(device),
        "torch.compile": lambda: floats(device),
        "torch.compile FP16": lambda: halves(device.to(torch.half, memory_format=last)).float(),
    }
    # Models compile side by side. cuDNN picks its kernels by their times, so it must do that again in its turn, and
    # it keeps its picks apart by this flag.
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
        for form in forms.values():
            form()
    torch.cuda.synchronize()
    compiled.wait()

    def replay(graph: torch.cuda.CUDAGraph, result: Tensor) -> Tensor:
        device.copy_(host)
        graph.replay()
        return result.cpu()

    with turn:
        for who, form in forms.items():
            run = partial(replay, *capture(form, 1))
            print_figure(f"{name}, batch {batch}", who, median_milliseconds(run), run(), expected)


def time_product(work: str, who: str, product: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> None:
    """Back to back in a CUDA graph, so that PyTorch's own overhead does not count."""
    graph, result = capture(partial(product, a, b.T), CALLS)

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    print_figure(work, who, median_milliseconds(replay) / CALLS, result, a.double() @ b.double().T)


def time_products() -> None:
    configure()
    for m, n, k in SIZES:
        a, b = (2 * torch.rand(rows, k, device="cuda") - 1 for rows in (m, n))
        time_product(f"float product {m}x{n}x{k}", "cuBLAS FP32", torch.mm, a, b)
        time_product(f"float product {m}x{n}x{k}", "cuBLAS FP16", torch.mm, a.half(), b.half())
    a, b = (torch.randint(-128, 128, (4096, 4096), dtype=torch.int8, device="cuda") for _ in range(2))
    time_product("int8 product 4096x4096x4096", "cuBLAS int8", torch._int_mm, a, b)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="NAME.onnx or NAME.onnx:BATCH, as for ocl4dnn_bench")
    models = parser.parse_args().models
    cudnn = torch.backends.cudnn.version()
    print(f"device\t{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {cudnn}", flush=True)
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="2", OMP_NUM_THREADS="2")
    context = multiprocessing.get_context("spawn")
    shared = context.Barrier(max(len(models), 1), timeout=900), context.Lock()
    processes = [context.Process(target=time_model, args=(model, *shared)) for model in models]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    time_products()
    sys.exit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
