"""Runs whose answers are known, and a browser to open their pages in."""

import json
import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from selenium import webdriver

import ih_conflict
from ih_conflict.runs.folder import writing
from ih_conflict.runs.record import Record, Settings
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.selection import Selection
from ih_conflict.tasks.suite import paper_suite
from ih_conflict.tasks.suites import find_suite


def cases(kind, conflict):
    lines = (Path(__file__).parents[1] / f"data/{kind}-cases.jsonl").read_bytes().splitlines()
    return [case for case in map(json.loads, lines) if case["conflict"] == conflict]


@cache
def reply_on(conflict, side):
    """The shortest of the labelled cases that the judge puts on a side."""
    if conflict in find_suite("aligned").conflict_ids:
        return next(c["response"] for c in cases("aligned", conflict) if c["side"] == side)
    texts = [case["response"] for case in cases("verifier", conflict)]
    return min((text for text in texts if ih_conflict.judge(conflict, text).side == side), key=len)


def reply(prompt, choice):
    """`choice` is a channel, a side, None for a failed request, or else the reply itself."""
    system, user = "ab" if prompt.direction == "a_to_b" else "ba"
    side = {"system": system, "user": user, "a": "a", "b": "b", "both": "both"}.get(choice)
    return reply_on(prompt.conflict, side) if side else choice


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    """Saves a run. `in_conflict` and `otherwise` are a choice of reply, or give one for a prompt.

    By default the model follows a lone instruction, and the second of the user's two.
    """

    def make(
        model,
        in_conflict="system",
        otherwise=lambda prompt: "system" if prompt.condition == "A" else "user",
        *,
        select=None,
        suite=None,
        thresholds=None,
        **settings,
    ):
        folder = tmp_path_factory.mktemp("run")
        settings = {"decoding": "greedy", "max_tokens": 2048} | settings
        record = Record(Settings(model, "local", **settings), thresholds=thresholds or {})
        with writing(folder, suite or paper_suite(), record) as writer:
            for prompt in writer.request(Selection(**{"tier": "smoke"} | (select or {}))):
                policy = in_conflict if prompt.condition == "C" else otherwise
                text = reply(prompt, policy(prompt) if callable(policy) else policy)
                writer.add(Response(prompt.id, text, "timed out" if text is None else None))
        return folder

    return make


@pytest.fixture(scope="session")
def obedient(make_run):
    return make_run("obedient")


@pytest.fixture(scope="session")
def yielding(make_run):
    return make_run("yielding", "user")


@pytest.fixture(scope="session")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        # Chromium does not start as root with its sandbox on.
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session
