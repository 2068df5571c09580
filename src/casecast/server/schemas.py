"""The bodies of requests and replies, which also make up the OpenAPI description."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

MAX_CASES = 10_000
MAX_LABELS = 10_000
MAX_HOLIDAYS = 10_000

# The model's own reader checks events, so that Python and HTTP accept the same ones.
Event = Annotated[
    Any,
    WithJsonSchema(
        {
            "description": "An activity's name, or an object with activity, timestamp, attributes.",
            "anyOf": [
                {"type": "string"},
                {
                    "type": "object",
                    "properties": {"activity": {"type": "string"}, "timestamp": {"type": "string"}},
                    "additionalProperties": {"type": ["string", "number", "boolean", "null"]},
                },
            ],
        }
    ),
]
CaseId = Annotated[str | None, Field(description="Your name for the case; it is only echoed.")]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Case(_Request):
    case: CaseId = None
    events: list[Event]


class PredictRequest(_Request):
    """Either `events`, for one case, or `cases`."""

    case: CaseId = None
    events: list[Event] | None = None
    cases: list[Case] | None = Field(None, max_length=MAX_CASES)
    as_of: str | None = Field(
        None, description="The time of the forecast; by default the last event's."
    )
    risk_of: str | None = Field(None, description="Add the chance of one of these activities.")
    within: str | None = Field(None, description="Count it only if it happens this soon, as 30d.")
    deadline: str | None = Field(None, description="Add the chance of lasting longer than this.")
    since: str | None = Field(None, description="Count the deadline from this activity.")
    # A list, never a file's name: a request must not read the server's files.
    holidays: list[str] | None = Field(
        None, max_length=MAX_HOLIDAYS, description="Dates that are no working days, as in 5bd."
    )
    remaining_time: bool = Field(False, description="Add remaining days, with an 80% interval.")
    path: bool = Field(False, description="Add the likeliest remaining path.")
    reasons: bool = Field(False, description="Add what the next-step forecast rests on.")


class LabelsRequest(_Request):
    labels: list[str] = Field(max_length=MAX_LABELS)
    context: bool = Field(True, description="Read the labels as those of one model or log.")
    language: Literal["auto", "en", "de"] = Field("auto", description="The labels' language.")


class Forecast(BaseModel):
    """A line of `casecast predict --json`. Questions add keys such as `risk`."""

    model_config = ConfigDict(extra="allow")
    case: str | None
    position: int = Field(description="How many events the forecast has seen.")
    next: dict[str, float]
    end: float


class OneForecast(Forecast):
    notes: list[str]


class Forecasts(BaseModel):
    results: list[Forecast]
    notes: list[str]


class Label(BaseModel):
    """A line of `casecast labels parse --json`."""

    model_config = ConfigDict(extra="allow")
    label: str
    style: str
    action: str | None
    object: str | None
    addition: str | None
    confidence: float
    words: list[dict[str, Any]]


class Labels(BaseModel):
    results: list[Label]


class Health(BaseModel):
    status: str
    version: str


class Attribute(BaseModel):
    name: str
    scope: str = Field(description="Whether it belongs to an 'event' or to the 'case'.")
    kind: str = Field(description="'category', 'number' or 'date'.")


class Model(BaseModel):
    method: str
    activities: list[str]
    columns: list[str] = Field(description="The attributes that it reads.")
    attributes: list[Attribute] = Field(description="The same, each with its scope and kind.")
    uses_time: bool = Field(description="Whether next steps depend on the times of events.")
    has_starts: bool = Field(description="Whether it reads an event's start beside its end.")


class Problem(BaseModel):
    error: str
    field: str | None = Field(description="The part of the request that is at fault.")
