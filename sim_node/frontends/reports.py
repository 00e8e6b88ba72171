"""What reports share: a page that needs no other file and runs no script, and its plots as SVG."""

from __future__ import annotations

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

COLORS = ("#2563eb", "#e11d48", "#059669", "#9333ea", "#ca8a04", "#0891b2", "#ea580c", "#475569")
_PLOT_STYLE: Any = {
    "text.parse_math": False,  # a user's $ is not TeX
    "text.usetex": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "sim",  # the same results give the same bytes
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2937; background: white; max-width: 1100px; margin: 2em auto;
  padding: 0 1em }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
h2 { margin: 1.4em 0 0; font-size: 1.2em }
p, li { margin: .3em 0 .8em; color: #4b5563; overflow-wrap: anywhere }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .8em; border-bottom: 1px solid #e5e7eb; text-align: left; vertical-align: top }
th { border-bottom-color: #9ca3af; vertical-align: bottom }
.number { text-align: right; white-space: nowrap }
.margin { color: #6b7280 }
.bad { color: #be123c }
.error { overflow-wrap: anywhere; white-space: pre-wrap; min-width: 20em }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1.5em }
img { width: 100% }
</style>
<h1>{{ title }}</h1>
"""


def render_page(body: str, title: str, **values: Any) -> str:
    """`body` is a Jinja template, in which the filter `svg_url` embeds a plot. All values are escaped."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["svg_url"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return environment.from_string(f"{_HEAD}{body}</html>\n").render(title=title, **values)


@contextlib.contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """Sizes are in inches. Draw on it and call `as_svg` inside the block, where the style holds."""
    with matplotlib.rc_context(_PLOT_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that the font lacks; the page has the text
        yield Figure((width, height), layout="constrained")


def as_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
