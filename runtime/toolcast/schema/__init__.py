"""Flattened schemas, as the generator and the runtime both read them. No tools are known here."""
