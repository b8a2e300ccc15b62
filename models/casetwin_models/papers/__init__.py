"""The published reasoners and scoring methods, by name.

COBB: Gates, Kisby and Leake, "CBR Confidence as a Basis for Confidence in Black Box Systems", 2019.
ConfCBR: Jalali and Leake, "On Deriving Adaptation Rule Confidence from the Rule Generation Process", 2013.
"""

from casetwin_models.papers.adaptation import ConfCbr, Ear
from casetwin_models.papers.cobb import CbrConfidence, FuzzyPreference, Naive, Random, WeightedAverage
from casetwin_models.papers.reasoners import ConfKnn, Knn, Nearest
from casetwin_models.parts import Method, Reasoner

REASONERS: dict[str, type[Reasoner]] = {
    "nearest": Nearest,
    "knn": Knn,
    "confknn": ConfKnn,
    "ear": Ear,
    "confcbr": ConfCbr,
}
METHODS: dict[str, type[Method]] = {
    "weighted_average": WeightedAverage,
    "fuzzy_preference": FuzzyPreference,
    "naive": Naive,
    "cbr_confidence": CbrConfidence,
    "random": Random,
}
