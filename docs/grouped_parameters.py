"""Show a docstring's ``data, scale`` as one entry of the reference.

Griffe splits such a line, and gives every name the type and the default of the first.
"""

from itertools import groupby

import griffe


class GroupedParameters(griffe.Extension):
    def on_function(self, *, func, **_):
        for section in func.docstring.parsed if func.docstring else ():
            if section.kind is griffe.DocstringSectionKind.parameters:
                runs = groupby(section.value, lambda entry: entry.description or entry.name)
                section.value = [_joined(list(run)) for _, run in runs]


def _joined(entries):
    if len(entries) == 1:
        return entries[0]
    names = ", ".join(entry.name for entry in entries)
    return griffe.DocstringParameter(names, description=entries[0].description)
