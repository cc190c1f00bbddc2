"""Splines and generalized additive models from a formula and a DataFrame."""

import gc as _gc

import lazy_loader as _lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi, and each is imported when it is first used.
_imported, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Modules leave no garbage, and yet looking for it would be a sixth of the time to import."""
    was_collecting = _gc.isenabled()
    _gc.disable()
    try:
        return _imported(name)
    finally:
        if was_collecting:
            _gc.enable()
