"""Tests of the installed product, outside the checkout. Run them with `make test-install`."""
