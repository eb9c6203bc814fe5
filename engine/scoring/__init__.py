"""Classify students with the model of a finished study."""

from engine.scoring.classifying import ClassifiedStudents, LeafAssignments, classify, find_node_members, vocabulary_of
from engine.scoring.matching import InputSchema, SchemaMismatch
from engine.scoring.reasons import ClassificationReason, reason_for

__all__ = [
    "ClassificationReason",
    "ClassifiedStudents",
    "InputSchema",
    "LeafAssignments",
    "SchemaMismatch",
    "classify",
    "find_node_members",
    "reason_for",
    "vocabulary_of",
]
