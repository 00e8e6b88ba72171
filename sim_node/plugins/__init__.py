"""Drives, actuators, sensors, controllers, observers and faults, each with its contract in `base`."""
