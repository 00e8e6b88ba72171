"""The keys of a scenario file. Plug-ins declare their own."""

from __future__ import annotations

import math
import re
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import BeforeValidator, Field, field_validator, model_validator
from shapely.geometry.polygon import orient

from sim_node.core import limits
from sim_node.core.params import (
    Color,
    Count,
    File,
    Fraction,
    Name,
    NonNegative,
    Number,
    Params,
    Point,
    Pose,
    Positive,
    Rate,
    Size,
    TopicName,
    XacroArgs,
)
from sim_node.maps.complexity import check_outlines
from sim_node.maps.floor import FloorSettings
from sim_node.maps.load import MapSettings
from sim_node.maps.pictures import MAX_PICTURES, PictureSettings
from sim_node.maps.polygon_map import mended
from sim_node.maps.tank import TankSettings
from sim_node.scenario.timeline import Event, InterfaceName

FORMAT_VERSION = 1
BODY_SHAPES = ("radius", "box", "polygon", "half_extents", "mask")
NAMESPACE_PATTERN = r"[A-Za-z](_?[A-Za-z0-9]|/[A-Za-z])*"

PluginBlock = dict[str, Any]


class ModelSettings(Params):
    file: File = Field(description="A glTF, OBJ, STL or DAE file, with z up, in the body frame.")
    scale: Positive = Field(1.0, description="Metres per unit of the file.")

    @field_validator("file")
    @classmethod
    def _is_a_model(cls, file: str) -> str:
        if not file.lower().endswith((".gltf", ".glb", ".obj", ".stl", ".dae")):
            raise ValueError("should be a .gltf, .glb, .obj, .stl or .dae file")
        return file


class MaskSettings(Params):
    image: File = Field(description="The body is the disc that spans its non-white pixels.")
    pixel: Size = Field(0.01, description="m.")


class BodySettings(Params):
    radius: Size | None = Field(None, description="m, for a disc. A body without a shape is a disc of 0.15.")
    box: tuple[Size, Size] | None = Field(None, description="Length and width in m, centred.")
    polygon: list[Point] | None = Field(
        None, min_length=3, max_length=limits.POLYGON_CORNERS, description="Convex corners round the origin."
    )
    half_extents: tuple[Size, Size, Size] | None = Field(
        None, description="Half the length, width and height of `look`."
    )
    mask: MaskSettings | None = Field(None, description="A disc drawn in an image editor.")
    look: Literal["box", "cylinder", "ball", "cone"] | None = Field(
        None, description="A round one is a disc to rays and contacts. With half_extents, box if absent."
    )
    model: ModelSettings | None = Field(None, description="Drawn in place of the shape.")
    height: Size | None = Field(None, description="Metres from its bottom to its top; the shape's radius if absent.")
    bottom: NonNegative = Field(
        0.0, le=limits.MAX_SIZE, description="Metres above the floor. Lower bodies pass under it."
    )
    pictures: list[PictureSettings] = Field(
        default_factory=list, max_length=MAX_PICTURES, description="On its sides, in the body frame."
    )
    mass: Annotated[Positive, Field(ge=1e-6)] = Field(1.0, description="kg.")
    friction: NonNegative = Field(0.3, description="Against walls; between two bodies, their product.")
    floor_friction: NonNegative | None = Field(
        None, description="A robot's grip when pushing (1 if absent), or an object's drag (0.3)."
    )
    restitution: Fraction = Field(0.0, description="Bounce off walls; between two bodies, their product.")
    damping: NonNegative = Field(0.0, description="The share of its speed and spin lost per second, when coasting.")
    rest_speed: NonNegative = Field(0.0, description="m/s of its rim under which a coasting body comes to rest.")
    static: bool = Field(False, description="Nothing but a teleport moves it.")
    solid: bool = Field(True, description="false makes a static mark that nothing meets, such as a landmark.")
    color: Color | None = Field(None, description="As '#rrggbb', in quotes.")

    @field_validator("polygon")
    @classmethod
    def _convex(cls, corners: list[Point] | None) -> list[Point] | None:
        if corners is None:
            return None
        if max(math.hypot(*corner) for corner in corners) > limits.MAX_SIZE:
            raise ValueError(f"should lie within {limits.MAX_SIZE:g} m of (0, 0). Write the corners in metres")
        outline = shapely.Polygon(corners)
        if not outline.is_valid or outline.convex_hull.area > outline.area * (1 + 1e-9):
            raise ValueError("should be convex, with its corners in order. Use the shape's convex hull")
        if not outline.buffer(-1e-4).contains(shapely.Point(0, 0)):
            raise ValueError("should enclose (0, 0), the point that the pose refers to. Shift the corners")
        hull = list(orient(outline.convex_hull).exterior.coords[:-1])
        first = next(hull.index(corner) for corner in corners if corner in hull)
        return hull[first:] + hull[:first]

    @model_validator(mode="after")
    def _one_shape(self) -> BodySettings:
        given = [shape for shape in BODY_SHAPES if getattr(self, shape) is not None]
        if len(given) > 1:
            raise ValueError(f"has both {given[0]} and {given[1]}. Keep one shape")
        return self

    @property
    def corners(self) -> np.ndarray:
        """(corners, 2) anticlockwise; no rows for a disc."""
        quadrants = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
        if self.box:
            return quadrants * np.array(self.box) / 2
        if self.half_extents and self.look in (None, "box"):
            return quadrants * np.array(self.half_extents[:2])
        return np.array(self.polygon or [], np.float64).reshape(-1, 2)


