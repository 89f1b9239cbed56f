"""All rows, by topic. Each topic has a table in the report, and `-k` takes its name."""

from benchmarks.deep_rows import DEEP
from benchmarks.file_rows import FILES
from benchmarks.map_rows import MAPS
from benchmarks.patch_rows import PATCHES
from benchmarks.radiomics_rows import VOLUMES
from benchmarks.region_rows import REGIONS
from benchmarks.rows import DESCRIPTORS, INTERFACES

TOPICS = {
    "descriptors": DESCRIPTORS,
    "patches": PATCHES,
    "deep": DEEP,
    "files": FILES,
    "regions": REGIONS,
    "radiomics": VOLUMES,
    "maps": MAPS,
    "interfaces": INTERFACES,
}
ROWS = tuple(row for rows in TOPICS.values() for row in rows)
TOPIC_OF = {row.name: topic for topic, rows in TOPICS.items() for row in rows}
