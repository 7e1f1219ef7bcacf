"""JAX, compiled ahead, on its own arrays."""

import os
from typing import Any

import jax
import numpy as np

from bench.harness.jobs import Prepared
from bench.workloads.convolution.job import ConvolutionJob


def start(threads: int) -> str:
    # XLA has no setting for its thread count: it sizes its pools by the CPU affinity.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return str(jax.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case, layer = job.case, job.case.layer
    axes = "DHW"[-layer.rank :]

    def forward(x: Any, w: Any) -> Any:
        return jax.lax.conv_general_dilated(
            x,
            w,
            window_strides=layer.stride,
            padding=[(pad, pad) for pad in layer.padding],
            rhs_dilation=layer.dilation,
            dimension_numbers=(f"N{axes}C", f"{axes}IO", f"N{axes}C"),
            feature_group_count=layer.groups,
        )

    result_type = jax.ShapeDtypeStruct(case.shape(case.result_role), case.dtype)

    def backprop_input(dy: Any, w: Any) -> Any:
        return jax.linear_transpose(lambda x: forward(x, w), result_type)(dy)[0]

    def backprop_filter(dy: Any, x: Any) -> Any:
        return jax.linear_transpose(lambda w: forward(x, w), result_type)(dy)[0]

    function, roles = {
        "forward": (forward, ("x", "w")),
        "backprop_input": (backprop_input, ("dy", "w")),
        "backprop_filter": (backprop_filter, ("dy", "x")),
    }[case.pass_name]
    first, second = (jax.device_put(case.operand(role)) for role in roles)
    compiled = jax.jit(function).lower(first, second).compile()
    return Prepared(
        lambda: compiled(first, second).block_until_ready(),
        lambda result: case.to_channels_first(case.result_role, np.asarray(result)),
    )
