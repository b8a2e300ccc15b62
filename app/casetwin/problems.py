"""Failures that a user can act on. Each message names the cause and the remedy."""


class Problem(Exception):
    status = 500


class Misconfigured(Problem):
    """The operator must change a setting."""


class NotSignedIn(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class TooManyTries(Problem):
    status = 429


class BlackBoxFailed(Problem):
    status = 502


class Unavailable(Problem):
    status = 503


class BlackBoxTimedOut(Problem):
    status = 504
