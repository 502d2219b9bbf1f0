"""Fast kernel methods, as scikit-learn estimators: `from mercer import SVC` replaces `from sklearn.svm import SVC`."""

from ._estimator import Report
from ._files import SavedModel, load, save
from ._gpc import GaussianProcessClassifier
from ._gpr import GaussianProcessRegressor
from ._library import backends
from ._logistic import KernelLogisticRegression
from ._pca import KernelPCA
from ._ridge import KernelRidge
from ._search import GridSearchCV
from ._svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

__all__ = [
    "SVC",
    "SVR",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "GridSearchCV",
    "KernelLogisticRegression",
    "KernelPCA",
    "KernelRidge",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Report",
    "SavedModel",
    "backends",
    "load",
    "save",
]
