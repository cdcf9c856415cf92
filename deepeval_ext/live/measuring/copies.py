"""Copying metrics within a batch, which reads each of its own metrics once."""

from deepeval_ext.live.context import current_batch
from deepeval_ext.metrics.configuration import Configuration
from deepeval_ext.metrics.copier import Copier
from deepeval_ext.metrics.record import configuration_of, record_of
from deepeval_ext.stock import AnyMetric


class _Copiers(dict[int, Copier]):
    """By the ID of each of a batch's metrics."""


def copier_of(metric: AnyMetric) -> Copier:
    batch = current_batch()
    copiers = batch.state(_Copiers) if batch else _Copiers()
    if id(metric) in copiers:
        return copiers[id(metric)]
    copier = Copier(configuration_of(metric))
    if batch and any(metric is each for each in batch.metrics or ()):
        copiers[id(metric)] = copier
    return copier


def original_configuration(metric: AnyMetric) -> Configuration:
    """What `metric` measures with. The copies that are still as they were built share their original's."""
    return record_of(metric).origin or copier_of(metric).configuration
