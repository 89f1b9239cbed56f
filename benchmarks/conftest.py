from benchmarks.topics import TOPIC_OF


def pytest_itemcollected(item):
    """Let `-k` choose rows by their topic too."""
    if hasattr(item, "callspec") and (row := item.callspec.params.get("row")):
        item.extra_keyword_matches.add(TOPIC_OF[row.name])
