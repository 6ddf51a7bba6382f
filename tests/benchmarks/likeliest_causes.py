"""Writes the examples of the model for partial evidence again, and scores it on kernels left out whole.

python -m tests.benchmarks.likeliest_causes
"""

from collections import Counter
from unittest.mock import patch

import pandas as pd

from gpuprof.analysis.performance.likeliest.model import EXAMPLES_FILE
from gpuprof.analysis.performance.likeliest.signs import SIGNS
from tests.corpus import PAGES
from tests.labelled import examples, left_out

if __name__ == "__main__":
    # Reading a suite consults the model, whose old examples may lack a new sign.
    with patch("gpuprof.analysis.performance.likeliest.guess.ranked", return_value={}):
        rows = [{"kernel": each.kernel, "cause": each.cause, **each.seen} for each in examples()]
    pd.DataFrame(rows, columns=["kernel", "cause", *SIGNS]).to_csv(
        EXAMPLES_FILE, index=False, float_format="%g"
    )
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
