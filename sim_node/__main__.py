from sim_node.cli.entry import sim

sim()