class ZoneSettings(Params):
    box: tuple[Number, Number, Number, Number] | None = Field(None, description="Lowest x and y, highest x and y.")
    circle: tuple[Number, Number, Size] | None = Field(None, description="x, y and radius.")
    polygon: list[Point] | None = Field(None, min_length=3, description="Corners; may be concave.")
    color: Color | None = Field(None, description="Paints the floor, for ground sensors.")
    events: bool = Field(False, description="Report each body that enters or leaves.")

    @model_validator(mode="after")
    def _one_shape(self) -> ZoneSettings:
        if sum(shape is not None for shape in (self.box, self.circle, self.polygon)) != 1:
            raise ValueError("should have one of box, circle and polygon")
        check_outlines([self.polygon or ()])
        if not self.geometry().area:
            raise ValueError("has no area. Move its corners apart")
        return self

    def geometry(self) -> shapely.Geometry:
        if self.circle:
            return shapely.Point(self.circle[:2]).buffer(self.circle[2], quad_segs=64)
        return shapely.box(*self.box) if self.box else mended(self.polygon or ())


class RouteSettings(Params):
    kind: Literal["robot", "pedestrian"] = Field(description="Who follows it.")
    waypoints: list[Point] = Field(min_length=1, description="x and y of each.")
    spawn: str | None = Field(None, description="The zone in which it starts; the first waypoint if absent.")
    goal: str | None = Field(None, description="The zone in which it ends; the last waypoint if absent.")


class MirrorSettings(Params):
    topic: TopicName = Field(description="Where the real robot's pose is published.")
    type: Literal["pose", "pose_with_covariance", "odometry"] = Field(
        "pose", description="PoseStamped, PoseWithCovarianceStamped or Odometry."
    )
    origin: Pose = Field((0.0, 0.0, 0.0), description="x, y and yaw of that topic's frame on our map.")


FrameName = Annotated[str, Field(pattern=r"^[^\s/]\S*$", max_length=limits.TOPIC_LENGTH)]


class FrameSettings(Params):
    map: FrameName = Field("map", description="The world's frame. It is the same for all groups.")
    odom: FrameName = Field("odom", description="Where odometry counts from.")
    base: FrameName | None = Field(None, description="The odometry's child frame; see `odom_child` if absent.")
    link: FrameName = Field("base_link", description="The body's frame, in which sensors are mounted.")


class DescriptionSettings(Params):
    urdf: str = Field(description="The text of the URDF that is published, and whose links are the robot's frames.")
    meshes: dict[str, File] = Field(default_factory=dict, description="The file for each of its meshes' URIs.")


