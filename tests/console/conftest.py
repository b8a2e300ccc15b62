import re
import shutil
from html import unescape

import pytest
from playwright.sync_api import expect, sync_playwright

import making
from casetwin.service import Service
from casetwin.settings import Settings
from servers import ok

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000
REPORT_VIOLATIONS = (
    "addEventListener('securitypolicyviolation', (e) => console.error('CSP', e.violatedDirective))"
)


class Visitor:
    """Uses the console over plain HTTP, as a browser without scripts would."""

    def __init__(self, server, key=None):
        self.http = server.client(None)
        self.get = self.http.get
        self.renew()
        if key:
            assert self.post("/sign-in", key=key).status_code == 303
            self.renew()

    def renew(self):
        self.csrf = re.search(r'name="csrf" value="(\w+)"', self.get("/sign-in").text)[1]

    def post(self, path, /, files=None, **fields):
        return self.http.post(path, data={"csrf": self.csrf} | fields, files=files)

    def go(self, path, /, **fields):
        """Where a form that must succeed leads."""
        reply = self.post(path, **fields)
        assert reply.status_code == 303, self.alert(reply)
        return reply.headers["location"]

    def read(self, path):
        reply = self.get(path, follow_redirects=True)
        assert reply.status_code == 200, reply.text
        return unescape(reply.text)

    @staticmethod
    def alert(reply):
        found = re.search(r'role="alert">(.*?)</p>', reply.text, re.DOTALL)
        return unescape(re.sub("<.*?>", "", found[1])) if found else None


@pytest.fixture(scope="session")
def visitor():
    return Visitor


@pytest.fixture(scope="session")
def make_key(api):
    return lambda role, **limits: ok(api.post("/v1/keys", json={"name": role, "role": role, **limits}))


@pytest.fixture
def admin(server):
    return Visitor(server, server.key)


@pytest.fixture(scope="session")
def service(server):
    """The shared server's database, for what no request can do, such as letting time pass."""
    own = Service(Settings(database_url=server.database_url))
    yield own
    own.db.engine.dispose()


@pytest.fixture(scope="session")
def houses(api):
    """A model of numbers that reviews everything, and whose `age` is private."""
    making.register(api, "console-houses", making.houses(), private="age")
    making.train(api, "console-houses", black_box={"algorithm": "linear"}, policy={"min_confidence": 1.0})
    return "console-houses"


@pytest.fixture(scope="session")
def loans(api):
    """A model of labels that reviews everything."""
    return making.model(api, "console-loans", making.loans(), policy={"min_confidence": 1.0})


# Playwright runs an event loop in this thread, which must be gone before other modules' tests.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs a browser: install Chromium, so that `chromium` is on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_console(browser, server):
    """Signs in with a key. The test fails on a script's error, a breach of the policy or a 5xx."""
    faults, contexts = [], []

    def heed(message):
        # A refused form is an answer like any other, which Chromium logs all the same.
        if message.type == "error" and not re.search(r"status of 4(03|09|22)", message.text):
            faults.append(message.text)

    def open_console(key=server.key, **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script(REPORT_VIOLATIONS)
        page.on("console", heed)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box.dismiss()))
        page.goto("/")
        page.get_by_label("Your key").fill(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert faults == []
