from __future__ import annotations

import html
import json
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class LayerReport:
    """Where a layer ran in the last forward."""

    name: str
    type: str
    place: str
    """One of "device", "fused", "in place", "constant", "host", "foreign" and "not run"."""
    kernels: list[str]
    tile: str
    fused: list[str]
    fused_into: str
    reason: str
    """Why it ran on the host."""
    microseconds: float = 0.0
    """On the device. Zero outside profile()."""


class Report(list[LayerReport]):
    """A net's layers. It prints as a table, and shows as one in a notebook."""

    _json: str
    _table: str
    _trace: str

    @classmethod
    def parse(cls, answer: str) -> Report:
        report = cls()
        report._json, report._table, report._trace = answer.split("\f")
        report.extend(LayerReport(**layer) for layer in json.loads(report._json))
        return report

    def to_table(self) -> str:
        """As `ocl4dnn run --layers` prints it."""
        return self._table

    def to_json(self) -> str:
        """As `ocl4dnn run --json` prints it."""
        return self._json

    def to_trace(self) -> str:
        """A timeline in the Trace Event format, which Perfetto opens."""
        return self._trace

    def __str__(self) -> str:
        return self._table

    def _repr_html_(self) -> str:
        def row(tag: str, values: list[object]) -> str:
            texts = (", ".join(value) if isinstance(value, list) else str(value or "") for value in values)
            return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

        names = [field.name for field in fields(LayerReport)]
        body = "".join(row("td", [getattr(layer, name) for name in names]) for layer in self)
        return f"<table><thead>{row('th', [*names])}</thead><tbody>{body}</tbody></table>"
