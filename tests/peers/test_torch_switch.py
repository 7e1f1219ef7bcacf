"""accelerate("torch") against stock PyTorch: values, strides, errors and PyTorch's transforms."""

import contextlib
import copy
import functools
import itertools

import numpy as np
import pytest
import scipy.ndimage
import torch
from torch import nn
from torch.nn import functional
from torch.testing._internal.common_methods_invocations import op_db

import fastconv
from fastconv import _fastconv
from fastconv._accelerate.pytorch import kernels

FORWARD, BACKWARD = "torch.convolution", "torch.convolution_backward"
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
NAMES = [f"nn.functional.conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)]
OPERATIONS = [operation for operation in op_db if operation.name in NAMES]
each_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda op: op.name)

# PyTorch's own use of its older interfaces warns, and so do its samples with an even kernel.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore:Using padding='same'"
)


@contextlib.contextmanager
def all_taken(**options):
    with fastconv.accelerate("torch", **options) as switch:
        yield switch
    assert switch.taken
    assert not switch.declined


def results_and_gradients(function, tensors):
    leaves = [None if t is None else t.detach().requires_grad_() for t in tensors]
    y = function(*leaves)
    seed = (torch.arange(y.numel()) % 5 - 2).reshape(y.shape).to(y.dtype)
    return y, *torch.autograd.grad(y, [leaf for leaf in leaves if leaf is not None], seed)


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1, padding_mode="reflect"),
        nn.BatchNorm2d(16),
        nn.Tanh(),
        nn.Conv2d(16, 16, 3, padding="same", bias=False),
        nn.Conv2d(16, 16, 3, 2, 1, groups=16),
        nn.Tanh(),
        nn.ConvTranspose2d(16, 3, 2, 2),
    )


def images():
    return torch.randn(4, 3, 16, 16, generator=torch.Generator().manual_seed(1))


@each_operation
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.complex64])
def test_pytorchs_samples(operation, dtype):
    tolerance = {torch.float16: 5e-3, torch.float64: 1e-12}.get(dtype, 1e-5)
    wide = torch.complex128 if dtype.is_complex else torch.float64
    for sample in operation.sample_inputs("cpu", dtype):
        tensors = sample.input, *sample.args
        function = functools.partial(operation.op, **sample.kwargs)
        wanted = results_and_gradients(function, [t if t is None else t.to(wide) for t in tensors])
        with all_taken():
            got = results_and_gradients(function, tensors)
        for ours, theirs in zip(got, wanted, strict=True):
            assert ours.dtype == dtype
            assert (ours - theirs).norm() <= tolerance * theirs.norm()


@each_operation
def test_gradcheck_and_gradgradcheck(operation):
    for sample in operation.sample_inputs("cpu", torch.float64, requires_grad=True):
        tensors, function = (
            (sample.input, *sample.args),
            functools.partial(operation.op, **sample.kwargs),
        )
        with all_taken():
            assert torch.autograd.gradcheck(
                function, tensors, fast_mode=True, check_forward_ad=True
            )
            assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)


@each_operation
def test_errors_are_pytorchs(operation):
    errors = list(operation.error_inputs("cpu")) if operation.error_inputs_func else []
    rank = int(operation.name[-2])
    x, w = torch.ones(2, 4, *[5] * rank), torch.ones(4, 4, *[3] * rank)
    calls = [
        ((e.sample_input.input, *e.sample_input.args), e.sample_input.kwargs) for e in errors
    ] + [
        ((x, w.double()), {}),
        ((x, w, torch.ones(4).double()), {}),
        ((x, w, torch.ones(3)), {}),
        ((x[:, :3], w), {}),
        ((x, w), {"stride": 0}),
        ((x, w), {"dilation": 0}),
        ((x, w), {"padding": -1}),
        ((x, w), {"output_padding": 1} if "transpose" in operation.name else {"dilation": 3}),
    ]
    for arguments, options in calls:
        with pytest.raises(RuntimeError) as stock:
            operation.op(*arguments, **options)
        with fastconv.accelerate("torch"), pytest.raises(RuntimeError) as switched:
            operation.op(*arguments, **options)
        assert str(switched.value) == str(stock.value)


