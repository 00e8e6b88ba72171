"""Pacing, lockstep and the queue of outside commands, shared by all front ends."""
