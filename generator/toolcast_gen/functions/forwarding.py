"""What a stub must know to reach its function."""

from dataclasses import dataclass

from toolcast_gen.model import Signature


@dataclass(frozen=True)
class Forwarding(Signature):
    owner: str  # A method's class, as source code.
    is_shadowed: bool  # The package gives the module's name to something else.
