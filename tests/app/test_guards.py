"""Only the owner gets in, the browser names no path, and nothing is left behind."""

import io
import signal
import socket
import stat
import sys
import time
import zipfile

import pytest
from support.app import Owner, ask, numbers, started
from support.command import refused

from fourfold.app.server import UPLOAD_LIMIT

ROWS = b"id,y,p\n1,1,0.9\n2,1,0.4\n3,0,0.6\n4,0,0.1\n"
ROLES = {"truth": "y", "model": "p", "kind": "prob"}


@pytest.fixture
def private(tmp_path):
    """A file on the server that was never uploaded."""
    path = tmp_path / "private.csv"
    path.write_text("id,hidden\n1,0.1\n2,0.2\n3,0.3\n4,0.4\n")
    return path


def test_the_token_is_exchanged_for_a_cookie_that_other_ports_do_not_get(app, owner):
    token, cookie = app.address.partition("=")[2], owner.entry.headers["Set-Cookie"]
    assert f"Path={owner.home.rstrip('/')};" in cookie and "HttpOnly" in cookie and len(owner.home) > 32
    page = owner.get(owner.home)
    assert page.status == 200 and token not in cookie + owner.home + page.text
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("same-origin", "no-store")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_without_the_token_or_the_cookie_every_address_gets_one_refusal(app, owner):
    paths = ["/", "/?token=", "/?token=%E9", "/nothing", *(owner.home + it for it in ("", "static/app.js", "99/data"))]
    answers = [ask(app, path, Cookie=cookie) for path in paths for cookie in (None, "fourfold=wrong")]
    assert {(it.status, it.text) for it in answers} == {(403, answers[0].text)}
    assert owner.home[1:-1] not in answers[0].text


def test_another_host_or_origin_is_refused_even_with_the_cookie(app, owner):
    stop = {"path": owner.home + "stop", "body": "job=none", "Content_Type": "application/x-www-form-urlencoded"}
    assert ask(app, **stop, Cookie=owner.cookie, Origin=owner.origin).status == 204
    for origin in (None, "null", "http://elsewhere.example", f"http://127.0.0.1:{app.port + 1}"):
        assert ask(app, **stop, Cookie=owner.cookie, Origin=origin).status == 403
    assert ask(app, owner.home, Cookie=owner.cookie, Origin="http://elsewhere.example").status == 403
    assert ask(app, owner.home, Cookie=owner.cookie, Host=f"elsewhere.example:{app.port}").status == 403


def test_an_upload_beyond_the_limit_is_refused_before_it_is_sent(app, owner):
    size = str(UPLOAD_LIMIT + 2 * 10**6)
    assert ask(app, owner.home, b"", Cookie=owner.cookie, Origin=owner.origin, Content_Length=size).status == 413
    assert "500 MB" in owner.get(owner.home).text


def test_the_name_of_a_file_is_no_path_pattern_or_flag(app, owner, private):
    names = [str(private), "../../../rows.csv", "..\\..\\rows.csv", "*.csv", "-", "..", "~", "site=a.csv", "長" * 300]
    for name in names:
        study, screen = owner.upload((name, ROWS))
        assert "4 rows, 3 columns" in screen.text, name
    assert "hidden" in private.read_text()
    (folder,) = app.temporary.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {path.parent.parent for path in folder.glob("*/*") if path.is_file()} == {folder}
    assert not [path for path in folder.iterdir() if path.is_file()]
    assert numbers(owner, study, **ROLES)["data"]["n"] == 4


def test_the_member_of_an_archive_is_written_nowhere_by_its_name(owner, tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"../../../../../../..{tmp_path}/member.csv", ROWS)
    assert "4 rows, 3 columns" in owner.upload(("rows.zip", content.getvalue()))[1].text
    assert not list(tmp_path.iterdir())