class RosSettings(Params):
    namespace: str = Field("{name}", description="A robot's namespace, where {name} is its name; '' for none.")
    tf: Literal["shared", "per_robot"] = Field(
        "shared", description="One /tf with prefixed frames, or a tf topic per robot with plain frames."
    )
    cmd_vel: Literal["twist", "stamped"] = Field("twist", description="Twist or TwistStamped at the start.")
    remap: dict[str, str] = Field(
        default_factory=dict, description="Other names for our topics. One that starts with / is outside the namespace."
    )
    frames: FrameSettings = Field(FrameSettings(), description="Other names for our frames.")
    description: DescriptionSettings | None = Field(None, description="A robot's own, as importing it fills in.")
    cmd_timeout: NonNegative | None = Field(0.5, description="Simulated seconds; 0 or null for none.")
    odom_rate: Rate = Field(10.0, description="Hz of odometry and TF, besides every scan's stamp.")
    odom_child: Literal["base_footprint", "base_link"] = Field(
        "base_footprint", description="The child frame of odometry and of its transform."
    )
    odom_variance: tuple[Positive, Positive, Positive] = Field((0.001, 0.001, 0.01), description="x, y, yaw.")
    base_height: NonNegative = Field(0.0, description="m from base_footprint up to base_link.")
    publish_map: bool = Field(True, description="Turn off when map_server or SLAM publishes /map.")
    publish_localization: bool = Field(True, description="True map to odom. Turn off for AMCL or SLAM.")
    publish_odom_tf: bool = Field(True, description="The transform from odom to the base. Turn off for an EKF.")
    publish_static_tf: bool = Field(True, description="The frames on the robot. Turn off for robot_state_publisher.")
    publish_joint_states: bool = Field(True, description="The encoders' topic. Turn off for joint_state_publisher.")
    publish_description: bool = Field(True, description="robot_description. Turn off for robot_state_publisher.")
    publish_initial_pose: bool = Field(
        False, description="Give AMCL the true pose on `initialpose`, at the start and after each reset."
    )
    odom_origin: Literal["start", "map"] = Field(
        "start", description="Odometry counts from where the robot starts, or from the map's origin."
    )
    stamps: Literal["sim", "wall"] = Field("sim", description="wall suits nodes without use_sim_time.")
    topics: Literal["per_robot", "stacked", "both"] = Field(
        "per_robot", description="Topics for each robot, or one of each kind for the whole group."
    )
    lockstep: bool = Field(True, description="Whether --lockstep waits for these robots.")
    mirror: MirrorSettings | None = Field(None, description="Follow a real robot instead of cmd_vel.")

    @field_validator("namespace", mode="before")
    @classmethod
    def _valid_namespace(cls, namespace: Any) -> str:
        plain = "" if namespace is None else str(namespace).strip("/")
        is_text = isinstance(namespace, str | None)
        if not is_text or (plain and not re.fullmatch(NAMESPACE_PATTERN, plain.replace("{name}", "a"))):
            raise ValueError(
                "should be like 'fleet/{name}', in quotes: letters, digits, single underscores and slashes"
            )
        return plain

    @field_validator("remap")
    @classmethod
    def _valid_topics(cls, remap: dict[str, str]) -> dict[str, str]:
        for name, topic in remap.items():
            if len(topic) > limits.TOPIC_LENGTH // 2 or not re.fullmatch(
                r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", topic.replace("{name}", "a"), re.ASCII
            ):
                raise ValueError(
                    f"{name}: ROS would refuse the topic '{topic[:200]}'. Use letters, digits, underscores and slashes"
                )
        return remap

    @property
    def base_frame(self) -> str:
        """The odometry's child."""
        return self.frames.base or (self.frames.link if self.odom_child == "base_link" else "base_footprint")

    def topic(self, name: str) -> str:
        """For those that the world has once."""
        return self.remap.get(name, name)

    def namespace_of(self, name: str) -> str:
        return self.namespace.replace("{name}", name)


class ObjectSettings(Params):
    count: Count | None = Field(None, le=limits.BODIES, description="The number of poses if absent, else 1.")
    poses: list[Pose] = Field(default_factory=list, description="x, y, yaw. Members without one go at random.")
    zone: str | None = Field(None, description="Where the random places are.")
    z: tuple[NonNegative, NonNegative] | None = Field(None, description="In a tank: the lowest and highest start.")
    body: BodySettings = Field(BodySettings(), description="Shape and material.")
    names: list[Name] = Field(default_factory=list, description="Of the first members, in place of GROUP_N.")
    observers: list[PluginBlock] = Field(default_factory=list, description="Observers of this group.")

    @property
    def members(self) -> int:
        return len(self.poses) or 1 if self.count is None else self.count


def _as_goals_block(goals: Any) -> Any:
    if isinstance(goals, str):
        return {"random": True} if goals == "random" else {"file": goals}
    if isinstance(goals, list):
        return {
            "sequences": [
                [each] if isinstance(each, list) and each and not isinstance(each[0], list) else each for each in goals
            ]
        }
    return goals


