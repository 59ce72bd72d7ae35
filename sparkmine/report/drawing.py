"""Work out where the marks of a chart go. The template draws them as SVG, whose text the browser sets."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkmine.report.parts import Links, Plot, spelled

WIDTH, HEIGHT = 460, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 16, 12, 46
_GROUP_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#7a5195",
    "#8c6d31",
    "#555555",
    "#b5bd22",
]
_SCALE_COLOURS = np.array([[158, 202, 225], [49, 110, 180], [120, 40, 130], [215, 48, 39]])
_LINK_STEP = 24


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: float
    end: float
    log: bool

    @staticmethod
    def over(values: np.ndarray, start: float, end: float, log: bool = False) -> _Axis:
        values = np.log10(values) if log else values
        margin = 0.04 * float(np.ptp(values)) or 0.1 * abs(float(values[0])) or 1.0
        return _Axis(float(values.min()) - margin, float(values.max()) + margin, start, end, log)

    def place(self, value: float) -> float:
        along = ((math.log10(value) if self.log else value) - self.low) / (self.high - self.low)
        return round(self.start + along * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        if self.log and high > 8 * low:
            leads = (1,) if high > 3000 * low else (1, 3)
            values = [
                lead * 10.0**power for power in range(math.floor(self.low), math.ceil(self.high)) for lead in leads
            ]
        else:
            power = 10.0 ** math.floor(math.log10((high - low) / 6))
            step = next(lead * power for lead in (1, 2, 5, 10) if (high - low) / (lead * power) <= 6.5)
            values = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [(self.place(value), _tick_text(value)) for value in values if low <= value <= high]


def _tick_text(value: float) -> str:
    for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")):
        if size <= abs(value) < 1e15:
            return f"{value / (1e3 if letter == 'k' else size):.4g}{letter}"
    return f"{value:.4g}"


def plot_layout(plot: Plot) -> dict[str, Any]:
    points = np.array([*(point for _, line in plot.lines for point in line), *(dot[:2] for dot in plot.dots)], float)
    x = _Axis.over(points[:, 0], _LEFT, WIDTH - _RIGHT, plot.log_x)
    y = _Axis.over(points[:, 1], HEIGHT - _BOTTOM, _TOP)
    values = np.array([dot[2] for dot in plot.dots])
    legend = [(_GROUP_COLOURS[min(n, 1)], name) for n, (name, _) in enumerate(plot.lines) if len(plot.lines) > 1]
    colours: list[str] = []
    if plot.groups:
        colours = [_GROUP_COLOURS[int(value) % len(_GROUP_COLOURS)] for value in values]
        legend = list(zip(_GROUP_COLOURS, plot.groups, strict=False))
    elif len(values):
        marks = np.geomspace(values.min(), values.max(), len(_SCALE_COLOURS))
        colours = [_on_scale(value, marks) for value in values]
        colour_of = {f"{plot.scale} {spelled(float(mark))}": _on_scale(mark, marks) for mark in marks}
        legend = [(colour, label) for label, colour in colour_of.items()]
    return {
        "box": (_LEFT, _TOP, WIDTH - _RIGHT, HEIGHT - _BOTTOM),
        "x_ticks": x.ticks(),
        "y_ticks": y.ticks(),
        "lines": [[(x.place(a), y.place(b)) for a, b in line] for _, line in plot.lines],
        "dots": [(x.place(dot[0]), y.place(dot[1]), colour) for dot, colour in zip(plot.dots, colours, strict=True)],
        "legend": legend,
    }


def _on_scale(value: float, marks: np.ndarray) -> str:
    return "#" + "".join(f"{int(np.interp(value, marks, channel)):02x}" for channel in _SCALE_COLOURS.T)


def links_layout(links: Links) -> dict[str, Any]:
    """Put the links with one target together, so that few lines cross."""
    right = list(dict.fromkeys(target for _, target, _ in links.links))
    left = list(dict.fromkeys(source for source, _, _ in sorted(links.links, key=lambda link: right.index(link[1]))))
    height, strongest = _LINK_STEP * max(len(left), len(right)), max(link[2] for link in links.links)
    lefts, rights = (
        {label: round((n + 0.5) * height / len(side)) for n, label in enumerate(side)} for side in (left, right)
    )
    lines = [
        (lefts[source], rights[target], round(1 + 4 * strength / strongest, 1))
        for source, target, strength in links.links
    ]
    return {"height": height, "left": lefts, "right": rights, "lines": lines}
