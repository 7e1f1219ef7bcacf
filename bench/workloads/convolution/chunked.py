"""A convolution through `fastconv.compat.dask`, on data that is already in memory in chunks."""

import functools
from dataclasses import dataclass
from typing import Any

import dask.array
import numpy as np

import fastconv
from bench.harness.jobs import Array, Prepared
from bench.libraries import fastconv_adapter
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case
from fastconv.compat import dask as dask_front


@dataclass(frozen=True)
class ChunkedJob:
    """`method` is "persist" or "compute". The time includes building the graph."""

    case: Case
    chunks: tuple[int, ...]
    method: str
    tolerance = 1e-5

    @property
    def flops(self) -> float:
        return self.case.layer.flops

    def prepare(self) -> Prepared:
        native = _in_memory_call(self.case)
        function = getattr(dask_front, native.func.__name__)
        # The first operand is always data. The second is the filter, except in a filter gradient.
        count = 2 if self.case.pass_name == "backprop_filter" else 1
        arguments = [*map(self._chunked, native.args[:count]), *native.args[count:]]
        scheduling = {"scheduler": "threads", "num_workers": fastconv.get_num_threads()}

        def call() -> Any:
            return getattr(function(*arguments, **native.keywords), self.method)(**scheduling)

        return Prepared(call, np.asarray, self.method)

    def expected(self) -> Array:
        """The whole result, since a few samples could miss the seams between chunks."""
        return _in_memory_call(self.case)()

    def _chunked(self, array: Array) -> Any:
        views = dask.array.from_array(array, self.chunks, name=False)
        return views.map_blocks(np.ascontiguousarray).persist()


def _in_memory_call(case: Case) -> functools.partial[Array]:
    return fastconv_adapter.bind(ConvolutionJob("fastconv", case))
