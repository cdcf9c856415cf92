"""A classifier is copied for each case from the attributes that are named like its constructor's arguments.

One that is stored under another name falls back to its default. Such a classifier is copied here as a metric is.
"""

from typing import Any

from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.metrics.constructor import signature_of
from deepeval_ext.patching import Call, Patch, Seam


def _copy(call: Call) -> Any:
    classifier = call.instance
    signature = signature_of(type(classifier))
    if signature.has_only_named and signature.defaults.keys() <= vars(classifier).keys():
        return call.proceed()
    duplicate = copier_of(classifier).copy()
    vars(duplicate).pop("label", None)  # a result, which metrics do not have
    return duplicate


PATCH = Patch(
    name="classifier_copies",
    purpose="A classifier's copies keep its configuration",
    seams=(Seam("BaseClassifier.copy", _copy, within="classifiers", since="4.3.1"),),
    needs=("copying",),
)
