"""Every method's working memory keeps to its bound, whatever the shape."""

import pytest

from support.layers import Layer
from support.machines import MIB
from support.passes import plan, unallocated
from support.routes import cases, each_way

LAYERS = (
    Layer((4096, 4096), inputs=16, outputs=16, batch=4),
    Layer((8192, 8192), inputs=64, outputs=64, batch=16),
    Layer((3, 4_000_000), inputs=8, outputs=8, stride=2),
    Layer((3, 40_000_000), 5, inputs=17, outputs=17, stride=2),
    Layer((2048, 2048), 7, inputs=1, outputs=1, groups=32),
    Layer((2048, 16384), inputs=1, outputs=1, groups=32),
    Layer((9000, 256), inputs=1, outputs=1, groups=4096, stride=2),
    Layer((8192, 8192), 31, inputs=1, outputs=1),
    Layer((14, 14), inputs=8192, outputs=8192, batch=4096),
    Layer((512, 512), inputs=16, outputs=16, groups=1024),
    Layer((512, 512, 512), 7, inputs=32, outputs=32),
    Layer((512, 512, 512), inputs=37, outputs=35),
    Layer((4, 4, 4), inputs=8192, outputs=8192, batch=64),
    Layer((4096, 4096), 63, inputs=64, outputs=64),
    Layer((4096, 4096), inputs=64, outputs=64, dilation=1000),
    Layer((4096, 4096), 11, inputs=256, outputs=256, stride=10),
)


@each_way
@pytest.mark.parametrize("caches", [{}, {"l2": 64 * MIB}], ids=["usual", "vast"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_workspace_is_bounded_whatever_the_shape(way, dtype, caches, isa):
    with way.forced(**caches):
        for layer, name, data_format in cases(way, LAYERS, dtype, least=8):
            described = plan(unallocated(layer, name, dtype, data_format, algorithm=way.algorithm))
            context = layer, name, data_format
            assert 0 <= described.workspace_bytes <= 16 * MIB * described.threads, context
            # A transform cannot do without scratch.
            assert described.workspace_bytes or way.is_plain_sum or way.algorithm == "auto", context
