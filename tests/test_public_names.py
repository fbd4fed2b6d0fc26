"""The public names and signatures, which every later release must keep.

After adding to them, write the list again: `python -m tests.test_public_names`.
"""

import inspect
from importlib import import_module
from pathlib import Path

LISTED = Path(__file__).with_name("public_names.txt")
MODULES = ["", ".algorithms", ".authoring", ".csgraph", ".generators", ".primitives"]
MODULES += [".programs", ".programs.examples", ".semirings"]
# Users get these from calls, and never name them.
RESULTS = {
    "algorithms._best_paths": ["BestPaths"],
    "algorithms._bfs": ["BreadthFirstPaths"],
    "algorithms._communities": ["Communities"],
    "algorithms._flow.max_flow": ["MaximumFlow"],
    "algorithms._partition": ["Partition"],
    "algorithms._sampling": ["NeighborSample"],
    "algorithms._most_similar": ["MostSimilar"],
    "algorithms._centrality.spectral": ["HubsAndAuthorities"],
    "algorithms._sssp": ["ShortestPaths"],
    "algorithms._walks": ["Walks"],
    "graph.attributes": ["Attributes"],
    "graph.results": ["VertexValues"],
    "paths.split_hubs": ["Split"],
    "distributed.cluster": ["Traffic"],
    "distributed.graph": ["BlockSize", "DistributedGraph"],
    "primitives.dag": ["Dag"],
    "programs._program": ["ProgramResult"],
}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("gblas")


def parameters(function):
    """Without annotations, and without defaults whose text changes from run to run."""

    def plain(parameter):
        default = parameter.default
        stable = default is parameter.empty or isinstance(default, int | float | str | None)
        return parameter.replace(annotation=parameter.empty, default=default if stable else ...)

    return str(inspect.Signature([*map(plain, inspect.signature(function).parameters.values())]))


def described(name, thing):
    is_function = inspect.isroutine(thing) and callable(thing)  # a cached property is a routine
    yield name + (parameters(thing) if is_function and is_ours(thing) else "")
    if inspect.isclass(thing):
        owners = [each for each in thing.__mro__ if is_ours(each)]
        members = {key for each in owners for key in (*vars(each), *inspect.get_annotations(each))}
        for member in sorted(key for key in members if not key.startswith("_")):
            yield from described(f"{name}.{member}", getattr(thing, member, None))


def surface():
    for suffix in MODULES:
        module = import_module(f"gblas{suffix}")
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            yield from described(f"gblas{suffix}.{name}", thing)
            if inspect.isclass(thing) and is_ours(thing.__init__):
                yield from described(f"gblas{suffix}.{name}.__init__", thing.__init__)
    for module, names in RESULTS.items():
        for name in names:
            yield from described(name, getattr(import_module(f"gblas.{module}"), name))


def test_nothing_is_lost_or_added_unawares():
    assert list(surface()) == LISTED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    LISTED.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
