import shutil

import pytest

# The Allure page loads an analytics tag, and Chromium has errands of its own.
NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
]
LOCAL = ("file:", "data:", "blob:", "http://127.0.0.1:")


@pytest.fixture(scope="module")
def browser():
    """Playwright holds this thread's event loop, so simulated runs go in other processes."""
    playwright = pytest.importorskip("playwright.sync_api")
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if (chromium := next(filter(None, programs), None)) is None:
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=NO_NETWORK)
        yield launched
        launched.close()


@pytest.fixture
def blocked():
    """What the page asked of the network."""
    return []


@pytest.fixture
def page(browser, blocked):
    def block(route):
        blocked.append(route.request.url)
        route.abort()

    mishaps = []
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        context.set_default_timeout(60_000)
        context.route(lambda url: not url.startswith(LOCAL), block)
        page = context.new_page()
        page.on("pageerror", mishaps.append)
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        yield page
    assert mishaps == []
