"""The figures, as rows of a Markdown table."""

import statistics
from collections.abc import Sequence

HEAD = "| Part | Figure | Woodward | Baseline | Ratio | Target |\n|---|---|---|---|---|---|"


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: Sequence[float]) -> str:
    """The median, and the lowest and highest value."""
    low, middle, high = (short(value) for value in (min(values), statistics.median(values), max(values)))
    return middle if low == high else f"{middle} ({low}\N{EN DASH}{high})"


def verdict(values: Sequence[float], at_most: float | None, at_least: float | None) -> str:
    middle = statistics.median(values)
    if at_most is not None:
        return f"≤ {at_most:,g}: {'met' if middle <= at_most else '**missed**'}"
    if at_least is not None:
        return f"≥ {at_least:,g}: {'met' if middle >= at_least else '**missed**'}"
    return ""


class Table:
    """One part's rows. Each is printed at once, so a run that is cut short keeps what it has."""

    def __init__(self, part: str) -> None:
        self.label = f"`{part}`"

    def row(self, *cells: str) -> None:
        print(f"| {' | '.join([self.label, *cells])} |".replace("|  ", "| "), flush=True)
        self.label = ""

    def show(
        self, name: str, values: Sequence[float], at_most: float | None = None, at_least: float | None = None
    ) -> None:
        self.row(name, spread(values), "", "", verdict(values, at_most, at_least))

    def compare(
        self, name: str, pairs: Sequence[Sequence[float]], at_most: float | None = None, at_least: float | None = None
    ) -> None:
        """Each pair is Woodward's figure and the baseline's from one round, so their ratio cancels most noise."""
        ratios = [ours / theirs for ours, theirs in pairs]
        medians = [short(statistics.median(side)) for side in zip(*pairs, strict=True)]
        self.row(name, *medians, spread(ratios), verdict(ratios, at_most, at_least))