def test_no_field_names_a_file_an_output_or_an_engine(owner, private):
    study, _ = owner.upload(("rows.csv", ROWS))
    output = str(private.with_name("written"))
    fields = dict.fromkeys(("data", "join", "config", "reference", "report.join", "sheet"), str(private))
    fields |= dict.fromkeys(("html", "docx", "csv", "markdown", "figures"), output)
    found = numbers(owner, study, **ROLES, **fields, master="local[1]", engine="spark")
    assert found["data"]["n"] == 4 and list(private.parent.iterdir()) == [private]
    assert (
        "fourfold report rows.csv --truth y --prob p --terms clinical --lang en<"
        in owner.get(owner.path.removesuffix("/download/json")).text
    )
    owner.post(study, encoding=str(private))
    assert "not a known text encoding" in owner.get(f"{study}/data").text


def test_a_file_of_settings_fills_fields_but_its_paths_are_not_followed(owner, private):
    settings = f"truth = 'y'\nprob = 'hidden'\nid = 'id'\njoin = '{private}'\nhtml = '{private}'\nengine = 'spark'"
    study, screen = owner.upload(("rows.csv", ROWS), ("settings.toml", settings.encode()))
    assert "were not used: join, html, engine." in screen.text
    owner.post(study, ("confirm", ""))
    assert "There is no column &#34;hidden&#34;" in owner.post(study, ("run", "report")).text
    assert private.read_text().startswith("id,hidden")


def test_addresses_reach_no_file_but_the_owners_own(owner):
    study, _ = owner.upload(("rows.csv", ROWS))
    numbers(owner, study, **ROLES)
    assert owner.get(f"{study}/result/1/input/1").text == ROWS.decode()
    others = ["result/1/input/0", "result/1/input/2", "result/2", "result/1/download/..%2Frows.csv", "question/app"]
    paths = [*(f"{study}/{it}" for it in others), owner.home + "static/../server.py", owner.home + "999/data"]
    assert {owner.get(path).status for path in paths} == {404}


def test_nothing_runs_until_the_columns_are_confirmed(owner):
    study, _ = owner.upload(("rows.csv", ROWS))
    owner.post(study, ("run", "report"), **ROLES)
    assert owner.path == f"{study}/columns"
    first = numbers(owner, study)
    owner.post(study, ("replace.0", ("rows.csv", ROWS + b"5,0,0.2\n")))
    owner.post(study, ("run", "report"))
    assert owner.path == f"{study}/columns"
    assert (first["data"]["n"], numbers(owner, study)["data"]["n"]) == (4, 5)


def test_it_opens_its_files_gives_the_browser_no_token_and_ends_when_asked(tmp_path):
    (rows := tmp_path / "rows.csv").write_bytes(ROWS)
    (browser := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/opened\n'
    )
    browser.chmod(0o755)
    (temporary := tmp_path / "temporary").mkdir()
    with started(temporary, rows, "--lang", "ja", BROWSER=str(browser)) as app:
        owner = Owner(app)
        assert "4 行、3 列" in owner.get(owner.entry.headers["Location"]).text
        while not (tmp_path / "opened").exists():
            time.sleep(0.05)
        (opener,) = temporary.glob("*/open.html")
        assert (tmp_path / "opened").read_text().strip() == opener.as_uri() and app.address in opener.read_text()
        assert owner.post(owner.home + "quit", ("sure", "")).status == 200
        assert app.process.wait(30) == 143
    assert not list(temporary.iterdir()) and rows.read_bytes() == ROWS


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_ctrl_c_or_a_closed_terminal_removes_the_uploads(tmp_path, name, request):
    # Under nohup the signal is ignored, which the app would inherit and respect.
    before = signal.signal(signal.Signals[name], signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.Signals[name], before))
    with started(tmp_path, "--no-browser") as app:
        Owner(app).post(Owner(app).home, ("question", "table"))
        assert list(tmp_path.iterdir())
        app.process.send_signal(signal.Signals[name])
        assert app.process.wait(30) == 128 + signal.Signals[name] and app.process.stdout.read() == ""
    assert not list(tmp_path.iterdir())


def test_a_port_that_is_taken_and_a_missing_file_are_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Leave out --port" in refused("app", "--no-browser", "--port", taken.getsockname()[1])
    assert "nothing.csv" in refused("app", "--no-browser", "nothing.csv")
