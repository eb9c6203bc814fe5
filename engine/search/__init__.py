"""Wrapper feature selection: the search for the feature subset with the best cross-validated score."""

from engine.search.estimator import AttributeSearch
from engine.search.planning import SEARCH_METHODS, SubsetScore, plan_search

__all__ = ["SEARCH_METHODS", "AttributeSearch", "SubsetScore", "plan_search"]
