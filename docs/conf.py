"""Sphinx's settings. The manual's first page has the command that builds it."""

import re
from importlib.metadata import version as installed_version

from pygments.lexers import TextLexer

project = "fastex"
release = installed_version(project)
html_title = "fastex"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
myst_heading_anchors = 3
smartquotes = False  # They would turn --range into a dash.
highlight_language = "none"
default_role = "code"  # Backticks then mean in a docstring what they mean in Markdown.

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings say in words what the long unions say to a type checker.
napoleon_google_docstring = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path, html_css_files = ["static"], ["wider.css"]
html_copy_source = html_show_copyright = False


def add_sidebar(app, name, source):
    """Make the sidebar from the first page's tables, so that the page stays plain Markdown."""
    if name == "index":
        for title, section in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", source[0], re.MULTILINE):
            if pages := re.findall(r"^\| \[.*?\]\((.*?)\)", section, re.MULTILINE):
                source[0] += "\n".join(
                    ["", "```{toctree}", ":hidden:", f":caption: {title}", *pages, "```\n"]
                )


def keep_bars(app, kind, name, value, options, lines):
    """In a docstring, |x| is an absolute value and no substitution."""
    lines[:] = re.sub(r"\|(\S[^|]*)\|", r"\\|\1\\|", "\n".join(lines)).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", keep_bars)
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", add_sidebar)
