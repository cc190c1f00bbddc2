"""Caps on the time and the memory of a random trial, so that a runaway is a fault like another."""

import resource
import signal
from contextlib import contextmanager


@contextmanager
def capped(seconds):
    """Raise TimeoutError after that much of the processor's time."""

    def stop(*_):
        raise TimeoutError(f"over {seconds} seconds")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def cap_memory(gigabytes=3):
    resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30, gigabytes << 30))
