"""Run the notebooks, or those named, and keep their outputs. `make notebooks` calls this."""

import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).parent

for path in map(Path, sys.argv[1:] or sorted(HERE.glob("*.ipynb"))):
    print(path.name, flush=True)
    notebook = nbformat.read(path, as_version=4)
    options = {"record_timing": False, "coalesce_streams": True, "store_widget_state": False}
    NotebookClient(notebook, timeout=None, **options).execute(cwd=HERE)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if output.get("name") == "stderr":  # a warning begins with the path of a temporary file
            output.text = re.sub(r"(?m)^\S+\.py:\d+: (.*\n)(  .*\n)?", r"\1", output.text)
    nbformat.write(notebook, path)
