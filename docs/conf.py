"""How `make docs` builds the site. Its first page is the README."""

from sphinx.util.docutils import SphinxDirective

import dataprep
from dataprep.dataset import codes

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


class Codes(SphinxDirective):
    """`.. codes:: NAME` lists that table of dataset/codes.py."""

    required_arguments = 1

    def run(self):
        table = getattr(codes, self.arguments[0])
        entries = [f"`{code}`\n  {meaning} {remedy}\n" for code, (meaning, remedy) in table.items()]
        return self.parse_text_to_nodes("\n".join(entries))


def setup(app):
    app.add_directive("codes", Codes)
