"""The networks of the model suite, at full size or small enough for a CPU device."""

from __future__ import annotations

from collections.abc import Callable

import timm
import torch
from torch import Tensor, nn
from torchvision import models

from held_out import Architecture, held_out


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()
    )


class SplitBlock(nn.Module):
    """Splits the channels, refines one half in stages, and joins every stage."""

    def __init__(self, inputs: int, outputs: int, stages: int = 2, residual: bool = True) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.widen = unit(inputs, outputs)
        self.refine = nn.ModuleList(nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(stages))
        self.join = unit((2 + stages) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        wide = self.widen(x)
        parts = list(wide.split(int(wide.shape[1]) // 2, 1))
        for stage in self.refine:
            parts.append(parts[-1] + stage(parts[-1]) if self.residual else stage(parts[-1]))
        joined: Tensor = self.join(torch.cat(parts, 1))
        return joined


def pooling_pyramid(x: Tensor) -> Tensor:
    pooled = [x]
    for _ in range(3):
        pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
    return torch.cat(pooled, 1)


class YoloV8Nano(nn.Module):
    """The layer sizes of YOLOv8n, up to its raw head."""

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(
            unit(3, 16, 3, 2), unit(16, 32, 3, 2), SplitBlock(32, 32, 1), unit(32, 64, 3, 2), SplitBlock(64, 64)
        )
        self.to16 = nn.Sequential(unit(64, 128, 3, 2), SplitBlock(128, 128))
        self.to32 = nn.Sequential(unit(128, 256, 3, 2), SplitBlock(256, 256, 1), unit(256, 128))
        self.pyramid = unit(512, 256)
        self.neck = nn.ModuleList(
            SplitBlock(*sizes, 1, False) for sizes in ((384, 128), (192, 64), (192, 128), (384, 256))
        )
        self.down = nn.ModuleList(unit(c, c, 3, 2) for c in (64, 128))
        self.heads = nn.ModuleList(
            nn.Sequential(unit(c, width, 3), unit(width, width, 3), nn.Conv2d(width, width, 1))
            for c in (64, 128, 256)
            for width in (64, 80)
        )

    def forward(self, image: Tensor) -> Tensor:
        at8 = self.to8(image)
        at16 = self.to16(at8)
        at32 = self.pyramid(pooling_pyramid(self.to32(at16)))
        at16 = self.neck[0](torch.cat([nn.functional.interpolate(at32, scale_factor=2.0), at16], 1))
        at8 = self.neck[1](torch.cat([nn.functional.interpolate(at16, scale_factor=2.0), at8], 1))
        at16 = self.neck[2](torch.cat([self.down[0](at8), at16], 1))
        at32 = self.neck[3](torch.cat([self.down[1](at16), at32], 1))
        levels = [
            torch.cat([self.heads[2 * i](x), self.heads[2 * i + 1](x)], 1) for i, x in enumerate((at8, at16, at32))
        ]
        return torch.cat([level.view(1, 144, -1) for level in levels], 2)


class Detector(nn.Module):
    """In the style of YOLOv8: a pooling pyramid, a two-way neck, and boxes decoded from distributions."""

    BINS = 16
    CLASSES = 80

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        w = width
        self.to8 = nn.Sequential(
            unit(3, w, 3, 2), unit(w, 2 * w, 3, 2), SplitBlock(2 * w, 2 * w), unit(2 * w, 4 * w, 3, 2)
        )
        self.to16 = nn.Sequential(unit(4 * w, 8 * w, 3, 2), SplitBlock(8 * w, 8 * w), unit(8 * w, 4 * w))
        self.pyramid = unit(16 * w, 8 * w)
        self.fine = SplitBlock(12 * w, 4 * w)
        self.down = unit(4 * w, 4 * w, 3, 2)
        self.coarse = SplitBlock(12 * w, 8 * w)
        self.heads = nn.ModuleList(
            nn.Sequential(unit(c, 4 * w, 3), nn.Conv2d(4 * w, 4 * self.BINS + self.CLASSES, 1)) for c in (4 * w, 8 * w)
        )
        self.expectation = nn.Conv2d(self.BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(self.BINS)).view(1, -1, 1, 1)
        cells = [torch.cartesian_prod(*[torch.arange(size // stride) + 0.5] * 2) for stride in (8, 16)]
        self.centres = torch.cat(cells).T[None].contiguous()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        at8 = self.to8(image)
        at16 = self.pyramid(pooling_pyramid(self.to16(at8)))
        fine = self.fine(torch.cat([nn.functional.interpolate(at16, scale_factor=2.0), at8], 1))
        coarse = self.coarse(torch.cat([self.down(fine), at16], 1))
        channels = 4 * self.BINS + self.CLASSES
        raw = torch.cat([self.heads[0](fine).view(1, channels, -1), self.heads[1](coarse).view(1, channels, -1)], 2)
        bins, scores = raw.split([4 * self.BINS, self.CLASSES], 1)
        reach = self.expectation(bins.view(1, 4, self.BINS, -1).transpose(1, 2).softmax(1)).view(1, 4, -1)
        low, high = self.centres - reach[:, :2], self.centres + reach[:, 2:]
        return torch.cat([(low + high) / 2, high - low], 1), scores.sigmoid()


class UNet(nn.Module):
    """Goes up once by transposed convolution and once by bilinear resizing."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def stage(inputs: int, outputs: int) -> nn.Sequential:
            halves = [
                (nn.Conv2d(c, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()) for c in (inputs, outputs)
            ]
            return nn.Sequential(*halves[0], *halves[1])

        w = width
        self.down = nn.ModuleList([stage(3, w), stage(w, 2 * w), stage(2 * w, 4 * w)])
        self.learned = nn.ConvTranspose2d(4 * w, 2 * w, 2, 2)
        self.up = nn.ModuleList([stage(4 * w, 2 * w), stage(3 * w, w)])
        self.classes = nn.Conv2d(w, 5, 1)

    def forward(self, image: Tensor) -> Tensor:
        full = self.down[0](image)
        half = self.down[1](nn.functional.max_pool2d(full, 2))
        quarter = self.down[2](nn.functional.max_pool2d(half, 2))
        half = self.up[0](torch.cat([half, self.learned(quarter)], 1))
        wide = nn.functional.interpolate(half, scale_factor=2.0, mode="bilinear")
        scores: Tensor = self.classes(self.up[1](torch.cat([full, wide], 1)))
        return scores


def stylizer(width: int) -> nn.Module:
    """As in style transfer: reflected edges, norms of each image, and a wide window for the three colours."""

    def stage(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, size, stride)
        return [nn.ReflectionPad2d(size // 2), convolution, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU()]

    down = [*stage(3, width, 9), *stage(width, 2 * width, 3, 2), *stage(2 * width, 2 * width, 3)]
    return nn.Sequential(*down, nn.Upsample(scale_factor=2.0), *stage(2 * width, width, 3), *stage(width, 3, 9)[:2])


class Crnn(nn.Module):
    """Reads a text line of height 32 with a bidirectional LSTM and a GRU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, pool in (
            (1, width, (2, 2)),
            (width, 2 * width, (2, 2)),
            (2 * width, 4 * width, (8, 1)),
        ):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(pool)]
        self.features = nn.Sequential(*layers)
        self.channels = 4 * width
        self.lstm = nn.LSTM(self.channels, self.channels, bidirectional=True)
        self.gru = nn.GRU(2 * self.channels, self.channels)
        self.letters = nn.Linear(self.channels, 37)

    def forward(self, line: Tensor) -> Tensor:
        columns = self.features(line).view(1, self.channels, -1).permute(2, 0, 1)
        states = self.gru(self.lstm(columns)[0])[0]
        letters: Tensor = self.letters(states.view(-1, self.channels))
        return letters


def architectures(small: bool) -> dict[str, Architecture]:
    """Each network's constructor and input shape, by name."""
    size = 64 if small else 224
    image = (1, 3, size, size)
    canvas = 64 if small else 640
    classes = 100 if small else 1000
    depths = [1, 2, 1, 1] if small else [3, 4, 6, 3]
    return {
        "resnet50": (lambda: models.ResNet(models.resnet.Bottleneck, depths, num_classes=classes), image),
        "mobilenet_v2": (lambda: models.mobilenet_v2(num_classes=classes), image),
        "mobilenet_v3": (models.mobilenet_v3_small if small else models.mobilenet_v3_large, image),
        "efficientnet_b0": (lambda: models.efficientnet_b0(num_classes=classes), image),
        "shufflenet_v2": (models.shufflenet_v2_x0_5 if small else models.shufflenet_v2_x1_0, image),
        "detector": (lambda: Detector(8 if small else 32, canvas), (1, 3, canvas, canvas)),
        "unet": (lambda: UNet(8 if small else 64), (1, 3, 32, 48) if small else (1, 3, 256, 256)),
        "stylizer": (lambda: stylizer(8 if small else 32), image),
        "crnn": (lambda: Crnn(8 if small else 64), (1, 1, 32, 48 if small else 128)),
        "vit_s": (lambda: timm.create_model("vit_small_patch16_224", img_size=size, depth=2 if small else 12), image),
        "densenet121": (
            lambda: models.DenseNet(8, (2, 3), 16, num_classes=classes) if small else models.densenet121(),
            image,
        ),
    } | ({} if small else only_timed() | held_out())


def only_timed() -> dict[str, Architecture]:
    return {
        "yolov8n": (YoloV8Nano, (1, 3, 640, 640)),
        "vit_s_592": (lambda: timm.create_model("vit_small_patch16_224", img_size=592), (1, 3, 592, 592)),
    }


def untrained(construct: Callable[[], nn.Module], shape: tuple[int, ...]) -> nn.Module:
    """A seeded network whose activations keep a usual range, as a trained one's do."""
    torch.manual_seed(0)
    model = construct()
    with torch.no_grad():
        # The exporter would merge equal parameters, and OpenCV's importer rejects that.
        for parameter in model.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                # Mostly positive activations, so that rounding errors do not grow from layer to layer.
                module.momentum = 1.0
                module.weight *= 0.5
                module.bias += 0.5
        model.train()(torch.randn(1 if isinstance(model, (Detector, YoloV8Nano, Crnn)) else 4, *shape[1:]))
    return model.eval()
