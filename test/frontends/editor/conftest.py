import threading

import pytest

from sim_node.frontends.editor.map_file import MapFile
from sim_node.frontends.editor.server import EditorServer
from support.browser import chromium, page  # noqa: F401


@pytest.fixture
def serve():
    """Starts an editor's server on a file."""
    servers = []

    def start(path, port=0):
        servers.append(server := EditorServer(MapFile(path), port))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
