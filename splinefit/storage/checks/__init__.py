"""What must hold within each record, beyond its fields' types.

Compiled loops and sparse matrices do not check their indices, so every shape and position that
reaches them is checked here. So is every number that sets the size of an allocation. A record is
checked after those that it holds.
"""

from splinefit.storage.checks import data, designs, models, smoothers

_CHECKS = data.CHECKS | designs.CHECKS | smoothers.CHECKS | models.CHECKS


def check(record: object) -> None:
    """Make the checks of its class and of that class's bases."""
    for kind in reversed(type(record).__mro__):
        if kind in _CHECKS:
            _CHECKS[kind](record)
