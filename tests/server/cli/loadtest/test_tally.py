from math import ceil
from random import Random

import pytest

from thinkwheel.cli.loadtest.tally import Durations


@pytest.mark.parametrize("count", [1, 2, 100, 5000])
def test_a_percentile_is_at_most_one_percent_over_the_true_one(count):
    random, durations = Random(count), Durations()
    samples = sorted(random.lognormvariate(-4, 2) for _ in range(count))
    for sample in samples:
        durations.add(sample)
    for percent in (50, 90, 99, 100):
        true = samples[ceil(count * percent / 100) - 1]
        assert true <= durations.percentile(percent) <= true * 1.01
