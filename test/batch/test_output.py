"""The table, the statistics and the report."""

import base64
import csv
import io
import re
from xml.etree import ElementTree

import pytest

pytest.importorskip("distributed", reason="needs the extra `batch`")

from sim_node.batch.folder import BatchManifest
from sim_node.batch.report import make_report
from sim_node.batch.run import Result
from sim_node.batch.summary import summarise
from sim_node.batch.table import as_csv
from support.worlds import write_yaml

MARKUP = '<script>"$\\bad{$"</script>'


def result(seed=0, metrics=None, error="", **parameters):
    return Result(parameters=parameters, seed=seed, digest="" if error else "ab", metrics=metrics or {}, error=error)


def page(results, name="world.yaml", **sweeps):
    batch = BatchManifest(sim="1", name=name, scenario_data=None, settings={}, length="1 s", sweeps=sweeps, files={})
    return make_report(batch, results, 0)[0]


def pictures(html):
    return [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]+)', html)]


def test_text_stays_text_and_numbers_stay_numbers_in_the_table():
    results = [
        result(0, {"=x": -1.5e-9, "seed": 7, "note": "@a", "gap": None}, k="=1+1"),
        result(1, error='-bad, "very"\nbad', k=-2),
        result(2, {"=x": -3}, k=[1, "a"]),
    ]
    assert list(csv.reader(io.StringIO(as_csv(["k"], results)))) == [
        ["k", "seed", "digest", "'=x", "metrics.seed", "note", "gap", "error"],
        ["'=1+1", "0", "ab", "-1.5e-09", "7", "'@a", "", ""],
        ["-2", "1", "", "", "", "", "", '\'-bad, "very"\nbad'],
        ['[1, "a"]', "2", "ab", "-3", "", "", "", ""],
    ]


def test_the_interval_is_students_and_leaves_out_failures_and_gaps():
    results = [result(seed, {"m": value}) for seed, value in enumerate([1, 2, 3, 4, 5, None])]
    results.append(result(6, error="no"))
    (summary,) = summarise(results)
    assert (summary.finished, summary.failed, summary.estimates["m"].mean) == (6, 1, 3)
    assert summary.estimates["m"].margin == pytest.approx(2.776445 * (2.5 / 5) ** 0.5)
    assert "3.0 &plusmn; 2.0 (n = 5)" in re.sub("<[^>]*>", "", page(results))


def test_the_report_escapes_users_text_and_needs_no_other_file():
    results = [result(0, {MARKUP: 1.0}, **{MARKUP: value, "n": n}) for value in (MARKUP, None) for n in (1, 2)]
    results.append(result(1, error=MARKUP, **{MARKUP: MARKUP, "n": 1}))
    html = page(results, MARKUP, **{MARKUP: [MARKUP, None], "n": [1, 2]})
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', html))
    assert len(pictures(html)) == 1


@pytest.mark.parametrize("values", [[0.0], [2.5, 2.5], [0.3, 0.1 + 0.2], [-1e15, 1e15], [1e15, 1e15]])
def test_runs_with_no_spread_or_a_huge_one_are_plotted(values):
    assert len(pictures(page([result(seed, {"m": value}) for seed, value in enumerate(values)]))) == 1


def test_a_batch_of_fleets_keeps_each_robots_figures_and_its_plots(lab):
    robots = {"poses": [[1, 1, 0], [1, 3, 0]], "goals": [[1, 1.1], [3, 3]], "controller": {"type": "navigate"}}
    write_yaml(lab.source, {"version": 1, "map": "room.yaml", "groups": {"robot": robots}})
    batch = lab.batch("--seeds", "0..1")
    assert batch.communicate() and batch.returncode == 0
    with (lab.out / "robots.csv").open(newline="") as table:
        rows = [(row["seed"], row["robot"], row["arrivals"], bool(row["finished_at"])) for row in csv.DictReader(table)]
    assert rows == [(seed, *robot) for seed in "01" for robot in (("robot_0", "1", True), ("robot_1", "0", False))]
    assert ElementTree.parse(lab.out / "plots" / "arrivals.svg").getroot().tag.endswith("svg")
