"""The bases of terms whose df are fixed in advance, such as ``ns`` and ``poly``."""
