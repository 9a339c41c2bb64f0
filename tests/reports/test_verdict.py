import math
import re

import numpy as np
import pytest
from scipy.signal import lfilter

from driftsim.reports import evidence, verdict
from driftsim.reports.evidence import SLICES, Sample
from driftsim.reports.intervals import across_replications
from driftsim.reports.verdict import compare, verdicts

TRIALS = 1000
MOST = 0.05 + 2 * math.sqrt(0.05 * 0.95 / TRIALS)  # 5%, and the simulation's own error


def declared_different(draw, trials=TRIALS):
    """The share of trials in which any agent is said to be behind."""
    rng = np.random.default_rng(0)
    gaps = (compare(dict(enumerate(draw(rng))))[1].values() for _ in range(trials))
    return np.mean([any(gap.standing == "behind" for gap in each) for each in gaps])


def replicated(agents, runs, lead=0.0):
    """Skewed losses, with much of their noise shared."""

    def draw(rng):
        losses = 10 * rng.exponential(size=runs) + rng.gamma(2, size=(agents, runs))
        losses[1:] += lead
        return [Sample(row, np.ones(runs)) for row in losses]

    return draw


def streamed(agents, rho, noise=0.0, lead=0.0):
    """One stream of 600 batches, in which each agent's luck is an AR(1) series."""

    def draw(rng):
        luck = lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(agents, 900)))[:, 300:]
        losses = 20 + 5 * np.sin(np.arange(600) / 50) + luck + noise * rng.normal(size=luck.shape)
        losses[1:] += lead
        slices = losses.reshape(agents, SLICES, -1).sum(axis=2)
        return [Sample(row.sum(keepdims=True), np.array([600.0]), row, np.full(SLICES, 10.0)) for row in slices]

    return draw


@pytest.mark.parametrize(("agents", "runs"), [(2, 3), (2, 30), (6, 10)])
def test_equal_agents_are_rarely_declared_different_over_replications(agents, runs):
    assert declared_different(replicated(agents, runs)) <= MOST


@pytest.mark.parametrize(("agents", "rho", "noise"), [(2, 0, 0), (2, 0.8, 0), (2, 0.97, 1), (4, 0.9, 1)])
def test_equal_agents_are_rarely_declared_different_on_one_stream(agents, rho, noise):
    assert declared_different(streamed(agents, rho, noise)) <= MOST


def test_whole_number_regrets_that_agree_by_chance_make_no_winner():
    assert declared_different(lambda rng: [Sample(rng.integers(0, 2, 2) * 1.0, np.ones(2)) for _ in "ab"]) <= MOST


def test_correcting_only_for_the_leaders_rivals_would_fail(monkeypatch):
    monkeypatch.setattr(verdict.math, "comb", lambda agents, _: agents - 1)
    assert declared_different(replicated(8, 30), 300) > MOST


def test_ignoring_autocorrelation_would_fail(monkeypatch):
    monkeypatch.setattr(evidence, "along_stream", across_replications)
    assert declared_different(streamed(2, 0.97, 1), 200) > 0.2


def test_real_gaps_are_found_although_shared_noise_is_far_larger():
    assert declared_different(replicated(3, 30, lead=2), 100) > 0.9
    assert declared_different(streamed(2, 0.8, lead=0.8), 100) > 0.8


def test_the_advised_replications_settle_a_gap_about_four_times_in_five():
    difference = np.random.default_rng(1).normal(size=20)
    difference = (difference - difference.mean()) / difference.std(ddof=1) + 0.25
    _, gaps = compare({"a": Sample(np.ones(20), np.ones(20)), "b": Sample(1 + difference, np.ones(20))})
    assert gaps["b"].standing == "too close"
    runs = math.ceil(20 * gaps["b"].growth)

    def draw(rng):
        return [Sample(np.ones(runs), np.ones(runs)), Sample(rng.normal(1.25, 1, runs), np.ones(runs))]

    assert declared_different(draw, 500) == pytest.approx(0.8, abs=0.06)


@pytest.fixture
def noise():
    return np.random.default_rng(0).random((3, 6, 40))


def test_a_clear_winner_is_named_with_its_margin(make_log, noise):
    (found,) = verdicts(make_log({"slow": {"regret": noise[0] + 3}, "good": {"regret": noise[1]}}))
    assert (found.ranking, found.measure, found.settled) == (["good", "slow"], "regret", True)
    assert found.sentence.startswith("Use “good”: it has 8")
    assert f"saves {(noise[0] + 3 - noise[1]).mean():.2f} per decision" in found.sentence


def test_a_close_race_says_what_would_settle_it(make_log, noise):
    agents = {"a": {"regret": noise[0]}, "b": {"regret": noise[1]}, "c": {"regret": noise[2] + 1}}
    sentence = verdicts(make_log(agents))[0].sentence
    assert re.match(r"Too close to call.*About [\d,]+ more replications.*“c” is clearly behind", sentence)
    assert "stream" in verdicts(make_log(agents, independent=False))[0].sentence


def test_identical_agents_tie(make_log, noise):
    (found,) = verdicts(make_log({"a": {"regret": noise[0]}, "b": {"regret": noise[0]}}))
    assert (found.headline, found.settled) == ("“a” and “b” tie.", False)


def test_expected_regret_decides_where_it_is_known(make_log, noise):
    agents = {
        "lucky": {"regret": noise[0], "expected_regret": noise[1] + 1},
        "sound": {"regret": noise[0] + 1, "expected_regret": noise[2]},
    }
    (found,) = verdicts(make_log(agents))
    assert (found.measure, found.leader) == ("expected_regret", "sound")


def test_an_oracle_is_never_recommended(make_log, noise):
    log = make_log({"seer": {"regret": 0.0}, "a": {"regret": noise[0]}}, settings={"seer": {"kind": "oracle"}})
    (found,) = verdicts(log)
    assert found.leader == "a"
    assert "seer" not in found.sentence


def test_a_failed_agent_comes_last_whatever_its_sums(make_log, noise):
    totals = {"quitter": {"error": "Boom", "failed_in": [4]}}
    (found,) = verdicts(make_log({"quitter": {"regret": 0.0}, "a": {"regret": noise[0]}}, totals=totals))
    assert (found.ranking, found.leader) == (["a", "quitter"], "a")
    assert "“quitter” failed" in found.sentence


@pytest.mark.parametrize(("regret", "said"), [(0.5, True), (1.0, False)])
def test_a_constant_action_that_beats_every_agent_is_the_headline(make_log, regret, said):
    (found,) = verdicts(make_log({"a": {"regret": np.ones((9, 9))}}, constants={"no": 7.0, "yes": regret}))
    assert found.sentence.startswith("Always choosing “yes” did better") == said


@pytest.mark.parametrize("independent", [True, False])
def test_a_constant_that_leads_within_chance_is_said_to(make_log, noise, independent):
    log = make_log({"a": {"regret": noise[0]}}, constants={"yes": noise[0].mean() - 0.01}, independent=independent)
    (found,) = verdicts(log)
    assert found.headline == "No agent did better than always choosing “yes”."
    assert "could be chance" in found.detail
    assert not found.settled
