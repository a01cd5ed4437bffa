"""scikit-learn estimators, which read a table as the server reads an upload and run the same code as a job."""

from swarmfit.estimators.predictors import SwarmClassifier, SwarmRegressor
from swarmfit.estimators.selector import SwarmSelector

__all__ = ["SwarmClassifier", "SwarmRegressor", "SwarmSelector"]
