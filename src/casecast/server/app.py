"""The routes."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from casecast.forecasting.forecaster import Forecaster
from casecast.labels.tagging.storage import load_tagger
from casecast.server import schemas
from casecast.server.forecasts import Answers
from casecast.server.guard import Guard
from casecast.server.labels import LabelParser
from casecast.server.problems import RefusalError, malformed
from casecast.support.files import StrPath

Body = TypeVar("Body", bound=BaseModel)

_REFERENCE = "#/components/schemas/{model}"
_PAGE_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline';"
    " script-src 'self'; frame-ancestors 'none'"
)
_PROBLEMS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "Without a token, only requests to localhost are answered.",
    413: "The body is too large.",
    422: "A field is missing, unknown or wrong.",
}


def create_app(
    model: Forecaster, *, token: str | None = None, tagger: StrPath = "default"
) -> FastAPI:
    """An ASGI application that keeps no state. Without a token it answers only for localhost."""
    # FastAPI's own documentation pages would load their scripts from the internet.
    release = version("casecast")
    app = FastAPI(title="casecast", version=release, docs_url=None, redoc_url=None)
    guard, answers, analyses = Guard(token), Answers(model), LabelParser(load_tagger(tagger))

    async def parsed(request: Request, kind: type[Body]) -> Body:
        """Read here, not by FastAPI, to check the token and the size before any parsing."""
        try:
            return kind.model_validate_json(await guard.body(request))
        except ValidationError as error:
            raise malformed(error) from None

    @app.exception_handler(RefusalError)
    async def refuse(request: Request, refusal: RefusalError) -> Response:
        return refusal.reply()

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        remedy = f"{error.detail}; /openapi.json lists the routes."
        reply = RefusalError(error.status_code, "route", remedy).reply()
        reply.headers.update(error.headers or {})
        return reply

    forecast = schemas.OneForecast | schemas.Forecasts

    @app.post("/predict", **_described(forecast, schemas.PredictRequest, token))
    async def predict(request: Request) -> Response:
        """What one case, or each of a batch, does next."""
        return _reply(await answers.to(await parsed(request, schemas.PredictRequest)))

    @app.post("/labels", **_described(schemas.Labels, schemas.LabelsRequest, token))
    async def labels(request: Request) -> Response:
        """The style, action and business object of each label."""
        asked = await parsed(request, schemas.LabelsRequest)
        return _reply({"results": await analyses.of(asked)})

    @app.get("/model", name="model", **_described(schemas.Model, None, token))
    async def describe_model(request: Request) -> Response:
        """The method, and the activities and attributes that it knows."""
        guard.admit(request)
        known = {"activities": model.activities, "columns": list(model.columns)}
        attributes = [{"name": name} | column._asdict() for name, column in model.columns.items()]
        times = {"uses_time": model.uses_time, "has_starts": model.has_starts}
        return _reply({"method": model.name} | known | {"attributes": attributes} | times)

    @app.get("/health", response_model=schemas.Health)
    async def health() -> Response:
        """Answers once the model is loaded. It needs no token."""
        return _reply({"status": "ok", "version": release})

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return HTMLResponse(_asset("page.html"), headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/page.js", include_in_schema=False)
    def script() -> Response:
        return Response(_asset("page.js"), media_type="text/javascript")

    bodies = [(kind, "validation") for kind in (schemas.PredictRequest, schemas.LabelsRequest)]
    _, described = models_json_schema(bodies, ref_template=_REFERENCE)  # type: ignore[arg-type]
    components = app.openapi()["components"]
    components["schemas"] |= described["$defs"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return app


def _described(reply: Any, body: type[BaseModel] | None, token: str | None) -> dict[str, Any]:
    extra: dict[str, Any] = {} if token is None else {"security": [{"token": []}]}
    if body is not None:
        schema = {"$ref": _REFERENCE.format(model=body.__name__)}
        extra["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schema}},
        }
    problems = {
        status: {"model": schemas.Problem, "description": meaning}
        for status, meaning in _PROBLEMS.items()
        if body is not None or status in (401, 403)
    }
    return {"response_model": reply, "responses": problems, "openapi_extra": extra}


def _reply(value: object) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), media_type="application/json")


def _asset(name: str) -> bytes:
    return files("casecast.server").joinpath(name).read_bytes()
