"""Puts the files outside docs/ that the manual links to into the site, so that one link works there and in a clone."""

from __future__ import annotations

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
TOP_PAGES = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")
# A link's target without its anchor, in Markdown or in an image tag.
TARGET = re.compile(r'(?:(?<=\]\()|(?<=src="))(?!\w+:)[^)"#\s]+')


def _in_clone(target: str, page: Path) -> Path:
    return (page.parent / target).resolve()


def _in_site(path: Path) -> str:
    return path.relative_to(ROOT / "docs" if path.is_relative_to(ROOT / "docs") else ROOT).as_posix()


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = [*(ROOT / name for name in TOP_PAGES), *ROOT.glob("docs/*.md")]
    linked = {_in_clone(target, page) for page in pages for target in TARGET.findall(page.read_text("utf-8"))}
    for path in sorted(linked | set(pages)):
        if path.is_file() and path.is_relative_to(ROOT) and not path.is_relative_to(ROOT / "docs"):
            files.append(File(_in_site(path), str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def moved(target: re.Match[str]) -> str:
        path = _in_clone(target[0], Path(page.file.abs_src_path or ""))
        # Otherwise it leads nowhere in a clone either. MkDocs reports an absolute link.
        return _in_site(path) if path.is_file() and path.is_relative_to(ROOT) else f"/{target[0]}"

    parts = re.split(r"(^```.*?^```)", markdown, flags=re.M | re.S)
    return "".join(part if part.startswith("```") else TARGET.sub(moved, part) for part in parts)
