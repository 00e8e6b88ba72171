import subprocess

import pytest

from sim_node import InputError
from sim_node.ros.posix_regex import compile_filter

NAMES = ["robot_0", "robot_12", "Crate", "a_b", "x"]


@pytest.mark.parametrize(
    "pattern",
    ["", "^robot_[[:digit:]]$", "[[:upper:]]", "^[^[:digit:]_]+$", "[]x]", "[a[.b.]]$", "(x|te)$", "_[0-9]{2}", "[[x]"],
)
def test_it_matches_what_grep_does(pattern):
    grep = subprocess.run(["grep", "-E", pattern], input="\n".join(NAMES), capture_output=True, text=True, check=False)
    assert list(filter(compile_filter(pattern).search, NAMES)) == grep.stdout.split() != []


@pytest.mark.parametrize(("pattern", "words"), [("[[:digt:]]", "Did you mean 'digit'"), ("(a", "not a regular")])
def test_a_bad_one_is_explained(pattern, words):
    with pytest.raises(InputError, match=words):
        compile_filter(pattern)
