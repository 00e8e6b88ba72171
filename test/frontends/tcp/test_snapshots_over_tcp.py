import pytest

from sim_node import Recording
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust
from support.worlds import scenario, write_yaml


def ask(caller, kind, **fields):
    caller.send(kind, **fields)
    return caller.read()


def test_a_client_saves_and_restores_in_the_owners_folder_only(sim_serve, tmp_path):
    world = write_yaml(tmp_path / "w.yaml", scenario(poses=[[0, 2, 0]]))
    server = sim_serve(world, "--sync", "--snapshots", tmp_path / "kept", "--record", tmp_path / "r")
    caller = server.connect()
    speed, turn = Recording(tmp_path / "r").groups["robot"].command_fields
    caller.step(10)
    caller.act("robot_0", **{speed: 0.5})
    assert ask(caller, "save", name="take 1") == {"type": "saved", "steps": 10, "time": pytest.approx(0.2)}
    for _ in range(2):
        caller.act("robot_0", **{turn: 1.0})
        caller.step(20)
        assert ask(caller, "restore", name="take 1")["steps"] == 10
    for name in ("../w", str(tmp_path / "w"), "", ".", 7, "a\0", "a" * 300):
        assert "a snapshot's name is" in ask(caller, "save", name=name)["message"]
    assert "no such file" in ask(caller, "restore")["message"]
    assert server.interrupt()[0] == 0
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["take 1.snapshot"]
    robots = Recording(tmp_path / "r").groups["robot"]
    assert robots.pose2d[11:31].tolist() == robots.pose2d[31:].tolist() and robots.commands[-1].tolist() == [[0.5, 1]]
    assert verify(tmp_path / "r", Trust.of(())).steps == 50


def test_without_a_folder_snapshots_are_refused(serve):
    caller = serve().connect()
    for kind in ("save", "restore"):
        assert "--snapshots DIR" in ask(caller, kind)["message"]
