"""One decoder for each file format."""

from fastex.inputs.formats.decoder import reason_of
from fastex.inputs.formats.names import FORMATS, is_image_name, is_readable_name, side_files, stem_of

__all__ = ["FORMATS", "is_image_name", "is_readable_name", "reason_of", "side_files", "stem_of"]
