"""Saving, the server's guards, and the command."""

import codecs
import errno
import http.client
import json
import os
import re
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

from sim_node.core.errors import InputError
from sim_node.frontends.editor.map_file import ChangedOnDisk, MapFile
from sim_node.frontends.editor.opening import check_editable
from sim_node.frontends.editor.preview import preview
from support.worlds import SIM, sim

TEXT = '{\n  "by": "Zo\u00eb",\n  "x_margin": [0, 4],\n  "y_margin": [0, 3]\n}\n'
WIDER = TEXT.replace("4", "5")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "map.json").write_bytes(TEXT.encode())
    return tmp_path / "map.json"


def save(path, text=WIDER):
    file = MapFile(path)
    return file.save(text, file.read()[1])


def ask(server, target, body=None, headers=(), key=None):
    connection = http.client.HTTPConnection(*server.server_address)
    content = body if body is None or isinstance(body, bytes) else json.dumps(body)
    method = "GET" if body is None else "POST"
    connection.request(
        method,
        f"/{server.key if key is None else key}{target}",
        content,
        {"Content-Type": "application/json", **dict(headers)},
    )
    with connection.getresponse() as response:
        return response.status, json.load(response)


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (b"", "utf-16-be", "\n"),
        (b"", "cp1252", "\r\n"),
    ],
)
def test_saving_keeps_the_encoding_and_line_ends(path, mark, encoding, end):
    path.write_bytes(mark + TEXT.replace("\n", end).encode(encoding))
    assert MapFile(path).read()[0] == TEXT
    save(path)
    assert path.read_bytes() == mark + WIDER.replace("\n", end).encode(encoding)


def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o640)
    (link := path.with_name("link.json")).symlink_to(path)
    save(link)
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (WIDER.encode(), 0o640)


def test_a_read_only_file_stays(path):
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        save(path)
    assert path.read_bytes() == TEXT.encode()


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space"):
        save(path)
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, TEXT.encode())]


def test_a_file_that_appeared_or_vanished_counts_as_changed(path):
    file = MapFile(path)
    with pytest.raises(ChangedOnDisk):
        file.save(WIDER, None)
    version = file.read()[1]
    path.unlink()
    with pytest.raises(ChangedOnDisk):
        file.save(WIDER, version)


def test_the_second_of_two_tabs_is_refused(path, serve):
    server = serve(path)
    version = ask(server, "/api/file")[1]["version"]
    assert ask(server, "/api/save", {"text": WIDER, "version": version})[0] == 200
    assert ask(server, "/api/save", {"text": TEXT, "version": version})[0] == 409
    assert path.read_bytes() == WIDER.encode()


def test_what_was_read_from_one_file_is_not_saved_to_another(path, serve):
    (twin := path.with_name("twin.json")).write_bytes(TEXT.encode())
    read = ask(serve(path), "/api/file")[1]
    assert ask(serve(twin), "/api/save", {"text": WIDER, "version": read["version"]})[0] == 409
    new = serve(path.with_name("new.json"))
    assert ask(new, "/api/save", {"text": WIDER, "version": None, "path": read["path"]})[0] == 409
    assert {each.read_bytes() for each in path.parent.iterdir()} == {TEXT.encode()}
    assert ask(new, "/api/save", {"text": WIDER})[0] == 200


def test_a_copy_of_the_other_version_is_private_if_that_was_and_replaces_nothing(path):
    path.chmod(0o600)
    path.with_name("map.conflict-1.json").write_text("earlier")
    file = MapFile(path)
    copy = path.with_name(file.save(WIDER, file.version(), keep_copy=True).copy)
    assert (copy.name, copy.read_bytes(), copy.stat().st_mode & 0o777) == ("map.conflict-2.json", TEXT.encode(), 0o600)


