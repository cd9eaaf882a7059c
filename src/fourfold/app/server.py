"""Start the app, let nobody but its owner in, and leave nothing behind.

The printed address has a token, which the browser exchanges at once for a cookie. Browsers send the cookies of
127.0.0.1 to every port, so this one is bound to a random path, under which all the screens lie.
"""

import logging
import mimetypes
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import jinja2
from flask import Flask, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Answer
from waitress.server import create_server

from fourfold.app.jobs import Jobs
from fourfold.app.views import Workspace, screens
from fourfold.core.errors import InputError, refusal
from fourfold.core.version import VERSION
from fourfold.io.paths import find_files
from fourfold.wording import LANGUAGES, Locale, Message, entry, label

UPLOAD_LIMIT = 500 * 10**6
"""Bytes, in all the files of one upload."""
_BESIDE_THE_FILES = 10**6
"""Bytes that a request may have for its other fields."""
_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def serve(files: Sequence[str], port: int, lang: str, opens_browser: bool, say: Callable[[Message], None]) -> None:
    """Run until interrupted. Without a `lang`, the browser's is taken."""
    with (
        _listening(port) as listening,
        tempfile.TemporaryDirectory(prefix="fourfold-app-", ignore_cleanup_errors=True) as folder,
        closing(Jobs(Path(folder))) as jobs,
    ):
        workspace, token = Workspace(Path(folder), jobs, lang), secrets.token_urlsafe(32)
        try:
            if files:
                workspace.open(list(map(Path, find_files(files))))
        except OSError as error:
            raise refusal("files.unreadable", file=error.filename, detail=error.strerror) from error
        host = f"{_HOST}:{listening.getsockname()[1]}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            _application(workspace, host, token),
            sockets=[listening],
            threads=8,
            max_request_body_size=UPLOAD_LIMIT + _BESIDE_THE_FILES,
        )
        say(Message("app.address", address=(address := f"http://{host}/?token={token}")))
        if opens_browser:
            # Other users can see a browser's arguments, so it is given a private file that leads to the address.
            (opener := Path(folder, "open.html")).write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        server.run()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise refusal("app.port-refused", port=port) from error


def _application(workspace: Workspace, host: str, token: str) -> Flask:
    app, prefix, session = Flask(__name__, static_folder=None), f"/{secrets.token_hex(16)}", secrets.token_urlsafe(32)
    app.extensions["workspace"], has_files = workspace, bool(workspace.studies)

    @app.before_request
    def admit() -> Answer | None:
        is_own = request.origin == f"http://{host}" or (request.origin is None and request.method == "GET")
        if request.path == "/":
            offered, secret = request.args.get("token", ""), token
        else:
            offered, secret = request.cookies.get("fourfold", ""), session
        is_known = secrets.compare_digest(offered.encode(), secret.encode())
        if request.headers.get("Host") != host or not is_own or not is_known:
            words = "\n\n".join(Message("app.refused").text(Locale(lang)) for lang in LANGUAGES)
            return Response(words, 403, mimetype="text/plain")
        workspace.lang = workspace.lang or request.accept_languages.best_match(LANGUAGES, "en")
        if request.args.get("lang") in LANGUAGES and request.blueprint:
            workspace.lang = request.args["lang"]
            return redirect(request.path)
        return None

    @app.get("/")
    def enter() -> Answer:
        answer = redirect(url_for("screens.data", study=1) if has_files else url_for("screens.start"))
        answer.set_cookie("fourfold", session, path=prefix, httponly=True, samesite="Lax")
        return answer

    @app.after_request
    def protect(answer: Response) -> Response:
        own_policy = answer.headers.get("Content-Security-Policy")
        answer.headers.update(_HEADERS | ({"Content-Security-Policy": own_policy} if own_policy else {}))
        return answer

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> Answer:
        return render_template("layout.html", problem=error.args[0]), 400

    @app.errorhandler(404)
    def miss(_error: Exception) -> Answer:
        return render_template("layout.html", problem=Message("app.not-found")), 404

    # Taking the context keeps Jinja from wording a message once and for all, when it compiles a template.
    @jinja2.pass_context
    def worded(_context: object, value: object) -> object:
        if not isinstance(value, Message):
            return value
        # A metric has the name that the study's result will give it.
        is_clinical = value.code.startswith("metrics.") and "study" in g and "clinical" in g.study["terms"]
        return value.text(Locale(workspace.lang, terms="clinical" if is_clinical else "ml", fields=True))

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may call it plain text, which would not run.
    app.register_blueprint(screens, url_prefix=prefix)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": worded}
    app.jinja_env.globals.update(
        t=lambda code, **values: Message(f"app.{code}", **values),
        Message=Message,
        entry=entry,
        label=label,
        workspace=workspace,
        version=VERSION,
        upload_limit=UPLOAD_LIMIT,
    )
    return app
