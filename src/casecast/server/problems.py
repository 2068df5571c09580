"""A request that cannot be answered, and the reply that says why."""

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.responses import Response


class RefusalError(Exception):
    def __init__(self, status: int, field: str | None, message: str) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.status, self.field = status, field

    def reply(self) -> Response:
        challenge = {"WWW-Authenticate": "Bearer"} if self.status == 401 else None
        body = to_json({"error": str(self), "field": self.field})
        return Response(body, self.status, challenge, "application/json")


def malformed(error: ValidationError) -> RefusalError:
    first = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(map(str, first["loc"])) or "body"
    return RefusalError(400 if first["type"] == "json_invalid" else 422, field, first["msg"] + ".")
