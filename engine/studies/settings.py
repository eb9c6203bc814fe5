"""The stored inputs of a study: the user's settings and the recipe copied from the dataset."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from engine.core import ColumnLabel, Key
from engine.evaluation import Validation
from engine.messages import Message
from engine.tables import Codebook, ExcludedColumn, PreparationStep

MAX_SEED = 2**31 - 1

_NON_LEAK_REASON_CODES = {"studies.left_out_by_user", "studies.cohort_column", "studies.identifier_column"}


@dataclass(frozen=True)
class SearchSettings:
    """The options of an attribute search.

    Every subset includes the attributes in `keep`; the search varies the others that are not excluded. `recall_class`
    is the class whose recall is maximized when `scoring` is "recall", by default the positive class.
    """

    method: Annotated[str, Key("method")] = "auto"
    scoring: Annotated[Literal["weighted_auc", "accuracy", "recall"], Key("scoring")] = "weighted_auc"
    keep: Annotated[list[str], Key("keep")] = field(default_factory=list)
    recall_class: Annotated[str | None, Key("recall_class")] = None


@dataclass(frozen=True)
class Settings:
    """The options of a study.

    Parameters
    ----------
    outcome : str
        The column to predict.
    learner : str, default="readable"
        The tree learner: "readable", "c45" or "id3".
    options : dict, optional
        Keyword arguments for the learner's constructor.
    left_out : list of str, optional
        Columns that the learner must not use.
    put_back : list of str, optional
        Columns to use although they are suspected leaks or the cohort column.
    validation : Validation, optional
        How students are held out. Defaults to 10-fold cross-validation.
    search : SearchSettings, optional
        The attribute search. By default there is none, and the learner gets every attribute.
    seed : int, default=1
        The random seed, from 0 to `MAX_SEED`.
    student : str, optional
        The column that identifies a student. Defaults to the first suitable identifier column.
    cohort : str, optional
        The column with each student's entry cohort. By default it is detected from its header.
    format : int, default=1
        The version of the stored format.
    """

    outcome: Annotated[str, Key("outcome")]
    learner: Annotated[str, Key("learner")] = "readable"
    options: Annotated[dict[str, Any], Key("options")] = field(default_factory=dict)
    left_out: Annotated[list[str], Key("left_out")] = field(default_factory=list)
    put_back: Annotated[list[str], Key("put_back")] = field(default_factory=list)
    validation: Annotated[Validation, Key("validation")] = field(default_factory=Validation)
    search: Annotated[SearchSettings | None, Key("search")] = None
    seed: Annotated[int, Key("seed")] = 1
    student: Annotated[str | None, Key("student")] = None
    cohort: Annotated[str | None, Key("cohort")] = None
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class ExcludedRows:
    """The number of rows excluded for one reason."""

    reason: Annotated[Message, Key("reason")]
    count: Annotated[int, Key("count")]


@dataclass(frozen=True)
class TableOrigin:
    """The provenance of a study's table.

    `derivation_notes` describe how the table was derived, and `excluded_rows` count the students who are not in it.
    """

    dataset: Annotated[Message, Key("dataset")]
    version: Annotated[int, Key("version")] = 1
    file_names: Annotated[list[str], Key("files")] = field(default_factory=list)
    derivation_notes: Annotated[list[Message], Key("facts")] = field(default_factory=list)
    excluded_rows: Annotated[list[ExcludedRows], Key("left_out")] = field(default_factory=list)


@dataclass(frozen=True)
class StudyRecipe:
    """A snapshot of a dataset's preparation, so that later edits to the dataset cannot change a study.

    `suspected_leaks` are the columns already suspected of leaking the outcome.
    """

    origin: Annotated[TableOrigin, Key("origin")]
    steps: Annotated[list[PreparationStep], Key("steps")] = field(default_factory=list)
    labels: Annotated[list[ColumnLabel], Key("labels")] = field(default_factory=list)
    suspected_leaks: Annotated[list[ExcludedColumn], Key("flagged")] = field(default_factory=list)
    codebook: Annotated[Codebook | None, Key("codebook")] = None
    format: Annotated[int, Key("format")] = 1


def is_excluded_as_leak(excluded_column: ExcludedColumn) -> bool:
    """Return True if `excluded_column` is a suspected leak, which `Settings.put_back` can restore."""
    return excluded_column.reason.code not in _NON_LEAK_REASON_CODES
