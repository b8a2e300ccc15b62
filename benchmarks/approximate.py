"""What the approximate index costs in recall and rejection score, beside exact retrieval.

python benchmarks/approximate.py [CASES]
"""

import sys
from unittest.mock import patch

import numpy as np
import polars as pl
import timing
from size import ASKED, rejection_score
from sklearn.ensemble import HistGradientBoostingRegressor

from casetwin_models import memory
from casetwin_models.notebook import Twinned
from casetwin_models.results import MAX_CASES

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    frame = timing.cases(count + ASKED).with_columns(pl.col(pl.String).cast(pl.Categorical)).to_pandas()
    features, truths, found = frame.drop(columns="y"), frame["y"].to_numpy(), []
    for title, most in (("Exact", np.inf), ("Approximate", 0)):
        with patch.object(memory, "_EXACT_WORK", most):
            model = Twinned(HistGradientBoostingRegressor(random_state=0)).fit(
                features[:count], truths[:count]
            )
        assessed = model.assess(features[count:], cases=MAX_CASES)
        found.append(assessed.cases)
        recall = np.mean([len(set(a) & set(b)) for a, b in zip(found[0], found[-1], strict=True)]) / MAX_CASES
        score = rejection_score(
            assessed.confidence.to_numpy(), np.abs(assessed.solution.to_numpy() - truths[count:])
        )
        timing.row(title, f"recall {recall:.3f}", f"rejection score {score:.4f}")
