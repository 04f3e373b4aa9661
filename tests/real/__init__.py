"""Tests against software that nobody here wrote. Run them with `make test-real`."""

import pytest

pytest.register_assert_rewrite("tests.real.calling")
