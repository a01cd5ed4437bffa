"""Models and marker panels for a lab's table: a library, and a REST service on top of it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmfit.estimators import SwarmClassifier, SwarmRegressor, SwarmSelector

__version__ = "0.3.0.dev0"
__all__ = ["SwarmClassifier", "SwarmRegressor", "SwarmSelector"]


def __getattr__(name: str) -> Any:
    """Import the estimators lazily, because they load scikit-learn, which the server and the client do not need."""
    if name not in __all__:
        raise AttributeError(f"module 'swarmfit' has no attribute {name!r}")
    return getattr(import_module("swarmfit.estimators"), name)
