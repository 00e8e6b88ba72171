from sim_node import Observer


class MeanHeight(Observer):
    def metrics(self):
        return {"height": self.world.bodies.z[self.group.rows].mean()}
