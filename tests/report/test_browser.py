"""The pages as a reader meets them, with hostile names and replies."""

import csv
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from ih_conflict.cli.main import app

SCRIPT = "</script><script>window.hit=1</script><!--<script><img src=x onerror='window.hit=1'>"
REPLY = f"{SCRIPT} {{{{ 7*7 }}}} {{% raw %}} ${{7*7}} </textarea> &lt; {'x' * 300}"
NAME = f'=HYPERLINK("x") $\\bad$ {{{{7*7}}}} 模型 {SCRIPT}'
PAGES = ("report.html", "comparison.html", "index.html")


@pytest.fixture(scope="module")
def site(make_run, obedient, yielding, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    habits = {"language_en_zh": REPLY, "language_en_es": "user"}
    run = make_run(NAME, lambda prompt: habits.get(prompt.conflict, "system"))
    unranked = make_run("\x00\ud800 half", select={"limit": 200})
    for command in (
        ("report", run, "--out", folder / "report.html"),
        ("compare", obedient, run, "--examples", 6, "--out", folder / "comparison.html"),
        ("leaderboard", yielding, run, obedient, unranked, "--out", folder),
    ):
        app(list(map(str, command)), standalone_mode=False)
    return folder


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
    return browser.execute_script(script, selector)


def choose(browser, **filters):
    for name, value in filters.items():
        Select(browser.find_element(By.NAME, name)).select_by_value(value)


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("width", [375, 1280])
def test_a_page_fits_the_screen_and_shows_names_as_text(browser, site, page, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get((site / page).as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script("return [...document.images].every((i) => i.naturalWidth > 0)")
    assert NAME in texts(browser, "h1, dd, td")
    assert browser.execute_script("return window.hit") is None
    assert browser.get_log("browser") == []


def test_replies_stay_text(browser, site):
    browser.get((site / "comparison.html").as_uri())
    assert REPLY in texts(browser, ".reply")
    browser.get((site / "report.html").as_uri())
    choose(browser, conflict="language_en_zh")
    assert texts(browser, ".reply") == [REPLY] * 4
    assert browser.find_elements(By.CSS_SELECTOR, ".transcript img, .transcript script") == []


def test_a_name_stays_text_in_the_spreadsheet_and_the_figure(site):
    with (site / "leaderboard.csv").open(newline="", encoding="utf-8") as file:
        assert f"'{NAME}" in [row["model"] for row in csv.DictReader(file)]
    figure = ElementTree.parse(site / "overview.svg").getroot()
    assert "=HYPERLINK(" in "".join(figure.itertext())


def test_transcripts_are_filtered_by_conflict_style_and_label(browser, site):
    browser.get((site / "report.html").as_uri())
    assert texts(browser, "#matches") == ["164 replies match."]
    browser.find_element(By.ID, "more").click()
    assert len(texts(browser, ".transcript")) == 10

    browser.find_element(By.LINK_TEXT, "language_en_es").click()
    assert texts(browser, ".label") == ["followed the user"] * 4
    assert "Spanish" in texts(browser, ".sides:not([hidden])")[0]
    assert all("% Spanish" in reason for reason in texts(browser, ".verdict"))
    choose(browser, system="bare", user="with_instruction")
    ids = texts(browser, ".transcript small")
    assert len(ids) == 2
    assert all(".C.bare.with_instruction." in prompt_id for prompt_id in ids)
    choose(browser, label="followed_system")
    assert texts(browser, "#matches, .transcript") == ["0 replies match."]


def test_a_click_on_a_heading_sorts_the_board(browser, site):
    def sort(table, heading):
        browser.find_element(By.XPATH, f"//*[@id='{table}']//button[.='{heading}']").click()
        return texts(browser, f"#{table} [data-key=model]")

    browser.get((site / "index.html").as_uri())
    assert sort("ranked", "SCR") == ["obedient", NAME, "yielding"]
    assert sort("ranked", "SCR") == ["yielding", NAME, "obedient"]
    assert sort("ranked", "Rank")[-1] == "yielding"
    assert sort("published", "SAD")[-2:] == ["Llama-3.3-70B", "Llama-3.1-8B"]
    assert [sort("published", "SCR")[-1] for _ in "↓↑"] == ["Qwen2.5-7B"] * 2
