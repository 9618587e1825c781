"""Where things go in the report's plots. The page draws them as SVG."""

import math
from dataclasses import dataclass

from ldkp.report import wording
from ldkp.scoring.standings import Standings

WIDTH = 520
_ROW, _TOP, _BOTTOM = 22, 12, 46
_LETTER, _LINE = 6.4, 13
_LONGEST_LABEL = 26


@dataclass(frozen=True)
class Mark:
    label: str
    # Shown on hovering.
    detail: str
    leads: bool
    x: float
    y: float
    # Where its interval starts and ends, across the plot.
    bar: tuple[float, float] | None
    label_at: tuple[float, float]
    label_anchor: str


@dataclass(frozen=True)
class Plot:
    height: float
    # Left, top, right and bottom of the area inside the axes.
    frame: tuple[float, float, float, float]
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_title: str
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def interval_plot(standings: Standings) -> Plot:
    """A row for each method: its score and interval."""
    name = standings.names[0]
    left = 16 + _LETTER * max(len(_label(method)) for method in standings.cards)
    bottom = _TOP + max(200, _ROW * len(standings.cards))
    x, ticks = _score_axis(standings, left, WIDTH - 16)
    y = _Scale(-0.5, len(standings.cards) - 0.5, _TOP, bottom)
    marks = []
    for row, (method, card) in enumerate(standings.ranked.items()):
        low, high = card.intervals[name]
        point, bar = (x(card.metrics[name]), y(row)), (x(low), x(high))
        marks.append(Mark(*_about(standings, method), *point, bar, (left - 8, y(row)), "end"))
    frame = (left, _TOP, WIDTH - 16, bottom)
    return Plot(bottom + _BOTTOM, frame, _axis_title(name), ticks, "", [], marks)


def speed_plot(standings: Standings) -> Plot:
    """Each method's score against its time, which spans orders of magnitude."""
    name = standings.names[0]
    bottom = _TOP + max(200, _ROW * len(standings.cards))
    powers = {
        method: math.log10(max(1000 * card.metrics["seconds_per_document"], 0.01))
        for method, card in standings.cards.items()
    }
    x, x_ticks = _time_axis(min(powers.values()), max(powers.values()))
    y, y_ticks = _score_axis(standings, bottom, _TOP)
    points = {
        method: (x(powers[method]), y(card.metrics[name]))
        for method, card in standings.ranked.items()
    }
    taken = [(at_x - 4, at_x + 4, at_y) for at_x, at_y in points.values()]
    marks = []
    for method, (at_x, at_y) in points.items():
        label = _place_label(at_x, at_y, _LETTER * len(_label(method)), taken, bottom)
        marks.append(Mark(*_about(standings, method), at_x, at_y, None, *label))
    frame, x_title = (48, _TOP, WIDTH - 24, bottom), "milliseconds a paper (log scale)"
    return Plot(bottom + _BOTTOM, frame, x_title, x_ticks, _axis_title(name), y_ticks, marks)


def _place_label(
    x: float, y: float, width: float, taken: list[tuple[float, float, float]], bottom: float
) -> tuple[tuple[float, float], str]:
    """The nearest free place beside a point. It is added to `taken`, as left, right and y."""
    places = [
        (left, left + width, y + lines * _LINE)
        for lines in sorted(range(-8, 9), key=abs)
        for left in (x + 8, x - 8 - width)
        if left > 50 and left + width < WIDTH and _TOP <= y + lines * _LINE <= bottom - _LINE / 2
    ]

    def overlaps(place: tuple[float, float, float]) -> int:
        left, right, level = place
        return sum(
            left < end and start < right and abs(level - at) < _LINE - 1 for start, end, at in taken
        )

    left, right, level = min(places, key=overlaps)
    taken.append((left, right, level))
    return ((round(left, 1), level), "start") if left > x else ((round(right, 1), level), "end")


def _time_axis(least: float, most: float) -> tuple[_Scale, list[tuple[float, str]]]:
    """A scale for powers of ten, with room at both ends. A short one also marks 2 and 5."""
    scale = _Scale(least - 0.3, most + 0.3, 48, WIDTH - 24)
    times = [
        digit * 10.0**power
        for power in range(math.floor(scale.low), math.ceil(scale.high) + 1)
        for digit in ((1, 2, 5) if most - least < 2 else (1,))
    ]
    shown = [time for time in times if scale.low <= math.log10(time) <= scale.high]
    return scale, [(scale(math.log10(time)), f"{time:,.10g}") for time in shown]


def _score_axis(
    standings: Standings, start: float, end: float
) -> tuple[_Scale, list[tuple[float, str]]]:
    """From zero to the first round percentage past every interval."""
    highest = 100 * max(card.intervals[standings.names[0]][1] for card in standings.cards.values())
    step = next(step for step in (1, 2, 5, 10, 20) if highest <= 7 * step)
    top = step * max(1, math.ceil(highest / step))
    scale = _Scale(0, top / 100, start, end)
    return scale, [(scale(tick / 100), str(tick)) for tick in range(0, top + 1, step)]


def _about(standings: Standings, method: str) -> tuple[str, str, bool]:
    name, card = standings.names[0], standings.cards[method]
    score = f"{wording.percent(card.metrics[name])} {wording.span(card.intervals[name])}"
    detail = f"{wording.method_title(method)}: {score}"
    return _label(method), detail, method in standings.leaders[name]


def _axis_title(name: str) -> str:
    return f"{wording.measure_title(name)} on {name.partition('/')[0]} references (%)"


def _label(method: str) -> str:
    return wording.clipped(wording.method_title(method), _LONGEST_LABEL)
