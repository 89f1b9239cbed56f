"""What a file's name says: whether it is a picture, and which files belong to it."""

FORMATS = "PNG, JPEG, TIFF, BMP, GIF, WebP, PGM, Sun raster, JPEG 2000, JPEG XL, AVIF, NIfTI or NRRD"

_TIFF = ("tif", "tiff")
_READ = {
    *_TIFF,
    *("btf", "tf2", "tf8", "svs"),
    *("png", "jpg", "jpeg", "jpe", "jfif", "bmp", "gif", "webp", "pgm", "ppm", "pbm", "pnm", "ras", "sun"),
    *("jp2", "j2k", "jxl", "avif"),
    *("nii", "nii.gz", "nrrd"),
}
# Pictures all the same: passing over them would lose part of a data set in silence.
_UNREAD = {
    *("heic", "heif", "psd", "tga", "pcx", "exr", "jxr", "qoi"),
    *("dng", "cr2", "cr3", "nef", "arw", "orf", "raf", "rw2"),
    *("czi", "nd2", "lif", "lsm", "stk", "oib", "oif", "oir", "vsi", "ims", "zvi", "dv", "dm3", "dm4", "mrc"),
    *("ndpi", "mrxs", "scn", "bif", "qptiff", "vms", "isyntax"),
    *("dcm", "dicom", "mha", "mhd", "nhdr", "mgz", "fits", "ecw", "sid"),
}
_PICTURES = _READ | _UNREAD
_FIRST_OF_TWO = (".ome", ".seg")


def suffix_of(name: str) -> str:
    """The extension that tells the format, in lower case and without its dot."""
    _, dot, suffix = name.rpartition(".")
    suffix = suffix.lower()
    if suffix == "gz" and name[-7:].lower() == ".nii.gz":
        return "nii.gz"
    return suffix if dot else ""


def is_image_name(name: str) -> bool:
    """Whether this is a picture's name, in a format that fastex reads or not."""
    return suffix_of(name) in _PICTURES


def is_readable_name(name: str) -> bool:
    return suffix_of(name) in _READ


def stem_of(name: str) -> str:
    """A picture's name or path without its extension, which may be double, as .ome.tif and .nii.gz are."""
    suffix = suffix_of(name)
    if suffix not in _PICTURES:
        return name
    stem = name[: -len(suffix) - 1]
    return stem[:-4] if stem[-4:].lower() in _FIRST_OF_TWO else stem


def side_files(path: str) -> tuple[str, ...]:
    """The paths whose content, if they exist, is read with this file's. No file is touched."""
    return (path + ".msk",) if suffix_of(path) in _TIFF else ()
