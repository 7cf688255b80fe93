import shutil

import pytest

from support.browsing import IDLE, run
from support.reports import DEFECT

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


@pytest.fixture(scope="session")
def idle_results(tmp_path_factory):
    """Two scenarios: with the defect in `sim-seed-3`, and without it in the seeds 3 and 4."""
    project = tmp_path_factory.mktemp("idle #1")
    (project / "idle.chaos.yaml").write_text(IDLE)
    command = "simoom", "run", "idle.chaos.yaml", "reboot-keeps-replacement", "--seed=3"
    run(project, *command, f"--defect={DEFECT}", exit_code=1)
    run(project, *command, "--repeat=2", exit_code=0)
    run(project, "simoom", "report", "--no-allure", exit_code=0)
    return project / "simoom-results"
