import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from tests.processes import program
from tests.system.test_embedded import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("page")) as (_, client):
        yield client


@pytest.fixture
def page(browser):
    """Fails its test on a console error that the test did not take from `page.errors`, or a request to another host."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.errors, urls = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert page.errors == []
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in urls)


def assert_accessible(page):
    """In both themes and at both widths, where nothing may stick out sideways either."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.evaluate(AXE_SCRIPT)
    for scheme, width in (("dark", 375), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        violations = page.evaluate("axe.run({preload: false})")["violations"]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
        assert serious == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