Goals = Annotated[dict[str, Any], BeforeValidator(_as_goals_block)]


class GroupSettings(ObjectSettings):
    profile: str | None = Field(
        None, description="A built-in profile, or a profile, URDF, xacro or SDF file. This group's keys override it."
    )
    xacro_args: XacroArgs = Field(default_factory=dict, description="The arguments of a profile that is a xacro file.")
    controllers_file: str | None = Field(None, description="Its ros2_control YAML, if that is not found by itself.")
    bridge_file: str | None = Field(None, description="Its ros_gz_bridge YAML, if that is not found by itself.")
    drive: PluginBlock = Field(default_factory=dict, description="differential unless `type` says otherwise.")
    sensors: dict[Name, PluginBlock | None] = Field(
        default_factory=dict, description="By name; null removes one of the profile's."
    )
    controller: PluginBlock | None = Field(None, description="Without one, robots wait for outside commands.")
    goals: Goals | None = Field(
        None,
        description="For each robot a goal or a list of them; random; a .scen file; or a `goals` sensor's settings.",
    )
    actuators: dict[Name, PluginBlock | None] = Field(default_factory=dict, description="By name, like sensors.")
    kind: Literal["robot", "person"] = Field("robot", description="People are not counted as robots, and share topics.")
    ros: RosSettings = Field(RosSettings(), description="Overrides the scenario's `ros` for this group.")


class RadioSettings(Params):
    topic: TopicName = Field(description="In each robot's namespace. Its nodes publish and subscribe there.")
    type: InterfaceName = Field(description="Such as std_msgs/msg/String.")
    range: Size = Field(5.0, description="Metres between the robots' centres.")
    line_of_sight: bool = Field(True, description="Whether walls stop it.")
    loss: Fraction = Field(0.0, description="The chance that one robot misses one message.")
    latency: NonNegative = Field(0.0, description="Seconds on the way, rounded up to whole steps and at least one.")


class ScenarioSettings(Params):
    version: Count = Field(FORMAT_VERSION, description="Of the file format.")
    description: str = Field("", description="Shown by `sim list`.")
    include: list[str] = Field(default_factory=list, description="Scenarios that this one is laid over, in order.")
    map: MapSettings | None = Field(None, description="A file, a built-in map's name, or a block of map settings.")
    tank: TankSettings | None = Field(None, description="In place of a map, for aquatic physics.")
    floor: FloorSettings = Field(FloorSettings(), description="Images that are stretched over the map.")
    physics: Literal["dynamic", "kinematic", "aquatic"] = Field(
        "dynamic", description="Pushing, stopping at contact, or swimming."
    )
    duration: Positive = Field(60.0, description="Seconds that `sim run` takes unless told.")
    log_period: Positive | None = Field(None, description="Seconds between the rows of --log; every step if absent.")
    step: Annotated[Positive, Field(ge=1e-5, le=10)] = Field(0.02, description="Seconds.")
    seed: Count = Field(0, description="Decides everything random.")
    groups: dict[Name, GroupSettings] = Field(default_factory=dict, description="Robots, by group name.")
    objects: dict[Name, ObjectSettings] = Field(default_factory=dict, description="Things without a drive.")
    zones: dict[Name, ZoneSettings] = Field(default_factory=dict, description="Named areas; not solid.")
    routes: list[RouteSettings] = Field(default_factory=list, description="Ways to follow, besides the map's.")
    observers: list[PluginBlock] = Field(default_factory=list, description="Observers of the world.")
    faults: list[PluginBlock] = Field(default_factory=list, description="Failures on a schedule.")
    timeline: list[Event] = Field(default_factory=list, description="Things that happen at a simulated time.")
    radio: list[RadioSettings] = Field(default_factory=list, description="ROS topics that robots hear within range.")
    ros: RosSettings = Field(RosSettings(), description="How the world looks over ROS.")

    @field_validator("groups", "objects", "zones", "observers", "faults", mode="before")
    @classmethod
    def _not_too_many(cls, entries: Any) -> Any:
        if isinstance(entries, dict | list) and len(entries) > limits.GROUPS:
            raise ValueError(f"has more than {limits.GROUPS:,} entries. Use fewer; one group can have many members")
        return entries
