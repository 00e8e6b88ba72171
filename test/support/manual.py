"""The files that a page of the manual tells its reader to save."""

import re

from support.worlds import ROOT


def save_files(page, folder):
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S | re.M):
        (folder / name).write_text(text)
