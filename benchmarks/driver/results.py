"""The figures of all rounds, in nanoseconds and bytes."""

import math
import statistics
from dataclasses import dataclass, field

from driver.plan import TIMER


@dataclass
class Results:
    rounds: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, case: str, figure: str, value: float) -> None:
        self.rounds.setdefault(case, {}).setdefault(figure, []).append(value)

    def median(self, case: str, figure: str = "p50") -> float:
        """NaN for what was not measured, or failed in any round."""
        values = self.rounds.get(case, {}).get(figure)
        return statistics.median(values) if values and case not in self.failures else math.nan

    def timer_cost(self) -> float:
        cost = self.median(TIMER.name)
        return 0 if math.isnan(cost) else cost
