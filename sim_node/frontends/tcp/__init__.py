"""JSON over TCP, in Flakysworld's protocol."""
