"""The manual's examples run."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_example(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall("```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL)
    exec(example, {})
    assert len(list(tmp_path.glob("*.model"))) == 1
