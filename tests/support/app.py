"""Start the app in a process of its own, and speak to it as a browser would."""

import http.client
import io
import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support.command import FOURFOLD
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

from fourfold.core.options import as_list


class App(NamedTuple):
    process: subprocess.Popen
    address: str
    port: int
    temporary: Path
    """The system's temporary folder, as the app sees it."""


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


@contextmanager
def started(temporary, *args, **variables):
    options = {
        "stdout": subprocess.PIPE,
        "encoding": "utf-8",
        "env": os.environ | {"TMPDIR": str(temporary)} | variables,
    }
    with subprocess.Popen([*FOURFOLD, "app", *map(str, args)], **options) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)\S+", process.stdout.readline())
            yield App(process, address[0], int(address[1]), temporary)
        finally:
            process.terminate()


def ask(app, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", app.port, timeout=60)
    connection.request(
        "GET" if body is None else "POST", path, body, {k.replace("_", "-"): v for k, v in headers.items() if v}
    )
    with connection.getresponse() as answer:
        return Answer(answer.status, answer.headers, answer.read().decode(errors="replace"))


class Owner:
    """Who has opened the printed address."""

    def __init__(self, app):
        self.app, self.origin = app, f"http://127.0.0.1:{app.port}"
        self.entry = ask(app, app.address.removeprefix(self.origin))
        self.cookie = self.entry.headers["Set-Cookie"].partition(";")[0]
        self.home = re.match(r"/\w+/", self.entry.headers["Location"])[0]

    def get(self, path):
        """Follows redirections and waits for long work. `path` is then where that led."""
        while (answer := ask(self.app, path, Cookie=self.cookie)).status in (202, 302):
            path = answer.headers["Location"] or path
        self.path = path
        return answer

    def post(self, path, *pairs, page="", **fields):
        """A pair holds a field's name and its text, or a file's name and bytes. `fields` are choices to keep.

        A `page` is added to the address to which the answer leads.
        """
        for key, texts in fields.items():
            pairs += (("field", key), *((key, text) for text in as_list(texts)))
        values = [(key, FileStorage(io.BytesIO(it[1]), it[0]) if isinstance(it, tuple) else it) for key, it in pairs]
        boundary, body = encode_multipart(MultiDict(values))
        kind = f'multipart/form-data; boundary="{boundary}"'
        answer = ask(self.app, path, body, Cookie=self.cookie, Origin=self.origin, Content_Type=kind)
        return self.get(answer.headers["Location"] + page) if answer.status == 303 else answer

    def upload(self, *files):
        """The address of a new study with these files, and its first screen."""
        answer = self.post(self.home, *(("unsorted", file) for file in files))
        return self.path.removesuffix("/data"), answer


def numbers(owner, study, **fields):
    """Confirm these choices, and get the report's JSON without waiting for its figures."""
    owner.post(study, ("confirm", ""), **fields)
    return json.loads(owner.post(study, ("run", "report"), page="/download/json").text)
