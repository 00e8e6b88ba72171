"""The editor's and the TCP server's own ports are tested with them."""

import socket

import pytest

from support.worlds import scenario, sim, write_yaml

pytest.importorskip("viser", reason="needs the extra `viewer`")


@pytest.mark.parametrize("name", ["run", "ros", "serve"])
def test_a_viewer_port_in_use_gives_one_line(name, command, tmp_path):
    write_yaml(tmp_path / "world.yaml", scenario())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = sim(*command, "--view", "--view-port", port)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = [line for line in done.stderr.splitlines() if "compiling kernels" not in line]
    assert f"port {port} is in use. Choose another" in line
