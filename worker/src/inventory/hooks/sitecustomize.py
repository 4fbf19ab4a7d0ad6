"""Python loads this file as it starts. It hooks pytest and unittest if they are imported, and does nothing else."""

import os
import sys

# Every process loads this file, so it imports nothing that Python has not loaded already.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
HOOKS = {"_pytest.config": "woodward_pytest", "unittest": "woodward_unittest"}


def load(name: str) -> "Any":
    """Loads a file of this folder, which is no longer on the path."""
    module = type(sys)(name)
    module.__file__ = os.path.join(HERE, name + ".py")
    with open(module.__file__, "rb") as file:
        exec(compile(file.read(), module.__file__, "exec"), module.__dict__)
    return module


class Finder:
    """Has the other finders find a runner's module, and hooks the module once it has loaded."""

    is_finding = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in HOOKS or self.is_finding:
            return None
        from importlib.util import find_spec

        self.is_finding = True
        try:
            spec: Any = find_spec(name)
            run = spec.loader.exec_module

            def exec_module(module: "Any") -> None:
                run(module)
                if module.__name__ == name:
                    hook(module)

            spec.loader.exec_module = exec_module
            return spec
        except Exception:
            return None
        finally:
            self.is_finding = False


def hook(module: "Any") -> None:
    try:
        load(HOOKS[module.__name__]).install(module, load("woodward_notes").Run)
    except Exception:
        # A runner that cannot be hooked runs unobserved.
        return


def load_hidden_namesake() -> None:
    """Loads the `sitecustomize` of the project or the system, which this one hides."""
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


def restore_path() -> None:
    """Leaves the path as it would be without this folder."""
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    folders = [folder for folder in os.environ.get("PYTHONPATH", "").split(":") if folder != HERE]
    # This spelling stands for an empty value, which beside others means the current folder.
    if HERE + "/." in folders and len(folders) > 1 and os.getcwd() not in sys.path:
        earlier = folders[: folders.index(HERE + "/.")]
        sys.path.insert(len(set(map(os.path.abspath, earlier))), os.getcwd())


restore_path()
if sys.version_info[:2] > (3, 6) and os.environ.get("WOODWARD_INVENTORY"):
    sys.meta_path.insert(0, Finder())
load_hidden_namesake()
