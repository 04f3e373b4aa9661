"""The exceptions that applications raise, catch or find in `Result.error`."""


class ToolError(Exception):
    """A failure whose text the model may read. Raise it from a tool or a handler.

    The text of any other exception stays with the application.
    """


class ArgumentError(ToolError, ValueError):
    """A call names no tool, or its arguments do not fit the tool."""


class APIError(ToolError):
    """An HTTP request failed. `status` is None when no reply arrived."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class SetupError(Exception):
    """The application or its generated package needs mending; no model could put it right."""


def missing_from_context(tool: str, key: str) -> SetupError:
    return SetupError(
        f"{tool} takes {key!r} from the context, which does not have it. "
        f"Pass context={{{key!r}: ...}} to toolset() or with the call."
    )
