// What a map holds: robot_sf's colours, and the keys that each kind is listed under, the usual one first.

export const KINDS = {
  obstacle: { title: "Obstacle", form: "obstacle", colour: "black", lists: ["obstacles", "Obstacles"] },
  robot_spawn: { title: "Robot spawn", form: "zone", colour: "blue", lists: ["robot_spawn_zones"] },
  robot_goal: { title: "Robot goal", form: "zone", colour: "green", lists: ["robot_goal_zones", "goal_zones"] },
  robot_route: { title: "Robot route", form: "route", colour: "green", lists: ["robot_routes"] },
  ped_spawn: { title: "Ped spawn", form: "zone", colour: "red", lists: ["ped_spawn_zones"] },
  ped_goal: { title: "Ped goal", form: "zone", colour: "magenta", lists: ["ped_goal_zones"] },
  ped_route: { title: "Ped route", form: "route", colour: "yellow", lists: ["ped_routes"] },
  ped_crowded: { title: "Crowded", form: "zone", colour: "orange", lists: ["ped_crowded_zones", "crowded_zones"] },
};

export const formOf = (shape) => KINDS[shape.kind].form;

export const titleOf = (shape) => `${KINDS[shape.kind].title} ${shape.number ?? shape.keys.at(-1)}`;

// A kind of route and an end, as ("ped_route", "goal"), give the kind of zone there.
export const zoneKind = (routeKind, end) => routeKind.replace("route", end);
