"""The published reasoners and scoring methods, by name."""

from casetwin_models.parts import Method, Reasoner

REASONERS: dict[str, type[Reasoner]] = {}
METHODS: dict[str, type[Method]] = {}
