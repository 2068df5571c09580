"""How values show themselves in notebooks. Drawing code is loaded only when one asks."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


class ShownAsPicture:
    __slots__ = ()

    def _repr_svg_(self: Any) -> str | None:
        from casecast.report.notebook import as_svg

        return as_svg(self)


class ShownAsHtml:
    __slots__ = ()

    def _repr_html_(self: Any) -> str:
        from casecast.report.notebook import as_html

        return as_html(self)


class Tabular(ShownAsHtml, ABC):
    """A result that also converts to a data frame."""

    @abstractmethod
    def to_polars(self) -> "pl.DataFrame": ...

    def to_pandas(self) -> Any:
        """`to_polars()` as a pandas frame; this needs pandas and PyArrow."""
        return self.to_polars().to_pandas()
