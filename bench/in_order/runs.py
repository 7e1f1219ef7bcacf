"""Times each link of a chain while the whole chain runs, so that its filter comes from afar."""

import json
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import fastconv
from bench.harness.jobs import Array
from bench.harness.timing import relative_error
from bench.in_order.chains import Link

_RUNS = 15
_TOLERANCE = 1e-4


def one_round(chain: list[Link], threads: int) -> list[Array]:
    """Each link's median time: in ONNX Runtime, with a PackedFilter and with a plain filter."""
    seconds, expected = _onnxruntime(chain, threads)
    fastconv.set_num_threads(threads)
    all_seconds = [seconds]
    for packs in (True, False):
        seconds, result = _fastconv(chain, packs)
        if not relative_error(result, expected) <= _TOLERANCE:
            raise AssertionError("fastconv's result is not ONNX Runtime's")
        all_seconds.append(seconds)
    return all_seconds


def _fastconv(chain: list[Link], packs: bool) -> tuple[Array, Array]:
    """Channels-last, with the filters in that format's own order."""
    filters = [link.weights.transpose(2, 3, 1, 0).copy() for link in chain]
    filters = [fastconv.PackedFilter(w) for w in filters] if packs else filters
    inputs = [
        None if link.source is not None else np.moveaxis(link.own_input(), 1, -1).copy()
        for link in chain
    ]
    last_readers = {link.source: number for number, link in enumerate(chain)}
    seconds = np.empty((_RUNS, len(chain)))
    for run in range(_RUNS):
        results = {}
        for number, link in enumerate(chain):
            x = inputs[number] if link.source is None else results[link.source]
            function = fastconv.conv_transpose if link.is_transposed else fastconv.conv
            start = time.perf_counter()
            y = function(
                x, filters[number], stride=link.stride, padding=link.padding, groups=link.groups
            )
            seconds[run, number] = time.perf_counter() - start
            if number in last_readers:
                results[number] = y
            if last_readers[link.source] == number:
                results.pop(link.source, None)
    return np.median(seconds, axis=0), np.moveaxis(y, -1, 1)


def _onnxruntime(chain: list[Link], threads: int) -> tuple[Array, Array]:
    """By its own profile, which leaves out its conversions to and from its blocked layout."""
    feeds = {
        f"x{number}": link.own_input() for number, link in enumerate(chain) if link.source is None
    }
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_profiling = threads, True
        options.profile_file_prefix = str(Path(folder, "profile"))
        session = onnxruntime.InferenceSession(
            _model(chain, feeds), options, ["CPUExecutionProvider"]
        )
        for _ in range(_RUNS):
            result = session.run(None, feeds)[-1]
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))
    seconds: list[list[float]] = [[] for _ in chain]
    for event in events:
        found = re.match(r"layer(\d+).*kernel_time", event["name"])
        if found and "Conv" in event["args"]["op_name"]:
            seconds[int(found[1])].append(event["dur"] / 1e6)
    return np.median(seconds, axis=1), result


def _model(chain: list[Link], feeds: dict[str, Array]) -> bytes:
    def value(name: str, shape: tuple[int, ...]) -> object:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [
        helper.make_node(
            "ConvTranspose" if link.is_transposed else "Conv",
            [f"x{number}" if link.source is None else f"layer{link.source}", f"w{number}"],
            [f"layer{number}"],
            f"layer{number}",
            strides=[link.stride] * 2,
            pads=[link.padding] * 4,
            group=link.groups,
        )
        for number, link in enumerate(chain)
    ]
    unread = sorted(set(range(len(chain))) - {link.source for link in chain})
    graph = helper.make_graph(
        nodes,
        "chain",
        [value(name, x.shape) for name, x in feeds.items()],
        [value(f"layer{number}", chain[number].output_shape) for number in unread],
        [numpy_helper.from_array(link.weights, f"w{number}") for number, link in enumerate(chain)],
    )
    # The model asks for old versions, since the onnx package is often newer than the runtime.
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
