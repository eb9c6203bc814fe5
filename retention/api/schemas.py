"""Request and response schemas of the API.

Class names, class docstrings and field descriptions are published in the OpenAPI document, so changing them changes the
public API.
"""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints

from engine.advising import Outlook
from engine.core import Key
from retention.advising.forms import MAX_CREDIT_LOAD

MAX_REQUEST_COURSE_COUNT = 50
MAX_REQUEST_STUDENT_COUNT = 1000

IdentifierString = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
AttributeValue = bool | int | FiniteFloat | str | None


class BaseAdviceRequest(BaseModel):
    # Forbid extra fields, so that a misspelt optional field is an error instead of taking its default.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    student: Annotated[IdentifierString | None, Key("student")] = Field(
        description="The id in the academic export, or null for a new student."
    )
    cost: Annotated[FiniteFloat | None, Key("cost")] = Field(
        None,
        ge=1,
        le=100,
        description='Of a wrong "likely", against 1 for a needless warning. Default: the programme\'s.',
    )


class AdviceRequest(BaseAdviceRequest):
    courses: Annotated[list[IdentifierString], Key("courses")] = Field(
        min_length=1, max_length=MAX_REQUEST_COURSE_COUNT, description="Codes, to be taken together."
    )


class SuggestionRequest(BaseAdviceRequest):
    load: Annotated[FiniteFloat | None, Key("load")] = Field(
        None, gt=0, le=MAX_CREDIT_LOAD, description="The most credits. Default: the usual load."
    )


class ResponseSchema(BaseModel):
    # Instances are constructed with Python field names and serialized with the `Key` aliases.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Note(ResponseSchema):
    code: Annotated[str, Key("code")] = Field(description="Stable across languages and releases.")
    text: Annotated[str, Key("text")]


class Reason(Note):
    effect: Annotated[Literal["helps", "hinders", "neutral"], Key("effect")]


class AdvisedCourse(ResponseSchema):
    course: Annotated[str, Key("course")] = Field(description="The current code, where an old one was sent.")
    name: Annotated[str, Key("name")]
    credits: Annotated[float, Key("credits")]
    chance: Annotated[float, Key("chance")] = Field(description="Of passing, from 0 to 1.")
    outlook: Annotated[Outlook, Key("outlook")]
    expected_grade: Annotated[float | None, Key("expected_grade")]
    reasons: Annotated[list[Reason], Key("reasons")]
    warnings: Annotated[list[Note], Key("warnings")] = Field(
        description="About prerequisites and courses already passed. They never block."
    )


class Advice(ResponseSchema):
    term: Annotated[str, Key("term")]
    credits: Annotated[float, Key("credits")]
    expected_credits: Annotated[float, Key("expected_credits")]
    courses: Annotated[list[AdvisedCourse], Key("courses")]


class Attribute(ResponseSchema):
    key: Annotated[str, Key("key")]
    name: Annotated[str, Key("name")]
    kind: Annotated[str, Key("kind")]
    categories: Annotated[list[str], Key("categories")]


class Study(ResponseSchema):
    id: Annotated[UUID, Key("id")]
    name: Annotated[str, Key("name")]


class StudyDetail(Study):
    outcome: Annotated[str, Key("outcome")]
    classes: Annotated[list[str], Key("classes")]
    attributes: Annotated[list[Attribute], Key("attributes")] = Field(
        description="What the study's tree asks about a student."
    )


class ClassificationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    students: Annotated[list[dict[str, AttributeValue]], Key("students")] = Field(
        min_length=1, max_length=MAX_REQUEST_STUDENT_COUNT, description="Values by attribute. null is a blank."
    )


class Classification(ResponseSchema):
    predicted: Annotated[str, Key("predicted")] = Field(description="One of the study's classes.")
    label: Annotated[str, Key("label")]
    probabilities: Annotated[dict[str, float], Key("probabilities")]
    reasons: Annotated[list[str], Key("reasons")]
    notes: Annotated[list[str], Key("notes")]


class Classifications(ResponseSchema):
    students: Annotated[list[Classification], Key("students")] = Field(description="In the order of the request.")
    absent: Annotated[list[str], Key("absent")] = Field(
        description="Attributes that the tree needs and nobody had. They count as blanks."
    )
    ignored: Annotated[list[str], Key("ignored")] = Field(description="Keys that the tree does not use.")
    unseen: Annotated[dict[str, list[str]], Key("unseen")] = Field(
        description="Categories that the study never met, by attribute."
    )


class Problem(ResponseSchema):
    field: Annotated[str, Key("field")]
    text: Annotated[str, Key("text")]


class Error(Note):
    problems: Annotated[list[Problem], Key("problems")] = []
