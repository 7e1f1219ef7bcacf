"""accelerate("torch") and the process: whose threads work, Ctrl-C, forks, concurrent callers."""

import multiprocessing
import os
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

import fastconv
from fastconv import _fastconv
from support.processes import isolated, python
from support.system import resident_bytes

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def layer():
    generator = torch.Generator().manual_seed(0)
    shapes = (4, 32, 40, 40), (32, 32, 3, 3)
    return [torch.randn(shape, generator=generator) for shape in shapes]


def thread_names():
    return [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]


@linux_only
@isolated
def test_pytorchs_threads_do_the_work_and_other_calls_keep_the_pool():
    x, w = layer()
    fastconv.set_num_threads(2)
    fastconv.accelerate("torch")
    torch.set_num_threads(1)
    before, alone = len(thread_names()), functional.conv2d(x, w)
    assert len(thread_names()) == before
    torch.set_num_threads(3)
    before = len(thread_names())
    assert torch.equal(functional.conv2d(x, w), alone)
    assert len(thread_names()) == before + 2
    assert "fastconv" not in thread_names()
    while "fastconv" not in thread_names():  # A worker names itself once it runs.
        fastconv.conv(x.numpy(), w.numpy(), data_format="NCHW")


@linux_only
@isolated
def test_the_pool_stands_in_for_an_unknown_runtime():
    assert _fastconv.OpenMpTeam.of_library(_fastconv.__file__, 2) is None
    x, w = layer()
    torch.set_num_threads(2)
    wanted = functional.conv2d(x, w)
    torch._C.__file__ = _fastconv.__file__
    fastconv.accelerate("torch")
    while "fastconv" not in thread_names():
        torch.testing.assert_close(functional.conv2d(x, w), wanted, atol=1e-3, rtol=0)


@isolated
def test_ctrl_c_in_both_directions():
    torch.set_num_threads(2)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    # These sums would take hours.
    x, w = torch.ones(()).expand(1, 1, 2**24), torch.ones(()).expand(1, 1, 2**23)
    gradient = torch.ones(()).expand(1, 1, 2**23 + 1)
    geometry = [1], [0], [1], False, [0], 1
    with fastconv.accelerate("torch") as switch:
        for call in (
            lambda: torch.convolution(x, w, None, *geometry),
            lambda: torch.ops.aten.convolution_backward(
                gradient, x, w, None, *geometry, [True] * 3
            ),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.5)
            with pytest.raises(KeyboardInterrupt):
                call()
        assert functional.conv1d(torch.ones(1, 1, 3), torch.ones(1, 1, 2)).tolist() == [[[2, 2]]]
    assert switch.taken == {"torch.convolution": 1}


class Filtered(torch.utils.data.Dataset):
    def __init__(self, switch):
        self.switch = switch

    def __len__(self):
        return 4

    def __getitem__(self, index):
        before = self.switch.taken.total()
        x, w = layer()
        return functional.conv2d(x[index], w), self.switch.taken.total() - before


@linux_only
@isolated
def test_data_loader_workers_and_a_threaded_child():
    torch.set_num_threads(2)
    data = Filtered(fastconv.accelerate("torch"))
    wanted = [data[index][0] for index in range(4)]
    loader = torch.utils.data.DataLoader(data, None, num_workers=1, multiprocessing_context="fork")
    for (got, taken), theirs in zip(loader, wanted, strict=True):
        assert torch.equal(got, theirs)
        assert taken == 1
    x, w = layer()
    if (child := os.fork()) == 0:
        os._exit(not np.array_equal(functional.conv2d(x[0], w).numpy(), wanted[0].numpy()))
    assert os.waitpid(child, 0)[1] == 0


@linux_only
@isolated
def test_a_child_forked_before_any_work_uses_pytorchs_threads():
    torch.set_num_threads(2)
    fastconv.accelerate("torch")
    if (child := os.fork()) == 0:
        x, w = layer()
        for _ in range(20):
            functional.conv2d(x.relu(), w)
        os._exit("fastconv" in thread_names())
    assert os.waitpid(child, 0)[1] == 0


@linux_only
@isolated
def test_a_child_does_not_wait_for_the_threads_that_pytorch_had_before_the_fork():
    torch.set_num_threads(2)
    x, w = layer()
    x.relu_()
    fastconv.accelerate("torch")
    if (child := os.fork()) == 0:
        signal.alarm(60)
        functional.conv2d(x, w), functional.conv2d(x, w)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_data_loaders_workers_are_switched_and_counted(method, tmp_path):
    script = tmp_path / "load.py"
    script.write_text(f"""if True:
    import numpy as np, scipy.ndimage, torch
    def blur(items):
        return scipy.ndimage.gaussian_filter(np.ones((99, 99)), 2).sum()
    if __name__ == "__main__":
        options = dict(num_workers=1, collate_fn=blur, multiprocessing_context={method!r})
        print(len(list(torch.utils.data.DataLoader(range(5), **options))))
    """)
    result = python("-m", "fastconv.run", "--report", script)
    assert re.search(r"gaussian_filter +5 ", result.stderr)


@isolated
def test_cached_plans_keep_to_their_bound():
    x, w = torch.ones(1, 16, 70, 70), torch.randn(16, 16, 3, 3, requires_grad=True)

    def train(number):
        part = x[..., : 3 + number // 64, : 3 + number % 64].clone().requires_grad_()
        functional.conv2d(part, w).sum().backward()

    with fastconv.accelerate("torch"):
        train(4095)
        before = resident_bytes()
        for number in range(4096):
            train(number)
    assert resident_bytes() - before < 48 * 2**20


@isolated
def test_calls_from_several_threads_while_the_switch_goes_on_and_off():
    torch.set_num_threads(2)
    x, w = layer()

    def gradient(_):
        leaf = w.clone().requires_grad_()
        return torch.autograd.grad(functional.conv2d(x, leaf).square().mean(), leaf)[0]

    with ThreadPoolExecutor(3) as pool:
        with fastconv.accelerate("torch") as switch:
            wanted = gradient(0)
            assert all(torch.equal(got, wanted) for got in pool.map(gradient, range(12)))
        assert switch.taken == {"torch.convolution": 13, "torch.convolution_backward": 13}
        results = pool.map(gradient, range(30))
        for _ in range(20):
            with fastconv.accelerate("torch"):
                threading.Event().wait(0.005)
        for got in results:
            torch.testing.assert_close(got, wanted, atol=1e-4, rtol=0)


def test_the_runner_switches_a_pytorch_that_is_imported_later(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("import torch\ntorch.nn.Conv1d(2, 2, 3)(torch.ones(2, 9)).sum().backward()\n")
    report = python("-m", "fastconv.run", "--report", script).stderr
    assert "torch.convolution_backward" in report
