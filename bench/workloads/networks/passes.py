"""Every convolution that a step of each network runs."""

from bench.workloads.layers.cases import PASSES, Case
from bench.workloads.layers.geometry import Layer

UNET_WIDTH = 64
UNET_DEPTH = 3
UNET_BATCH = 4
UNET_SIZE = 64


def unet_training(data_format: str) -> tuple[Case, ...]:
    stem = _layer(UNET_BATCH, 3, UNET_SIZE, UNET_WIDTH, 3)
    layers = [_layer(UNET_BATCH, UNET_WIDTH, UNET_SIZE, 3, 1)]
    for level in range(UNET_DEPTH + 1):
        channels, size = UNET_WIDTH << level, UNET_SIZE >> level
        block = [_layer(UNET_BATCH, channels, size, channels, 3)] * 2
        layers += block
        if level < UNET_DEPTH:
            down = _layer(UNET_BATCH, channels, size, 2 * channels, 3, stride=2)
            # The transposed convolution is listed as the strided one that it transposes. Both run
            # the same three passes, with the forward pass and the input gradient swapped.
            up = _layer(UNET_BATCH, channels, size, 2 * channels, 2, stride=2)
            layers += [down, up, *block]
    return tuple(
        Case(layer, pass_name, data_format)
        for pass_name in PASSES
        for layer in (layers if pass_name == "backprop_input" else [stem, *layers])
    )


def resnet_inference(data_format: str) -> tuple[Case, ...]:
    layers = [_layer(1, 3, 224, 64, 7, stride=2), *[_layer(1, 64, 56, 64, 3)] * 4]
    for channels, size in [(128, 28), (256, 14), (512, 7)]:
        layers += [_layer(1, channels // 2, 2 * size, channels, taps, stride=2) for taps in (3, 1)]
        layers += [_layer(1, channels, size, channels, 3)] * 3
    return tuple(Case(layer, "forward", data_format) for layer in layers)


def _layer(batch: int, inputs: int, size: int, outputs: int, taps: int, stride: int = 1) -> Layer:
    kernel, strides, padding = (taps, taps), (stride, stride), ((taps - 1) // 2,) * 2
    return Layer("", "", batch, inputs, (size, size), outputs, kernel, strides, padding, (1, 1), 1)
