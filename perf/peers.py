"""Times cuDNN and cuBLAS through PyTorch on the work that ocl4dnn_bench times, and prints the same rows."""

from __future__ import annotations

import copy
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

sys.path.insert(0, str(Path(__file__).parent.parent / "test" / "models"))
from architectures import architectures, untrained

MODELS = [("resnet50", 1), ("resnet50", 32), ("mobilenet_v2", 1), ("efficientnet_b0", 1), ("vit_s", 1)]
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


def time_model(name: str, batch: int) -> None:
    """From a pageable host tensor to a host tensor, as for the plugin."""
    construct, shape = architectures(small=False)[name]
    model = untrained(construct, shape).cuda()
    host = torch.randn(batch, *shape[1:])
    device = host.cuda()
    expected = copy.deepcopy(model).double()(device.double())
    graph, result = capture(lambda: model(device), 1)

    def replay() -> Tensor:
        device.copy_(host)
        graph.replay()
        return result.cpu()

    def eager() -> Tensor:
        scores: Tensor = model(host.cuda())
        return scores.cpu()

    for who, run in (("cuDNN in a CUDA graph", replay), ("cuDNN eager", eager)):
        print_figure(f"{name}, batch {batch}", who, median_milliseconds(run), run(), expected)


def time_product(work: str, who: str, product: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> None:
    """Back to back in a CUDA graph, so that PyTorch's own overhead does not count."""
    graph, result = capture(partial(product, a, b.T), CALLS)

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    print_figure(work, who, median_milliseconds(replay) / CALLS, result, a.double() @ b.double().T)


def main() -> None:
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(
        f"device\t{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )
    with torch.no_grad():
        for name, batch in MODELS:
            time_model(name, batch)
        for m, n, k in SIZES:
            a, b = (2 * torch.rand(rows, k, device="cuda") - 1 for rows in (m, n))
            time_product(f"float product {m}x{n}x{k}", "cuBLAS FP32", torch.mm, a, b)
            time_product(f"float product {m}x{n}x{k}", "cuBLAS FP16", torch.mm, a.half(), b.half())
        a, b = (torch.randint(-128, 128, (4096, 4096), dtype=torch.int8, device="cuda") for _ in range(2))
        time_product("int8 product 4096x4096x4096", "cuBLAS int8", torch._int_mm, a, b)


if __name__ == "__main__":
    main()
