"""The mapping in which a call carries its tool's metadata."""

from typing import Any, NoReturn


class Metadata(dict[str, Any]):
    """A dict that cannot be changed. Unlike a `MappingProxyType`, it can be copied and pickled."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("A call's metadata is read-only.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
