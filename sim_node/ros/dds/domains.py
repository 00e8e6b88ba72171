"""A ROS domain that nothing else on this machine is using."""

from __future__ import annotations

import contextlib
import os
import random
from collections.abc import Iterator

from sim_node.core.errors import SimError
from sim_node.ros.dds.participants import FIRST_PORT, PORTS_PER_DOMAIN, hold_port, port_is_taken

# Higher ids would use Linux's ephemeral ports, and people choose low ones by hand.
PRIVATE_DOMAINS = range(40, 102)


@contextlib.contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """Yields the environment variables that put a ROS process in the domain, on this machine only."""
    for domain in random.SystemRandom().sample(PRIVATE_DOMAINS, len(PRIVATE_DOMAINS)):
        first = FIRST_PORT + PORTS_PER_DOMAIN * domain
        # DDS leaves a domain's ports 2 to 9 unused, so holding one is a lock that a crash cannot leave behind.
        if str(domain) == os.environ.get("ROS_DOMAIN_ID") or not (lock := hold_port(first + 5)):
            continue
        with lock:
            if not any(map(port_is_taken, range(first + 10, first + 40))):
                variables = {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
                variables.update({"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""})
                # Humble knows only the older switch, and later versions complain of it.
                yield {
                    **variables,
                    **({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}),
                }
                return
    raise SimError("every private ROS domain is in use. Run fewer tests at once.")


@contextlib.contextmanager
def environment_with(variables: dict[str, str]) -> Iterator[None]:
    """ROS reads its discovery settings from the environment alone."""
    earlier = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in earlier.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
