"""Who refuses what.

Other tests pass over what a method refuses, so this one pins the refusals. It is the one place
that lists methods, and a new method needs no line here.
"""

import itertools

import pytest

from support.layers import FORMATS, Layer
from support.passes import IMAGE_PASSES, PASSES
from support.routes import EVERY_ROUTE, METHODS, ROUTES, Way, cases

# Sixteen channels are whole vectors under every instruction set, and three under none.
PROBLEMS = {
    "dense": (Layer((9, 10), inputs=16, outputs=16), "float32"),
    "ragged": (Layer((9, 10), inputs=3, outputs=3), "float32"),
    "depthwise": (Layer((9, 10), inputs=1, outputs=1, groups=16), "float32"),
    "strided": (Layer((9, 10), inputs=16, outputs=16, stride=2), "float32"),
    "pointwise": (Layer((9, 10), 1, inputs=16, outputs=16), "float32"),
    "half": (Layer((9, 10), inputs=16, outputs=16), "float16"),
    "double": (Layer((9, 10), inputs=16, outputs=16), "float64"),
    "integer": (Layer((9, 10), inputs=16, outputs=16), "int32"),
}
# For each method, the passes that it computes, and the problems on which it refuses them.
OUTCOMES = {
    "channel_gemm": (PASSES, set()),
    "pixel_gemm": (IMAGE_PASSES, set()),
    "channel_dot": (IMAGE_PASSES, {"ragged", "depthwise"}),
    "pixel_slide": (PASSES, set()),
    "row_slide": (IMAGE_PASSES, set()),
    "tap_dot": (PASSES, set()),
    "winograd": (PASSES, {"pointwise", "integer"}),
    "col2im": (["backprop_input"], set()),
}


@pytest.mark.parametrize("method_name", OUTCOMES)
def test_what_each_method_takes(method_name, isa):
    (method,) = (method for method in METHODS if method.name == method_name)
    names, refused = OUTCOMES[method_name]
    wanted = set(itertools.product(PROBLEMS.keys() - refused, names, FORMATS))
    for algorithm in (method.algorithm, *method.strategies):
        taken = {
            (problem, name, data_format)
            for problem, (layer, dtype) in PROBLEMS.items()
            for _, name, data_format in cases(Way(algorithm, method.name), [layer], dtype, least=0)
        }
        assert taken == wanted, algorithm


def test_the_routes_that_other_tests_run_over():
    plain = {(name, "direct") for name in PASSES}
    plain |= {("backprop_input", "col2im_contraction"), ("backprop_input", "col2im_shards")}
    assert plain <= set(ROUTES)
    assert plain | {(name, "winograd") for name in PASSES} <= set(EVERY_ROUTE)
