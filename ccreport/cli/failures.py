"""How a command ends when it cannot finish. Never with status 1, which is a verdict on the model."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

import click
from click.exceptions import Exit

from ccreport.cli.terminal import BAD_INPUT, CRASHED, warn
from ccreport.errors import InputError

# Shells report a signal as 128 plus its number. Windows has no SIGPIPE, which is 13 elsewhere.
_SIGNALLED = 128
_CLOSED_PIPE = _SIGNALLED + 13


class _Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def unwind_on_signals() -> None:
    """Treat a request to end like Ctrl-C, so that drafts are removed and workers are stopped."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored.
            signal.signal(number, _stop)


def _stop(number: int, _: FrameType | None) -> None:
    # A closing terminal sends SIGHUP twice, and the second must not cut the clean-up short.
    if not isinstance(sys.exception(), _Stopped):
        raise _Stopped(number)


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except Exit:
        raise
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        _end(BAD_INPUT)
    except InputError as error:
        _end(BAD_INPUT, f"Error: {error}")
    except KeyboardInterrupt as error:
        number = error.number if isinstance(error, _Stopped) else signal.SIGINT
        _end(_SIGNALLED + number, "Interrupted. Earlier output is as it was.")
    except BrokenPipeError:
        _end(_CLOSED_PIPE)
    except MemoryError:
        _end(BAD_INPUT, "Error: Out of memory. Use fewer rows, terms or jobs, or a larger machine.")
    except OSError as error:
        _end(
            BAD_INPUT,
            f"Error: {error}. Check the space and the permissions there and in the temporary folder.",
        )
    except Exception:
        _end(
            CRASHED,
            *traceback.format_exc().splitlines(),
            "Error: This is a fault in ccreport or its installation, and no verdict on the model. "
            "`ccreport doctor` checks the installation.",
        )


def _end(status: int, *lines: str) -> NoReturn:
    with suppress(OSError):  # The terminal may be gone, or the log on the full disk.
        for line in lines:
            warn(line)
    raise Exit(status)
