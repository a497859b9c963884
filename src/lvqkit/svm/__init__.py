"""The support vector machine, with exact leave-one-out, ξα estimates and a fast grid search."""

from lvqkit.svm.classifier import SVM
from lvqkit.svm.grid import GridResult, search_grid
from lvqkit.svm.leave_one_out import SVMLeaveOneOut, svm_leave_one_out
from lvqkit.svm.xi_alpha import XiAlpha, svm_xi_alpha

__all__ = [
    "SVM",
    "GridResult",
    "SVMLeaveOneOut",
    "XiAlpha",
    "search_grid",
    "svm_leave_one_out",
    "svm_xi_alpha",
]
