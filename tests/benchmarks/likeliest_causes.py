"""Writes the examples of changes and of kernels again, and scores their models on kernels left out whole.

python -m tests.benchmarks.likeliest_causes
"""

from collections import Counter
from unittest.mock import patch

import pandas as pd

from gpuprof.analysis.performance import advice
from gpuprof.analysis.performance.likeliest import guess
from tests.corpus import PAGES
from tests.labelled import EXAMPLES, left_out

if __name__ == "__main__":
    # Reading a suite consults the models, whose old examples may lack a new sign.
    with (
        patch.object(guess, "ranked", return_value={}),
        patch.object(advice, "chances_of_fixes", return_value={}),
    ):
        for file, examples in EXAMPLES.items():
            rows = [{"kernel": each.kernel, "cause": each.cause, **each.seen} for each in examples()]
            pd.DataFrame(rows).to_csv(file, index=False, float_format="%g")
    for page in PAGES:
        pairs = left_out(page)
        print(page, sorted(Counter(pair.verdict for pair in pairs).items()))
        print(" ", sorted(Counter((p.leading["confidence"], p.verdict) for p in pairs if p.leading).items()))
        places = [pair.place_of_the_fix for pair in pairs if pair.has_a_fix]
        print(
            "  advised first",
            places.count(1),
            "and in the top three",
            sum(p <= 3 for p in places),
            "of",
            len(places),
        )
