"""Headless Chromium, with a trace's page in it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import funcvm


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A laptop's window, in which an error or a request for anything fails the test."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 650}, offline=True), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def show(page, tmp_path):
    def show(*arguments, **options):
        trace = funcvm.trace(*arguments, **options)
        trace.save(tmp_path / "trace.html")
        page.goto((tmp_path / "trace.html").as_uri())
        return trace

    return show
