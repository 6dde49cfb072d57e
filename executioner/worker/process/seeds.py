"""Gives a fork the random numbers that it would have had, had it run its original's code itself.

A generator that took its seed from the system gets a new one. One that the code has seeded keeps its state. Nothing in
a generator tells which of the two it is, so that is noted while the code runs: during the preloads, or a pool's setup.
"""

import contextlib
import functools
import gc
import os
import pickle
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from executioner.worker.script.patches import patched

_ENTROPY_BYTES = 16  # What numpy draws for a generator without a seed.
_CHOSEN_TORCH_SEEDS = 1 << 32  # torch draws 64 bits for itself, and uses only these of a seed that it is given.


class Seeds:
    def __init__(self) -> None:
        self._has_watched = False
        # Each `random.Random` that has the system's seed, and `numpy.random` if its global generator has.
        self._unseeded: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._unseeded_states: set[int] = set()  # Hashes of the states that were read from those.
        self._entropy: set[int] = set()  # What numpy's other generators have drawn from the system.
        self._numpy_objects: list[Any] = []
        self._seeded_state: tuple[Any, ...] | None = None  # That of the module `random`, which reseeds itself in forks.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        import random

        import numpy.random as legacy

        shared = vars(random)["_inst"]
        if not self._has_watched:
            self._has_watched = True
            self._unseeded.update({id(shared): shared, id(legacy): legacy})
        with contextlib.ExitStack() as stack:
            stack.enter_context(patched(random, "_urandom", self._drawing))
            stack.enter_context(patched(gc, "freeze", lambda: None))  # The worker does that itself, after `collect`.
            for method, function, follow in (
                ("seed", "seed", self._seeding),
                ("getstate", "get_state", self._reading),
                ("setstate", "set_state", self._writing),
            ):
                stack.enter_context(patched(random.Random, method, follow(getattr(random.Random, method))))
                stack.enter_context(patched(random, method, getattr(shared, method)))
                followed = follow(_as_method(getattr(legacy, function)))
                stack.enter_context(patched(legacy, function, functools.partial(followed, legacy)))
            yield

    def collect(self) -> None:
        """After `watching`, ahead of a fork, and before `gc.freeze` hides the generators."""
        import random

        import numpy.random as legacy

        kinds = (legacy.SeedSequence, legacy.BitGenerator, legacy.RandomState)
        # This and `_seed_seq` have public names only from numpy 1.25 on.
        shared = vars(legacy.mtrand)["_rand"]._bit_generator
        known = set(map(id, (*self._numpy_objects, shared)))
        self._numpy_objects += [
            each for each in gc.get_objects() if issubclass(type(each), kinds) and id(each) not in known
        ]
        self._seeded_state = None if id(vars(random)["_inst"]) in self._unseeded else random.getstate()

    def renew(self) -> None:
        """In a fork."""
        if not self._has_watched and (legacy := sys.modules.get("numpy.random")):
            legacy.seed()
        for generator in list(self._unseeded.values()):
            generator.seed()
        if self._seeded_state:
            import random

            random.setstate(self._seeded_state)
        if self._numpy_objects:
            self._renew_numpy()
        if (torch := sys.modules.get("torch")) and torch.initial_seed() >= _CHOSEN_TORCH_SEEDS:
            torch.default_generator.seed()

    def _renew_numpy(self) -> None:
        """Sequences that had the same entropy, as those from `spawn`, have the same new entropy."""
        from numpy.random import BitGenerator, RandomState, SeedSequence

        objects, fresh = self._numpy_objects, dict[int, int]()
        generators: list[Any] = [each for each in objects if isinstance(each, BitGenerator) and self._has_no_seed(each)]
        for each in objects:
            if isinstance(each, SeedSequence) and self._is_drawn(each):
                entropy = fresh.setdefault(each.entropy, int.from_bytes(os.urandom(_ENTROPY_BYTES)))  # type: ignore[arg-type]
                SeedSequence.__init__(each, **dict(each.state, entropy=entropy))  # type: ignore[arg-type]
        self._entropy.update(fresh.values())
        for each in generators:
            each.state = type(each)(each._seed_seq).state
        for each in objects:  # It may hold back the second of a pair of normal numbers.
            if isinstance(each, RandomState) and each._bit_generator in generators:
                each.set_state(each._bit_generator.state)  # type: ignore[arg-type]

    def _is_drawn(self, sequence: object) -> bool:
        return type(entropy := getattr(sequence, "entropy", None)) is int and entropy in self._entropy

    def _has_no_seed(self, generator: Any) -> bool:
        """`jumped()` and its like make one without a seed, and then give it another's state, with that one's stream."""
        if not self._is_drawn(generator._seed_seq):
            return False
        stream, kind = _stream(generator), type(generator)
        return stream == _stream(kind(generator._seed_seq)) or any(stream == _stream(kind(e)) for e in self._entropy)

    def _drawing(self, size: int) -> bytes:
        drawn = os.urandom(size)
        if size == _ENTROPY_BYTES:
            self._entropy.add(int.from_bytes(drawn))
        return drawn

    def _seeding(self, seed: Callable[..., None]) -> Callable[..., None]:
        def seeding(generator: object, *arguments: Any, **keywords: Any) -> None:
            seed(generator, *arguments, **keywords)
            given = (*arguments[:1], keywords.get("a"), keywords.get("seed"))
            self._mark(generator, is_unseeded=all(each is None for each in given))

        return seeding

    def _reading(self, get_state: Callable[..., Any]) -> Callable[..., Any]:
        def reading(generator: object, *arguments: Any, **keywords: Any) -> Any:
            state = get_state(generator, *arguments, **keywords)
            if id(generator) in self._unseeded:
                self._unseeded_states.add(hash(pickle.dumps(state)))
            return state

        return reading

    def _writing(self, set_state: Callable[..., None]) -> Callable[..., None]:
        def writing(generator: object, state: Any) -> None:
            set_state(generator, state)
            self._mark(generator, is_unseeded=hash(pickle.dumps(state)) in self._unseeded_states)

        return writing

    def _mark(self, generator: object, *, is_unseeded: bool) -> None:
        if is_unseeded:
            self._unseeded[id(generator)] = generator
        else:
            self._unseeded.pop(id(generator), None)


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *arguments, **keywords: function(*arguments, **keywords)


def _stream(generator: Any) -> str:
    """The part of its state that no draw changes. Some kinds have none."""
    state = generator.state
    return repr(state["state"].get("key" if state["bit_generator"] == "Philox" else "inc"))


seeds = Seeds()
