"""Stages that stand between a robot and its ideal drive and sensors, as faults do, but all the time."""