def random_call(seed):
    random = np.random.default_rng(seed)
    rank, transposed = seed % 3 + 1, bool(random.integers(2))
    dtype = (torch.float32, torch.float64, torch.float32, torch.float16)[random.integers(4)]
    batch, groups, inputs, outputs = random.choice([1, 1, 2, 3], 4).tolist()
    kernel, stride, dilation = random.choice([1, 1, 2, 3], (3, rank))
    padding = random.integers(0, kernel) // 2
    size = (kernel - 1) * dilation + random.choice([1, 1, 2, 5], rank)
    extra = random.integers(0, np.maximum(stride, dilation)) * transposed
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)

    def tensor(*shape):
        values = torch.tensor(random.integers(-2, 3, shape), dtype=dtype)
        layout = random.integers(4)
        if layout == 0 and len(shape) in CHANNELS_LAST:
            return values.to(memory_format=CHANNELS_LAST[len(shape)])
        if layout == 1:
            order = random.permutation(len(shape))
            return values.permute(*order).contiguous().permute(*np.argsort(order))
        return values.repeat_interleave(2, -1)[..., ::2] if layout == 2 else values

    tensors = tensor(batch, groups * inputs, *size), tensor(*channels, *kernel)
    geometry = [each.tolist() for each in (stride, padding, dilation)]
    geometry += [transposed, extra.tolist(), groups]
    bias = tensor(groups * outputs) if random.integers(2) else None
    return lambda *operands: torch.convolution(*operands, *geometry), (*tensors, bias)


def test_results_have_the_values_and_strides_of_stock():
    compared = 0
    for seed in range(1500):
        function, tensors = random_call(seed)
        try:
            stock = results_and_gradients(function, tensors)
        except RuntimeError as error:  # Stock fails on a few weights that fit both formats.
            if "needs to be contiguous" not in str(error):
                raise
            continue
        # Stock is not always exact in the narrower types, even on small whole numbers.
        plain = [t if t is None else t.double().contiguous() for t in tensors]
        exact = results_and_gradients(function, plain)
        with all_taken():
            got = results_and_gradients(function, tensors)
        for ours, theirs, values in zip(got, stock, exact, strict=True):
            assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride()), seed
            assert torch.equal(ours, values.to(ours.dtype)), seed
        compared += 1
    assert compared > 1480


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_training_reaches_the_loss_of_stock(memory_format):
    def train():
        model, x = network().to(memory_format=memory_format), images()
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
        losses = []
        for _ in range(30):
            optimizer.zero_grad()
            losses.append(functional.mse_loss(model(x), x))
            losses[-1].backward()
            optimizer.step()
        return torch.stack(losses).detach()

    stock = train()
    with all_taken() as switch:
        torch.testing.assert_close(train(), stock, rtol=1e-3, atol=0)
    assert stock[-1] < 0.8 * stock[0]
    assert switch.taken == {FORWARD: 120, BACKWARD: 120}


def in_inference_mode(model, x):
    with torch.inference_mode():
        return model(x)


def under_autocast(model, x):
    with torch.autocast("cpu", torch.float16):
        return model(x)


def gradients_by_sample(model, x):
    def loss(weights, image):
        return torch.func.functional_call(model, weights, image[None]).square().sum()

    return torch.vmap(torch.func.grad(loss), (None, 0))(dict(model.named_parameters()), x)


def in_a_frame_that_dynamo_skips(model, x):
    """Dynamo still watches the frames below such a one, and those include the kernel's."""
    layer = torch.compiler.disable(functional.conv2d, recursive=False)
    with torch.no_grad():
        return torch.compile(lambda x: layer(x, model[0].weight) + 1, backend="eager")(x)


TRANSFORMS = {
    "inference_mode": in_inference_mode,
    "autocast": under_autocast,
    "vmap": gradients_by_sample,
    "compile": lambda model, x: results_and_gradients(
        torch.compile(model, backend="aot_eager"), [x]
    ),
    "inductor": lambda model, x: in_inference_mode(torch.compile(model[3:5]), model[0](x).detach()),
    "skipped frame": in_a_frame_that_dynamo_skips,
    "export": lambda model, x: torch.export.export(model, (x,)).module()(2 * x),
    "script": lambda model, x: torch.jit.script(model)(x),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    model, x = network().eval(), images()
    wanted = TRANSFORMS[name](model, x)
    torch.compiler.reset()
    with all_taken():
        got = TRANSFORMS[name](model, x)
    tolerance = 1e-2 if name == "autocast" else 1e-4
    torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance)


