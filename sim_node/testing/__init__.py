"""`sim test` and the pytest fixture: run users' nodes and check what the robots did."""
