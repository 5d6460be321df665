"""How `make docs` builds the site. Its first page is the README."""

import dataprep

project = "dataprep"
release = dataprep.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_argparse_cli"]

myst_heading_anchors = 3  # so that links to headings are written as for plain Markdown
smartquotes = False  # it would turn the -- of a flag into a dash
default_role = "literal"  # docstrings put code in single backticks

autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"dataprep {release}"
html_show_copyright = False