MARGINS = '"x_margin": [0, 4], "y_margin": [0, 3]'
SVG = '<svg width="4" height="3"><rect id="obstacle" width="1" height="1"/>%s</svg>'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.json", '{"by": "Zo\u00eb", "x_margin": [0, 4], <"y_margin": [3, 0]>, "obstacles": []}'),
        ("map.json", f'{{{MARGINS}, "obstacles": [[[0, 0], [1, 1]], <[[1, 1]]>]}}'),
        ("map.json", f'{{{MARGINS}, "obstacles": [[[.5, .5], [1, 1]<,>]]}}'),
        ("map.json", f'{{{MARGINS}, "<x_margin>": [0, 5]}}'),
        ("map.json", f'{{{MARGINS}, "ped_routes": [{{"waypoints": [[1, 1]], <"goalId": 0>, "name": "a"}}]}}'),
        ("map.json", f'{{{MARGINS}, "ped_routes": [{{"waypoints": [], <"spwan_id": 0>}}]}}'),
        ("map.json", '<>{"x_margin": [0, 4], "obstacles": []}'),
        ("map.yaml", "{x_margin: [0, 4], y_margin: [0, 3], obstacles: [[[0, 0], [1, <one>]]]}"),
        ("map.yaml", "{x_margin: [0, 4<}>, y_margin: [0, 3]}"),
    ],
)
def test_a_message_marks_its_own_part_of_a_long_line(name, text):
    answer = preview(text.replace("<", "").replace(">", ""), Path(name))
    [message] = answer.get("warnings") or [answer["error"]]
    assert (message["span"] or [0, 0]) == [text.index("<"), text.index(">") - 1]


@pytest.mark.parametrize(("element", "marked"), [('<rect id="obstacel"/>', "obstacel"), ("<rect id=a1/>", "a1")])
def test_a_message_marks_its_own_part_of_a_one_line_svg(element, marked):
    answer = preview(text := SVG % element, Path("map.svg"))
    [message] = answer.get("warnings") or [answer["error"]]
    assert text[slice(*message["span"])] == marked


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.invalid"}, 403),
        ({"Host": "localhost.other.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Length": "-1"}, 411),
        ({"Content-Length": str(2**40)}, 413),
    ],
)
def test_foreign_and_malformed_requests_write_nothing(path, serve, headers, status):
    server = serve(path)
    body = json.dumps({"text": WIDER, "version": server.file.read()[1]}).encode()
    assert ask(server, "/api/save", body, headers)[0] == status
    assert path.read_bytes() == TEXT.encode()


@pytest.mark.parametrize("key", ["", "api", "x" * 22])
def test_another_user_of_the_machine_can_neither_read_nor_write(path, serve, key):
    server = serve(path)
    version = ask(server, "/api/file")[1]["version"]
    assert ask(server, "/api/file", key=key)[0] == 403
    status, answer = ask(server, "/api/save", {"text": WIDER, "version": version}, key=key)
    assert status == 403
    assert server.key not in answer["problem"]
    assert path.read_bytes() == TEXT.encode()


def test_it_serves_loopback_and_only_its_own_files(path, serve):
    server = serve(path)
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server, "/api/file", headers={"Host": "other.invalid"})[0] == 403
    assert [ask(server, target)[0] for target in ("/../server.py", "/map.json", "/api/save")] == [404] * 3


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"text": 1}', b'{"text": "\\ud800"}', b"\xff"])
def test_a_bad_body_gets_an_answer(path, serve, body):
    assert ask(serve(path), "/api/preview", body)[0] == 400


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("map.PNG", None, "image editor"),
        ("map.yaml", "image: map.png\nresolution: 0.05\n", "image editor"),
        ("map.yaml", "version: 1\nmap: arena\n", "is a scenario"),
        ("map.txt", None, "such as map.json"),
        ("nowhere/map.json", None, "no folder"),
        ("arena", None, "edit the copy"),
        ("office", None, "image editor"),
    ],
)
def test_what_cannot_be_edited_is_refused_with_a_remedy(tmp_path, monkeypatch, name, content, words):
    monkeypatch.chdir(tmp_path)
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=words):
        check_editable((tmp_path / name).relative_to(tmp_path))


def test_a_port_in_use_is_one_line(path, serve):
    port = serve(path).server_address[1]
    result = sim("edit", path, "--port", port)
    assert result.returncode == 2
    assert re.fullmatch(rf"sim: port {port} is in use\. .*--port.*\n", result.stderr)


def test_the_command_opens_a_broken_map_prints_its_url_and_stops_quietly(path):
    path.write_text("{")
    with subprocess.Popen(
        [*SIM, "edit", path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A runner started in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),  # noqa: PLW1509
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/[\w-]+/", process.stdout.readline())[0]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}api/file") as response:
                assert json.load(response)["text"] == "{"
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
