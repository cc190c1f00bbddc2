from .content import Chapter, Findings, Picture, compose
from .measures import measure_name
from .methods import describe_methods, effects_parameter, parameter_phrase
from .tables import effect_title, effects_section
from .validation import validation_chapter
from .writing import checked_path, write_report

__all__ = [
    "Chapter",
    "Findings",
    "Picture",
    "checked_path",
    "compose",
    "describe_methods",
    "effect_title",
    "effects_parameter",
    "effects_section",
    "measure_name",
    "parameter_phrase",
    "validation_chapter",
    "write_report",
]
