"""Lockstep over ROS: send one thing at a time, and go on when the nodes are idle.

After a step the nodes get the time, then each message, and the scans last. A robot whose node has so far answered
every scan is also waited for until it answers this one, which is all that can be done if the nodes cannot be watched.
Whatever takes wall time is a generator, which yields so that the world can attend to other things meanwhile.
"""

from __future__ import annotations

import collections
import logging
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sim_node.ros.clock import ClockPublisher
from sim_node.ros.commands import CommandSubscribers
from sim_node.ros.dds.participants import ANNOUNCEMENT_PERIOD
from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.lockstep.answers import SETTLE, AnswerTracker, WaitState, listed
from sim_node.ros.lockstep.scan_prompts import ScanPrompts
from sim_node.ros.lockstep.watched_nodes import WatchedNodes
from sim_node.ros.messages.stream import Stamps
from sim_node.ros.preload.reports import TimerReports
from sim_node.ros.publishers import Outgoing, Publishers
from sim_node.simulation.pacing import Throttle
from sim_node.simulation.runner import HEARTBEAT, Runner
from sim_node.simulation.view import WorldView

log = logging.getLogger("sim")

# All in wall seconds.
GRAPH_INTERVAL = 0.1
# Fast DDS repeats an endpoint's lost announcement after 1 s.
QUIET = 1.3
# After a known loss there is time for a second repeat, since a busy machine may be late with the first.
QUIET_AFTER_LOSS = QUIET + 1.0
# We cannot see whether two nodes have found each other. The later one may do so only at the other's next announcement.
QUIET_BETWEEN_NODES = ANNOUNCEMENT_PERIOD + QUIET
# Waiting this long for the answer to a scan is cheaper than looking again and again whether its node is idle.
QUICK_ANSWER = 0.002
# The world stands still for this long to see whether commands come anyway, which finds timers of 1 Hz and more.
STANDSTILL = 1.1
# At the start a node may sleep this long, and work this long with no change to the graph.
STARTUP_SLEEP, STARTUP_WORK = 5.0, 10.0
# Services wait until a step's messages are out, so that they act at a fixed point, but no longer than this.
SERVICE_DELAY = 1.0
# Reading the graph takes at most this share of the time.
GRAPH_SHARE = 0.02
# For timers that are faster than the step.
MAX_TICKS_PER_STEP = 100


@dataclass(frozen=True)
class LockstepOptions:
    timeout: float  # wall seconds
    started_processes: Callable[[], set[int]] | None = None  # if all the nodes are ours
    clock_scale: float = 1.0  # how fast the nodes' steady clocks run
    timeout_setting: str = "--lockstep-timeout"  # as the user would write it


def rounds_of(messages: Iterable[Outgoing], readers: Callable[[str], frozenset[int]]) -> list[list[Outgoing]]:
    """Each set of nodes that can affect one another gets at most one message of a round, in the order given."""
    rounds: list[list[Outgoing]] = []
    next_free: dict[int, int] = collections.defaultdict(int)
    for message in messages:
        components = readers(message.topic)
        index = max((next_free[each] for each in components), default=0)
        if index == len(rounds):
            rounds.append([])
        rounds[index].append(message)
        next_free.update(dict.fromkeys(components, index + 1))
    return rounds


