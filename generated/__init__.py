"""The committed output of `specs/`, which is also the golden test."""
