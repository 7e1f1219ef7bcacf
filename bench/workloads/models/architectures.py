"""Five well-known networks in plain torch.nn. They know nothing of fastconv."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

_CLASSES = 1000


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def _relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def _head(features: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, _CLASSES)]


class _Residual(nn.Module):
    def __init__(self, body: list[nn.Module], shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*body), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x))


def _block(inputs: int, outputs: int, stride: int = 1, bottleneck: bool = False) -> nn.Module:
    narrow = outputs // 4
    if bottleneck:
        body = [_unit(inputs, narrow, 1), _relu(), _unit(narrow, narrow, 3, stride), _relu()]
        body.append(_unit(narrow, outputs, 1))
    else:
        body = [_unit(inputs, outputs, 3, stride), _relu(), _unit(outputs, outputs, 3)]
    shortcut = None if (inputs, stride) == (outputs, 1) else _unit(inputs, outputs, 1, stride)
    return nn.Sequential(_Residual(body, shortcut), _relu())


def _resnet(depths: tuple[int, ...], bottleneck: bool) -> nn.Module:
    layers, width = [_unit(3, 64, 7, 2), _relu(), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(depths):
        for index in range(depth):
            outputs = (256 if bottleneck else 64) << stage
            layers.append(_block(width, outputs, 2 if stage and not index else 1, bottleneck))
            width = outputs
    return nn.Sequential(*layers, *_head(width))


def _mobilenet_v2() -> nn.Module:
    def clipped(unit: nn.Module) -> nn.Module:
        return nn.Sequential(unit, nn.ReLU6(inplace=True))

    layers, width = [clipped(_unit(3, 32, 3, 2))], 32
    stages = zip(
        (16, 24, 32, 64, 96, 160, 320), (1, 2, 3, 4, 3, 3, 1), (1, 2, 2, 2, 1, 2, 1), strict=True
    )
    for outputs, depth, first_stride in stages:
        for stride in (first_stride, *[1] * (depth - 1)):
            wide = width if outputs == 16 else 6 * width
            body = [clipped(_unit(width, wide, 1))] if wide != width else []
            body += [clipped(_unit(wide, wide, 3, stride, wide)), _unit(wide, outputs, 1)]
            layers.append(_Residual(body) if width == outputs else nn.Sequential(*body))
            width = outputs
    return nn.Sequential(*layers, clipped(_unit(width, 1280, 1)), *_head(1280))


def _vgg16() -> nn.Module:
    layers: list[nn.Module] = []
    width = 3
    for outputs, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [nn.Conv2d(width, outputs, 3, padding=1), _relu()]
            width = outputs
        layers.append(nn.MaxPool2d(2))
    layers.append(nn.Flatten())
    for inputs, outputs in itertools.pairwise((512 * 7 * 7, 4096, 4096)):
        layers += [nn.Linear(inputs, outputs), _relu()]
    return nn.Sequential(*layers, nn.Linear(4096, _CLASSES))


class _Level(nn.Module):
    """One resolution of a U-Net, around all the coarser ones."""

    def __init__(self, width: int, levels_below: int) -> None:
        super().__init__()
        below = (
            _Level(2 * width, levels_below - 1)
            if levels_below > 1
            else _block(2 * width, 2 * width)
        )
        self.before = _block(width, width)
        self.below = nn.Sequential(
            _unit(width, 2 * width, 3, 2),
            _relu(),
            below,
            nn.ConvTranspose2d(2 * width, width, 2, 2),
        )
        self.after = _block(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        return self.after(torch.cat([x, self.below(x)], 1))


def _unet() -> nn.Module:
    return nn.Sequential(_unit(3, 64, 3), _relu(), _Level(64, 3), nn.Conv2d(64, 3, 1))


ARCHITECTURES: dict[str, Callable[[], nn.Module]] = {
    "resnet18": lambda: _resnet((2, 2, 2, 2), bottleneck=False),
    "resnet50": lambda: _resnet((3, 4, 6, 3), bottleneck=True),
    "mobilenet-v2": _mobilenet_v2,
    "vgg16": _vgg16,
    "unet": _unet,
}
