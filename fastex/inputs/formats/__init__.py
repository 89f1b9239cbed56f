"""One decoder for each file format."""

from fastex.inputs.formats.decoder import reason_of
from fastex.inputs.formats.names import FORMATS, is_image_name, is_readable_name, side_files, stem_of
from fastex.inputs.formats.opening import open_image

__all__ = ["FORMATS", "is_image_name", "is_readable_name", "open_image", "reason_of", "side_files", "stem_of"]
