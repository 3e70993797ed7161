"""Running a page of the manual as its reader would, block by block, in the current folder.

- A `python` block is run, and shares its names with the page's later ones.
- A block whose opening line gives a file's name, as in "```csv costs.csv", is saved under that name.
- In any other block, `weald` and `cd` commands are run. They must end with status 0, or with the one in a
  comment such as "# exit status 3". Text under a command that starts with "$ " must be in its output, in
  order. There, "..." skips anything, and neither numbers nor line breaks need match.
"""

import os
import re
import shlex
from pathlib import Path

from weald.cli import main

_BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SETTING_UP = {"git", "make", "pip", "python"}  # these install things, and the build tests them


def run_page(text, capsys, check_output=True):
    """Return the number of commands and Python blocks that ran."""
    names, count = {}, 0
    for language, file, body in _BLOCK.findall(text):
        if language == "python":
            exec(compile(body, "<the manual>", "exec"), names)
            count += 1
        elif file:
            Path(file).write_text(body)
        else:
            for command, shown in _commands(body):
                count += _run(command, shown if check_output else "", capsys)
    return count


def _commands(body):
    body = body.replace("\\\n", " ")
    if body.startswith("$ "):
        return [part.partition("\n")[::2] for part in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]]
    return [(line, "") for line in body.splitlines() if line.strip() and not line.startswith("#")]


def _run(command, shown, capsys):
    program, *arguments = shlex.split(command, comments=True)
    if program in _SETTING_UP:
        return False
    if program == "cd":
        os.chdir(*arguments)
        return False
    assert program == "weald", f"The manual's tests cannot run: {command}"
    capsys.readouterr()
    status, (out, err) = main(arguments), capsys.readouterr()
    stated = re.search(r"# exit status (\d+)", command)
    assert status == (int(stated[1]) if stated else 0), f"{command}\n{err}{out}"
    pattern = ".*".join(re.escape(_without_figures(part)) for part in shown.split("..."))
    assert re.search(pattern, _without_figures(err + out + err)), f"{command}\nnow prints\n{err}{out}"
    return True


def _without_figures(text):
    return " ".join(re.sub(r"\d[\d,]*(\.\d+)?", "0", text).split())
