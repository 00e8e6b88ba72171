import importlib.util

import pytest

if not all(importlib.util.find_spec(name) for name in ("gymnasium", "pettingzoo")):
    pytest.skip("needs the extra `rl`", allow_module_level=True)