class RosLockstep:
    def __init__(
        self,
        node: FleetNode,
        runner: Runner,
        endpoints: tuple[CommandSubscribers, Publishers, ClockPublisher],
        timers: TimerReports,
        options: LockstepOptions,
    ) -> None:
        self._runner, self._options = runner, options
        self._commands, self._publishers, self._clock = endpoints
        self.answers = AnswerTracker(options.timeout, options.timeout_setting)
        self._prompts = ScanPrompts(self._commands, self._publishers)
        self._nodes = WatchedNodes(node, timers, options.started_processes)
        self.is_watching = True  # false once the nodes' being idle is not, or cannot be, waited for
        self.wall_timers: str | None = None  # why the world runs against the wall clock, if it does
        self._work: Iterator[None] | None = None
        self._delivering_since: float | None = None
        self._graph_poll, self._jobs_done, self._was_reset = Throttle(GRAPH_INTERVAL, GRAPH_SHARE), 0, False
        self._was_paused, self._nodes_have_run = False, True
        self._unwatched: str | None = None  # why the nodes are not watched
        self._heard: set[str] = set()  # the robots that have had a command
        self._tried: set[str] = set()  # those for which the world has stood still
        self._lost_at: float | None = None  # when an announcement was last lost
        self._waits_for_idle_nodes = True  # until that has once been in vain
        self._strays = 0  # commands that nothing had asked for

    def close(self) -> None:
        self._nodes.idle.close()

    def serve(self, view: WorldView, was_reset: bool) -> None:
        self._prompts.serve(view)
        self.answers.set_members(self._prompts.robots)
        self._was_reset |= was_reset
        self._graph_poll.make_due()
        if self._delivering_since is not None:
            self._work = self._delivering_since = None

    @property
    def defers_jobs(self) -> bool:
        since = self._delivering_since
        return since is not None and time.monotonic() - since < SERVICE_DELAY

    def speed_limit(self, speed_given: bool) -> float:
        if self.wall_timers:
            return self._options.clock_scale
        if self.is_watching and self._nodes.members:
            # A wall timer that has not fired yet must not miss the run.
            is_unproven = self._strays or any(name not in self._heard for name in self.answers.of(WaitState.EXCUSED))
            if is_unproven and self._nodes.self_waking(self._inputs):
                return self._options.clock_scale
            is_kept_in_step = not self._prompts.some_run_free
        else:
            is_kept_in_step = not (self._prompts.some_run_free or self.answers.needs_real_time)
        return math.inf if is_kept_in_step or speed_given else 1.0

    def holds(self) -> bool:
        """Whether the next step must wait."""
        if self._delivering_since is not None and self.go_on():
            return True
        self._work = self._work or self._before_step()
        return self.go_on()

    def before_step(self) -> None:
        """Take in what has come since the nodes were last waited for."""
        while self.continue_delivery() and not self._runner.is_stopping:
            pass
        self._commands.collect(self._prompts.free_channels)
        was_paused, self._was_paused = self._was_paused, False
        is_unprompted = self.is_watching and self.answers.started and not was_paused
        if (robots := self._collect(excusing=is_unprompted)) and is_unprompted:
            self._note_strays(robots)

    def note_pause(self) -> None:
        self._was_paused = True

    def note_late_start(self) -> str | None:
        """Time had to run before the nodes were ready. Returns `wall_timers`."""
        self._nodes.refresh(self._inputs, starting=False)
        if known := self._nodes.on_wall_timers(self._inputs):
            self.answers.see_links(self._prompts.links(), time.monotonic())
            self.answers.start()
            self.answers.excuse(self._prompts.robots)
            self.use_wall_clock(f"{self._nodes.names_of(known)} has a wall timer")
        else:
            self.answers.lapse("time had to run before the nodes were ready")
        return self.wall_timers

    def lapses(self) -> list[str]:
        """Every reason why another run might differ."""
        found = list(self.answers.lapses)
        if self._prompts.some_run_free:
            found.append("some robots are mirrored or have `ros: {lockstep: false}`")
        if not self._prompts.use_sim_time:
            found.append("the stamps are wall time")
        if self._unwatched and not found and self.answers.of(WaitState.EXCUSED):
            found.append(f"not every node answers each scan, and {self._unwatched}")
        return found

    def go_on(self) -> bool:
        """Do some of the work in hand, and return whether any is left."""
        if self._work is not None and next(self._work, True):
            self._work = self._delivering_since = None
        return self._work is not None

    def continue_delivery(self) -> bool:
        return self._delivering_since is not None and self.go_on()

    def after_step(self, stamps: Stamps, stamp_kind: str) -> None:
        tick, now = stamps.clock.tick, stamps.now(stamp_kind)
        if not (self.is_watching and self._nodes.members and self.answers.started):
            scanned = self._prompts.scanned(tick)
            self._clock.advance(now, urgent=bool(scanned))
            self._publishers.publish(stamps, lambda stream: stream.due(tick))
            self.answers.prompt(scanned, time.monotonic())
            return
        if self._nodes_have_run:
            # They may have subscribed, or made a timer.
            self._nodes_have_run = False
            self._publishers.recount()
            self._nodes.timers.update()
        messages = list(self._publishers.messages(stamps, lambda stream: stream.due(tick)))
        clocks = self._clock_messages(now, stamps.clock.nanoseconds(1) if stamp_kind == "sim" else 0, messages)
        if clocks or messages:
            self._work, self._delivering_since = self._deliver(clocks, messages, tick), time.monotonic()
            self.go_on()

    def send(self, action: Callable[[], None], now: int) -> None:
        """Do something that the nodes will hear of, between steps, and wait for what it brings about."""
        if not (self.is_watching and self.answers.started):
            action()
            return
        behind = [topic for topic in self._clock.topics if not self._clock.has_told(topic, now)]
        self._finish(self._send([self._clock.message(topic, now) for topic in behind]))
        action()
        self._finish(self._settle())
        self._collect(excusing=True)

    def _finish(self, work: Iterator[None]) -> None:
        for _ in work:
            if self._runner.is_stopping:
                return

    def use_wall_clock(self, reason: str) -> None:
        """Stop waiting for all but those robots whose nodes answer each scan."""
        scale = self._options.clock_scale
        self.wall_timers, self.is_watching = reason, False
        pace = "in real time" if scale == 1 else f"at {scale:g} times real time, as do their steady clocks"
        self.answers.lapse(f"{reason}, so the world runs {pace}, and the run will not repeat")

    @property
    def _inputs(self) -> list[str]:
        return [channel.subscription.topic for channel in self._prompts.channels]

    def _look_at_graph(self, starting: bool) -> bool:
        """Returns whether the nodes under test have changed."""
        with self._graph_poll.timing():
            has_changed = self.is_watching and self._nodes.refresh(self._inputs, starting)
            if has_changed:
                self._clock.rebuild(self._nodes.graph.readers)
                self._nodes_have_run = True
            if starting or not self.is_watching or has_changed:
                self.answers.see_links(self._prompts.links(), time.monotonic())
            if self.answers.started and (has_changed or not self.is_watching):
                self.answers.excuse(self._prompts.unable_to_answer())
        return has_changed

    def _start(self) -> Iterator[None]:
        """Time stands until the nodes are connected and quiet. What they sent until then is dropped."""
        nodes, has_stood_still = self._nodes, False
        while True:
            commanded = yield from self._await_quiet()
            if self.is_watching and self._prompts.use_sim_time and nodes.give_sim_time():
                continue
            if commanded and not has_stood_still:
                has_stood_still = True
                yield from self._stand_still(())
                continue
            if not self.answers.gathering(time.monotonic()):
                break
        if self.is_watching and (obstacle := nodes.obstacle()):
            self._stop_watching(obstacle, is_lapse=False)
        self._look_at_graph(starting=False)
        self._publishers.recount()
        self.answers.excuse(self._prompts.unable_to_answer())
        self._commands.discard()
        self._jobs_done = self._runner.jobs_done

    def _await_quiet(self) -> Generator[None, None, bool]:
        """Until the graph has stood and the nodes have been idle for a while. Returns whether commands came then."""
        idle, quiet_since, changed_at = self._nodes.idle, math.inf, time.monotonic()
        allowed = max(STARTUP_WORK, self._options.timeout if self._options.timeout < math.inf else 0)
        activity, received, wakes = idle.activity(), 0, collections.defaultdict[int, list[float]](list)
        while (now := time.monotonic()) < self._quiet_until(quiet_since):
            if self.is_watching and now < changed_at + STARTUP_WORK and self._nodes.lost_announcements():
                self._lost_at = now
            if has_changed := self._look_at_graph(starting=True):
                changed_at = time.monotonic()
            is_idle = not self.is_watching or idle.wait(HEARTBEAT, True, STARTUP_SLEEP)
            self._commands.discard()
            earlier, activity = activity, idle.activity()
            for pid in activity.keys() & earlier.keys():
                wakes[pid] += [now] * (activity[pid] != earlier[pid])
            is_discovering = self.is_watching and now < changed_at + STARTUP_WORK and not self._nodes.are_discovered()
            if has_changed or is_discovering or not is_idle or quiet_since == math.inf:
                quiet_since, received = time.monotonic(), self._commands.discarded
                wakes.clear()
            if not is_idle and now > changed_at + allowed and self._prompts.links():
                changed_at = now
                if not self._nodes.ignore_unless_a_node(idle.busy):
                    self._stop_watching(f"{self._nodes.names_of([idle.busy])} is never idle", is_lapse=False)
            if is_idle:
                time.sleep(HEARTBEAT)
            yield
        # Every node wakes once in a few seconds to flush its log.
        recent = {pid: [each for each in at if each > now - 2 * QUIET] for pid, at in wakes.items()}
        self._nodes.note_unprompted_work({pid for pid, at in recent.items() if at and at[-1] - at[0] > QUIET / 4})
        return self._commands.discarded > received

    def _quiet_until(self, since: float) -> float:
        if not self.is_watching:
            return since + SETTLE
        until = since + (QUIET_BETWEEN_NODES if self._nodes.talk_to_each_other else QUIET)
        return max(until, self._lost_at + QUIET_AFTER_LOSS) if self._lost_at else until

    def _stop_watching(self, reason: str, is_lapse: bool = True) -> None:
        self.is_watching, self._unwatched = False, reason
        self._nodes.idle.watch(())
        consequence = f"{reason}. From now on only a node that answers each scan with one command is kept in step"
        if is_lapse:
            self.answers.lapse(consequence)
        else:
            log.warning("lockstep: %s.", consequence)

    def _before_step(self) -> Iterator[None]:
        if not self.answers.started:
            yield from self._start()
        elif self._graph_poll.is_due:
            before = self._nodes.idle.pids
            self._look_at_graph(starting=False)
            if self.is_watching and (newcomers := self._nodes.idle.pids - before):
                self.answers.lapse(f"{self._nodes.names_of(newcomers)} joined after time had started")
                yield from self._start()
        while self.answers.gathering(time.monotonic()) and not self.is_watching:
            self._publishers.recount()
            time.sleep(HEARTBEAT)
            yield
        yield from self._await_answers()
        # A node may call a service, and another when it has the answer.
        while self.is_watching and (self._runner.has_jobs or self._runner.jobs_done != self._jobs_done):
            self._jobs_done = self._runner.jobs_done
            yield from self._settle()
            self._collect(excusing=False)
            yield
        if self._was_reset:
            # An answer from before a reset is void, but it was waited for, or it would pass for a later one.
            self._was_reset = False
            self._commands.discard()
        yield from self._check_for_wall_timers()

    def _settle(self) -> Iterator[None]:
        idle, deadline = self._nodes.idle, time.monotonic() + self._options.timeout
        watched, self._nodes_have_run = idle.pids, True
        while self.is_watching and not idle.wait(HEARTBEAT):
            if time.monotonic() > deadline:
                self._stop_watching(
                    f"{self._nodes.names_of([idle.busy])} was still busy after {self._options.timeout:g} s. If it is "
                    f"only slow, raise {self._options.timeout_setting}"
                )
            yield
        if self.is_watching and (gone := watched - idle.pids):
            self._graph_poll.make_due()
            self._ended(gone)

    def _ended(self, pids: set[int]) -> None:
        if self._options.started_processes:
            log.info("lockstep: %s has ended.", self._nodes.names_of(pids))
        else:
            robots = [
                name for name in self._prompts.robots if pids & self._nodes.steering(self._prompts.topics_of([name]))
            ]
            self.answers.excuse(robots)
            self.answers.lapse(f"{self._nodes.names_of(pids)} has gone; no longer waiting for {listed(robots) or 'it'}")

    def _collect(self, excusing: bool) -> list[str]:
        """Take in the commands that have come. Those that did not follow a scan excuse a robot from answering any."""
        channels: list[str] = []
        self._commands.collect(self._prompts.channels, channels.append)
        robots = [self._prompts.robot_of(channel) for channel in channels]
        self._heard.update(robots)
        for channel in channels:
            if excusing:
                self.answers.excuse([channel])
            else:
                self.answers.hear(channel)
        return robots

    def _deliver(self, clocks: list[Outgoing], messages: list[Outgoing], tick: int) -> Iterator[None]:
        scans = [each for each in messages if each.topic in self._prompts.scan_topics]
        others = [each for each in messages if each.topic not in self._prompts.scan_topics]
        if strays := self._collect(excusing=True):
            self._note_strays(strays)
        yield from self._send(clocks)
        yield from self._send(others)
        if clocks or others:
            self._collect(excusing=True)
        if scanned := self._prompts.scanned(tick):
            self.answers.prompt(scanned, time.monotonic())
        yield from self._send(scans, next(iter(self.answers.pending), None))
        if scans:
            self._collect(excusing=False)
        # An idle node answers later only if it wakes by itself. One with a timer on our clock is waiting for that.
        late = list(self.answers.pending) if self.is_watching else []
        if late and not self._nodes.self_waking(self._inputs) - self._nodes.timers.periods.keys():
            if self._waits_for_idle_nodes and (self._lost_at or self._heard.intersection(late)):
                yield from self._await_resending()
            self.answers.excuse(list(self.answers.pending))

    def _await_resending(self) -> Iterator[None]:
        """An idle node that should have answered may not have got its scan yet, if the middleware lost it."""
        deadline = time.monotonic() + QUIET
        while self.answers.pending and time.monotonic() < deadline:
            time.sleep(HEARTBEAT / 10)
            yield from self._settle()
            self._collect(excusing=False)
            yield
        self._waits_for_idle_nodes = not self.answers.pending

    def _clock_messages(self, now: int, step: int, messages: Sequence[Outgoing]) -> list[Outgoing]:
        """`now` and `step` are in nanoseconds."""
        nodes, follow_scans = self._nodes, not self.answers.of(WaitState.EXCUSED)
        addressed = frozenset().union(*(nodes.components_reading(each.topic) for each in messages))
        ticks = min(math.ceil(step / (nodes.timers.shortest_period() or math.inf)), MAX_TICKS_PER_STEP)
        readers = {topic: nodes.components_reading(topic) for topic in self._clock.topics}
        self._clock.advance(now, topics=[topic for topic, components in readers.items() if not components])
        divisors = {topic: nodes.timer_divisor(topic, follow_scans) for topic in readers if readers[topic]}
        timed = [topic for topic, divisor in divisors.items() if self._clock.may_fire(topic, now, divisor)]
        # The rest need the time only if something may reach them.
        addressed = addressed.union(*(readers[topic] for topic in timed))
        others = [topic for topic in divisors if topic not in timed and readers[topic] & addressed]
        earlier = [
            self._clock.message(topic, now - step * left // ticks)
            for left in range(ticks - 1, 0, -1)
            for topic in timed
        ]
        return [*earlier, *(self._clock.message(topic, now) for topic in (*others, *timed))]

    def _send(self, messages: Iterable[Outgoing], answered_on: str | None = None) -> Iterator[None]:
        readers = self._nodes.components_reading
        for batch in rounds_of(messages, readers):
            self._publishers.send(batch)
            if any(readers(each.topic) for each in batch):
                if answered_on:
                    self._commands.channels[answered_on].subscription.wait(QUICK_ANSWER)
                yield from self._settle()

    def _await_answers(self) -> Iterator[None]:
        late = set(self.answers.pending)
        while self.answers.pending:
            # Every answer is needed, so waiting on any one of them loses nothing.
            self._commands.channels[next(iter(self.answers.pending))].subscription.wait(HEARTBEAT)
            if self.is_watching:
                yield from self._settle()
            self._collect(excusing=False)
            self.answers.expire(time.monotonic(), were_idle=self.is_watching)
            if self._graph_poll.is_due and not self.is_watching:
                self._look_at_graph(starting=False)
            if self.answers.pending:
                yield
        # Such an answer came by the wall clock, and may have been a timer's.
        if untried := (late & self._heard) - self._tried:
            yield from self._stand_still(untried)

    def _check_for_wall_timers(self) -> Iterator[None]:
        excused = self.answers.of(WaitState.EXCUSED)
        if not (self.is_watching and (excused or self._strays)):
            return
        if early := self._nodes.ran_on_wall_time:
            self.answers.lapse(f"{listed(early)} ran before it got use_sim_time. To repeat a run, start it with that")
            early.clear()
        if known := self._nodes.on_wall_timers(self._inputs):
            self.use_wall_clock(f"{self._nodes.names_of(known)} has a wall timer")
        elif (untried := self._heard.intersection(excused) - self._tried) and self._nodes.self_waking(self._inputs):
            yield from self._stand_still(untried)

    def _note_strays(self, robots: Sequence[str]) -> None:
        self._strays += 1
        if self._strays == 1:
            self.answers.lapse(f"a command for {listed(set(robots))} came while its node seemed idle")
        else:
            self._blame_wall_timer(robots)

    def _stand_still(self, robots: Iterable[str]) -> Iterator[None]:
        """A node that commands while nothing happens is on a wall timer."""
        self._tried.update(robots)
        deadline, commanded = time.monotonic() + STANDSTILL, list[str]()
        while not (commanded or self.wall_timers) and time.monotonic() < deadline:
            time.sleep(HEARTBEAT / 10)
            commanded = self._collect(excusing=True)
            yield
        if commanded:
            self._blame_wall_timer(commanded)

    def _blame_wall_timer(self, robots: Sequence[str]) -> None:
        topics = self._prompts.topics_of(robots)
        names = self._nodes.names_of(self._nodes.self_waking(topics)) or self._nodes.publishing(topics)
        self.answers.excuse(robots)
        self.use_wall_clock(f"{names} commands {listed(set(robots))} from a wall timer")
