"""Making sure that Ctrl-C stops the work."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

#: Long enough for a callback to return.
_DELAY_SECONDS = 0.01


@contextmanager
def lasting_interrupts() -> Iterator[None]:
    """Send a Ctrl-C again if it lands where Python drops exceptions: in a finaliser, or a callback from C.

    numba's compiler spends much of its time in such callbacks.
    """
    usual_hook, timers = sys.unraisablehook, list[threading.Timer]()

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if not issubclass(dropped.exc_type, KeyboardInterrupt):
            return usual_hook(dropped)
        # Raised in this hook, it would be dropped too.
        timers.append(threading.Timer(_DELAY_SECONDS, _thread.interrupt_main))
        timers[-1].start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for timer in timers:
            timer.join()
