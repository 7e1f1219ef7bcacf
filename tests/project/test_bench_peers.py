"""The adapters of the inference engines give right results. Each needs the bench extra."""

import pytest
from bench.harness.jobs import Host
from bench.harness.processes import Processes, RequestError
from bench.harness.timing import relative_error
from bench.libraries import PEERS
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case
from bench.workloads.layers.geometry import Layer

# Each axis has values of its own, so that axes in the wrong order give a wrong result.
LAYERS = [
    Layer("dense", "", 2, 16, (9, 7), 32, (3, 3), (1, 1), (1, 1), (1, 1), 1),
    Layer("strided", "", 1, 3, (12, 11), 5, (3, 2), (2, 3), (1, 0), (1, 1), 1),
    Layer("dilated", "", 2, 4, (11, 13), 6, (2, 3), (1, 1), (0, 3), (2, 3), 1),
    Layer("grouped", "", 3, 4, (9, 8), 6, (3, 2), (2, 1), (1, 0), (1, 2), 2),
    Layer("depthwise", "", 2, 8, (7, 9), 8, (3, 5), (1, 2), (1, 2), (1, 1), 8),
    Layer("one-pixel", "", 3, 8, (1, 1), 5, (1, 1), (1, 1), (0, 0), (1, 1), 1),
    Layer("signal", "", 2, 3, (21,), 5, (4,), (3,), (2,), (2,), 1),
    Layer("grouped-signal", "", 1, 4, (17,), 8, (3,), (1,), (1,), (1,), 4),
    Layer("volume", "", 2, 3, (7, 6, 9), 4, (2, 3, 4), (2, 1, 3), (0, 1, 2), (1, 2, 1), 1),
    Layer("grouped-volume", "", 1, 4, (5, 7, 6), 6, (3, 2, 1), (1, 2, 1), (2, 1, 0), (2, 1, 1), 2),
]


@pytest.fixture(scope="module", params=["onnxruntime", "openvino", "ncnn"])
def engine(request, tmp_path_factory):
    """A library's name, and a function that runs a job in the library's own process."""
    if not PEERS[request.param].installed:
        pytest.skip(f"{request.param} is not installed")
    host = Host(request.param, threads=1)
    with (tmp_path_factory.mktemp("bench") / "libraries.log").open("wb") as log:
        processes = Processes(log, timeout=120)
        yield host.library, lambda job: processes.request(host, "prepare", job, True)[0]
        processes.close()


@pytest.mark.parametrize("pass_name", ["forward", "backprop_input"])
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.name)
def test_an_engine_computes_in_float32_what_the_reference_does(engine, layer, pass_name):
    library, run = engine
    job = ConvolutionJob(library, Case(layer, pass_name, "channels_first"))
    assert relative_error(run(job), job.expected()) < 1e-5


def test_an_engine_declines_the_filter_gradient(engine):
    library, run = engine
    with pytest.raises(RequestError, match="no filter gradient") as refusal:
        run(ConvolutionJob(library, Case(LAYERS[0], "backprop_filter", "channels_first")))
    assert refusal.value.status == "unsupported"
