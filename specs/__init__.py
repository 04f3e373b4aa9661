"""Example sources. `make demo` generates `generated/` from them."""
