"""A failure as one line on standard error, and an exit code."""

import errno
from typing import Any

import typer
from typer.core import TyperGroup

from casetwin.cli import screen
from casetwin.problems import Problem

FAILED, MISUSED, UNREACHABLE, BAD_ROWS = 1, 2, 3, 4


class Misuse(Problem):
    """The command line itself is wrong."""


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Abort as abort:
            # At a prompt, Ctrl-C would otherwise count as a failure.
            raise abort.__context__ if isinstance(abort.__context__, KeyboardInterrupt) else abort from None
        except (typer.Exit, typer.TyperException):
            raise
        except Exception as error:
            if (found := explain(error)) is None:
                raise
            screen.warn(f"Error: {found[0]}", "red")
            raise typer.Exit(found[1]) from None


def explain(error: Exception) -> tuple[str, int] | None:
    """The message and the exit code, or None for a fault of our own, whose traceback is wanted."""
    from pydantic import ValidationError

    from casetwin.client import CasetwinError, Refused, Unreachable

    match error:
        case Unreachable() | Refused(status=503):
            return str(error), UNREACHABLE
        case Misuse():
            return str(error), MISUSED
        case CasetwinError() | Problem():
            return str(error), FAILED
        case ValidationError(title="Settings"):
            # Pydantic's own wording would repeat the value, which may be a secret.
            causes = (f"CASETWIN_{str(cause['loc'][0]).upper()}: {cause['msg']}." for cause in error.errors())
            return " ".join(causes), FAILED
        case OSError() if error.errno != errno.EPIPE:
            return ": ".join(map(str, filter(None, [error.filename, error.strerror or error]))) + ".", FAILED
    from sqlalchemy.exc import DBAPIError

    if isinstance(error, DBAPIError):
        cause = str(error.orig).partition("\n")[0].rstrip(".")
        return f"The database cannot be used: {cause}. Check it, and CASETWIN_DATABASE_URL.", UNREACHABLE
    return None
