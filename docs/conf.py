"""How `make docs` builds the manual."""

from bayes_srt import __version__

project, release = "bayes_srt", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", "bayes_srt"
html_show_copyright = False
exclude_patterns = ["_build"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"  # the docstrings give the types, in words
autodoc_member_order = "bysource"
napoleon_use_ivar = True
