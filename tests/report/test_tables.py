import csv
from io import StringIO

import pytest
from markdown_it import MarkdownIt

from ih_conflict.report.tables import Column, Table
from ih_conflict.tasks.stats.estimate import Estimate

COLUMNS = [Column("model", "Model"), Column.metric("sad")]


def test_csv_keeps_numbers_as_numbers_and_formulas_as_text():
    table = Table(COLUMNS, [["=1+1", Estimate(-0.25, -0.5, 0.0, 0.1, 9)], ['a,"b"\nc', None]])
    assert list(csv.reader(StringIO(table.csv()))) == [
        ["model", "sad", "sad_low", "sad_high"],
        ["'=1+1", "-0.25", "-0.5", "0.0"],
        ['a,"b"\nc', "", "", ""],
    ]


@pytest.mark.parametrize(
    "name",
    [
        "<script>x</script>",
        "a|b",
        "a\\|b",
        "![x](y) *z* `c`",
        "_a_ __b__ c_d ~~e~~",
        "&lt; {{a}}",
        "a\nb",
    ],
)
def test_markdown_shows_a_name_as_it_is(name):
    tokens = MarkdownIt("js-default", {"html": True}).parse(
        Table(COLUMNS, [[name, None]]).markdown()
    )
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in cells[2]] == [("text", name.replace("\n", " "))]


def test_markdown_opens_no_template_tag():
    written = Table(COLUMNS, [["{{ x }} {% y %}", None]]).markdown()
    assert "{{" not in written
    assert "{%" not in written
