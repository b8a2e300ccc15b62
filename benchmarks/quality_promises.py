"""Whether promises hold: on the end of an ordered file, and over many simulated fits."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from quality_peers import BLACK_BOXES, encoder
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

from casetwin_models.cases import Answers, Cases, Evidence
from casetwin_models.evaluation.measures import rejection_score
from casetwin_models.frames import to_table
from casetwin_models.notebook import Twinned
from casetwin_models.policy import Policy, route
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation

FITS, SIMULATED_CASES, QUERIES, ALLOWED = 200, 800, 4000, 0.05


def on_later_rows(frame):
    """Fit on the first three quarters with no time or group declared, and ask about the rest."""
    features, truths, cut = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(), len(frame) * 3 // 4
    if "date" in features:
        features = features.assign(date=pd.to_datetime(features.date, dayfirst=True))
    dateless = [name for name in features if name != "date"]
    black_box = make_pipeline(make_column_transformer((encoder(), dateless)), BLACK_BOXES["boosting"][0])
    model = Twinned(black_box).fit(features[:cut], truths[:cut])
    later, truths = model.assess(features[cut:], cases=0), truths[cut:]
    right, accepted = model.twin_.tolerance_.holds(later.solution, truths), later.decision == "accept"
    return {
        "validation": model.validation_.kind,
        "promised": later.confidence.mean(),
        "delivered": right.mean(),
        "accepted": accepted.mean(),
        "right among accepted": pd.Series(right, later.index)[accepted].mean(),
        "coverage": ((later.low <= truths) & (truths <= later.high)).mean(),
        "rejection": rejection_score(later.confidence.to_numpy(), abs(later.solution.to_numpy() - truths)),
    }


def simulated_fit(seed):
    """One twin on made-up cases. The noise is normal, so each query's true risk is known exactly."""
    random, tolerance = np.random.default_rng(seed), Tolerance(absolute=1.0)
    x = random.normal(size=(SIMULATED_CASES + QUERIES, 3))
    signal, noise = x[:, 0] * x[:, 1] + x[:, 2], 0.4 * np.exp(x[:, 0] / 2)
    answers = Answers(signal + 0.5 * np.sin(2 * x[:, 2]))
    everything = Cases(to_table(pd.DataFrame(x).add_prefix("x")), random.normal(signal, noise))
    known, asked = np.split(np.arange(len(x)), [SIMULATED_CASES])
    cases, truth = everything.take(known), norm(signal[asked], noise[asked])
    twin = Twin(tolerance=tolerance).fit(
        cases, Evidence(known, answers.take(known)), choose_validation(cases)
    )
    answers = answers.take(asked)
    assessment = twin.assess(everything.table.take(asked), answers, cases=0)
    accepted = route(Policy(max_error_rate=ALLOWED), twin.held_out_, None).decide(assessment, answers)[1] == 0
    risk = 1 - np.diff(truth.cdf(tolerance.bounds(answers.solutions)), axis=0)[0]
    return {
        "certificates broken": risk[accepted].sum() > ALLOWED * accepted.sum(),
        "accepted": accepted.mean(),
        "promised": assessment.confidence.mean(),
        "delivered": 1 - risk.mean(),
        "coverage": np.diff(truth.cdf(assessment.interval.T), axis=0).mean(),
    }


def simulate():
    return pd.DataFrame(Parallel()(delayed(simulated_fit)(seed) for seed in range(FITS))).mean()