def test_dynamo_compiles_nothing_of_the_kernels():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    @torch.compiler.disable(recursive=False)
    def step(x, w):
        return torch.autograd.grad(functional.conv1d(x, w), w, torch.ones(1, 1, 2))[0]

    x, w = torch.tensor([[[1.0, 2, 4]]]), torch.ones(1, 1, 2, requires_grad=True)
    torch.compiler.reset()
    with all_taken():
        gradient = torch.compile(lambda: step(x, w), backend=backend)()
    assert gradient.tolist() == [[[3, 6]]]
    assert not graphs


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")  # It tries the call first.
def test_dynamo_compiles_nothing_of_a_switched_scipy_function():
    image = np.arange(4096.0).reshape(64, 64)
    torch.compiler.reset()
    frames = torch._dynamo.utils.counters["frames"]
    frames.clear()
    with fastconv.accelerate() as switch:
        got = torch.compile(lambda x: scipy.ndimage.sobel(x), backend="eager")(image)
    assert switch.taken == {"scipy.ndimage.sobel": 1}
    np.testing.assert_array_equal(got, scipy.ndimage.sobel(image))
    assert frames["total"] <= 2  # The lambda, and the rest of it after the call.


def test_a_trace_records_the_convolution():
    model, x = network().eval(), images()
    with fastconv.accelerate("torch") as switch:
        traced = torch.jit.trace(model, x, check_trace=False)
    assert switch.declined == {FORWARD: 3}  # The tracer records padding="same" as a whole.
    torch.testing.assert_close(traced(2 * x), model(2 * x))


class Marked(torch.Tensor):
    pass


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.long(),
        lambda t: t.as_subclass(Marked),
        lambda t: t[:0] if len(t) == 2 else t,
        lambda t: torch.frombuffer(
            bytearray(1) + t.numpy().tobytes(), dtype=t.dtype, offset=1
        ).view(t.shape),
    ],
    ids=["integers", "subclass", "empty", "unaligned"],
)
def test_the_rest_goes_to_stock(change):
    x, w = change(torch.ones(2, 3, 5, 5)), change(torch.ones(4, 3, 3, 3))
    wanted = functional.conv2d(x, w)
    with fastconv.accelerate("torch") as switch:
        got = functional.conv2d(x, w)
    assert (switch.taken, switch.declined) == ({}, {FORWARD: 1})
    assert type(got) is type(wanted)
    assert torch.equal(got, wanted)


@pytest.mark.parametrize("has_instructions", [False, True])
def test_bfloat16_is_left_to_a_cpu_that_is_made_for_it(has_instructions, monkeypatch):
    monkeypatch.setattr(_fastconv, "has_bfloat16_products", lambda: has_instructions)
    shapes = (2, 3, 9 + has_instructions), (4, 3, 2), (4,)  # Plans are kept by shape.
    tensors = [torch.randint(-2, 3, shape).bfloat16() for shape in shapes]
    wanted = results_and_gradients(functional.conv1d, tensors)
    with fastconv.accelerate("torch") as switch:
        torch.testing.assert_close(results_and_gradients(functional.conv1d, tensors), wanted)
    assert (switch.declined if has_instructions else switch.taken) == {FORWARD: 1, BACKWARD: 1}


@pytest.mark.parametrize("position", range(3))
def test_a_tensor_whose_memory_was_freed_is_an_error(position):
    tensors = [torch.ones(2, 4, 8, 8), torch.ones(6, 4, 3, 3), torch.ones(6)]
    tensors[position].untyped_storage().resize_(0)  # Sharded training does this to parameters.
    with fastconv.accelerate("torch"), pytest.raises(RuntimeError, match="not allocated"):
        functional.conv2d(*tensors)


@pytest.mark.skipif(not hasattr(torch.Tensor, "const_data_ptr"), reason="needs a newer PyTorch")
def test_copy_on_write_tensors_are_read_in_place():
    originals = [torch.ones(1, 1, 3), torch.ones(1, 1, 2), torch.ones(1)]
    clones = [torch._lazy_clone(tensor) for tensor in originals]
    with all_taken():
        got = results_and_gradients(functional.conv1d, clones)
    assert [t.flatten().tolist() for t in got] == [[3, 3], [-2, -3, -1], [-3, -3], [-3]]
    assert all(map(torch._C._is_cow_tensor, clones))


