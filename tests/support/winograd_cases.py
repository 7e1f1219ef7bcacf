"""The layers and checks that the Winograd tests share."""

import pytest

from support.checks import assert_close
from support.layers import FORMATS, Layer
from support.machines import TINY_CACHES
from support.passes import PASSES, expected, run

LARGEST = 2**31 - 1


both_caches = pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["usual", "tiny"])
both_formats = pytest.mark.parametrize("data_format", FORMATS)

LAYERS = {
    **{f"1d-{taps}-taps": Layer((37,), taps) for taps in (2, 3, 4, 5, 6, 7, 11)},
    **{f"2d-{taps}-taps": Layer((13, 14), taps) for taps in (2, 3, 4, 5, 7)},
    "taps-in-chunks": Layer((150,), 131, padding="full"),
    "uneven-taps": Layer((11, 12), (2, 5), padding="valid"),
    "row": Layer((5, 17), (1, 7)),
    "column": Layer((17, 5), (7, 1)),
    "3d": Layer((4, 7, 9)),
    "5x5-dilated": Layer((17, 15), 5, inputs=16, outputs=19, dilation=(2, 1)),
    "5x5x3": Layer((4, 8, 12), (3, 5, 5)),
    "column-of-5": Layer((16, 5), (5, 1)),
    "transposed-rows": Layer((3, 40), (1, 9), stride=(1, 2)),
    "3d-mixed": Layer((7, 9, 8), (2, 4, 3), stride=(2, 2, 1), dilation=(3, 1, 2)),
    "one-pixel": Layer((1, 1)),
    "causal": Layer((29,), 4, dilation=2, padding="causal"),
    "tiles-in-padding": Layer((5, 6), padding=((9, 0), (1, 11))),
    "stride-2": Layer((15, 16), stride=2),
    "stride-2-4-taps": Layer((14, 15), 4, stride=2),
    "stride-4-11-taps": Layer((27, 30), 11, stride=4, padding="valid"),
    "one-axis-overlaps": Layer((14, 15), (2, 3), stride=(3, 1)),
    "dilation": Layer((15, 17), dilation=(2, 3)),
    "dilation-past-image": Layer((5, 6), dilation=7),
    "stride-equals-dilation": Layer((17, 18), stride=2, dilation=2),
    "stride-with-dilation": Layer((23, 25), (5, 4), stride=(2, 3), dilation=(3, 2)),
    "common-factor": Layer((70,), 5, stride=4, dilation=6),
    "groups": Layer((9, 10), inputs=5, outputs=7, groups=3),
    "whole-vector-groups": Layer((9, 10), inputs=16, outputs=16, groups=2),
    "depthwise": Layer((9, 10), inputs=1, outputs=2, groups=5),
    "whole-vectors": Layer((9, 10), inputs=32, outputs=48, stride=(1, 2), dilation=(2, 1)),
    "ragged": Layer((9, 10), inputs=37, outputs=67),
}
# Between them: arrays read in place and copied, several chunks, phases, and gaps between phases.
VARIED = ("whole-vectors", "ragged", "groups", "stride-2", "stride-equals-dilation", "3d-mixed")
VARIED_LAYERS = [LAYERS[kind] for kind in VARIED]


def winograd(layer, name, arrays, data_format="channels_last", **options):
    return run(layer, name, arrays, data_format, algorithm="winograd", **options)


def check(layer, arrays, names=PASSES, formats=FORMATS, **options):
    for name in names:
        wanted = expected(layer, name, arrays)
        for data_format in formats:
            got = winograd(layer, name, arrays, data_format, **options)
            assert got.dtype == arrays.x.dtype
            assert_close(got, wanted, (name, data_format))
