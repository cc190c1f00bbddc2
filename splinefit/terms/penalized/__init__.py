"""What the options of ``s``, ``te``, ``ti`` and ``t2`` do to a smooth."""
