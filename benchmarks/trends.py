"""How often the analysis raises a false alarm on AR(1) noise, and how often it finds a planted step."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import signal, stats

from reconstruct.analysis.steps import step_test
from reconstruct.analysis.trends import change_point, compare_periods, trend

SERIES = 1000


def noise(years: int, rho: float, count: int = SERIES, seed: int = 0) -> list[pd.Series]:
    """Draw yearly series of unit variance that end in 2019."""
    white = np.random.default_rng(seed).standard_normal((count, years + 50))
    red = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], white)[:, 50:]
    return [pd.Series(values, range(2020 - years, 2020)) for values in red]


def main() -> None:
    def thirds(x: pd.Series) -> list[tuple[int, int]]:
        return [(x.index[0], x.index[len(x) // 3]), (x.index[-len(x) // 3], 2019)]

    tests: dict[str, Callable[[pd.Series], bool]] = {
        "trend": lambda x: trend(x).p < 0.05,
        "change_point": lambda x: change_point(x).p < 0.05,
        "compare_periods": lambda x: compare_periods(x, thirds(x))[0].p < 0.05,
        "step_test": lambda x: step_test(x, x.index[2 * len(x) // 3]).found(),
        "plain Mann-Kendall": lambda x: stats.kendalltau(x.index, x, method="asymptotic").pvalue < 0.05,
    }
    cases = [(119, 0.0), (119, 0.3), (119, 0.6), (30, 0.6)]
    samples = [noise(*case) for case in cases]
    print("| False alarms |", *(f"{years} years, rho {rho} |" for years, rho in cases))
    print("|---" * (len(cases) + 1) + "|")
    for name, alarm in tests.items():
        print(f"| {name} |", *(f"{np.mean([alarm(x) for x in sample]):.1%} |" for sample in samples))

    weather, error = noise(119, 0.2, 300), noise(119, 0.0, 300, seed=1)
    years = weather[0].index.to_numpy()
    step, curve = 1 + 0.1 * (years >= 1979), 1 + 0.3 * np.linspace(0, 1, 119) ** 2
    print("\n| Year-to-year variation | Step found | With a reference | Smooth rise taken for a step |")
    print("|---|---|---|---|")
    for spread in (5, 10, 20):
        truths = [100 + spread * x for x in weather]
        found = [
            [step_test(x * step, 1979), step_test(x * step, 1979, x + 3 * off), step_test(x * curve, 1979)]
            for x, off in zip(truths, error, strict=True)
        ]
        shares = np.mean([[test.found() for test in row] for row in found], axis=0)
        print(f"| {spread}% |", *(f"{share:.0%} |" for share in shares))


if __name__ == "__main__":
    main()
