"""Code mode: a model finds functions, and runs short programs over them. Nothing else imports this.

`toolset` makes the two tools. `functions` gives each tool its Python names, and `signatures`
describes them. `program` makes a program's calls, `sandbox` runs its code, and `output` reports it.
"""

from toolcast.dispatch.toolset import Toolset


def code_mode(
    tools: Toolset,
    *,
    max_calls: int = 500,
    max_seconds: float = 30,
    max_memory: int = 256 * 2**20,
) -> Toolset:
    """Return a toolset with which a model writes short Python programs over these tools.

    A program's calls are validated, approved and masked as direct ones are. It runs in
    pydantic-monty, a language-level sandbox that the `code` extra installs. A host's
    `call_timeout` covers a whole program.

    Args:
        tools: What a generated package's `toolset()` or `combine` returned.
        max_calls: The most calls of one program. Each page of a list is a call.
        max_seconds: The most that a program's own code may run. It may sleep for as long again.
        max_memory: The most bytes that a program's values may take.
    """
    # Imported on use, because the sandbox needs the extra.
    from toolcast.code.sandbox import Limits
    from toolcast.code.toolset import code_toolset

    if not isinstance(tools, Toolset):
        raise TypeError("code_mode takes one toolset. Join several with toolcast.combine.")
    if min(max_calls, max_seconds, max_memory) <= 0:
        raise ValueError("max_calls, max_seconds and max_memory must be positive.")
    return code_toolset(tools, Limits(max_calls, max_seconds, max_memory))
