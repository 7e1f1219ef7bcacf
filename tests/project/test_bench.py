"""The benchmark harness, untimed: layer files, the reference, plans, failures and summaries."""

import argparse
import dataclasses
import math

import numpy as np
import pytest
from bench import UsageError
from bench.__main__ import main
from bench.harness.jobs import Contender, Host, Trial
from bench.harness.processes import RequestError
from bench.harness.run import broken_rows
from bench.harness.timing import Round, measure, new_row
from bench.report.results import Comparison, Measurement, Results, Row, load_results
from bench.report.summary import ratio_of, summarize, summarize_families, summarize_label
from bench.report.tables import full_text
from bench.suites import auto, col2im, layers
from bench.workloads.convolution import reference
from bench.workloads.layers.cases import FORMATS, PASSES, Case
from bench.workloads.layers.geometry import Layer
from bench.workloads.layers.layer_file import read_layers

from support import ROOT

BENCH = ROOT / "bench"
HEADER = "name,family,batch,in_channels,size,out_channels,kernel,stride,padding,dilation,groups"
LINE = "café,other,2,4,9x8,6,3x2,2,1x0,1x2,2"
LAYER = Layer("café", "other", 2, 4, (9, 8), 6, (3, 2), (2, 2), (1, 0), (1, 2), 2)
TEXT = f"{HEADER}\n{LINE}\n"
VERSUS = Comparison("ours against peers", "ours", ["a", "b"])


def read(tmp_path, data):
    path = tmp_path / "layers.csv"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_layers(path)


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT.encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.replace(",", "\t").encode("utf-16"),
        TEXT.replace("\n", "\r"),
        "sep=;\r\n" + TEXT.replace(",", ";"),
        f"My layers\n\n{HEADER.upper().replace('_', ' ')}\n,,,\n# a comment\n{LINE}",
        f"{HEADER},notes\n{LINE},slow\n",
        TEXT.replace(",2,4,9x8", ', 2.0, "4E+00", 9 \u00d7 8 '),
    ],
)
def test_reads_a_file_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == [LAYER]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HEADER, "no layers"),
        (b"PK\3\4" + bytes(range(256)), "not a text file"),
        (TEXT.replace("stride", "strides"), "lacks stride;"),
        (TEXT + LINE, "line 3: the name 'café' is already taken"),
        (TEXT.replace(",4,", ",1.000,"), "line 2: in_channels has '1.000'"),
        (TEXT.replace(",4,", ",1,024,"), "12 values under 11 columns"),
        (TEXT.replace(",4,", ",0,"), "1 or more"),
        (TEXT.replace(",4,", ",,"), "no value for in_channels"),
        (TEXT.replace(",4,", ",5,"), "groups 2 must divide"),
        (TEXT.replace("3x2", "3x2x2"), "does not match size"),
        (TEXT.replace("3x2", "12"), "more than the padded size"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, data, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, data)


def test_the_two_lists_share_families_and_no_shapes():
    listed, others = (read_layers(BENCH / name) for name in ("layers.csv", "other_layers.csv"))
    assert {layer.family for layer in listed} == {layer.family for layer in others}
    shapes = {dataclasses.replace(layer, name="") for layer in listed + others}
    assert len(shapes) == len(listed) + len(others)


def test_the_wide_list_has_sizes_per_axis():
    wide = {layer.name: layer for layer in read_layers(BENCH / "wide_layers.csv")}
    assert len(wide) == 112
    assert wide["deepspeech"] == Layer(
        "deepspeech", "dense", 1, 32, (81, 100), 32, (21, 11), (2, 1), (10, 5), (1, 1), 1
    )
    assert (wide["stft"].size, wide["stft"].output_size) == ((64000,), (497,))
    video = wide["v-temporal"]
    assert (video.kernel, video.stride, video.padding) == ((3, 1, 1), (1, 1, 1), (1, 0, 0))


def whole_result(case):
    x, w, dy = (case.to_channels_first(role, case.operand(role)) for role in ("x", "w", "dy"))
    result = np.zeros({"x": x, "w": w, "dy": dy}[case.result_role].shape)
    for image, output, row, column in np.ndindex(dy.shape):
        for offset, tap_row, tap_column in np.ndindex(w.shape[1:]):
            at_dy, at_w = (image, output, row, column), (output, offset, tap_row, tap_column)
            at_x = (
                image,
                output // 3 * 2 + offset,
                2 * row + tap_row - 1,
                2 * (column + tap_column),
            )
            if not 0 <= at_x[2] < 9:
                continue
            if case.pass_name == "forward":
                result[at_dy] += x[at_x] * w[at_w]
            elif case.pass_name == "backprop_input":
                result[at_x] += dy[at_dy] * w[at_w]
            else:
                result[at_w] += dy[at_dy] * x[at_x]
    return result


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("pass_name", PASSES)
def test_the_sampled_reference_matches_a_plain_loop(pass_name, data_format):
    case = Case(LAYER, pass_name, data_format, "float64")
    sampled = reference.sample(case, whole_result(case))
    np.testing.assert_allclose(sampled, reference.expected(case), atol=1e-13)


def planned(suite, *arguments):
    parser = argparse.ArgumentParser()
    suite.add_arguments(parser)
    return suite.plan(parser.parse_args(arguments, argparse.Namespace(threads=2)))[0]


