"""A paired t-test of one run against another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.stats

from graphgym_mdgram.report.run import Run


@dataclass(frozen=True)
class Match:
    """Pairs are the target's graphs, or the seeds if ``by_seed`` or if there is one graph."""

    run: Run
    rival: Run
    metric: str
    by_seed: bool = False

    @cached_property
    def seeds(self) -> list[str]:
        return sorted(self.run.details.keys() & self.rival.details.keys())

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        """Both sides' figures in percent, as ``[seeds, graphs]``."""
        return [100 * side.by_graph(self.metric, self.seeds) for side in (self.run, self.rival)]

    @property
    def pairs_seeds(self) -> bool:
        return self.by_seed or any(table.shape[1] == 1 for table in self._tables)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The run's lead in each pair, in points."""
        own, theirs = (table.mean(axis=1 if self.pairs_seeds else 0) for table in self._tables)
        return own - theirs

    @property
    def won(self) -> int:
        return int((self.gaps > 0).sum())

    @property
    def error_change(self) -> float:
        """The run's error relative to the rival's, less one. An error is 100 less the figure."""
        return -self.gaps.mean() / max(100 - self._tables[1].mean(), 1e-9)

    @property
    def testable(self) -> bool:
        return bool(np.ptp(self.gaps) > 0)

    @cached_property
    def standard_error(self) -> float:
        return self.gaps.std(ddof=1) / len(self.gaps) ** 0.5 if self.testable else np.nan

    @cached_property
    def p(self) -> float:
        return scipy.stats.ttest_1samp(self.gaps, 0).pvalue if self.testable else np.nan

    def mean_of(self, side: Run) -> float:
        return (100 * side.values(self.metric, self.seeds)).mean()
