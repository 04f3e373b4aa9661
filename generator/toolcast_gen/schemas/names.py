"""The key under which a named schema is stored in `$defs` and in the manifest."""

from typing import NamedTuple, Self


class SchemaName(NamedTuple):
    """A named schema's key, in its parts. `str()` gives the stored form, `Pet` or `Pet@1a2b3c4d`.

    Manifests hold these keys and `diff` compares them between releases, so the form is fixed.
    """

    title: str  # For a Python source it starts with the function's name: `add_pet.Pet`.
    hash: str = ""  # Of the schema's location, where the title alone may not be unique.

    @classmethod
    def parse(cls, key: str) -> Self:
        title, _, location_hash = key.partition("@")
        return cls(title, location_hash)

    @property
    def short_title(self) -> str:
        """The title without any dotted prefix: `io.k8s.Pod` gives `Pod`."""
        return self.title.rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.title}@{self.hash}" if self.hash else self.title
