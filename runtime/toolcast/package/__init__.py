"""A generated package: its stored format, the typed model of it, and its options."""
