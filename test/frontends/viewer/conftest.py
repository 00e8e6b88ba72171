import pytest

from support.browser import chromium, page  # noqa: F401

pytest.importorskip("viser", reason="needs the extra `viewer`")
