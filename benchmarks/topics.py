"""All rows, by topic. Each topic has a table in the report, and `-k` takes its name."""

from benchmarks import rows
from benchmarks.deep_rows import DEEP
from benchmarks.file_rows import FILES
from benchmarks.map_rows import MAPS
from benchmarks.patch_rows import PATCHES
from benchmarks.region_rows import REGIONS
from benchmarks.row import Peer, Row


def joined(table: tuple[rows.Row, ...]) -> tuple[Row, ...]:
    return tuple(
        Row(row.name, row.make, tuple(Peer(**vars(peer)) for peer in row.peers), row.budget)
        for row in table
        if not row.name.startswith("map of")
    )


TOPICS = {
    "descriptors": joined(rows.DESCRIPTORS),
    "patches": PATCHES,
    "deep": DEEP,
    "files": FILES,
    "regions": REGIONS,
    "maps": MAPS,
    "interfaces": joined(rows.INTERFACES),
}
ROWS = tuple(row for rows in TOPICS.values() for row in rows)
TOPIC_OF = {row.name: topic for topic, rows in TOPICS.items() for row in rows}
