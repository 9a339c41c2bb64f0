import numpy as np
import pytest

from driftsim import check_agent


class Sound:
    def __init__(self, utility, rng):
        self.rng = rng

    def act(self, batch):
        return self.rng.integers(2, size=len(batch.x))

    def learn(self, examples):
        pass


class Unseeded(Sound):
    def act(self, batch):
        return np.random.randint(2, size=len(batch.x))  # noqa: NPY002


class Scribbler(Sound):
    def learn(self, examples):
        examples.x -= 1


class NeedsRows(Sound):
    def act(self, batch):
        return batch.x[:, 0] > batch.x[:, 0].max()


class Impatient(Sound):
    def act(self, batch):
        self.last = batch.example
        return super().act(batch)

    def learn(self, examples):
        assert not hasattr(self, "last") or set(examples.example) <= set(self.last)


class OutOfRange(Sound):
    def act(self, batch):
        return np.full(len(batch.x), 2)


def test_sound_agents_pass():
    check_agent(Sound)
    check_agent("constant", params={"action": 1})
    check_agent("oracle")


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Unseeded, "Not seeded"),
        (Scribbler, "changed the arrays"),
        (NeedsRows, "an empty batch"),
        (Impatient, "late labels"),
        (OutOfRange, "the action 2"),
    ],
)
def test_each_check_catches_its_fault(agent, message):
    with pytest.raises(AssertionError, match=message):
        check_agent(agent)
