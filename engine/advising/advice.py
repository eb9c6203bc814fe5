"""The result types of course advice, and the probability threshold for predicting a pass."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from engine.messages import Message

# The selectable costs of a wrong "will pass", relative to a false warning.
WRONG_PASS_COSTS = (1, 2, 3, 4, 5, 10)
DEFAULT_WRONG_PASS_COST = 2


# The verbal category of a pass probability. A docstring here would be published in the OpenAPI document.
class Outlook(StrEnum):
    LIKELY = "likely"
    UNCERTAIN = "uncertain"
    DIFFICULT = "difficult"
    INSUFFICIENT_DATA = "little-to-go-on"


@dataclass(frozen=True)
class AdviceReason:
    """A fact about the student or the course, and the direction of its association with passing."""

    effect: Literal["helps", "hinders", "neutral"]
    text: Message


@dataclass(frozen=True)
class CourseAdvice:
    """The prediction for one student in one course.

    Attributes
    ----------
    course, name : str
        The course's current code and its name.
    credits : float
        The course's credits.
    chance : float
        The probability of passing.
    outlook : Outlook
        The verbal category of `chance`.
    expected_grade : float or None
        None if the course has no grades or `outlook` is `INSUFFICIENT_DATA`.
    reasons : list of AdviceReason
        Empty for an alternative course.
    warnings : list of Message
        Unmet prerequisites, and whether the course is already passed or in progress.
    is_ready : bool
        False if a prerequisite is known to be missing.
    """

    course: str
    name: str
    credits: float
    chance: float
    outlook: Outlook
    expected_grade: float | None
    reasons: list[AdviceReason]
    warnings: list[Message]
    is_ready: bool


@dataclass(frozen=True)
class Advice:
    """The predictions for one student's enrolment.

    Attributes
    ----------
    term : str
        The label of the term advised on.
    courses : list of CourseAdvice
        The selected courses, taken together.
    alternative_courses : list of CourseAdvice
        Other courses, each predicted as if it alone were added to the selection.
    """

    term: str
    courses: list[CourseAdvice]
    alternative_courses: list[CourseAdvice]

    @property
    def credits(self) -> float:
        return sum(course.credits for course in self.courses)

    @property
    def expected_credits(self) -> float:
        """The sum of the selected courses' credits, weighted by pass probability."""
        return sum(course.credits * course.chance for course in self.courses)


def compute_pass_threshold(cost: float) -> float:
    """Return the pass probability from which "will pass" has the lower expected cost, if a wrong one costs `cost`."""
    return cost / (1 + cost)
