"""The table of a call's life, with every event in every position of a worker among four calls."""

import itertools

import pytest

from executioner.data.lifecycle import ACTIONS, Action, Event, Marks, State

CALLS = range(1, 5)
ORDER = [State.BEHIND, State.NEXT, State.TAKEN, State.STARTED, State.FINISHED]


def lives(starts):
    """The marks as a worker moves them. A call that is refused or recalled finishes without a start."""
    marks = Marks(0, 0, 0)
    yield marks
    for call, does_start in zip(CALLS, starts, strict=True):
        yield (marks := marks._replace(taken=call))
        if does_start:
            yield (marks := marks._replace(started=call))
        yield (marks := marks._replace(finished=call))


STARTS = list(itertools.product((True, False), repeat=len(CALLS)))
POSITIONS = sorted({marks for starts in STARTS for marks in lives(starts)})


def test_every_event_has_a_meaning_in_every_state():
    assert set(ACTIONS) == set(itertools.product(State, Event))
    assert {marks.state_of(call) for marks in POSITIONS for call in CALLS} == set(State) - {State.PAUSED}


def test_a_detached_call_is_not_killed_for_the_time_that_a_later_call_takes():
    for marks, call in itertools.product(POSITIONS, CALLS):
        if call <= marks.started:
            expected = Action.RENEW_GRACE if marks.running not in (0, *range(call + 1)) else Action.KILL
            assert ACTIONS[marks.state_of_detached(call), Event.END_OF_GRACE] == (expected,)


@pytest.mark.parametrize("starts", STARTS)
def test_a_call_that_has_been_taken_only_moves_on_and_is_started_only_if_it_was(starts):
    for call, does_start in zip(CALLS, starts, strict=True):
        states = [marks.state_of(call) for marks in lives(starts)]
        since_taken = states[states.index(State.TAKEN) :]
        assert since_taken == sorted(since_taken, key=ORDER.index)
        assert states[-1] is State.FINISHED
        assert (State.STARTED in states) == does_start


def test_stopping_a_call_disturbs_no_other():
    for marks, call, event in itertools.product(POSITIONS, CALLS, Event):
        actions = set(ACTIONS[marks.state_of(call), event])
        if marks.running != call:
            assert not actions & {Action.INTERRUPT, Action.KILL_CHILDREN, Action.TELL}
        if marks.running not in (0, call) or call <= marks.finished:
            assert Action.KILL not in actions
        assert (Action.TELL in actions) == (event is Event.CANCEL and marks.running == marks.started == call)


def test_a_stopped_call_is_watched_until_it_has_ended_or_its_worker_is_killed():
    for state in set(State) - {State.FINISHED}:
        assert {Action.MARK, Action.REMIND} <= set(ACTIONS[state, Event.CANCEL])
        assert Action.REMIND in ACTIONS[state, Event.REMINDER]
        at_end = {State.BEHIND: Action.FORGET, State.PAUSED: Action.RENEW_GRACE}.get(state, Action.KILL)
        assert ACTIONS[state, Event.END_OF_GRACE] == (at_end,)
    assert all(Action.FORGET in ACTIONS[State.FINISHED, event] for event in set(Event) - {Event.CANCEL})
