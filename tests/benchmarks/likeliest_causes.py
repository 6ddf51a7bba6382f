"""Fits the model for partial evidence again: python -m tests.benchmarks.likeliest_causes"""

import pandas as pd

from gpuprof.analysis.performance.likeliest.model import CHANCES_FILE
from tests.labelled import chances

if __name__ == "__main__":
    pd.DataFrame(chances()).to_csv(CHANCES_FILE, index_label="sign", float_format="%.2f")
