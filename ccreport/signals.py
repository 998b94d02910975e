"""Requests to stop, put off until what is being written can be left in order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


@contextmanager
def signals_held() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C and a request to end, so that the block chooses where to stop and can tidy up."""
    held: list[int] = []

    def stop_if_signalled() -> None:
        if held:
            raise KeyboardInterrupt

    handlers = {}
    with suppress(ValueError):  # Only the main thread handles signals.
        for number in _STOPS:
            if signal.getsignal(number) not in (None, signal.SIG_IGN):
                handlers[number] = signal.signal(number, lambda caught, _: held.append(caught))
    try:
        yield stop_if_signalled
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
