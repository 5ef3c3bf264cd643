import random

from dse.capture.demand import Demand, Work
from dse.capture.memory import Allocation


def test_putting_work_off_changes_nothing_that_the_host_reads():
    """Against doing each piece at once, with numbers for contents."""
    for seed in range(300):
        generator = random.Random(seed)
        demand, buffers = Demand(generator.choice([10**7, 10**12])), [Allocation(at, 8, False) for at in range(4)]
        eager, lazy = dict.fromkeys(buffers, 0), dict.fromkeys(buffers, 0)

        def effect(memory, kind, reads, writes, is_whole):
            value = hash((kind, *(memory[one] for one in reads)))
            # A partial write replaces the low half.
            memory.update({one: value if is_whole else memory[one] >> 32 << 32 | value % 2**32 for one in writes})
            return 1, ""

        for _ in range(60):
            if generator.random() < 0.2:
                one = generator.choice(buffers)
                if demand.need([one], optional=generator.random() < 0.5):
                    assert lazy[one] == eager[one], seed
                continue
            reads, writes = generator.sample(buffers, generator.randint(0, 2)), generator.sample(buffers, 1 + seed % 2)
            what = generator.randint(0, 1), reads, writes, generator.random() < 0.3 and not set(reads) & set(writes)
            effect(eager, *what)
            if demand.is_new((what[0], what[3]), reads, writes, what[3]):
                demand.put_off(Work(lambda _, w=what, m=lazy: effect(m, *w), reads, writes, what[3], "kernel", 1))
