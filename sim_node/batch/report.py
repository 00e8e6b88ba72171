"""report.html: one page that needs no other file and runs no script."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sim_node.batch.folder import BatchManifest
from sim_node.batch.plan import described, shown
from sim_node.batch.plots import plot
from sim_node.batch.run import Result
from sim_node.batch.summary import Estimate, summarise
from sim_node.batch.table import metric_names
from sim_node.frontends.reports import render_page

MAX_FAILURES, MAX_PLOTS = 50, 48

_PAGE = """\
<p>{{ finished }} finished {{ "run" if finished == 1 else "runs" }} of {{ batch.length }}
{%- if failures %}, <b class="bad">{{ failures | length }} failed</b>{% endif %}
{%- if unfinished %}, <b class="bad">{{ unfinished }} still to run</b>{% endif %}.
{% if batch.settings %}With {{ described(batch.settings) }}.{% endif %} Made by sim {{ batch.sim }}.</p>
{% if summaries %}
<h2>Means</h2>
<p>Over seeds, &plusmn; half of the 95% confidence interval (Student's t). Failed runs are left out.</p>
<div class="scroll"><table>
<tr>
{% for key in batch.sweeps %}<th>{% for part in key.split(".") %}{{ part }}{% if not loop.last %}.<wbr>{% endif %}
{%- endfor %}</th>{% endfor %}
<th class="number">runs</th>{% for name in metrics %}<th class="number">{{ name }}</th>{% endfor %}</tr>
{% for summary in summaries %}
<tr>{% for key in batch.sweeps %}<td>{{ shown(summary.parameters[key]) }}</td>{% endfor %}
<td class="number">{% if summary.failed %}<span class="bad">({{ summary.failed }} failed)</span> {% endif %}
{{- summary.finished }}</td>
{% for name in metrics %}<td class="number">
{%- if name in summary.estimates %}{% set estimate = summary.estimates[name] %}
{%- set mean, margin = rounded(estimate) %}
{{- mean }}{% if margin %} <span class="margin">&plusmn; {{ margin }}</span>{% endif %}
{%- if estimate.values | length < summary.finished %} <span class="margin">(n = {{ estimate.values | length }})</span>
{%- endif %}{% else %}&ndash;{% endif %}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% if plots %}
<h2>Plots</h2>
<p>{% if swept %}Means with their 95% intervals. Faint dots are single runs.
{% if batch.sweeps | length > 1 %}Colours are shifted sideways to keep them apart.{% endif %}
{% else %}How the runs are spread. The line is the mean, and the band its 95% interval.{% endif %}
{% if plots | length < metrics | length %}Only the first {{ plots | length }} metrics are drawn.{% endif %}</p>
<div class="plots">
{% for name, svg in plots.items() %}<img alt="{{ name }}" src="{{ svg | svg_url }}">
{% endfor %}</div>
{% endif %}
{% if failures %}
<h2>Failed runs</h2>
{% if failures | length > most_failures %}<p>The first {{ most_failures }}; results.csv has them all.</p>{% endif %}
<div class="scroll"><table>
<tr>{% if batch.sweeps %}<th>parameters</th>{% endif %}<th class="number">seed</th><th>error</th></tr>
{% for run in failures[:most_failures] %}
<tr>{% if batch.sweeps %}<td>{{ described(run.parameters) }}</td>{% endif %}
<td class="number">{{ run.seed }}</td><td class="error">{{ run.error }}</td></tr>
{% endfor %}
</table></div>
{% endif %}
"""


def make_report(batch: BatchManifest, results: Sequence[Result], unfinished: int) -> tuple[str, dict[str, bytes]]:
    """The page, and each of its plots as SVG."""
    summaries = summarise(results)
    metrics = [name for name in metric_names(results) if any(name in summary.estimates for summary in summaries)]
    failures = [result for result in results if result.error]
    plots = {name: plot(name, batch.sweeps, summaries) for name in metrics[:MAX_PLOTS]}
    html = render_page(
        _PAGE,
        f"Batch of {batch.name}",
        batch=batch,
        summaries=summaries,
        metrics=metrics,
        plots=plots,
        swept=any(len(values) > 1 for values in batch.sweeps.values()),
        finished=len(results) - len(failures),
        failures=failures,
        most_failures=MAX_FAILURES,
        unfinished=unfinished,
        described=described,
        shown=shown,
        rounded=_rounded,
    )
    return html, plots


def _rounded(estimate: Estimate) -> tuple[str, str]:
    """The margin to two significant digits, and the mean to the same place."""
    mean, margin = estimate.mean, estimate.margin
    if margin is None:
        return f"{mean:.6g}", ""
    if not 1e-6 < margin < 1e9:
        return f"{mean:.6g}", f"{margin:.2g}"
    decimals = max(0, 1 - math.floor(math.log10(margin)))
    return f"{mean:.{decimals}f}", f"{margin:.{decimals}f}"
