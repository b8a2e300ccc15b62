"""Black boxes fitted in this process, on real case bases, and model servers on loopback."""

import io
import json
import threading
import uuid
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import TypeAdapter

from casetwin.black_boxes import actions, uploads
from casetwin.black_boxes.shapes import BlackBoxSpec
from casetwin.case_bases import actions as case_bases
from casetwin.case_bases.case_base import find
from casetwin.case_bases.loading import load
from casetwin.case_bases.shapes import RegisterForm
from casetwin.files.queries import Queries
from casetwin.keys.key import ADMIN
from casetwin.models.recipes import features_of
from casetwin.models.shapes import Recipe
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.storage import states
from casetwin.storage.migrate import migrate
from casetwin_models.validation import choose_validation
from making import as_csv


class Trained:
    """A black box that was checked, fitted, stored and loaded again."""

    def __init__(self, service, rows, spec, **form):
        self.spec = spec = TypeAdapter(BlackBoxSpec).validate_python(spec)
        name, path = uuid.uuid4().hex, service.settings.data_dir / "cases.csv"
        path.write_bytes(as_csv(rows))
        target = "price" if "price" in rows[0] else "repaid"
        case_bases.register(service, ADMIN, path, RegisterForm(name=name, target=target, **form))
        with service.db.read() as db:
            case_base = find(db, name)
            names = features_of(Recipe(black_box=spec), case_base.schema)
            actions.check(db, service.settings, spec, case_base.schema, names)
        loaded = load(service.db, case_base, 1, names)
        fitted = actions.fit(service, spec, loaded, choose_validation(loaded.cases), lambda share: None)
        self.cases, self.evidence, self.notes = fitted.cases, fitted.evidence, " ".join(fitted.notes)
        states.dump(fitted.state, stored := io.BytesIO())
        self.state, self.table = states.load(stored), Queries(case_base.schema, names).table
        self.black_box = actions.load(service.settings, self.state)

    def answer(self, rows, given=()):
        return self.black_box.answer(self.table(rows), given)

    def solutions(self, rows):
        values, labels = self.answer(rows).solutions.tolist(), self.cases.labels
        return values if labels is None else [labels[position] for position in values]


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    service = Service(Settings(data_dir=tmp_path_factory.mktemp("bench"), allowed_hosts=["127.0.0.1"]))
    migrate(service.db)
    return service


@pytest.fixture
def fit(service):
    with ExitStack() as stack:

        def fit(rows, spec, **form):
            trained = Trained(service, rows, spec, **form)
            stack.enter_context(closing(trained.black_box))
            return trained

        yield fit


@pytest.fixture
def upload(service):
    """Uploads a file, and gives the start of a spec for it."""

    def upload(file):
        name = uploads.create(service.db, ADMIN, uuid.uuid4().hex, io.BytesIO(file)).name
        return {"kind": "uploaded", "file": name, "trained_on": "none"}

    return upload


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.headers, body))
        reply = self.server.reply(body)
        status, content = reply if isinstance(reply, tuple) else (200, reply)
        self.send_response(status)
        self.send_header("Location", self.server.url)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(
                [json.dumps(content).encode()] if isinstance(content, dict | list) else content
            )

    def log_message(self, *_):
        pass


@pytest.fixture
def peer():
    """A server whose `reply(body)` gives JSON or chunks of bytes, alone or after a status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.calls = f"http://127.0.0.1:{server.server_port}/invocations", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
