"""Errors that are the user's to fix."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be used. The message says where, what was found and what to do."""


def require_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra '{extra}'. Install it with: pip install {module} "
            f'(or, in lvqkit\'s source folder: pip install ".[{extra}]")'
        ) from error