def test_suites_plan_the_rows_asked_for():
    assert len(planned(layers, "--peer", "none")) == 156
    assert len(planned(layers, "--layer", "resnet-*", "--family", "1x1", "--pass", "forward")) == 6
    assert len(planned(col2im)) == 17
    stem, dense = planned(auto, "--layer", "resnet-stem", "resnet-7", "--pass", "forward")[::2]
    assert [entry.name for entry in stem.contenders] == ["auto", "direct"]
    assert [entry.name for entry in dense.contenders] == ["auto", "direct", "winograd"]


def test_auto_meets_each_strategy_of_an_algorithm_that_it_weighs():
    trial = planned(auto, "--layer", "resnet-stem", "--pass", "backprop_input")[0]
    names = {contender.name for contender in trial.contenders}
    assert names == {"auto", "direct", "col2im_contraction", "col2im_shards"}


def test_an_unknown_layer_lists_the_known_ones(capsys):
    assert main(["--layer", "resnet-99"]) == 2
    assert "resnet-56" in capsys.readouterr().err


class OnesJob:
    flops, tolerance = 1.0, 1e-6

    def expected(self):
        return np.ones(3)


class ScriptedProcesses:
    """fastconv answers NaN, "crash" crashes, and "good" has its best time in its second turn."""

    def __init__(self):
        self.times = [3.0, 1.0, 2.0]

    def request(self, host, method, *_, **__):
        if host.library == "crash":
            raise RequestError("crashed", "exit status -11")
        if method == "prepare":
            return np.full(3, 1.0 if host.library == "good" else math.nan), "", 9.0
        return self.times.pop(0) if method == "best_time" else None


def test_a_row_keeps_best_times_and_outlives_crashes_and_wrong_results():
    names = ("fastconv", "crash", "good")
    contenders = [Contender(name, Host(name, 1), OnesJob()) for name in names]
    trial = Trial("a", "b", {"first": "c", "second": "d"}, contenders)
    row, processes = new_row(trial), ScriptedProcesses()
    for index in range(3):
        measure(trial, row, processes, Round(index, 0.1))
    outcomes = [(result.status, result.seconds) for result in row.measurements.values()]
    assert outcomes == [("wrong", None), ("crashed", None), ("ok", 1.0)]
    assert broken_rows([trial], [row]) == [
        "a/c/d: fastconv: wrong: relative error nan, above 1e-06"
    ]


@pytest.fixture
def results():
    def row(name, family, **times):
        measurements = {
            contender: Measurement(1e9, "ok" if seconds else "crashed", seconds, 1e-7)
            for contender, seconds in times.items()
        }
        return Row(
            name, family, {"pass_name": "forward", "data_format": "channels_last"}, measurements
        )

    rows = [
        row("fast", "3x3", ours=1.0, a=9.0, b=8.0),
        row("slow", "3x3", ours=2.0, a=1.0, b=None),
        row("even", "1x1", ours=1.0, a=2.0),
        row("alone", "1x1", ours=1.0, a=None),
    ]
    return Results({"threads": "2"}, 4e9, [VERSUS], rows)


def test_ratios_are_against_the_fastest_rival_with_a_time(results):
    ratios = [ratio_of(row, VERSUS) for row in results.rows]
    assert [(ratio.value, ratio.rival) for ratio in ratios[:2]] == [(8.0, "b"), (0.5, "a")]
    assert ratios[3] is None


def test_summaries_count_rows_without_a_ratio(results):
    overall = summarize("all", results.rows, VERSUS)
    assert overall.geometric_mean == pytest.approx(2.0)
    assert [ratio.row.name for ratio in overall.ratios] == ["slow", "even", "fast"]
    assert overall.share_reaching(1.0) == 0.5
    families = summarize_families(results.rows, VERSUS)
    assert [(family.group, family.rows) for family in families] == [("3x3", 2), ("1x1", 2)]


def test_a_label_groups_the_rows_that_have_it(results):
    for row, boundary in zip(results.rows, ["wrap", "fill", "wrap"], strict=False):
        row.labels["boundary"] = boundary
    groups = summarize_label("boundary", results.rows, VERSUS)
    assert [(group.group, group.rows) for group in groups] == [("wrap", 2), ("fill", 1)]
    assert "| wrap | 2 | 4.00x |" in " ".join(full_text(results).split())


def test_tables_show_every_row(results):
    text = " ".join(full_text(results).split())
    assert "| **all** | 3 of 4 | 2.00x | 0.50x | 8.00x | 50% |" in text
    assert "| alone/forward/channels_last | | 1.0 | 25% | 1.0e-07 | | 1000.00 ms | crashed" in text


def test_a_saved_run_is_redrawn(results, tmp_path):
    path = tmp_path / "results.json"
    results.save(path)
    assert load_results(path) == results
    assert main(["report", str(path)]) == 0
    assert (tmp_path / "results.md").read_text(encoding="utf-8") == full_text(results)
    path.write_text("[]")
    with pytest.raises(UsageError, match="not a results file"):
        load_results(path)


def test_several_runs_are_drawn_in_one_chart(results, tmp_path, capsys):
    path, chart = tmp_path / "results.json", tmp_path / "chart.png"
    results.save(path)
    assert main(["overview", str(path), str(path), "--output", str(chart)]) == 0
    assert chart.read_bytes().startswith(b"\x89PNG")
    dataclasses.replace(results, rows=[]).save(path)
    assert main(["overview", str(path), "--output", str(chart)]) == 2
    assert "no ratio to draw" in capsys.readouterr().err
