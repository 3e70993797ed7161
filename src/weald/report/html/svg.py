"""A chart as SVG that can stand inside a page. Its text stays text, so the browser's fonts draw it."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weald.report.html.blocks import Chart

_INK, _FAINT = "#4a5563", "#e6e9ed"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelpad": 6,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "grid.color": _FAINT,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 7,
    "ytick.major.pad": 6,
    "legend.fontsize": 9.5,
    "legend.handletextpad": 0.5,
}
_WIDTH, _HEIGHT = 4.6, 3.35  # inches
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# Group names would clash between charts, and Matplotlib's style sheet would apply to the whole page.
_UNWANTED = re.compile(r'(?<=<g) id="[^"]*"|<style.*?</style>', re.DOTALL)
_ONE_AT_A_TIME = threading.Lock()


def as_svg(chart: Chart) -> Markup:
    written = io.StringIO()
    with _house_style(chart.title):
        figure = Figure((_WIDTH, _HEIGHT))
        axes = figure.add_subplot()
        chart.draw(axes)
        _arrange(figure, axes)
        figure.savefig(written, format="svg", metadata=_NO_METADATA)
    svg = written.getvalue()
    body = _UNWANTED.sub("", svg[svg.index(">", svg.index("<svg")) + 1 :])
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img">').format(72 * _WIDTH, 72 * _HEIGHT)
    return opening + Markup(body)


def _arrange(figure: Figure, axes: Axes) -> None:
    """By rule of thumb: a layout engine would draw it all twice, and measure the wrong font."""
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    figure.subplots_adjust(min(0.4, 0.08 + 0.02 * max(map(len, ticks), default=0)), 0.16, 0.955, 0.9)
    if len(axes.get_legend_handles_labels()[0]) > 1:
        figure.legend(loc="upper right", ncols=3, frameon=False, borderaxespad=0, columnspacing=1)


@contextmanager
def _house_style(salt: str) -> Iterator[None]:
    """Matplotlib takes these only as global settings, so they are lent for a moment, and put back."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with (
        _ONE_AT_A_TIME,
        matplotlib.rc_context(defaults | _STYLE | {"svg.hashsalt": salt}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
