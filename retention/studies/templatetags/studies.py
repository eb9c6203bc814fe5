"""Template filters that format a study's texts. Each filter has the name of its function."""

from django import template

from retention.studies.presenters.names import get_study_learner_name
from retention.studies.presenters.sentences import (
    describe_headline,
    describe_leaking_columns,
    describe_sensitive_columns,
    format_auc_grade,
)

register = template.Library()
register.filter(format_auc_grade)
register.filter(describe_headline)
register.filter(describe_leaking_columns)
register.filter(describe_sensitive_columns)
register.filter(get_study_learner_name)
