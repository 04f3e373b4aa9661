"""Turns the request that a stub describes into HTTP, and the reply into a result."""
