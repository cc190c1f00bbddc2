from .files import write_model

__all__ = ["write_model"]
