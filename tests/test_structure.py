"""What holds of the source as a whole. import-linter checks the layers."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import weald

SOURCE = Path(weald.__file__).parent


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("weald", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "weald.distributed.cluster" in imports["weald.distributed.connection"]  # only ever lazily
    TopologicalSorter(imports).prepare()  # its CycleError lists the circle


def test_every_class_has_a_name_of_its_own():
    homes = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(SOURCE).as_posix())
    assert "ForestClassifier" in homes
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}
