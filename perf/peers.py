"""A program for turns.py: PyTorch on the plugin's models. Without a model, it times the products of ocl4dnn_bench."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch._inductor import config as inductor

from turns import median_milliseconds, parse_model, serve

sys.path.insert(0, str(Path(__file__).parent.parent / "test" / "models"))
from architectures import architectures, untrained

SIZES = [(4096, 4096, 4096), (1024, 1024, 1024), (197, 3072, 768), (32, 4096, 4096), (1, 4096, 4096)]
CALLS = 20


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


def configure() -> None:
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    # This folds batch norm.
    inductor.freezing = True


def error_of(result: Tensor, expected: Tensor) -> float:
    return float(torch.dist(result.double().cpu(), expected.cpu()) / expected.norm().cpu())


class MiniLm(nn.Module):
    """The sizes of all-MiniLM-L6-v2. Its three inputs come as one tensor."""

    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        sizes = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        self.bert = BertModel(sizes, add_pooling_layer=False)

    def forward(self, inputs: Tensor) -> Tensor:
        # The library would look at a mask of two axes on the host.
        states: Tensor = self.bert(inputs[0], inputs[1, :, None, None].bool(), inputs[2]).last_hidden_state
        return states


def model_and_input(argument: str) -> tuple[nn.Module, Tensor]:
    file, sizes = parse_model(argument)
    if file.stem == "minilm":
        return MiniLm().eval(), torch.randint(0, 2, (3, *sizes))
    if file.stem not in architectures(small=False):
        from onnx_in_torch import OnnxModule

        return OnnxModule(file, sizes).eval(), torch.randn(*sizes)
    construct, shape = architectures(small=False)[file.stem]
    return untrained(construct, shape), torch.randn(*sizes, *shape[len(sizes) :])


def serve_model(argument: str) -> None:
    """From a pageable host tensor to a host tensor, as for the plugin, with each form in a CUDA graph."""
    model, host = model_and_input(argument)
    model.cuda()
    device = host.cuda()
    expected = copy.deepcopy(model).double()(device.double() if host.is_floating_point() else device)
    floats = torch.compile(copy.deepcopy(model))
    forms: dict[str, Callable[[], Tensor]] = {"cuDNN": lambda: model(device), "torch.compile": lambda: floats(device)}
    if Path(argument.partition(":")[0]).stem in architectures(small=False):
        last = torch.channels_last if device.dim() == 4 else torch.contiguous_format
        halves = torch.compile(copy.deepcopy(model).half().to(memory_format=last))
        forms["torch.compile FP16"] = lambda: halves(device.to(torch.half, memory_format=last)).float()
    # Models compile side by side. cuDNN picks its kernels by their times, so it must do that again in its turn, and
    # it keeps its picks apart by this flag.
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
        for form in forms.values():
            form()
    torch.cuda.synchronize()
    captured = cache(lambda who: capture(forms[who], 1))

    def take_turn(who: str) -> tuple[float, float]:
        graph, result = captured(who)

        def replay() -> Tensor:
            device.copy_(host)
            graph.replay()
            return result.cpu()

        return median_milliseconds(replay), error_of(replay(), expected)

    serve({who: partial(take_turn, who) for who in forms})


def time_product(work: str, who: str, product: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> None:
    """Back to back in a CUDA graph, so that PyTorch's own overhead does not count."""
    graph, result = capture(partial(product, a, b.T), CALLS)

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    milliseconds = median_milliseconds(replay) / CALLS
    print(f"figure\t{work}\t{who}\t{milliseconds:.4g}\tms\t{error_of(result, a.double() @ b.double().T):.1e}")


def time_products() -> None:
    cudnn = torch.backends.cudnn.version()
    print(f"device\t{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {cudnn}")
    for m, n, k in SIZES:
        a, b = (2 * torch.rand(rows, k, device="cuda") - 1 for rows in (m, n))
        time_product(f"float product {m}x{n}x{k}", "cuBLAS FP32", torch.mm, a, b)
        time_product(f"float product {m}x{n}x{k}", "cuBLAS FP16", torch.mm, a.half(), b.half())
    a, b = (torch.randint(-128, 128, (4096, 4096), dtype=torch.int8, device="cuda") for _ in range(2))
    time_product("int8 product 4096x4096x4096", "cuBLAS int8", torch._int_mm, a, b)


if __name__ == "__main__":
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="2")
    torch.set_num_threads(2)
    configure()
    serve_model(sys.argv[1]) if len(sys.argv) > 1 else time_products()
