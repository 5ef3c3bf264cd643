"""Which launches wait for which, by vector clocks. Those that follow each other share a lane, in any stream."""

from dataclasses import dataclass, field

MOST_LANES = 32
Clock = dict[int, int]  # how many of each lane's launches have ended


def join(clock: Clock, other: Clock) -> None:
    for lane, count in other.items():
        if count > clock.get(lane, 0):
            clock[lane] = count


@dataclass(eq=False)
class Stream:
    blocks: bool = True  # it takes turns with the default stream
    clock: Clock = field(default_factory=dict)
    lane: int = 0


class Order:
    def __init__(self) -> None:
        self.default = Stream()
        self.issued: Clock = {}
        self._host: Clock = {}
        self._blocking: Clock = {}  # all that the default stream waits for

    def enter(self, stream: Stream) -> Clock:
        """What the stream's next task comes after."""
        join(stream.clock, self._host)
        if stream.blocks:
            join(stream.clock, self._blocking if stream is self.default else self.default.clock)
        return stream.clock

    def launch(self, stream: Stream) -> int:
        """Its lane."""
        clock = self.enter(stream)
        free = (lane for lane in (stream.lane, *range(MOST_LANES)) if clock.get(lane, 0) == self.issued.get(lane, 0))
        stream.lane = lane = next(free, sum(self.issued.values()) % MOST_LANES)
        clock[lane] = self.issued[lane] = self.issued.get(lane, 0) + 1
        self.follow(stream, {})
        return lane

    def follow(self, stream: Stream, clock: Clock) -> None:
        """The stream's next task comes after these launches too."""
        join(stream.clock, clock)
        if stream.blocks:
            join(self._blocking, stream.clock)

    def wait(self, clock: Clock) -> list[int]:
        """The host waits. Gives the lanes that it had to wait for."""
        lanes = [lane for lane, count in clock.items() if count > self._host.get(lane, 0)]
        join(self._host, clock)
        return lanes
