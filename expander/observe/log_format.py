"""Log records as one line each, of text or JSON, whatever users' text they quote."""

import logging
from datetime import UTC, datetime

from expander.core.syntax.shapes import compact_json
from expander.core.syntax.text import printable


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{timestamp(record.created)} {record.levelname} {printable(record.getMessage())}"
        if record.exc_info:
            line += "".join(
                f"\n    {printable(part)}" for part in self.formatException(record.exc_info).split("\n")
            )
        return line


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        written = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            written["exception"] = self.formatException(record.exc_info)
        return compact_json(written)


def set_up_logging(log_format: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # At debug level the kubernetes client's connections would log whole objects.
    for chatty in ("urllib3", "kubernetes", "asyncio", "grpc"):
        logging.getLogger(chatty).setLevel(max(logging.WARNING, logging.getLogger().level))