def test_other_devices_are_not_touched():
    with fastconv.accelerate("torch") as switch, torch.device("meta"):
        assert nn.Conv1d(2, 3, 3)(torch.ones(1, 2, 8)).is_meta
        on_cpu = functional.conv1d(
            torch.ones(1, 1, 2, device="cpu"), torch.ones(1, 1, 2, device="cpu")
        )
    assert on_cpu.tolist() == [[[2]]]
    assert (switch.taken, switch.declined) == ({FORWARD: 1}, {})


def test_weights_changed_in_place_and_masked_weights():
    x, w = torch.randn(2, 64, 28, 28), torch.randn(64, 64, 5, 5)
    x[:, :, :14] = 0
    with all_taken():
        assert functional.conv2d(x, w, padding=2)[:, :, 13].any()
        w.data[:, :, 2:] = 0
        assert not functional.conv2d(x, w, padding=2)[:, :, :15].any()


def test_direct_gives_exact_sums_of_whole_numbers():
    x, w = (
        torch.randint(-3, 4, (2, 64, 28, 28)).float(),
        torch.randint(-3, 4, (64, 64, 3, 3)).float(),
    )
    wanted = functional.conv2d(x.double(), w.double()).float()
    with all_taken(algorithm="direct"):
        assert torch.equal(functional.conv2d(x, w), wanted)


@pytest.mark.parametrize("wanted", list(itertools.product([False, True], repeat=3))[1:])
def test_only_the_gradients_asked_for(wanted):
    x, w = torch.ones(2, 3, 5), torch.ones(4, 3, 2)
    arguments = torch.ones(()).expand(2, 4, 4), x, w, [4], [1], [0], [1], False, [0], 1, wanted
    stock = torch.ops.aten.convolution_backward(*arguments)
    with all_taken():
        got = torch.ops.aten.convolution_backward(*arguments)
    for ours, theirs, asked in zip(got, stock, wanted, strict=True):
        assert torch.equal(ours, theirs) if asked else ours is None


@pytest.mark.parametrize("flags", [{"enabled": False}, {"enabled": True, "fp32_precision": "ieee"}])
def test_a_program_that_asks_for_care_gets_the_plain_sum(flags):
    x, w = torch.randn(4, 64, 32, 32), torch.randn(64, 64, 3, 3)
    with all_taken(algorithm="direct"):
        plain = functional.conv2d(x, w)
    with all_taken():
        assert not torch.equal(functional.conv2d(x, w), plain)
        with torch.backends.mkldnn.flags(allow_tf32=None, **flags):
            assert torch.equal(functional.conv2d(x, w), plain)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_check_passes_and_gives_the_results_of_stock(dtype):
    def step():
        model = nn.Sequential(network(), nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3)).to(
            dtype
        )
        model(images().to(dtype)).square().mean().backward()
        return [parameter.grad for parameter in model.parameters()]

    expected = step()
    with all_taken(check=True) as switch:
        assert all(map(torch.equal, step(), expected))
    assert not switch.mismatched


def test_check_reports_a_wrong_layer(monkeypatch):
    def run(step, x, w, y, bias, real=kernels._run):
        return real(step, x, other.data_ptr(), y, bias)

    x, w = torch.randn(1, 4, 9, 9, requires_grad=True), torch.randn(4, 4, 3, 3)
    other = w * 1.01
    monkeypatch.setattr(kernels, "_run", run)
    with (
        all_taken(check=True) as switch,
        pytest.warns(RuntimeWarning, match=r"shape \(1, 4, 9, 9\)"),
    ):
        functional.conv2d(x, w).sum().backward()
    assert switch.mismatched == {FORWARD: 1, BACKWARD: 1}


def test_undo_restores_stock():
    model, x = network().eval(), images()
    with all_taken() as switch:
        copy.deepcopy(model)(x)
    with torch.profiler.profile() as profile:
        model(x)
    assert "aten::_convolution" in {event.name for event in profile.events()}
    assert switch.taken == {FORWARD: 4}


def test_a_pytorch_without_the_hooks_is_left_as_it_was(monkeypatch):
    monkeypatch.delattr(torch.library, "get_kernel")
    with pytest.raises(RuntimeError, match=r"lacks torch\.library\.get_kernel.*or later"):
        fastconv.accelerate("torch")
    with (
        pytest.warns(RuntimeWarning, match="leaves torch as it is"),
        fastconv.accelerate() as switch,
    ):
        network()(images())
    assert not switch.taken
