import subprocess
import sys

from sim_node import Observer, Simulation
from sim_node.simulation.warm_up import warm_up
from support.worlds import LIDAR, scenario

# Forgets what the last world compiled, so that each must warm up for itself.
CHECK = """
import functools, gc, importlib, pkgutil, sim_node.engine.kernels
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from sim_node import InputError, Simulation
from sim_node.core import resources
from sim_node.simulation.warm_up import warm_up

def kernels():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("sim_node.engine.kernels.")]
    found = (getattr(each, "compiled", each) for module in modules for each in vars(module).values())
    return {each for each in found if isinstance(each, Dispatcher)}

def compiled():
    return {(each.__name__, signature) for each in kernels() for signature in each.signatures}

for module in pkgutil.walk_packages(sim_node.engine.kernels.__path__, "sim_node.engine.kernels."):
    importlib.import_module(module.name)
PARTIALS = [each for each in gc.get_objects() if type(each) is functools.partial]
FIRST_CALLS = [(each, each.func) for each in PARTIALS if hasattr(each, "compiled")]

for name in resources.scenarios():
    for each in kernels():
        each._reset_overloads()
    for call, first in FIRST_CALLS:
        call.__setstate__((first, (), None, vars(call)))
    simulation = Simulation.load(name)
    warm_up(simulation)
    before = compiled()
    group = next(iter(simulation.groups.values()))
    for _ in range(5 if len(group) > 1000 else 150):
        simulation.step()
        simulation.digest()
    group.command(np.ones(len(group.command_fields)), timeout=0.5)
    simulation.step(3)
    simulation.reset()
    simulation.teleport(group.names[0], group.pose2d[0])
    simulation.delete(simulation.spawn(group.name))
    simulation.step(3)
    simulation.metrics()
    for kernel, _ in compiled() - before:
        print(name, kernel)
"""


def test_no_kernel_is_compiled_after_it_in_any_built_in_scenario():
    done = subprocess.run([sys.executable, "-c", CHECK], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_it_runs_none_of_a_users_code_and_leaves_the_run_alone():
    calls = []

    class Counter(Observer):
        def setup(self):
            calls.append("setup")

        def after_step(self):
            calls.append("step")

    world = scenario(top={"observers": [{"type": Counter}]}, sensors={"scan": {**LIDAR, "noise": 0.1}})
    plain, warmed = Simulation.load(world), Simulation.load(world)
    warm_up(warmed, ["turtlebot4", "bluebot"])
    assert calls == ["setup", "setup"]
    plain.step(20), warmed.step(20)
    assert plain.digest() == warmed.digest()
