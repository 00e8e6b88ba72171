"""Small worlds of our own in the formats of Gazebo, Stage and MovingAI."""

import cv2
import numpy as np
import trimesh


def model(name, geometry, pose="0 0 0 0 0 0", static=True):
    collision = f"<collision name='c'><geometry>{geometry}</geometry></collision>"
    link = f"<link name='l'><inertial><mass>3</mass></inertial>{collision}</link>"
    return f"<model name='{name}'><static>{static}</static><pose>{pose}</pose>{link}</model>"


BOX = "<box><size>2 1 1</size></box>"
RING = "".join(
    "<polyline>"
    + "".join(f"<point>{x * half} {y * half}</point>" for x, y in [(1, 1), (-1, 1), (-1, -1), (1, -1)])
    + "<height>1</height></polyline>"
    for half in (9, 8)
)
WORLD = f"""<sdf version="1.8"><world name="w">
  <include><uri>https://fuel.gazebosim.org/1.0/OpenRobotics/models/Ground Plane</uri></include>
  {model("ring", RING)}
  {model("turned", BOX, "5 0 0.5 0 0 1.5707963")}
  {model("moved", BOX, "0 5 0.5 0 0 0")}
  {model("shelf", BOX, "0 0 1.5 0 0 0")}
  {model("carpet", "<box><size>4 4 0.01</size></box>")}
  {model("dome", "<sphere><radius>1</radius></sphere>", "-5 5 -0.55 0 0 0")}
  {model("crate", "<box><size>0.4 0.2 0.3</size></box>", "2 2 0.15 0 0 0.5", static=False)}
  <model name="outer"><static>1</static><pose>-5 0 0 0 0 3.1415927</pose>
    <include><uri>model://pipe</uri><pose>1 0 0 0 0 0</pose></include></model>
  <state world_name="w"><model name="moved"><pose>0 -5 0.5 0 0 0</pose></model></state>
</world></sdf>"""
STAGE = """include "robots.inc"  # the macros
model(bitmap "plan.png" size [8 4 1] pose [1 0 0 90] boundary 1)
model(name "block" size [0.5 0.5 0.5] pose [1 3 0 0] color "blue")
rover(name "a" pose [1 0 0 90])
"""
STAGE_MACROS = """define eye ranger(sensor(range [0 9] fov 180 samples 3))
define rover position(size [0.4 0.2 0.3] origin [-0.1 0 0 0] drive "omni" velocity_bounds [-2 2 -2 2 0 0 -45 45]
  eye(pose [0.1 0 0 0]))
"""
GRID = "type octile\nheight 3\nwidth 4\nmap\n@...\n..T.\n....\n"
SCEN = "version 1\n0\tmy map.map\t4\t3\t1\t0\t3\t2\t3.41\n1\tmy map.map\t4\t3\t0\t2\t3\t0\t4\n"


def write_worlds(root):
    """Returns the folder of the worlds, which has their models beside it."""
    pipe = root / "models" / "pipe"
    pipe.mkdir(parents=True)
    trimesh.creation.annulus(50, 100, 200).export(pipe / "pipe.stl")
    mesh = "<mesh><uri>model://pipe/pipe.stl</uri><scale>0.01 0.01 0.01</scale></mesh>"
    (pipe / "pipe.sdf").write_text(f"<sdf>{model('pipe', mesh)}</sdf>")
    (pipe / "model.config").write_text("<model><sdf version='1.8'>pipe.sdf</sdf></model>")
    (root / "worlds").mkdir()
    # Only the box round the dark pixels counts: the top left quarter of it, and one far corner.
    plan = np.full((60, 100), 255, np.uint8)
    plan[10:20, 10:30] = plan[49, 89] = 0
    cv2.imwrite(str(root / "worlds" / "plan.png"), plan)
    for name, text in {"w.sdf": WORLD, "s.world": STAGE, "robots.inc": STAGE_MACROS, "g.map": GRID}.items():
        (root / "worlds" / name).write_text(text)
    return root / "worlds"
