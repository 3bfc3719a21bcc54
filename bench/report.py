"""Holds figures against their targets, and prints them as Markdown tables."""

import operator
from dataclasses import dataclass, field

from measure import Result

MB = 1e6
RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass
class Figure:
    what: str
    value: float
    relation: str = ""  # one of RELATIONS; none if there is no target
    target: float = 0
    unit: str = "x"

    @property
    def verdict(self) -> str:
        if not self.relation:
            return ""
        return "met" if RELATIONS[self.relation](self.value, self.target) else "MISSED"

    def cells(self) -> list[str]:
        target = f"{self.relation} {self.target:.3g} {self.unit}" if self.relation else "none"
        return [self.what, f"{self.value:.3g} {self.unit}", target, self.verdict]


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    trouble: str = ""  # why there are none


def print_table(header: list[str], lines: list[list[str]], numbers: range) -> None:
    widths = [max(map(len, column)) for column in zip(header, *lines)]
    rule = ["-" * (width - 1) + (":" if at in numbers else "-") for at, width in enumerate(widths)]
    print()
    for cells in [header, rule, *lines]:
        padded = (
            cell.rjust(width) if at in numbers else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(cells, widths))
        )
        print(f"| {' | '.join(padded)} |")


def print_outcomes(outcomes: dict[str, Outcome]) -> None:
    runs, figures = [], []
    for row, outcome in outcomes.items():
        for at, result in enumerate(outcome.results):
            sizes = [f"{result.memory / MB:,.0f} MB", f"{result.output / MB:,.1f} MB"]
            runs.append(["" if at else row, result.job.name, f"{result.seconds:.3f} s", *sizes])
        for at, figure in enumerate(outcome.figures):
            figures.append(["" if at else row, *figure.cells()])
        if outcome.trouble:
            figures.append([row, outcome.trouble, "", "", ""])
    print_table(["Row", "Engine", "Time", "Peak memory", "Output"], runs, range(2, 5))
    print_table(["Row", "Figure", "Measured", "Target", "Verdict"], figures, range(2, 3))
    verdicts = [figure.verdict for outcome in outcomes.values() for figure in outcome.figures]
    print(f"\nTargets: {verdicts.count('met')} met, {verdicts.count('MISSED')} missed.")
